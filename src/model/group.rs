//! Groups of every kind, in one shape.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::waiting::Waiting;
use super::{BrokerId, ClockMs, Fault, FaultKind, Name, Offset, Reading};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub name: Name,
    /// `None` when no broker would say.
    pub kind: Option<GroupKind>,
    pub coordinator: Option<BrokerId>,
    pub membership: Reading<Membership>,
    /// The best evidence of the generation or epoch. `None` when there is none.
    pub generation: Option<Generation>,
    /// Committed, assigned and subscribed partitions, by topic name and then partition.
    pub rows: Vec<Row>,
    /// Why rows may be missing: the commits, or a subscribed topic, could not be read.
    pub fault: Option<Fault>,
    /// When the commits were read.
    pub read_at: ClockMs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupKind {
    Classic,
    /// KIP-848.
    Consumer,
    Share,
    Streams,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    pub state: GroupState,
    /// `consumer`, `connect`, `share` and so on. Empty for a group that never had members.
    pub protocol_type: Name,
    pub assignor: Option<Name>,
    /// By member id. Samples share them until they change.
    pub members: Arc<[Member]>,
    /// The epoch of the target assignment. Classic groups have none.
    pub assignment_epoch: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GroupState {
    Empty,
    PreparingRebalance,
    CompletingRebalance,
    Assigning,
    Reconciling,
    NotReady,
    Stable,
    Dead,
    Other(Name),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub id: Name,
    pub instance_id: Option<Name>,
    pub client_id: Name,
    /// Without the slash that brokers put in front.
    pub host: Name,
    /// `None` when unknown, as while a classic group rebalances.
    pub subscription: Option<Vec<Name>>,
    /// A pattern that the broker resolves, so `subscription` is not the whole of it.
    pub pattern: Option<Name>,
    /// `None` when unknown, which is not the same as nothing assigned.
    pub assignment: Option<Vec<TopicPartitions>>,
    /// What a KIP-848 or streams member is being moved to.
    pub target: Option<Vec<TopicPartitions>>,
    /// The member epoch; for a classic member, the generation it held when it last joined.
    pub epoch: Option<i32>,
    /// Why this member's bytes could not be decoded.
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicPartitions {
    pub topic: Name,
    pub partitions: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Generation {
    pub value: i32,
    /// Otherwise a lower bound.
    pub exact: bool,
    pub source: GenerationSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GenerationSource {
    /// The epoch that the coordinator reports.
    GroupEpoch,
    /// The group's records in `__consumer_offsets`.
    OffsetsLog,
    /// One more than the highest generation that members held when they joined.
    MemberMetadata,
    /// Counted from changes between samples.
    Samples,
}

/// One group on one partition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// An index into this snapshot's `topics`. It means nothing in another snapshot.
    pub topic: u32,
    pub partition: i32,
    /// For a share group, the start offset.
    pub commit: Reading<Option<Offset>>,
    /// An index into the group's members. Of a share group's several owners, the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<u32>,
    pub subscribed: Subscribed,
    /// The lag that the broker reports for a share group, whose records complete out of order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share_lag: Option<i64>,
    /// What lies at the commit, when ages were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Waiting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subscribed {
    Yes,
    /// The group is live and no member reads this topic any more.
    No,
    /// The group has no members, or their subscriptions cannot be seen.
    Unknown,
}

impl Group {
    /// Empty also when the members are unknown; see `membership` to tell.
    pub fn members(&self) -> &[Member] {
        self.membership.as_ref().map_or(&[], |known| &known.members)
    }

    pub fn state(&self) -> Option<&GroupState> {
        self.membership.as_ref().ok().map(|known| &known.state)
    }

    pub fn owner(&self, row: &Row) -> Option<&Member> {
        self.members().get(row.owner? as usize)
    }

    /// The coordinator said that there is no such group.
    pub fn is_missing(&self) -> bool {
        let missing = |fault: &Fault| fault.kind() == FaultKind::NotFound;
        self.membership.as_ref().is_err_and(missing) && self.fault.as_ref().is_some_and(missing)
    }

    /// False for Connect workers, Schema Registry and others that only borrow the coordinator.
    pub fn consumes(&self) -> bool {
        self.membership.as_ref().map_or(true, Membership::consumes)
    }

    /// What spoils the group as a whole. The faults of single rows are apart.
    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        let members = self.members().iter().filter_map(|member| member.fault.as_ref());
        self.fault.iter().chain(self.membership.as_ref().err()).chain(members)
    }
}

impl Row {
    /// Reading the log proved that no record lies between the commit and the end.
    pub fn is_drained(&self) -> bool {
        matches!(self.waiting.as_ref(), Some(Waiting::Drained))
    }
}

impl Membership {
    pub fn consumes(&self) -> bool {
        matches!(&*self.protocol_type, "" | "consumer" | "share" | "streams")
    }
}

impl GroupKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Share => "share",
            Self::Streams => "streams",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        [Self::Classic, Self::Consumer, Self::Share, Self::Streams]
            .into_iter()
            .find(|kind| kind.as_str().eq_ignore_ascii_case(text))
    }
}

impl GroupState {
    pub fn parse(text: &str) -> Self {
        use GroupState::*;
        [
            Empty,
            Stable,
            PreparingRebalance,
            CompletingRebalance,
            Assigning,
            Reconciling,
            NotReady,
            Dead,
        ]
        .into_iter()
        .find(|state| state.as_str().eq_ignore_ascii_case(text))
        .unwrap_or_else(|| Other(text.into()))
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Empty => "Empty",
            Self::PreparingRebalance => "PreparingRebalance",
            Self::CompletingRebalance => "CompletingRebalance",
            Self::Assigning => "Assigning",
            Self::Reconciling => "Reconciling",
            Self::NotReady => "NotReady",
            Self::Stable => "Stable",
            Self::Dead => "Dead",
            Self::Other(text) => text,
        }
    }

    pub fn is_rebalancing(&self) -> bool {
        use GroupState::*;
        matches!(self, PreparingRebalance | CompletingRebalance | Assigning | Reconciling)
    }
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.exact { "" } else { ">=" }, self.value)
    }
}

impl GenerationSource {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::GroupEpoch => "from the coordinator",
            Self::OffsetsLog => "from the offsets log",
            Self::MemberMetadata => "from member metadata",
            Self::Samples => "from changes between samples",
        }
    }
}
