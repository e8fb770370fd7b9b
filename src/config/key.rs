//! The client properties that we know, under Java's, librdkafka's and our own names.

use Key::*;

use super::secret::printable_url;

/// One setting, whichever of its names was used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Bootstrap,
    ClientId,
    Protocol,
    Trust,
    TrustPassword,
    IdentityStore,
    Chain,
    StorePassword,
    PrivateKeyPassword,
    HostCheck,
    Verify,
    TlsProtocol,
    TlsVersions,
    Ciphers,
    Mechanism,
    Jaas,
    Username,
    Password,
    DelegationToken,
    LoginHandler,
    ClientHandler,
    JwtRetriever,
    GrantType,
    TokenUrl,
    Token,
    TokenFile,
    TokenCommand,
    OauthClientId,
    OauthSecret,
    OauthScope,
    OauthAudience,
    OauthUrlEncode,
    OauthExtensions,
    HttpsTrust,
    HttpsTrustPassword,
    AwsProfile,
    AwsCommand,
    AwsRegion,
}

/// Java's names, and ours for what neither client has.
const COMMON_NAMES: &[(&str, Key)] = &[
    ("bootstrap.servers", Bootstrap),
    ("client.id", ClientId),
    ("security.protocol", Protocol),
    ("ssl.truststore.location", Trust),
    ("ssl.truststore.certificates", Trust),
    ("ssl.truststore.password", TrustPassword),
    ("ssl.keystore.location", IdentityStore),
    ("ssl.keystore.key", IdentityStore),
    ("ssl.keystore.certificate.chain", Chain),
    ("ssl.keystore.password", StorePassword),
    ("ssl.key.password", PrivateKeyPassword),
    ("ssl.endpoint.identification.algorithm", HostCheck),
    ("ssl.protocol", TlsProtocol),
    ("ssl.enabled.protocols", TlsVersions),
    ("ssl.cipher.suites", Ciphers),
    ("sasl.mechanism", Mechanism),
    ("sasl.jaas.config", Jaas),
    ("sasl.scram.tokenauth", DelegationToken),
    ("sasl.login.callback.handler.class", LoginHandler),
    ("sasl.client.callback.handler.class", ClientHandler),
    ("sasl.oauthbearer.jwt.retriever.class", JwtRetriever),
    ("sasl.oauthbearer.token.endpoint.url", TokenUrl),
    ("sasl.oauthbearer.token", Token),
    ("sasl.oauthbearer.token.file", TokenFile),
    ("sasl.oauthbearer.token.command", TokenCommand),
    ("sasl.oauthbearer.client.credentials.client.id", OauthClientId),
    ("sasl.oauthbearer.client.credentials.client.secret", OauthSecret),
    ("sasl.oauthbearer.scope", OauthScope),
    ("sasl.oauthbearer.audience", OauthAudience),
    ("sasl.oauthbearer.header.urlencode", OauthUrlEncode),
    ("https.truststore.password", HttpsTrustPassword),
    ("sasl.aws.profile", AwsProfile),
    ("sasl.aws.credentials.command", AwsCommand),
    ("sasl.aws.region", AwsRegion),
];

const LIBRDKAFKA_NAMES: &[(&str, Key)] = &[
    ("metadata.broker.list", Bootstrap),
    ("ssl.ca.location", Trust),
    ("ssl.ca.pem", Trust),
    ("ssl.key.location", IdentityStore),
    ("ssl.key.pem", IdentityStore),
    ("ssl.certificate.location", Chain),
    ("ssl.certificate.pem", Chain),
    ("enable.ssl.certificate.verification", Verify),
    ("sasl.mechanisms", Mechanism),
    ("sasl.username", Username),
    ("sasl.password", Password),
    ("sasl.oauthbearer.grant.type", GrantType),
    ("sasl.oauthbearer.client.id", OauthClientId),
    ("sasl.oauthbearer.client.secret", OauthSecret),
    ("sasl.oauthbearer.extensions", OauthExtensions),
    ("https.ca.location", HttpsTrust),
    ("https.ca.pem", HttpsTrust),
];

/// Beginnings of names that look like security but cannot change who is trusted or who we are:
/// store types (the content tells), JVM tuning, broker settings, and Kerberos beside another
/// mechanism.
const WITHOUT_EFFECT: &[&str] = &[
    "ssl.truststore.type",
    "ssl.keystore.type",
    "ssl.keymanager.algorithm",
    "ssl.trustmanager.algorithm",
    "ssl.secure.random.implementation",
    "ssl.client.auth",
    "sasl.kerberos.",
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms",
    "sasl.oauthbearer.method",
    "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.sub.claim.name",
    "sasl.enabled.mechanisms",
    "sasl.mechanism.inter.broker.protocol",
    "security.inter.broker.protocol",
];

/// What a property bears on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Area {
    Tls,
    Sasl,
    AnyConnection,
}

impl Area {
    /// `None` for a name outside security, such as a producer's `acks`.
    pub fn of(name: &str) -> Option<Self> {
        match name.strip_prefix("enable.").unwrap_or(name).split('.').next() {
            Some("ssl") => Some(Self::Tls),
            Some("sasl" | "https") => Some(Self::Sasl),
            Some("security") => Some(Self::AnyConnection),
            _ => None,
        }
    }
}

impl Key {
    pub fn names() -> impl DoubleEndedIterator<Item = (&'static str, Self)> {
        COMMON_NAMES.iter().chain(LIBRDKAFKA_NAMES).copied()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::names().find(|&(known, _)| known == name).map(|(_, key)| key)
    }

    /// A stray backslash joins the next line to a value, so one with an `=` is hidden too.
    pub fn printable(self, name: &str, value: &str) -> String {
        match value {
            url if self == TokenUrl && !url.starts_with("file:") => printable_url(url),
            text if text.contains("-----BEGIN") => "(inline PEM)".to_owned(),
            text if self.is_secret() || self.is_inline_store(name) || text.contains('=') => {
                "(hidden)".to_owned()
            }
            text => text.to_owned(),
        }
    }

    pub fn is_inline_store(self, name: &str) -> bool {
        [Trust, IdentityStore, Chain, HttpsTrust].contains(&self) && !names_a_file(name)
    }

    pub fn is_secret(self) -> bool {
        let passwords =
            [TrustPassword, StorePassword, PrivateKeyPassword, HttpsTrustPassword, Password];
        passwords.contains(&self)
            || [Jaas, Token, TokenCommand, OauthSecret, AwsCommand].contains(&self)
    }
}

pub(super) fn is_librdkafka_only(name: &str) -> bool {
    LIBRDKAFKA_NAMES.iter().any(|&(known, _)| known == name)
}

pub(super) fn is_without_effect(name: &str) -> bool {
    WITHOUT_EFFECT.iter().any(|start| name.starts_with(start))
}

pub(super) fn names_a_file(name: &str) -> bool {
    name.ends_with(".location") || name.ends_with(".file")
}

/// The security property that a name is probably a slip for.
pub(super) fn misspelt(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase().replace(['_', '-'], ".");
    let distances = Key::names()
        .filter(|(known, _)| Area::of(known).is_some() && known.len().abs_diff(name.len()) <= 2)
        .map(|(known, _)| (strsim::osa_distance(&name, known), known));
    distances.min().filter(|&(distance, _)| distance <= 2).map(|(_, known)| known)
}
