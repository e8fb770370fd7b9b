//! Client properties from every source, merged, each remembering where it came from.

use std::collections::{BTreeMap, btree_map};
use std::path::Path;

use super::files::{CONFIG_FILE_LIMIT, locate};
use super::key::{self, Area, Key};
use super::secret::output_of;
use super::{ConfigError, Provenance, Secret, jaas, read_bytes};

/// One assignment, as a source states it.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub name: String,
    pub value: Value,
    pub origin: String,
}

/// A variable is read, and a command run, only if no stronger source has set the property.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Text(Secret),
    Variable(String),
    Command(Secret),
}

#[derive(Clone, Debug)]
pub(super) struct Property {
    key: Key,
    pub name: String,
    value: Secret,
    origin: String,
}

#[derive(Debug, Default)]
pub(super) struct Properties {
    known: BTreeMap<Key, Property>,
    /// Security settings that we cannot honour. They are errors wherever their area is in use.
    unsupported: Vec<(Area, ConfigError)>,
    unrelated: Vec<Provenance>,
}

impl Entry {
    pub fn new(
        name: impl Into<String>,
        value: impl Into<String>,
        origin: impl Into<String>,
    ) -> Self {
        Self { name: name.into(), value: Value::Text(Secret::new(value)), origin: origin.into() }
    }

    fn evaluate(self, key: Key) -> Result<Property, ConfigError> {
        let Self { name, value, origin } = self;
        let wrong = |cause| ConfigError(format!("cannot get {name} ({origin}): {cause}"));
        let (value, origin) = match value {
            Value::Text(text) => (text, origin),
            Value::Variable(variable) => {
                let text = std::env::var(&variable).ok().filter(|text| !text.is_empty());
                let text =
                    text.ok_or_else(|| wrong(format!("the variable {variable:?} is not set")))?;
                (Secret::new(text), format!("{origin}, from ${variable}"))
            }
            Value::Command(command) => {
                let text =
                    output_of(&command).map_err(|cause| wrong(format!("its command {cause}")))?;
                (text, format!("{origin}, from a command"))
            }
        };
        Ok(Property { key, name, value, origin })
    }
}

/// Splits `KEY=VALUE`. The error does not repeat the text, which may be a bare secret.
pub fn split_assignment<'a>(flag: &str, text: &'a str) -> Result<(&'a str, &'a str), ConfigError> {
    let pair = text.split_once('=').map(|(name, value)| (name.trim(), value));
    pair.filter(|(name, _)| !name.is_empty())
        .ok_or_else(|| ConfigError(format!("{flag} takes KEY=VALUE, with an = between them")))
}

impl Properties {
    /// Adds a source that is weaker than all before it. Within it, the last assignment wins.
    pub fn add_weaker(&mut self, entries: Vec<Entry>) -> Result<(), ConfigError> {
        let had_jaas = self.known.contains_key(&Key::Jaas);
        entries.into_iter().rev().try_for_each(|entry| self.add(entry))?;
        if let Some(jaas) = self.get(Key::Jaas).filter(|_| !had_jaas) {
            let origin = format!("sasl.jaas.config, {}", jaas.origin);
            match jaas::parse(jaas.text()).and_then(|login| login.entries(&origin)) {
                Ok(entries) => entries.into_iter().try_for_each(|entry| self.add(entry))?,
                Err(cause) => self.unsupported.push((Area::Sasl, jaas.error(cause))),
            }
        }
        Ok(())
    }

    fn add(&mut self, entry: Entry) -> Result<(), ConfigError> {
        let Entry { name, origin, value } = &entry;
        if let Some(key) = Key::named(name) {
            if let btree_map::Entry::Vacant(unset) = self.known.entry(key) {
                unset.insert(entry.evaluate(key)?);
            }
            return Ok(());
        }
        // A line that lost its backslash makes a key out of a password or of a private key.
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte == b'.';
        let printable = name.contains('.') && name.bytes().all(is_plain);
        let name_shown = if printable { name } else { "a property" };
        let refuse = |cause: &str| ConfigError(format!("{name_shown} ({origin}) {cause}"));
        let is_blank = *value == Value::Text(Secret::new(""));
        match (key::misspelt(name), Area::of(name)) {
            _ if is_blank || key::is_without_effect(name) => {}
            (Some(known), None) => {
                return Err(refuse(&format!("is unknown; did you mean {known}?")));
            }
            (nearest, Some(area)) => {
                let nearest =
                    nearest.map(|known| format!(", or did you mean {known}?")).unwrap_or_default();
                let cause = format!(
                    "is a security setting that laggard does not support; remove it{nearest}"
                );
                self.unsupported.push((area, refuse(&cause)));
            }
            (None, None) if printable => {
                self.unrelated.push(Provenance::new(name, "(not used)", origin))
            }
            (None, None) => {}
        }
        Ok(())
    }

    /// An empty value counts as unset, so that `-X name=` undoes a line of a file.
    pub fn get(&self, key: Key) -> Option<&Property> {
        self.get_even_if_empty(key).filter(|property| !property.text().is_empty())
    }

    pub fn get_even_if_empty(&self, key: Key) -> Option<&Property> {
        self.known.get(&key)
    }

    pub fn text(&self, key: Key) -> Option<String> {
        self.get(key).map(|property| property.text().to_owned())
    }

    pub fn flag(&self, key: Key) -> Result<Option<bool>, ConfigError> {
        let choices = [("true", true), ("false", false)];
        self.get(key).map(|property| property.one_of(&choices)).transpose()
    }

    pub fn refuse_unsupported(&self, in_use: impl Fn(Area) -> bool) -> Result<(), ConfigError> {
        let refusal = self.unsupported.iter().rfind(|(area, _)| in_use(*area));
        refusal.map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    pub fn provenance(&self, in_use: impl Fn(Area) -> bool) -> Vec<Provenance> {
        let known = self.known.values().map(|property| {
            let value = match Area::of(&property.name) {
                Some(area) if !in_use(area) => "(not used with this security.protocol)".to_owned(),
                _ => property.printable(),
            };
            Provenance::new(&property.name, value, &property.origin)
        });
        known.chain(self.unrelated.iter().rev().cloned()).collect()
    }
}

impl Property {
    pub fn text(&self) -> &str {
        self.value.expose()
    }

    pub fn secret(&self) -> Secret {
        self.value.clone()
    }

    pub fn printable(&self) -> String {
        self.key.printable(&self.name, self.text())
    }

    /// The name with its origin, for messages.
    pub fn label(&self) -> String {
        format!("{} ({})", self.name, self.origin)
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> ConfigError {
        ConfigError(format!("{}: {cause}", self.label()))
    }

    /// Matches in any letter case.
    pub fn one_of<T: Clone>(&self, choices: &[(&str, T)]) -> Result<T, ConfigError> {
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(self.text().trim()));
        found.map(|(_, choice)| choice.clone()).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            self.error(format!(
                "{:?} is not supported; use one of {}",
                self.printable(),
                names.join(", ")
            ))
        })
    }

    /// The file that it names, or its own text.
    pub fn content(&self) -> Result<Vec<u8>, ConfigError> {
        if self.key.is_inline_store(&self.name) {
            return Ok(self.text().into());
        }
        read_bytes(locate(Path::new(""), self.text()), CONFIG_FILE_LIMIT).map_err(|error| {
            if self.printable() == self.text() {
                self.error(error)
            } else {
                self.error("it is not the path of a readable file")
            }
        })
    }
}
