//! Flags, variables, properties and contexts, resolved once into `Settings`.

mod address_map;
mod args;
mod files;
mod settings;
pub mod time;

pub use address_map::AddressMap;
pub use args::ConnectionArgs;
pub use files::{read_bytes, read_text};
pub use settings::{Settings, resolve};

/// A flag, a variable or a file is wrong. The message never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);
