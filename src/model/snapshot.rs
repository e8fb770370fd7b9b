//! One immutable round of raw facts.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::past::Past;
use super::surroundings::Surroundings;
use super::throttling::Throttling;
use super::{Address, BrokerId, ClockMs, EpochMs, Fault, Group, Log, Name, Reading, Row, Topic};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// When the ends had been read, on the wall clock and on the monotonic one.
    pub time: EpochMs,
    pub clock: ClockMs,
    pub cluster: Cluster,
    pub isolation: Isolation,
    /// The topics that rows refer to, by name.
    pub topics: Vec<Topic>,
    /// By name. A group that was named is here even if it does not exist.
    pub groups: Vec<Group>,
    /// What could not even be listed, so that groups or rows may be missing.
    pub faults: Vec<Fault>,
    /// Each group's records in `__consumer_offsets`, when asked for.
    pub pasts: BTreeMap<Name, Reading<Arc<Past>>>,
    /// Quotas and the evidence of their effect, when asked for.
    pub throttling: Option<Arc<Throttling>>,
    /// Retention settings and open transactions, when asked for.
    pub surroundings: Option<Arc<Surroundings>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cluster {
    /// What the user calls it: the context, or else the bootstrap address.
    pub label: Name,
    pub id: Option<Name>,
    pub simulated: bool,
    /// By id. Empty when the cluster could not be reached.
    pub brokers: Vec<Broker>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Broker {
    pub id: BrokerId,
    pub address: Address,
    /// Why it did not answer in this round.
    pub fault: Option<Fault>,
    /// The longest throttle time in its replies to us in this round. It says nothing of others.
    pub own_throttle_ms: i32,
}

/// Which end lag is measured to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Isolation {
    /// The high watermark.
    #[default]
    ReadUncommitted,
    /// The last stable offset.
    ReadCommitted,
}

impl Cluster {
    /// How the simulated cluster is recognised, also from another terminal.
    pub const SIMULATED_ID_PREFIX: &str = "simulated-";
}

impl Snapshot {
    pub fn group(&self, name: &str) -> Option<&Group> {
        let found = self.groups.binary_search_by(|group| (*group.name).cmp(name));
        found.ok().map(|index| &self.groups[index])
    }

    pub fn topic_named(&self, name: &str) -> Option<&Topic> {
        let found = self.topics.binary_search_by(|topic| (*topic.name).cmp(name));
        found.ok().map(|index| &self.topics[index])
    }

    pub fn topic(&self, row: &Row) -> &Topic {
        &self.topics[row.topic as usize]
    }

    /// `None` when the topic could not be described, or has no such partition.
    pub fn log(&self, row: &Row) -> Option<&Log> {
        self.topic(row).log(row.partition)
    }

    pub fn past(&self, group: &Group) -> Option<&Past> {
        self.pasts.get(&group.name)?.as_deref().ok()
    }

    /// When the row's commit was last written, if the offsets log shows it.
    pub fn last_commit(&self, group: &Group, row: &Row) -> Option<EpochMs> {
        self.past(group)?.commits_of(&self.topic(row).name, row.partition)?.last_commit()
    }

    pub fn row<'a>(&self, group: &'a Group, topic: &str, partition: i32) -> Option<&'a Row> {
        let key = |row: &Row| (&*self.topic(row).name, row.partition);
        let found = group.rows.binary_search_by(|row| key(row).cmp(&(topic, partition)));
        found.ok().map(|index| &group.rows[index])
    }
}
