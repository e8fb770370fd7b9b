//! Settings and transactions around a group, which explain its lag.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::waiting::Waiting;
use super::{EpochMs, Log, Name, Offset, Reading, Row, TopicPartition};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Surroundings {
    /// Of the topics on which some group has lagged.
    pub retention: BTreeMap<Name, Reading<Retention>>,
    /// `offsets.retention.minutes`. Read once some group is empty.
    pub offsets_retention_ms: Option<Reading<i64>>,
    /// Those that a commit has rested at for two samples, by partition.
    pub transactions: Vec<OpenTransaction>,
}

/// When a topic deletes records. `None` is never, as on a topic that is only compacted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retention {
    pub ms: Option<i64>,
    pub bytes: Option<i64>,
}

/// The oldest open transaction of a partition, which begins at the last stable offset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenTransaction {
    pub partition: TopicPartition,
    pub first_offset: Offset,
    pub producer_id: Reading<i64>,
    /// `None` when no coordinator told of it: it is hanging, or we may not describe its id.
    pub coordinated: Option<Coordinated>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coordinated {
    pub transactional_id: Name,
    pub began: EpochMs,
    /// The coordinator aborts it this long after it began.
    pub timeout_ms: i32,
}

impl Surroundings {
    pub fn transaction(&self, topic: &str, partition: i32) -> Option<&OpenTransaction> {
        let found = self.transactions.binary_search_by(|open| {
            (&*open.partition.topic, open.partition.partition).cmp(&(topic, partition))
        });
        found.ok().map(|index| &self.transactions[index])
    }
}

impl Row {
    /// The last stable offset, if the commit rests there below the end. Markers may lie between.
    pub fn held_at(&self, log: &Log) -> Option<Offset> {
        let (stable, commit) = (log.held_at()?, *self.commit.as_ref().ok()?);
        let next = match self.waiting.as_ref() {
            Some(&Waiting::Record { offset, .. }) => offset,
            Some(Waiting::Drained) => stable,
            _ => commit?.saturating_add(1),
        };
        (commit? <= stable && stable <= next).then_some(stable)
    }
}

impl Log {
    /// The last stable offset, if an open transaction keeps it below the end.
    pub fn held_at(&self) -> Option<Offset> {
        let (stable, end) = (self.stable_end.as_ref()?.as_ref().ok()?, self.end.as_ref().ok()?);
        (stable < end).then_some(*stable)
    }
}
