//! A group's past, as its records in `__consumer_offsets` tell it.

use serde::{Deserialize, Serialize};

use super::{EpochMs, Member, Name, Offset, TopicPartition};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Past {
    /// Oldest first.
    pub generations: Vec<PastGeneration>,
    /// By topic and partition.
    pub commits: Vec<PastCommits>,
    /// Nothing is missing from this time on. Before it, the budget ran out or compaction ran.
    pub whole_since: Option<EpochMs>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PastGeneration {
    pub generation: i32,
    pub time: EpochMs,
    pub leader: Option<Name>,
    pub assignor: Option<Name>,
    /// Empty when the group emptied.
    pub members: Vec<PastMember>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PastMember {
    pub member: Member,
    pub session_timeout_ms: Option<i32>,
    /// For Java and librdkafka consumers, `max.poll.interval.ms`.
    pub rebalance_timeout_ms: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastCommits {
    pub partition: TopicPartition,
    /// Oldest first. `None` is a deleted commit.
    pub commits: Vec<(EpochMs, Option<Offset>)>,
}
