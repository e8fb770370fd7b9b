//! The SASL mechanism, and where its credentials come from.

use std::path::{Path, PathBuf};

use super::files::locate;
use super::key::Key;
use super::properties::{Properties, Property};
use super::tls::Trust;
use super::{ConfigError, Secret};

pub(super) const NO_KERBEROS: &str = "Kerberos (GSSAPI) is not supported; use a listener with PLAIN, SCRAM, OAUTHBEARER, AWS_MSK_IAM or mutual TLS";
pub const AWS_COMMAND_EXAMPLE: &str =
    "sasl.aws.credentials.command=aws configure export-credentials --profile NAME";

const AWS_BEARER_HANDLER: &str = "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler";

/// Java classes whose work is done here.
const KNOWN_CLASSES: [&str; 8] = [
    "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
    "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler",
    "org.apache.kafka.common.security.oauthbearer.DefaultJwtRetriever",
    "org.apache.kafka.common.security.oauthbearer.ClientCredentialsJwtRetriever",
    "org.apache.kafka.common.security.oauthbearer.FileJwtRetriever",
    "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler",
    "software.amazon.msk.auth.iam.IAMClientCallbackHandler",
    AWS_BEARER_HANDLER,
];

#[derive(Clone, Debug)]
pub enum Sasl {
    Plain(Login),
    Scram { hash: ScramHash, login: Login, delegation_token: bool },
    Bearer { source: TokenSource, extensions: Vec<(String, String)> },
    MskIam(Aws),
}

#[derive(Clone, Debug)]
pub struct Login {
    pub username: String,
    pub password: Secret,
    /// The property that gave the password, for messages.
    pub setting: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScramHash {
    Sha256,
    Sha512,
}

#[derive(Clone, Debug)]
pub enum TokenSource {
    Fixed(Secret),
    File(PathBuf),
    Command(Secret),
    ClientCredentials(ClientCredentials),
    /// MSK takes a signed URL as a token.
    Aws(Aws),
}

#[derive(Clone, Debug)]
pub struct ClientCredentials {
    pub url: Secret,
    pub id: String,
    pub secret: Secret,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// RFC 6749 wants id and secret URL-encoded in the header; Kafka does so only when asked.
    pub url_encode: bool,
    pub trust: Option<Trust>,
}

#[derive(Clone, Debug)]
pub struct Aws {
    pub command: Option<Secret>,
    pub profile: Option<String>,
    pub region: Option<String>,
}

impl Sasl {
    pub(super) fn from(properties: &Properties) -> Result<Self, ConfigError> {
        type Build = fn(&Properties) -> Result<Sasl, ConfigError>;
        let mechanisms: [(&str, Build); 5] = [
            ("PLAIN", |properties| Login::from(properties).map(Self::Plain)),
            ("SCRAM-SHA-256", |properties| scram(properties, ScramHash::Sha256)),
            ("SCRAM-SHA-512", |properties| scram(properties, ScramHash::Sha512)),
            ("OAUTHBEARER", bearer),
            ("AWS_MSK_IAM", |properties| Ok(Self::MskIam(Aws::from(properties)))),
        ];
        let mechanism = properties.get(Key::Mechanism).ok_or_else(|| {
            let names = mechanisms.map(|(name, _)| name).join(", ");
            ConfigError(format!("sasl.mechanism is not set, and its default, Kerberos (GSSAPI), is not supported; set it to one of {names}"))
        })?;
        if mechanism.text().eq_ignore_ascii_case("GSSAPI") {
            return Err(mechanism.error(NO_KERBEROS));
        }
        let classes = [Key::LoginHandler, Key::ClientHandler, Key::JwtRetriever]
            .map(|key| properties.get(key));
        if let Some(class) =
            classes.into_iter().flatten().find(|class| !KNOWN_CLASSES.contains(&class.text()))
        {
            return Err(class.error("it is a Java plugin, which laggard cannot run; remove it, and for a token set sasl.oauthbearer.token.command"));
        }
        mechanism.one_of(&mechanisms)?(properties)
    }

    pub fn mechanism(&self) -> &'static str {
        match self {
            Self::Plain(_) => "PLAIN",
            Self::Scram { hash: ScramHash::Sha256, .. } => "SCRAM-SHA-256",
            Self::Scram { hash: ScramHash::Sha512, .. } => "SCRAM-SHA-512",
            Self::Bearer { .. } => "OAUTHBEARER",
            Self::MskIam(_) => "AWS_MSK_IAM",
        }
    }
}

