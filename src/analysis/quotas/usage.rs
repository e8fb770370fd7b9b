//! One bucket on one broker: its quota, its use, and how well that is known.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::Bucket;
use crate::model::text::duration;
use crate::model::throttling::{Quota, QuotaKind};
use crate::model::{BrokerId, Name};

#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    /// `None` for a client or a bucket that no watched group is known to use.
    pub group: Option<Name>,
    /// `None` for a client's own mean over all brokers, and for a page of an unknown broker.
    pub broker: Option<BrokerId>,
    pub kind: QuotaKind,
    pub bucket: Bucket,
    /// `None` when none applies, or quotas could not be read.
    pub quota: Option<Quota>,
    /// Otherwise another quota may apply instead, depending on who the user is.
    pub certain: bool,
    pub client_ids: Vec<Name>,
    /// Indices of the group's rows that this broker leads and these clients own.
    pub rows: Vec<usize>,
    /// The watched groups that the bucket counts together, this one included.
    pub sharers: Arc<[Name]>,
    /// Of the whole bucket, in the unit of the quota.
    pub rate: Option<Rate>,
    pub throttle_ms: Option<f64>,
    pub probe_ms: Option<i32>,
    pub basis: Basis,
    /// The quota may explain a backlog, and this much more watching should tell.
    pub wait_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub value: f64,
    /// The broker's own figure. Otherwise it comes from commits and sampled record sizes.
    pub exact: bool,
}

/// Weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    None,
    Estimated,
    Suspected,
    Measured,
}

/// What the grade of evidence rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    BrokerMetrics,
    ClientMetrics,
    Probe,
    Bursts,
    AtLimit,
    BelowLimit,
    AboveLimit,
    NoBacklog,
    TooEarly,
    SizesUnknown,
    NeedsMetrics,
    NeedsUser,
    NoQuota,
    QuotasUnknown,
}

impl Usage {
    pub fn evidence(&self) -> Evidence {
        self.basis.facts().0
    }

    /// `false` takes a measurement.
    pub fn throttled(&self) -> Option<bool> {
        match self.evidence() {
            Evidence::Measured => self.throttle_ms.map(|ms| ms > 0.0),
            Evidence::Suspected => Some(true),
            Evidence::Estimated | Evidence::None => None,
        }
    }

    /// Such as `measured (broker metrics)`.
    pub fn grade(&self) -> String {
        format!("{} ({})", self.evidence().as_str(), self.basis.facts().1)
    }

    /// The whole of it in one line, with names as the cluster gave them.
    pub fn describe(&self) -> String {
        let kind = self.kind.as_str();
        let mut parts = vec![match &self.quota {
            Some(quota) => {
                let doubt = if self.certain { "" } else { " if it applies" };
                format!("{kind} quota {quota} of {}{doubt}", self.kind.amount(quota.limit))
            }
            None => format!("{kind} quota of {}", self.bucket),
        }];
        parts.extend(self.broker.map(|broker| format!("on broker {broker}")));
        parts.extend(self.rate.map(|rate| format!("rate {}", rate.words(self.kind))));
        parts.extend(
            self.throttle_ms.map(|ms| format!("throttle time {}", duration(ms.ceil() as i64))),
        );
        format!("{}: {}", parts.join(", "), self.grade())
    }
}

impl Rate {
    pub fn words(self, kind: QuotaKind) -> String {
        format!("{}{}", if self.exact { "" } else { "~" }, kind.amount(self.value))
    }
}

impl Evidence {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Estimated => "estimated",
            Self::Suspected => "suspected",
            Self::Measured => "measured",
        }
    }
}

impl Basis {
    fn facts(self) -> (Evidence, &'static str) {
        match self {
            Self::BrokerMetrics => (Evidence::Measured, "broker metrics"),
            Self::ClientMetrics => (Evidence::Measured, "client metrics"),
            Self::Probe => (Evidence::Suspected, "a probe was throttled"),
            Self::Bursts => (Evidence::Suspected, "bursts reach the limit"),
            Self::AtLimit => (Evidence::Suspected, "runs at the limit"),
            Self::BelowLimit => (Evidence::Estimated, "below the limit"),
            Self::AboveLimit => (Evidence::Estimated, "faster than this quota allows"),
            Self::NoBacklog => (Evidence::Estimated, "no backlog"),
            Self::TooEarly => (Evidence::Estimated, "too early to say"),
            Self::SizesUnknown => (Evidence::None, "record sizes unknown"),
            Self::NeedsMetrics => (Evidence::None, "needs --metrics-url"),
            Self::NeedsUser => (Evidence::None, "needs --user"),
            Self::NoQuota => (Evidence::None, "no quota is listed"),
            Self::QuotasUnknown => (Evidence::None, "quotas unknown"),
        }
    }
}
