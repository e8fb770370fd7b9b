//! Named clusters, in `config.toml`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::{Deserialize, Deserializer};
use toml_edit::{DocumentMut, Item, Table};

use super::files::{CONFIG_FILE_LIMIT, locate};
use super::key::{self, Key};
use super::properties::{Entry, Value};
use super::{ConfigError, Secret, parse_bootstrap, properties_file, read_text};
use crate::model::Address;

const VERSION: i64 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contexts {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(rename = "version")]
    _version: Option<i64>,
    pub current: Option<String>,
    pub contexts: BTreeMap<String, Context>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Context {
    #[serde(deserialize_with = "one_or_many")]
    pub bootstrap_servers: Vec<String>,
    pub command_config: Option<String>,
    pub read_only: bool,
    pub cluster_id: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub metrics_urls: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub address_map: Vec<String>,
    pub timeout: Option<String>,
    properties: toml::Table,
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Strings {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Strings::deserialize(deserializer)? {
        Strings::One(one) => vec![one],
        Strings::Many(many) => many,
    })
}

impl Contexts {
    /// `$LAGGARD_CONFIG`, else `laggard/config.toml` in the user's config directory.
    /// A file that does not exist has no contexts.
    pub fn load() -> Result<Self, ConfigError> {
        let chosen = std::env::var_os("LAGGARD_CONFIG").filter(|path| !path.is_empty());
        let usual = || {
            Some(etcetera::choose_base_strategy().ok()?.config_dir().join("laggard/config.toml"))
        };
        let path = chosen.map(PathBuf::from).or_else(usual).unwrap_or_default();
        Self::parse(&read_if_present(&path)?, path)
    }

    pub fn parse(text: &str, path: PathBuf) -> Result<Self, ConfigError> {
        // The library's own report quotes the line, and serde's the value; either may be a secret.
        let wrong = |error: toml::de::Error| {
            let line = text
                .get(..error.span().map_or(0, |span| span.start))
                .unwrap_or(text)
                .split('\n')
                .count();
            let cause = match error.message().rsplit_once(", expected ") {
                Some((_, expected)) if error.message().starts_with("invalid type") => {
                    format!("expected {expected}")
                }
                _ => error.message().to_owned(),
            };
            ConfigError(format!("cannot read {path:?}: line {line}: {cause}"))
        };
        let version = toml::from_str::<toml::Table>(text).map_err(wrong)?.remove("version");
        if let Some(version) =
            version.and_then(|version| version.as_integer()).filter(|&v| v != VERSION)
        {
            return Err(ConfigError(format!(
                "cannot read {path:?}: it has version {version}, and this laggard reads version {VERSION}"
            )));
        }
        let contexts: Self = toml::from_str(text).map_err(wrong)?;
        Ok(Self { path, ..contexts })
    }

    pub fn get(&self, name: &str) -> Result<(&str, &Context), ConfigError> {
        let found = self.contexts.get_key_value(name).map(|(name, context)| (&**name, context));
        found.ok_or_else(|| {
            let remedy = match self.contexts.len() {
                0 => "make one with `laggard context add`".to_owned(),
                _ => format!("it has {:?}", self.contexts.keys().collect::<Vec<_>>()),
            };
            ConfigError(format!("there is no context {name:?} in {:?}; {remedy}", self.path))
        })
    }

    /// Stores a context. The first one becomes the current one.
    pub fn add(&self, name: &str, context: Table) -> Result<(), ConfigError> {
        self.edit(|document| {
            if self.contexts.is_empty() {
                document["current"] = toml_edit::value(name);
            }
            let mut parent = Table::new();
            parent.set_implicit(true);
            document.entry("contexts").or_insert(Item::Table(parent))[name] = Item::Table(context);
        })
    }

    pub fn select(&self, name: &str) -> Result<(), ConfigError> {
        self.get(name)?;
        self.edit(|document| document["current"] = toml_edit::value(name))
    }

    pub fn remove(&self, name: &str) -> Result<(), ConfigError> {
        self.get(name)?;
        self.edit(|document| {
            document["contexts"].as_table_like_mut().map(|contexts| contexts.remove(name));
            if self.current.as_deref() == Some(name) {
                document.remove("current");
            }
        })
    }

    /// Keeps the user's comments and layout, and replaces the file in one step.
    fn edit(&self, change: impl FnOnce(&mut DocumentMut)) -> Result<(), ConfigError> {
        let unwritable =
            |cause: String| ConfigError(format!("cannot write {:?}: {cause}", self.path));
        let document = read_if_present(&self.path)?.parse();
        let mut document: DocumentMut =
            document.map_err(|_| unwritable("it is no longer valid TOML".to_owned()))?;
        document.entry("version").or_insert(toml_edit::value(VERSION));
        change(&mut document);
        replace_privately(&self.path, &document.to_string())
            .map_err(|error| unwritable(error.to_string()))
    }

    fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

fn read_if_present(path: &Path) -> Result<String, ConfigError> {
    if path.exists() { read_text(path, CONFIG_FILE_LIMIT) } else { Ok(String::new()) }
}

fn replace_privately(path: &Path, text: &str) -> std::io::Result<()> {
    // A link into a dotfiles repository stays a link.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if path.exists() && !path.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    let draft = path.with_extension(format!("{}.tmp", std::process::id()));
    let mut file = fs::File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    written.and_then(|()| fs::rename(&draft, &path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Whether a property's value is a path, and so must not depend on the working directory.
pub fn property_is_path(name: &str) -> bool {
    key::names_a_file(name)
}

pub fn property_is_secret(name: &str) -> bool {
    Key::named(name).is_some_and(Key::is_secret)
}

impl Context {
    /// Its own properties, then those of its file.
    pub(super) fn layers(
        &self,
        origin: &str,
        contexts: &Contexts,
    ) -> Result<[Vec<Entry>; 2], ConfigError> {
        let mut own = Vec::new();
        for (name, value) in flatten("", &self.properties) {
            let value = match value {
                Some(Value::Text(path))
                    if key::names_a_file(&name) && !["", "probe"].contains(&path.expose()) =>
                {
                    Value::Text(Secret::new(
                        locate(contexts.directory(), path.expose()).to_string_lossy(),
                    ))
                }
                Some(value) => value,
                None => {
                    return Err(ConfigError(format!(
                        "{name} ({origin}) must be text, {{ env = \"NAME\" }} or {{ command = \"...\" }}"
                    )));
                }
            };
            own.push(Entry { name, value, origin: origin.to_owned() });
        }
        if !self.bootstrap_servers.is_empty() {
            own.push(Entry::new("bootstrap.servers", self.bootstrap_servers.join(","), origin));
        }
        let file = self
            .command_config
            .as_ref()
            .map(|path| properties_file::read(&locate(contexts.directory(), path)));
        let file = file.transpose().map_err(|error| ConfigError(format!("{origin}: {error}")))?;
        Ok([own, file.unwrap_or_default()])
    }

    /// Its bootstrap addresses, wherever it states them. None if they cannot be read.
    pub fn addresses(&self, contexts: &Contexts) -> Vec<Address> {
        let in_layers = || {
            let layers = self.layers("", contexts).ok()?;
            let mut entries = layers.into_iter().flat_map(|layer| layer.into_iter().rev());
            match entries.find(|entry| Key::named(&entry.name) == Some(Key::Bootstrap))?.value {
                Value::Text(list) => parse_bootstrap(list.expose()).ok(),
                _ => None,
            }
        };
        parse_bootstrap(&self.bootstrap_servers.join(","))
            .ok()
            .or_else(in_layers)
            .unwrap_or_default()
    }

    pub(super) fn lists_any(&self, addresses: &[Address], contexts: &Contexts) -> bool {
        self.addresses(contexts).iter().any(|own| addresses.contains(own))
    }
}

/// TOML reads an unquoted `sasl.password` as nested tables; this joins the names again.
fn flatten(prefix: &str, table: &toml::Table) -> Vec<(String, Option<Value>)> {
    let entry = |(part, value): (&String, &toml::Value)| {
        let name = if prefix.is_empty() { part.clone() } else { format!("{prefix}.{part}") };
        let text = |text: String| Some(Value::Text(Secret::new(text)));
        let (name, value) = match (part.as_str(), value) {
            (_, toml::Value::Table(nested)) => return flatten(&name, nested),
            ("env", toml::Value::String(variable)) => {
                (prefix.to_owned(), Some(Value::Variable(variable.clone())))
            }
            ("command", toml::Value::String(command)) if Key::named(&name).is_none() => {
                (prefix.to_owned(), Some(Value::Command(Secret::new(command))))
            }
            (_, toml::Value::String(string)) => (name, text(string.clone())),
            (_, toml::Value::Integer(number)) => (name, text(number.to_string())),
            (_, toml::Value::Boolean(flag)) => (name, text(flag.to_string())),
            _ => (name, None),
        };
        vec![(name, value)]
    };
    table.iter().flat_map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = r#"
        version = 1
        current = "prod"
        [contexts.prod]
        bootstrap_servers = ["a:1", "b:2"]
        read_only = true
        cluster_id = "abc"
        metrics_urls = "http://a:9404/metrics"
        address_map = ["a:1=localhost:19092"]
        timeout = "5s"
        [contexts.prod.properties]
        security.protocol = "SASL_SSL"
        "sasl.password" = { env = "PASSWORD" }
        ssl.key.password = { command = "pass kafka" }
        ssl.ca.location = "ca.pem"
        sasl.oauthbearer.token.command = "mint"
    "#;

    #[test]
    fn opens_version_1() {
        let contexts = Contexts::parse(VERSION_1, "/etc/laggard/config.toml".into()).unwrap();
        let (_, prod) = contexts.get(contexts.current.as_ref().unwrap()).unwrap();
        assert!(prod.read_only);
        assert_eq!(prod.metrics_urls, ["http://a:9404/metrics"]);
        let [own, _] = prod.layers("", &contexts).unwrap();
        let value = |name: &str| own.iter().find(|entry| entry.name == name).unwrap().value.clone();
        let text = |text: &str| Value::Text(Secret::new(text));
        assert_eq!(value("bootstrap.servers"), text("a:1,b:2"));
        assert_eq!(value("security.protocol"), text("SASL_SSL"));
        assert_eq!(value("ssl.ca.location"), text("/etc/laggard/ca.pem"));
        assert_eq!(value("sasl.oauthbearer.token.command"), text("mint"));
        assert_eq!(value("sasl.password"), Value::Variable("PASSWORD".into()));
        assert_eq!(value("ssl.key.password"), Value::Command(Secret::new("pass kafka")));
    }

    #[test]
    fn errors_give_the_line_and_not_its_text() {
        for (text, expected) in [
            ("[contexts.a]\nproperties = 'sasl.password=hunter2'", "line 2: expected a map"),
            ("[contexts.a.properties]\n'sasl.password' = hunter2", "line 2"),
            ("[contexts.a]\nreadonly = 'hunter2'", "unknown field `readonly`"),
            ("version = 2\nnew = 'hunter2'", "it has version 2"),
        ] {
            let error = Contexts::parse(text, PathBuf::new()).err().unwrap().0;
            assert!(error.contains(expected) && !error.contains("hunter"), "{error}");
        }
    }
}
