//! Names, numbers and units shared by every layer.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

/// Text from the cluster. It may hold anything, control characters included.
pub type Name = Arc<str>;
pub type BrokerId = i32;
pub type Offset = i64;
/// Wall-clock milliseconds since 1970, as in Kafka's timestamps.
pub type EpochMs = i64;
/// Monotonic milliseconds since sampling began. Rates use this clock.
pub type ClockMs = i64;

pub const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// Tells a recreated topic from its namesake. Brokers before 2.8 have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TopicId(pub [u8; 16]);

impl TopicId {
    /// Kafka sends all zeros for "no id".
    pub fn new(bytes: [u8; 16]) -> Option<Self> {
        (bytes != [0; 16]).then_some(Self(bytes))
    }
}

impl fmt::Display for TopicId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&URL_SAFE_NO_PAD.encode(self.0))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TopicPartition {
    pub topic: Name,
    pub partition: i32,
}

impl TopicPartition {
    pub fn new(topic: impl Into<Name>, partition: i32) -> Self {
        let topic = topic.into();
        Self { topic, partition }
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.topic, self.partition)
    }
}
