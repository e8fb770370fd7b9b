//! What spoils part of an answer.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::BrokerId;

/// A value, or the reason it could not be read. "Never committed" is `Ok(None)`.
pub type Reading<T> = Result<T, Fault>;

/// What failed, where and why. One pointer wide, since a fault may cover a million rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fault(Arc<Detail>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Detail {
    kind: FaultKind,
    message: String,
    broker: Option<BrokerId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// No connection could be made, or it broke.
    Unreachable,
    TimedOut,
    /// TLS or SASL failed, or the port speaks another protocol. Retrying does not help.
    Handshake,
    /// An ACL is missing.
    Denied,
    NotFound,
    /// No leader or coordinator can serve it now.
    Unavailable,
    /// The broker does not offer the API.
    Unsupported,
    /// The bytes could not be decoded, or passed a limit.
    Malformed,
    /// The address leads to another cluster than the one expected.
    WrongCluster,
    /// Any other error from a broker.
    Rejected,
}

impl Fault {
    /// `message` is a whole remark: the object, the cause and, where known, the remedy.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        let (message, broker) = (message.into(), None);
        Self(Arc::new(Detail { kind, message, broker }))
    }

    pub fn no_such_group(group: &str) -> Self {
        Self::new(FaultKind::NotFound, format!("group {group:?} does not exist"))
    }

    pub fn no_such_topic(topic: &str) -> Self {
        Self::new(FaultKind::NotFound, format!("topic {topic:?} does not exist"))
    }

    pub fn no_such_partition(topic: &str, partition: i32) -> Self {
        Self::new(FaultKind::NotFound, format!("topic {topic:?} has no partition {partition}"))
    }

    #[must_use]
    pub fn at(mut self, broker: BrokerId) -> Self {
        Arc::make_mut(&mut self.0).broker = Some(broker);
        self
    }

    /// The same kind and broker, in other words.
    #[must_use]
    pub fn reworded(&self, message: String) -> Self {
        let (kind, broker) = (self.0.kind, self.0.broker);
        Self(Arc::new(Detail { kind, message, broker }))
    }

    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn broker(&self) -> Option<BrokerId> {
        self.0.broker
    }
}

impl FaultKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::TimedOut => "timed out",
            Self::Handshake => "handshake failed",
            Self::Denied => "denied",
            Self::NotFound => "not found",
            Self::Unavailable => "unavailable",
            Self::Unsupported => "not offered",
            Self::Malformed => "malformed",
            Self::WrongCluster => "wrong cluster",
            Self::Rejected => "rejected",
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Fault {}
