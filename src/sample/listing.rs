//! Listing the groups of every broker.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use tokio::time::Instant;

use crate::client::{Client, Connection, Pending, Route, Task};
use crate::model::{
    Address, BrokerId, Fault, FaultKind, GroupKind, Membership, Name, OFFSETS_TOPIC,
};
use crate::wire::list_groups::{ListGroups, ListedGroup};

const LIST: Task = Task { action: "list the groups of", needs: "Describe" };
/// Opens the message of each fault that spoils the list of groups.
pub(super) const INCOMPLETE: &str = "groups may be missing";

/// A group to read, with the kinds that it is likely to be.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub name: Name,
    pub kinds: &'static [GroupKind],
    /// Its membership in the round before, under its `Description::digest`.
    pub described: Option<(u64, Membership)>,
}

#[derive(Debug, Default)]
pub struct Listing {
    /// By name.
    pub groups: Vec<Candidate>,
    /// One for each broker whose groups are missing.
    pub faults: Vec<Fault>,
    pub basis: Basis,
}

/// What the brokers' lists rest on. They are not read at one instant, so a group is on none of
/// them if its coordinator moves from a broker that lists late to one that listed early.
#[derive(Debug, Default)]
pub struct Basis {
    /// The leaders of the offsets topic before any list was asked for, if it is visible.
    coordinators: Option<Vec<Option<BrokerId>>>,
    was_retried: bool,
}

/// Lists asked of the bootstrap addresses before anything is known of the cluster.
#[derive(Default)]
pub struct EarlyLists(RefCell<HashMap<Address, Pending<ListGroups>>>);

impl Candidate {
    pub fn new(name: Name, kind: Option<GroupKind>) -> Self {
        use GroupKind::*;
        let kinds: &[_] = match kind {
            Some(Classic) => &[Classic],
            Some(Consumer) => &[Consumer],
            Some(Share) => &[Share],
            Some(Streams) => &[Streams],
            None => &[Classic, Consumer, Share, Streams],
        };
        Self { name, kinds, described: None }
    }

    fn listed(group: &ListedGroup<'_>) -> Self {
        let name = group.name.into();
        match (group.kind.and_then(GroupKind::parse), group.protocol_type) {
            (Some(kind), _) => Self::new(name, Some(kind)),
            (None, "consumer") => {
                Self { kinds: &[GroupKind::Classic, GroupKind::Consumer], ..Self::new(name, None) }
            }
            (None, other) => Self::new(name, GroupKind::parse(other).or(Some(GroupKind::Classic))),
        }
    }
}

impl Basis {
    /// A fault if coordinators moved since. Costs a request, which can go beside any later step.
    pub async fn doubt(&self, client: &Client, deadline: Instant) -> Option<Fault> {
        let moved = match &self.coordinators {
            Some(before)
                if client
                    .describe_topics(Some(&[OFFSETS_TOPIC]), false, deadline)
                    .await
                    .is_ok() =>
            {
                coordinators(client).as_ref() != Some(before)
            }
            _ => self.was_retried,
        };
        let message = || format!("{INCOMPLETE}: coordinators moved while the groups were listed");
        moved.then(|| Fault::new(FaultKind::Unavailable, message()))
    }
}

fn coordinators(client: &Client) -> Option<Vec<Option<BrokerId>>> {
    match client.topic(OFFSETS_TOPIC) {
        Ok(topic) => Some(topic.partitions.iter().map(|partition| partition.leader).collect()),
        Err(fault) => (fault.kind() == FaultKind::NotFound).then(Vec::new),
    }
}

/// No broker lists the groups of an offsets partition that has no leader.
fn offline_coordinators(coordinators: &[Option<BrokerId>]) -> Option<Fault> {
    let (offline, all) =
        (coordinators.iter().filter(|it| it.is_none()).count(), coordinators.len());
    let message = format!(
        "{INCOMPLETE}: {offline} of the {all} partitions of {OFFSETS_TOPIC} have no leader"
    );
    (offline > 0).then(|| Fault::new(FaultKind::Unavailable, message))
}

impl EarlyLists {
    /// Saves two round trips when the bootstrap list names every broker.
    pub fn start(client: &Client) -> Self {
        let seeds = if client.is_discovered() { Vec::new() } else { client.seeds() };
        let start = |seed: &Connection| Some((seed.address().clone(), seed.start(&ListGroups)?));
        Self(RefCell::new(seeds.iter().filter_map(start).collect()))
    }
}

pub async fn list(client: &Client, early: EarlyLists, deadline: Instant) -> Listing {
    if let Err(fault) = client.discover(deadline).await {
        return Listing { faults: vec![fault], ..Listing::default() };
    }
    let (brokers, coordinators, asked) = (client.brokers(), coordinators(client), Cell::new(0));
    // An early list has no kinds, which costs a second describe. It pays only if it saves a wait.
    if !brokers.iter().all(|(_, address)| early.0.borrow().contains_key(address)) {
        early.0.take();
    }
    let ask = async |connection: &Connection, _: &[&(BrokerId, Address)]| {
        asked.set(asked.get() + 1);
        let pending = early.0.borrow_mut().remove(connection.address());
        let reply = match pending {
            Some(pending) => pending.reply().await?,
            None => connection.send(&ListGroups).await?,
        };
        let groups =
            reply.decode()?.map(|all| all.iter().map(Candidate::listed).collect::<Vec<_>>());
        Ok(vec![groups.map_err(Into::into)])
    };
    let lists = client.fan_out(LIST, &brokers, |&(id, _)| Route::Broker(id), deadline, ask).await;

    let faults = coordinators.as_deref().and_then(offline_coordinators).into_iter().collect();
    // A broker that never listed is a fault already.
    let was_retried = asked.get() > brokers.len() && lists.iter().all(Result::is_ok);
    let mut listing =
        Listing { groups: Vec::new(), faults, basis: Basis { coordinators, was_retried } };
    for ((broker, _), list) in brokers.into_iter().zip(lists) {
        match list {
            Ok(groups) => {
                client.learn_coordinators(groups.iter().map(|group| (group.name.clone(), broker)));
                listing.groups.extend(groups);
            }
            Err(fault) => {
                listing.faults.push(fault.reworded(format!("{INCOMPLETE}: {fault}")));
            }
        }
    }
    // While a coordinator moves, two brokers can list the same group.
    listing.groups.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    listing.groups.dedup_by(|a, b| a.name == b.name);
    listing
}
