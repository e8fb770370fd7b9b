//! What a rule reports, and the one word that sums up a group.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{BrokerId, Name, TopicPartition};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

/// Harm comes first, and a cause before its symptoms. Findings of one severity keep this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FindingId {
    DataLoss,
    CommitPastEnd,
    RetentionRisk,
    OffsetsExpiring,
    Vanished,
    PollTimeoutLoop,
    RebalanceStuck,
    RebalanceStorm,
    OpenTransaction,
    Throttled,
    BrokerBound,
    MemberStalled,
    PartitionStalled,
    Stopped,
    NoCommits,
    Rewind,
    HotPartition,
    TrafficSpike,
    FallingBehind,
    Unbalanced,
    IdleMembers,
    AbandonedTopic,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Group,
    Partitions(Vec<TopicPartition>),
    /// By member id.
    Members(Vec<Name>),
    Topics(Vec<Name>),
    Broker(BrokerId),
}

pub type Sentence = Cow<'static, str>;

/// Its text holds names as the cluster gave them: escape it before it reaches a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub id: FindingId,
    pub severity: Severity,
    pub group: Name,
    pub subject: Subject,
    /// One line.
    pub summary: String,
    /// The evidence, each measurement beside its threshold.
    pub seen: Vec<Sentence>,
    pub likely: Sentence,
    /// What could have confirmed or refuted it.
    pub unseen: Vec<Sentence>,
    /// What to change, where no command does it.
    pub advice: Option<Sentence>,
    /// A command, quoted for a shell, without the options that choose the cluster.
    pub next: String,
}

/// One rule's answer for one group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Clear,
    Found(Box<Finding>),
    Undecided(Doubt),
}

/// Why a rule can say neither yes nor no.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub reason: &'static str,
    /// How much more watching should settle it. `None` when watching will not.
    pub wait_ms: Option<i64>,
}

/// A group in a word, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    DataLoss,
    AtRisk,
    Stalled,
    Rebalancing,
    Stopped,
    Throttled,
    Lagging,
    /// Any other warning.
    Warning,
    /// A fault hides some of it, and the rest shows no warning.
    Unknown,
    CatchingUp,
    /// Too early to say.
    Watching,
    Ok,
    /// No members and no commits lately, and nothing to warn of.
    Idle,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

impl FindingId {
    pub fn as_str(self) -> &'static str {
        self.facts().0
    }

    /// The word for a group whose worst finding this is.
    pub fn health(self) -> Health {
        self.facts().1
    }

    fn facts(self) -> (&'static str, Health) {
        match self {
            Self::DataLoss => ("data-loss", Health::DataLoss),
            Self::CommitPastEnd => ("commit-past-end", Health::AtRisk),
            Self::RetentionRisk => ("retention-risk", Health::AtRisk),
            Self::OffsetsExpiring => ("offsets-expiring", Health::AtRisk),
            Self::Vanished => ("vanished", Health::Warning),
            Self::PollTimeoutLoop => ("poll-timeout-loop", Health::Rebalancing),
            Self::RebalanceStuck => ("rebalance-stuck", Health::Rebalancing),
            Self::RebalanceStorm => ("rebalance-storm", Health::Rebalancing),
            Self::OpenTransaction => ("open-transaction", Health::Stalled),
            Self::Throttled => ("throttled", Health::Throttled),
            Self::BrokerBound => ("broker-bound", Health::Lagging),
            Self::MemberStalled => ("member-stalled", Health::Stalled),
            Self::PartitionStalled => ("partition-stalled", Health::Stalled),
            Self::Stopped => ("stopped", Health::Stopped),
            Self::NoCommits => ("no-commits", Health::Warning),
            Self::Rewind => ("rewind", Health::Warning),
            Self::HotPartition => ("hot-partition", Health::Lagging),
            Self::TrafficSpike => ("traffic-spike", Health::Lagging),
            Self::FallingBehind => ("falling-behind", Health::Lagging),
            Self::Unbalanced => ("unbalanced", Health::Warning),
            Self::IdleMembers => ("idle-members", Health::Warning),
            Self::AbandonedTopic => ("abandoned-topic", Health::Warning),
        }
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Health {
    /// Nothing is wrong, as far as is known yet.
    pub fn is_fine(self) -> bool {
        self > Self::Unknown
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::DataLoss => "DATA LOSS",
            Self::AtRisk => "AT RISK",
            Self::Stalled => "STALLED",
            Self::Rebalancing => "REBALANCING",
            Self::Stopped => "STOPPED",
            Self::Throttled => "THROTTLED",
            Self::Lagging => "LAGGING",
            Self::Warning => "WARNING",
            Self::Unknown => "UNKNOWN",
            Self::CatchingUp => "CATCHING UP",
            Self::Watching => "WATCHING",
            Self::Ok => "OK",
            Self::Idle => "IDLE",
        }
    }
}
