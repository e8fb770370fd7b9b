//! A group's past, as its records in `__consumer_offsets` tell it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EpochMs, Member, Name, Offset, TopicPartition};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Past {
    /// Oldest first. Later rounds add at the back and drop from the front, and change nothing.
    pub generations: Vec<PastGeneration>,
    /// By topic and partition.
    pub commits: Vec<PastCommits>,
    /// No generation is missing from this time on, and a partition that is not in `commits` has
    /// had no commit since. Zero when the log was read whole; `None` when no time can be named.
    pub whole_since: Option<EpochMs>,
    /// Why the past reaches no further back.
    pub cut: Option<Cut>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cut {
    /// Kafka keeps only the latest of each key's older records.
    Compaction,
    /// The limit on bytes or on memory was reached.
    Budget,
    /// A fault or the deadline ended the reading.
    Interrupted,
    /// Nothing earlier was asked for.
    Horizon,
}

/// The group after one change. A number repeats when a static member is replaced, and when the
/// assignment for an epoch is computed later than the epoch began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PastGeneration {
    /// The generation of a classic group, or the group epoch of any other.
    pub generation: i32,
    pub time: EpochMs,
    /// The record's offset in the offsets log.
    pub position: Offset,
    pub leader: Option<Name>,
    pub assignor: Option<Name>,
    /// By member id. Empty when the group emptied. Under an epoch, a member's `assignment` is
    /// its target, and unknown until the coordinator has computed it.
    pub members: Arc<[PastMember]>,
    /// The group was deleted, and `generation` is its last.
    pub deleted: bool,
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
    /// The latest few, oldest first. `None` is a deleted commit. Of a run of commits of one
    /// offset only the first and the last are kept. The two commits of the latest rewind stay
    /// when those around them are dropped.
    pub commits: Vec<(EpochMs, Option<Offset>)>,
}

impl Past {
    /// Nothing that the group ever wrote is missing.
    pub fn is_whole(&self) -> bool {
        self.whole_since == Some(0)
    }

    pub fn commits_of(&self, topic: &str, partition: i32) -> Option<&PastCommits> {
        let found = self.commits.binary_search_by(|past| {
            (&*past.partition.topic, past.partition.partition).cmp(&(topic, partition))
        });
        found.ok().map(|index| &self.commits[index])
    }

    /// When the group last committed, on any partition.
    pub fn last_commit(&self) -> Option<EpochMs> {
        self.commits.iter().filter_map(PastCommits::last_commit).max()
    }
}

impl PastCommits {
    /// When the present commit was last written, even if with the same offset.
    pub fn last_commit(&self) -> Option<EpochMs> {
        self.commits.last().and_then(|&(time, offset)| offset.map(|_| time))
    }

    /// The earliest known commit of the present offset: it has stood at least since then.
    pub fn standing_since(&self) -> Option<EpochMs> {
        let present = self.commits.last()?.1?;
        let run = self.commits.iter().rev().take_while(|commit| commit.1 == Some(present));
        run.last().map(|commit| commit.0)
    }
}
