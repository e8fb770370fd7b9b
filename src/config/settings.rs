//! The one resolved configuration.

use std::time::Duration;

use super::{AddressMap, ConfigError, ConnectionArgs};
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
        }
    }

    /// How librdkafka reaches the same cluster. The values may be secrets.
    pub fn librdkafka_properties(&self) -> Result<Vec<(&'static str, String)>, ConfigError> {
        let servers: Vec<_> = self.bootstrap.iter().map(Address::to_string).collect();
        Ok(vec![("bootstrap.servers", servers.join(",")), ("client.id", self.client_id.clone())])
    }
}

/// With `--demo`, `bootstrap` is left empty for the caller to fill.
pub fn resolve(args: &ConnectionArgs) -> Result<Settings, ConfigError> {
    let bootstrap = match &args.bootstrap_server {
        _ if args.demo => Vec::new(),
        Some(list) => {
            list.split(',').map(str::parse).collect::<Result<_, _>>().map_err(ConfigError)?
        }
        None => {
            return Err(ConfigError(
                "no cluster is named; give -b HOST:PORT, or try --demo".into(),
            ));
        }
    };
    let mut settings = Settings::plaintext(bootstrap);
    settings.timeout = args.timeout.unwrap_or(settings.timeout);
    settings.verbose = args.verbose;
    for rules in &args.address_map {
        settings.address_map.add(rules).map_err(ConfigError)?;
    }
    Ok(settings)
}
