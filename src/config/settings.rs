//! The one resolved configuration.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::AddressMap;
use super::sasl::Sasl;
use super::tls::Tls;
use crate::model::Address;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The context's name, else the first bootstrap address.
    pub label: String,
    pub bootstrap: Vec<Address>,
    pub timeout: Duration,
    pub client_id: String,
    /// The cluster that the addresses must lead to.
    pub cluster_id: Option<String>,
    pub read_only: bool,
    pub metrics_urls: Vec<String>,
    pub address_map: AddressMap,
    pub verbose: bool,
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
    pub provenance: Vec<Provenance>,
}

/// A setting, and where it came from.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Provenance {
    pub setting: String,
    /// A secret reads `(hidden)`.
    pub value: String,
    pub source: String,
}

impl Provenance {
    pub(super) fn new(
        setting: impl Into<String>,
        value: impl Into<String>,
        source: impl Into<String>,
    ) -> Self {
        Self { setting: setting.into(), value: value.into(), source: source.into() }
    }
}

impl Settings {
    pub fn plaintext(bootstrap: Vec<Address>) -> Self {
        Self {
            label: bootstrap.first().map_or_else(|| "demo".to_owned(), Address::to_string),
            bootstrap,
            timeout: Duration::from_secs(10),
            client_id: "laggard".to_owned(),
            cluster_id: None,
            read_only: false,
            metrics_urls: Vec::new(),
            address_map: AddressMap::default(),
            verbose: false,
            tls: None,
            sasl: None,
            provenance: Vec::new(),
        }
    }

    pub fn security_protocol(&self) -> &'static str {
        match (&self.sasl, &self.tls) {
            (None, None) => "PLAINTEXT",
            (None, Some(_)) => "SSL",
            (Some(_), None) => "SASL_PLAINTEXT",
            (Some(_), Some(_)) => "SASL_SSL",
        }
    }
}
