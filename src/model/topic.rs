//! Topics and the bounds of their logs.

use serde::{Deserialize, Serialize};

use super::{BrokerId, ClockMs, Fault, Name, Offset, Reading, TopicId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Topic {
    pub name: Name,
    pub id: Option<TopicId>,
    /// By partition number. `None` where no group in scope reads the partition.
    pub logs: Vec<Option<Log>>,
    /// Why the topic could not be described. `logs` is then empty.
    pub fault: Option<Fault>,
}

/// One partition, read once however many groups share it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Log {
    pub leader: Option<BrokerId>,
    pub replicas: u16,
    pub in_sync: u16,
    pub start: Reading<Offset>,
    /// The high watermark.
    pub end: Reading<Offset>,
    /// The last stable offset, when it was asked for. Never above `end`.
    pub stable_end: Option<Reading<Offset>>,
    pub read_at: ClockMs,
}

impl Topic {
    pub fn log(&self, partition: i32) -> Option<&Log> {
        self.logs.get(usize::try_from(partition).ok()?)?.as_ref()
    }
}