fn required<'a>(
    properties: &'a Properties,
    key: Key,
    name: &str,
    option: &str,
) -> Result<&'a Property, ConfigError> {
    properties.get(key).ok_or_else(|| {
        ConfigError(format!(
            "this sasl.mechanism needs {name}, or {option}=\"...\" in sasl.jaas.config"
        ))
    })
}

impl Login {
    fn from(properties: &Properties) -> Result<Self, ConfigError> {
        let username = required(properties, Key::Username, "sasl.username", "username")?;
        let password = required(properties, Key::Password, "sasl.password", "password")?;
        Ok(Self {
            username: username.text().to_owned(),
            password: password.secret(),
            setting: password.label(),
        })
    }
}

fn scram(properties: &Properties, hash: ScramHash) -> Result<Sasl, ConfigError> {
    let delegation_token = properties.flag(Key::DelegationToken)?.unwrap_or(false);
    Ok(Sasl::Scram { hash, login: Login::from(properties)?, delegation_token })
}

fn bearer(properties: &Properties) -> Result<Sasl, ConfigError> {
    let extensions = match properties.get(Key::OauthExtensions) {
        None => Vec::new(),
        Some(list) => {
            let pair =
                |item: &str| item.trim().split_once('=').map(|(k, v)| (k.to_owned(), v.to_owned()));
            let pairs = list.text().split(',').map(pair).collect::<Option<_>>();
            pairs.ok_or_else(|| list.error("expected name=value,name=value"))?
        }
    };
    Ok(Sasl::Bearer { source: TokenSource::from(properties)?, extensions })
}

impl TokenSource {
    /// Our own properties come before the endpoint, so one `-X` can replace a file's way to a token.
    fn from(properties: &Properties) -> Result<Self, ConfigError> {
        let get = |key| properties.get(key);
        let file = |path| Self::File(locate(Path::new(""), path));
        let handlers = [Key::LoginHandler, Key::ClientHandler].map(get);
        Ok(if let Some(token) = get(Key::Token) {
            Self::Fixed(token.secret())
        } else if let Some(command) = get(Key::TokenCommand) {
            Self::Command(command.secret())
        } else if let Some(path) = get(Key::TokenFile) {
            file(path.text())
        } else if let Some(url) = get(Key::TokenUrl) {
            match url.text().strip_prefix("file:") {
                Some(path) => file(path.strip_prefix("//").unwrap_or(path)),
                None => Self::ClientCredentials(ClientCredentials::from(properties, url)?),
            }
        } else if handlers.into_iter().flatten().any(|handler| handler.text() == AWS_BEARER_HANDLER)
        {
            Self::Aws(Aws::from(properties))
        } else {
            return Err(ConfigError("OAUTHBEARER needs a token; set sasl.oauthbearer.token.endpoint.url, sasl.oauthbearer.token.command or sasl.oauthbearer.token.file".to_owned()));
        })
    }
}

impl ClientCredentials {
    fn from(properties: &Properties, url: &Property) -> Result<Self, ConfigError> {
        if !["https://", "http://"].iter().any(|scheme| url.text().starts_with(scheme)) {
            return Err(url.error("it must start with https://, http:// or file:"));
        }
        if let Some(grant) = properties.get(Key::GrantType) {
            grant.one_of(&[("client_credentials", ())])?;
        }
        let id =
            required(properties, Key::OauthClientId, "sasl.oauthbearer.client.id", "clientId")?;
        let secret = required(
            properties,
            Key::OauthSecret,
            "sasl.oauthbearer.client.secret",
            "clientSecret",
        )?;
        Ok(Self {
            url: url.secret(),
            id: id.text().to_owned(),
            secret: secret.secret(),
            scope: properties.text(Key::OauthScope),
            audience: properties.text(Key::OauthAudience),
            url_encode: properties.flag(Key::OauthUrlEncode)?.unwrap_or(false),
            trust: Trust::from(properties, Key::HttpsTrust, Key::HttpsTrustPassword)?,
        })
    }
}

impl Aws {
    fn from(properties: &Properties) -> Self {
        Self {
            command: properties.get(Key::AwsCommand).map(Property::secret),
            profile: properties.text(Key::AwsProfile),
            region: properties.text(Key::AwsRegion),
        }
    }
}
