//! What the user asked to change, before the cluster has been read.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::facts::Commit;
use crate::model::text::instant;
use crate::model::{EpochMs, GroupKind, Name, Offset, Scope, TopicPartition};

#[derive(Clone, Debug)]
pub struct Request {
    /// With no topics, the partitions that the target lists, or else those that have a commit.
    pub scope: Scope,
    pub target: Target,
    pub guards: Guards,
}

#[derive(Clone, Debug)]
pub enum Target {
    Earliest,
    Latest,
    Current,
    Offset(Offset),
    Shift(i64),
    /// The first record at or after this time.
    Time(EpochMs),
    /// Just after this offset, unless the group is already beyond it.
    Past(Offset),
    /// Another group's commits.
    Group(Name),
    /// The group's own commits, as the offsets log shows them at this time.
    CommittedAt(EpochMs),
    Listed(Listing),
    DeleteOffsets,
    DeleteGroup,
    /// Static members, by instance id.
    Evict(Vec<Name>),
}

/// What the user allows or forbids. The default is the safest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guards {
    pub create: bool,
    pub allow_skip: bool,
    pub only_backward: bool,
    pub only_out_of_range: bool,
    pub max_skip: Option<i64>,
    /// Not kept in a plan, whose reviewed offsets must not change unasked.
    #[serde(skip)]
    pub clamp: bool,
    /// The commit that a relative move starts from, so that a retry cannot move twice.
    #[serde(skip)]
    pub expect: Option<Offset>,
}

/// Offsets named one by one.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub origin: Origin,
    /// The only cluster in which these offsets mean something, if they are bound to one.
    pub cluster_id: Option<Name>,
    pub topic_ids: BTreeMap<Name, Name>,
    pub groups: BTreeMap<Name, ListedGroup>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A CSV file, by path.
    File(String),
    /// A saved plan, by the digest of its content.
    Plan(String),
    /// A journal entry, by id.
    Undo(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListedGroup {
    /// What to create, if the group does not exist.
    pub kind: Option<GroupKind>,
    /// The write being undone created the group, so it goes when its last commit does.
    pub delete_if_emptied: bool,
    pub rows: BTreeMap<TopicPartition, Listed>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listed {
    /// `None` deletes the commit.
    pub commit: Option<Commit>,
    /// The commit that the plan was reviewed against, or that the write being undone left.
    pub expected: Option<Offset>,
    /// An earlier attempt may have written this row.
    pub interrupted: bool,
    /// Its line in a CSV file.
    pub line: Option<u64>,
}

impl Request {
    /// Whether a group in scope was named, and not merely matched.
    pub fn names(&self, group: &Name) -> bool {
        !self.scope.needs_listing() || self.scope.groups.contains(group)
    }
}

impl Target {
    pub fn listing(&self) -> Option<&Listing> {
        match self {
            Self::Listed(listing) => Some(listing),
            _ => None,
        }
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.listing().map(|listing| &listing.origin)
    }

    pub fn time(&self) -> Option<EpochMs> {
        match self {
            Self::Time(time) | Self::CommittedAt(time) => Some(*time),
            _ => None,
        }
    }

    /// Whether it sets offsets, and so needs the bounds of the logs.
    pub fn moves(&self) -> bool {
        !matches!(self, Self::DeleteOffsets | Self::DeleteGroup | Self::Evict(_))
    }
}

/// What was asked for, with a time as it was understood.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Earliest => f.write_str("reset to earliest"),
            Self::Latest => f.write_str("reset to latest"),
            Self::Current => f.write_str("reset to current"),
            Self::Offset(offset) => write!(f, "reset to offset {offset}"),
            Self::Shift(by) => write!(f, "shift by {by}"),
            Self::Time(time) => write!(f, "reset to {}", instant(*time)),
            Self::Past(offset) => write!(f, "seek past {offset}"),
            Self::Group(group) => write!(f, "copy the commits of {group:?}"),
            Self::CommittedAt(time) => write!(f, "reset to the commits of {}", instant(*time)),
            Self::Listed(listing) => match &listing.origin {
                Origin::File(path) => write!(f, "reset from {path:?}"),
                Origin::Plan(id) => write!(f, "apply plan {id}"),
                Origin::Undo(id) => write!(f, "undo {id}"),
            },
            Self::DeleteOffsets => f.write_str("delete offsets"),
            Self::DeleteGroup => f.write_str("delete groups"),
            Self::Evict(instance_ids) => write!(f, "evict {}", instance_ids.join(", ")),
        }
    }
}

impl Guards {
    /// Those that a plan was made with, together with those given when it is applied.
    #[must_use]
    pub fn with(self, given: Self) -> Self {
        Self {
            create: self.create || given.create,
            allow_skip: self.allow_skip || given.allow_skip,
            only_backward: self.only_backward || given.only_backward,
            only_out_of_range: self.only_out_of_range || given.only_out_of_range,
            max_skip: self.max_skip.into_iter().chain(given.max_skip).min(),
            ..given
        }
    }
}

impl Listing {
    pub fn row(&self, group: &str, partition: &TopicPartition) -> Option<&Listed> {
        self.groups.get(group)?.rows.get(partition)
    }
}
