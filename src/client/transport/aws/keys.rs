//! AWS keys from a command, the environment or a profile. No metadata service is ever asked.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::client::transport::credentials::Expiring;
use crate::config::sasl::{AWS_COMMAND_EXAMPLE, Aws};
use crate::config::secret::output_of;
use crate::config::time::parse_instant;
use crate::config::{Secret, read_text};
use crate::model::EpochMs;

const PROFILE_FILE_LIMIT: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Keys {
    pub id: String,
    pub secret: Secret,
    pub session_token: Option<Secret>,
    pub expires_at: Option<EpochMs>,
    /// Where they were found, for messages.
    pub source: String,
}

type Profile = HashMap<String, String>;

impl Expiring for Keys {
    fn expires_at(&self) -> Option<EpochMs> {
        self.expires_at
    }
}

impl Keys {
    /// As in AWS's tools, a profile that is named in the settings beats the environment.
    pub fn find(settings: &Aws) -> Result<Self, String> {
        let from_environment =
            || Self::from_fields("the AWS_* variables", |name| variable(&name.to_uppercase()));
        let keys = match (&settings.command, &settings.profile) {
            (Some(command), _) => Self::from_command(command, "sasl.aws.credentials.command"),
            (None, Some(_)) => Self::from_profile(settings),
            (None, None) => from_environment().map_or_else(|| Self::from_profile(settings), Ok),
        };
        keys.map_err(|cause| format!("cannot get AWS credentials: {cause}"))
    }

    fn from_fields(source: &str, field: impl Fn(&str) -> Option<String>) -> Option<Self> {
        Some(Self {
            id: field("aws_access_key_id")?,
            secret: Secret::new(field("aws_secret_access_key")?),
            session_token: field("aws_session_token").map(Secret::new),
            expires_at: None,
            source: source.to_owned(),
        })
    }

    fn from_profile(settings: &Aws) -> Result<Self, String> {
        let name = profile_name(settings);
        let (profile, source) = (read_profile(&name)?, format!("profile {name:?}"));
        // The keys beside a role are those that assume it, not the ones to connect with.
        if profile.contains_key("role_arn") || profile.keys().any(|key| key.starts_with("sso_")) {
            return Err(format!(
                "{source} uses a role or SSO, which takes the AWS CLI; set {AWS_COMMAND_EXAMPLE}"
            ));
        }
        match (
            Self::from_fields(&source, |name| profile.get(name).cloned()),
            profile.get("credential_process"),
        ) {
            (Some(keys), _) => Ok(keys),
            (None, Some(command)) => Self::from_command(
                &Secret::new(command),
                &format!("credential_process of {source}"),
            ),
            (None, None) => Err(format!(
                "{source} has none; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, sasl.aws.profile, or {AWS_COMMAND_EXAMPLE}"
            )),
        }
    }

    /// Reads the JSON of `credential_process`, or of `aws sts assume-role`.
    fn from_command(command: &Secret, source: &str) -> Result<Self, String> {
        let output = output_of(command).map_err(|cause| format!("{source} {cause}"))?;
        let json: Value = serde_json::from_str(output.expose()).unwrap_or_default();
        let field = |name| {
            json.get("Credentials").unwrap_or(&json)[name].as_str().filter(|text| !text.is_empty())
        };
        let (Some(id), Some(secret)) = (field("AccessKeyId"), field("SecretAccessKey")) else {
            return Err(format!("{source} must print JSON with AccessKeyId and SecretAccessKey"));
        };
        Ok(Self {
            id: id.to_owned(),
            secret: Secret::new(secret),
            session_token: field("SessionToken").map(Secret::new),
            expires_at: field("Expiration").and_then(|time| parse_instant(time).ok()),
            source: source.to_owned(),
        })
    }
}

pub fn default_region(settings: &Aws) -> Option<String> {
    let in_profile = || read_profile(&profile_name(settings)).ok()?.remove("region");
    variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).or_else(in_profile)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn profile_name(settings: &Aws) -> String {
    settings
        .profile
        .clone()
        .or_else(|| variable("AWS_PROFILE"))
        .unwrap_or_else(|| "default".to_owned())
}

/// The credentials file wins over the config file.
fn read_profile(name: &str) -> Result<Profile, String> {
    let mut profile = Profile::new();
    for (path_variable, file) in
        [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")]
    {
        let usual = || Some(std::env::home_dir()?.join(".aws").join(file));
        if let Some(path) =
            variable(path_variable).map(PathBuf::from).or_else(usual).filter(|path| path.exists())
        {
            profile.extend(section(
                &read_text(path, PROFILE_FILE_LIMIT).map_err(|error| error.0)?,
                name,
            ));
        }
    }
    Ok(profile)
}

fn section(ini: &str, name: &str) -> Profile {
    let (mut profile, mut inside) = (Profile::new(), false);
    for line in ini.split(['\n', '\r']).map(str::trim).filter(|line| !line.starts_with(['#', ';']))
    {
        if let Some((title, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            inside = title.trim().trim_start_matches("profile ").trim() == name;
        } else if let (true, Some((key, value))) = (inside, line.split_once('=')) {
            profile.insert(key.trim().to_lowercase(), value.trim().to_owned());
        }
    }
    profile
}
