//! Configured quotas, and the evidence of their effect.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{bytes, compact};
use super::{BrokerId, Fault, Name, Reading};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Throttling {
    /// The principal of the watched clients, as the operator named it. Kafka never tells it.
    pub user: Option<Name>,
    /// The client ids that the operator named.
    pub client_ids: Vec<Name>,
    /// By kind, user and client id.
    pub quotas: Reading<Arc<[Quota]>>,
    pub measurements: Arc<[Measurement]>,
    pub probes: Vec<Probe>,
    /// Metrics and probes that could not be read.
    pub unread: Vec<Fault>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum QuotaKind {
    /// `consumer_byte_rate`, in bytes each second.
    Fetch,
    /// `producer_byte_rate`, in bytes each second.
    Produce,
    /// `request_percentage`, in percent of one thread.
    Request,
}

/// The user or the client id of a quota.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Party {
    /// Each one that has no quota of its own.
    Default,
    Named(Name),
}

/// One configured limit. Every broker applies it separately.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub kind: QuotaKind,
    pub user: Option<Party>,
    pub client_id: Option<Party>,
    pub limit: f64,
}

/// What a metrics page says of one bucket, or of one client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub reporter: Reporter,
    pub kind: QuotaKind,
    pub user: Option<Name>,
    pub client_id: Option<Name>,
    /// A mean over the last 30 to 60 s. Zero when no reply was throttled.
    pub throttle_ms: f64,
    /// In the unit of the quota.
    pub rate: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reporter {
    /// `None` when nothing tells which broker the page belongs to.
    Broker(Option<BrokerId>),
    /// A client averages over all brokers.
    Client,
}

/// The answer to an empty request under another client's id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub broker: BrokerId,
    pub kind: QuotaKind,
    pub client_id: Name,
    /// The latest positive answer, if there was one lately. Zero proves nothing.
    pub throttle_ms: i32,
    /// So was one under our own client id, so the bucket may be that of our own user.
    pub ours_too: bool,
}

impl Default for Throttling {
    fn default() -> Self {
        Self {
            user: None,
            client_ids: Vec::new(),
            quotas: Ok(Arc::default()),
            measurements: Arc::default(),
            probes: Vec::new(),
            unread: Vec::new(),
        }
    }
}

impl Throttling {
    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.quotas.as_ref().err().into_iter().chain(&self.unread)
    }
}

impl QuotaKind {
    pub const ALL: [Self; 3] = [Self::Fetch, Self::Produce, Self::Request];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fetch => "fetch",
            Self::Produce => "produce",
            Self::Request => "request",
        }
    }

    /// The name that `kafka-configs.sh` takes.
    pub fn config_key(self) -> &'static str {
        match self {
            Self::Fetch => "consumer_byte_rate",
            Self::Produce => "producer_byte_rate",
            Self::Request => "request_percentage",
        }
    }

    /// A limit or a rate, with its unit.
    pub fn amount(self, value: f64) -> String {
        match self {
            Self::Request => format!("{}%", compact(value)),
            Self::Fetch | Self::Produce => format!("{}/s", bytes(value)),
        }
    }
}

impl Party {
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Default => None,
            Self::Named(name) => Some(name),
        }
    }
}

impl Quota {
    /// The order of `Throttling::quotas`.
    pub fn key(&self) -> (QuotaKind, Option<&Party>, Option<&Party>) {
        (self.kind, self.user.as_ref(), self.client_id.as_ref())
    }
}

/// Whom it is set on, as in `user=alice,client-id=<default>`.
impl fmt::Display for Quota {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [("user", &self.user), ("client-id", &self.client_id)];
        let parts = parts.iter().filter_map(|(label, party)| {
            Some(format!("{label}={}", party.as_ref()?.name().map_or("<default>", |name| name)))
        });
        f.write_str(&parts.collect::<Vec<_>>().join(","))
    }
}
