//! What was read from the cluster in order to plan a change.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::model::{
    Cluster, EpochMs, Fault, GroupKind, Member, Membership, Name, Offset, Reading, TopicId,
    TopicPartition,
};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub cluster: Cluster,
    pub time: EpochMs,
    /// By name.
    pub groups: Vec<GroupFacts>,
    /// Why groups that match may be missing.
    pub unlisted: Vec<Fault>,
    pub topics: HashMap<Name, Reading<TopicFacts>>,
    pub logs: HashMap<TopicPartition, Reading<Bounds>>,
    /// For a time target, the first record at or after it.
    pub at_time: HashMap<TopicPartition, Reading<Option<RecordAt>>>,
    /// For `Target::Group`, the group to copy.
    pub source: Option<GroupFacts>,
}

#[derive(Clone, Debug)]
pub struct GroupFacts {
    pub name: Name,
    pub kind: Option<GroupKind>,
    /// `None` when the group does not exist.
    pub membership: Reading<Option<Membership>>,
    pub rights: Rights,
    pub commits: Reading<Commits>,
    /// For a share group, how many records from its start offset on are not acknowledged.
    pub share_lags: HashMap<TopicPartition, i64>,
    /// The commits of another group, or of an earlier time, where those are the target.
    pub copied: Option<Reading<Arc<Commits>>>,
}

pub type Commits = BTreeMap<TopicPartition, Reading<Option<Commit>>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commit {
    pub offset: Offset,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub metadata: String,
}

#[derive(Clone, Debug)]
pub struct TopicFacts {
    pub id: Option<TopicId>,
    pub partitions: i32,
    pub rights: Rights,
}

/// What the broker said that we lack. Where it said nothing, the write itself finds out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rights {
    pub lacks_read: bool,
    pub lacks_delete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub start: Offset,
    /// The high watermark.
    pub end: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordAt {
    pub offset: Offset,
    pub timestamp: EpochMs,
}

impl Facts {
    pub fn group(&self, name: &str) -> Option<&GroupFacts> {
        let found = self.groups.binary_search_by(|group| (*group.name).cmp(name));
        found.ok().map(|index| &self.groups[index])
    }
}

impl Commit {
    pub fn at(offset: Offset) -> Self {
        Self { offset, metadata: String::new() }
    }
}

impl Bounds {
    /// The end counts: it is where the next record will be.
    pub fn holds(self, offset: Offset) -> bool {
        (self.start..=self.end).contains(&offset)
    }

    /// Start and end are read apart, so retention may have carried the start past the end.
    pub fn nearest(self, offset: Offset) -> Offset {
        offset.min(self.end).max(self.start)
    }
}

impl GroupFacts {
    pub fn known_membership(&self) -> Option<&Membership> {
        self.membership.as_ref().ok()?.as_ref()
    }

    pub fn members(&self) -> &[Member] {
        self.known_membership().map_or(&[], |known| &known.members)
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.membership, Ok(None))
    }

    pub fn commit(&self, partition: &TopicPartition) -> Reading<Option<Commit>> {
        let commits = self.commits.as_ref().map_err(Fault::clone)?;
        commits.get(partition).cloned().unwrap_or(Ok(None))
    }
}
