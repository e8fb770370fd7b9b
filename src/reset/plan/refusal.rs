//! Why nothing may be written, and the way forward.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::text::plural;
use crate::model::{Fault, Member, Name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub reason: Reason,
    pub group: Option<Name>,
    /// The cause and the remedy.
    pub message: String,
    /// What could not be read, if that is the cause.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    ReadOnly,
    OtherCluster,
    /// The offsets file names a partition that does not exist.
    BadFile,
    TopicRecreated,
    NoSuchGroup,
    NoSuchMember,
    NotConsumers,
    Unreadable,
    Denied,
    Unsupported,
    /// A relative move has nothing to start from.
    NoCommit,
    /// The commit is not the one given with `--expect`.
    Unexpected,
    /// An earlier attempt may have been written, and the group has moved since.
    Interrupted,
    OutsideLog,
    Skips,
    OverMaxSkip,
    NothingSelected,
    HasMembers,
    CommitsMoving,
    /// The journal or the `--save` file could not be written.
    NoBackup,
}

impl Refusal {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, group: None, message: message.into(), fault: None }
    }

    pub fn unreadable(message: String, fault: &Fault) -> Self {
        Self { fault: Some(fault.clone()), ..Self::new(Reason::Unreadable, message) }
    }

    pub fn has_members(group: &Name, members: &[Member]) -> Self {
        let evict = match members.iter().any(|member| member.instance_id.is_some()) {
            true => "; `laggard groups evict` removes static members that were stopped",
            false => "",
        };
        let message = format!(
            "group {group:?} has {}; stop them first, or give --wait-empty 5m and then stop \
             them{evict}",
            name_members(members)
        );
        Self::new(Reason::HasMembers, message).of(group)
    }

    pub fn outrun(group: &Name) -> Self {
        let message = format!(
            "a member joined group {group:?} just before the write; stop it and retry, or give \
             --wait-empty 5m"
        );
        Self::new(Reason::HasMembers, message).of(group)
    }

    #[must_use]
    pub fn of(self, group: &Name) -> Self {
        Self { group: Some(group.clone()), ..self }
    }
}

/// The first few of a list, and how many more there are.
pub fn some_of<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const NAMED: usize = 10;
    let mut items = items.into_iter();
    let named: Vec<_> = items.by_ref().take(NAMED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// `2 members: "billing-0" (static) at 10.0.0.4, "consumer-1-4f2a" at 10.0.0.5`.
pub fn name_members(members: &[Member]) -> String {
    let name = |member: &Member| match &member.instance_id {
        Some(instance) => format!("{instance:?} (static) at {}", member.host),
        None => format!("{:?} at {}", member.id, member.host),
    };
    format!("{}: {}", plural(members.len(), "member"), some_of(members.iter().map(name)))
}
