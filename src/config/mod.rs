//! Flags, variables, properties and contexts, resolved once into `Settings`.

mod address_map;
mod args;
pub mod contexts;
mod files;
mod jaas;
mod key;
pub mod key_stores;
mod librdkafka;
mod properties;
mod properties_file;
mod resolve;
pub mod sasl;
pub mod secret;
mod settings;
pub mod time;
pub mod tls;

pub use address_map::AddressMap;
pub use args::ConnectionArgs;
pub use files::{read_bytes, read_text};
pub use jaas::parse as parse_jaas;
pub use properties::split_assignment;
pub use properties_file::parse as parse_properties;
pub use resolve::{parse_bootstrap, resolve};
pub use secret::Secret;
pub use settings::{Provenance, Settings};

/// A flag, a variable or a file is wrong. The message never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);
