//! What a cluster is to be made of.

use std::collections::BTreeMap;

use super::Cluster;
use crate::Version;

/// Settings of a cluster. In property values and JVM options, `{id}` is the broker's id.
#[derive(Clone)]
pub struct Builder {
    pub(super) version: Version,
    pub(super) brokers: i32,
    pub(super) listeners: Vec<Listener>,
    pub(super) properties: BTreeMap<String, String>,
    /// With the one broker that each is for, if not for all.
    pub(super) jvm_options: Vec<(Option<i32>, String)>,
    pub(super) format_args: Vec<String>,
    pub(super) authorizer: bool,
    pub(super) offsets_topic: bool,
    pub(super) jvm: Jvm,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Jvm {
    Cheap,
    Stock,
    /// Runs once to record the class-data archive that `Cheap` starts from.
    Recording,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            version: Version::LATEST,
            brokers: 1,
            listeners: vec![Listener::new("PLAINTEXT", "PLAINTEXT")],
            properties: BTreeMap::new(),
            jvm_options: Vec::new(),
            format_args: Vec::new(),
            authorizer: false,
            offsets_topic: true,
            jvm: Jvm::Cheap,
        }
    }
}

impl Builder {
    pub fn version(mut self, version: Version) -> Self {
        self.version = version;
        self
    }

    /// Ids count from 1. Broker 1 is the only KRaft controller, so break the others.
    pub fn brokers(mut self, count: i32) -> Self {
        self.brokers = count;
        self
    }

    /// Adds a broker property, or overrides one of the rig's.
    pub fn property(mut self, key: &str, value: impl ToString) -> Self {
        self.properties.insert(key.into(), value.to_string());
        self
    }

    /// A listener beside `PLAINTEXT`, which the rig and the brokers keep for themselves.
    pub fn listener(mut self, listener: Listener) -> Self {
        self.listeners.push(listener);
        self
    }

    /// A plaintext listener named `PROXIED`, for [`Cluster::proxy`].
    pub fn proxied(self) -> Self {
        self.listener(Listener::new("PROXIED", "PLAINTEXT").proxied())
    }

    /// Adds [`Listener::users`].
    pub fn users(self, names: &[&str]) -> Self {
        self.listener(Listener::users(names))
    }

    /// Enforces ACLs. `User:ANONYMOUS`, and so the `PLAINTEXT` listener, may do anything.
    pub fn authorizer(mut self) -> Self {
        self.authorizer = true;
        self
    }

    pub fn jvm_option(mut self, option: impl Into<String>) -> Self {
        self.jvm_options.push((None, option.into()));
        self
    }

    pub fn jvm_option_for(mut self, broker: i32, option: impl Into<String>) -> Self {
        self.jvm_options.push((Some(broker), option.into()));
        self
    }

    /// More arguments for `kafka-storage.sh format`, such as `--add-scram`. KRaft only.
    pub fn format_args(mut self, args: &[&str]) -> Self {
        self.format_args.extend(args.iter().map(|arg| arg.to_string()));
        self
    }

    /// Leaves the cluster as new: `__consumer_offsets` does not exist yet.
    pub fn without_offsets_topic(mut self) -> Self {
        self.offsets_topic = false;
        self
    }

    /// Brokers that start slowly and run at full speed, for benchmarks.
    pub fn stock_jvm(mut self) -> Self {
        self.jvm = Jvm::Stock;
        self
    }

    /// Returns once every broker serves and group coordinators are ready.
    pub fn start(self) -> Cluster {
        Cluster::launch(self)
    }
}

#[derive(Clone)]
pub struct Listener {
    pub(super) name: String,
    pub(super) protocol: String,
    pub(super) properties: Vec<(String, String)>,
    pub(super) advertised: Advertised,
}

#[derive(Clone)]
pub(super) enum Advertised {
    Host(String),
    Addresses(Vec<String>),
    Proxy,
}

impl Listener {
    /// `protocol` is `PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`.
    pub fn new(name: &str, protocol: &str) -> Self {
        Self {
            name: name.into(),
            protocol: protocol.into(),
            properties: Vec::new(),
            advertised: Advertised::Host("127.0.0.1".into()),
        }
    }

    /// A SASL/PLAIN listener named `USERS`, where each user's password is `<name>-secret`.
    pub fn users(names: &[&str]) -> Self {
        let users: String =
            names.iter().map(|name| format!(" user_{name}=\"{name}-secret\"")).collect();
        let jaas =
            format!("org.apache.kafka.common.security.plain.PlainLoginModule required{users};");
        Self::new("USERS", "SASL_PLAINTEXT")
            .property("sasl.enabled.mechanisms", "PLAIN")
            .property("plain.sasl.jaas.config", jaas)
    }

    /// Sets `listener.name.<name>.<key>`.
    pub fn property(mut self, key: &str, value: impl ToString) -> Self {
        let key = format!("listener.name.{}.{key}", self.name.to_lowercase());
        self.properties.push((key, value.to_string()));
        self
    }

    /// Advertises the real port under another name, such as `localhost`.
    pub fn advertised_host(mut self, host: &str) -> Self {
        self.advertised = Advertised::Host(host.into());
        self
    }

    /// Advertises these addresses, one for each broker, instead of the real ones.
    pub fn advertised(mut self, addresses: &[&str]) -> Self {
        self.advertised = Advertised::Addresses(addresses.iter().map(|a| a.to_string()).collect());
        self
    }

    /// Advertises a proxy in front of each broker: see [`Cluster::proxy_of`].
    pub fn proxied(mut self) -> Self {
        self.advertised = Advertised::Proxy;
        self
    }
}
