//! One round: groups, then commits, then the ends of their logs. In that order a busy consumer
//! never seems to be past the end.

use foldhash::HashSet;
use futures_util::future::join;
use tokio::time::Instant;

use super::early::{self, EarlyBounds};
use super::groups::{self, GroupFacts};
use super::listing::{self, Candidate, EarlyLists, Listing};
use super::rows::{self, Catalog};
use super::vanished::CommittedTopics;
use super::{Clock, ends, share_of};
use crate::client::Client;
use crate::model::{Fault, Name, OFFSETS_TOPIC, Reading, Scope, Snapshot};

/// What the last round found. Asking for it again at once makes a refresh two round trips.
#[derive(Default)]
pub(super) struct Known {
    groups: Vec<Candidate>,
    topics: Option<Vec<Name>>,
    committed: CommittedTopics,
}

pub(super) struct Round<'a> {
    pub client: &'a Client,
    pub scope: &'a Scope,
    pub members_only: bool,
    pub stable_end: bool,
    pub clock: Clock,
    pub deadline: Instant,
}

impl Round<'_> {
    pub async fn run(&self, known: &mut Known) -> Snapshot {
        known.add_named(self.scope);
        let started = Instant::now();
        let (mut snapshot, mut doubt) = self.attempt(known).await;
        if doubt.is_some() && Instant::now() + started.elapsed() * 2 < self.deadline {
            (snapshot, doubt) = self.attempt(known).await;
        }
        snapshot.faults.extend(doubt);
        snapshot
    }

    /// Also returns why the list of groups cannot be trusted, which a second attempt may cure.
    async fn attempt(&self, known: &mut Known) -> (Snapshot, Option<Fault>) {
        let Self { client, scope, deadline, .. } = *self;
        let started = Instant::now();
        let early =
            if scope.needs_listing() { EarlyLists::start(client) } else { EarlyLists::default() };
        if let Err(fault) = client.discover(deadline).await {
            let groups = known.groups.iter().map(|g| groups::unread(g, fault.clone())).collect();
            return (Snapshot { groups, faults: vec![fault], ..Snapshot::default() }, None);
        }
        if !scope.needs_listing() && known.topics.is_none() && !self.members_only {
            client.connect_ahead();
        }

        // A silent broker uses up one step's share of the time. Later steps pass it by.
        let step = share_of(deadline, 0.45);
        let list = async {
            match scope.needs_listing() {
                true => listing::list(client, early, step).await,
                false => Listing::default(),
            }
        };
        let groups = async {
            let (Listing { groups, faults, basis }, facts) =
                join(list, self.read(&known.groups, step)).await;
            (self.add_listed(facts, groups).await, faults, basis)
        };
        let ((facts, faults, basis), described) =
            join(groups, self.describe_expected(known, step)).await;
        known.groups = facts.iter().map(GroupFacts::candidate).collect();

        let doubt = basis.doubt(client, share_of(deadline, 0.5));
        let (mut snapshot, doubt) =
            join(self.add_rows(facts, described, started, known), doubt).await;
        snapshot.faults.splice(..0, faults);
        (snapshot, doubt)
    }

    async fn add_rows(
        &self,
        mut facts: Vec<GroupFacts>,
        described: HashSet<Name>,
        started: Instant,
        known: &mut Known,
    ) -> Snapshot {
        let Self { client, scope, deadline, .. } = *self;
        if self.members_only {
            let groups = facts.into_iter().map(|facts| facts.group).collect();
            return Snapshot { groups, ..Snapshot::default() };
        }
        let names = rows::topics_used(&facts, scope);
        let likely = match names.iter().all(|name| described.contains(name)) {
            true => Vec::new(),
            false => early::candidates(client, &facts, started.elapsed()),
        };
        let likely: Vec<_> = likely.iter().map(|(topic, index)| (&**topic, *index)).collect();
        let early = EarlyBounds::start(client, &likely, self.stable_end, self.clock);
        let catalog = self.catalog(names, described).await;
        known.committed.check(&mut facts, scope, client);
        let faults = self.unseen_named_topics(&catalog);
        let groups: Vec<_> =
            facts.into_iter().map(|facts| catalog.complete(facts, scope)).collect();
        let topics =
            ends::read(client, &catalog, &groups, self.stable_end, early, self.clock, deadline)
                .await;

        let names = topics.iter().map(|topic| topic.name.clone());
        let is_refresh = known.topics.replace(names.collect()).is_some();
        let snapshot = Snapshot { topics, groups, faults, ..Snapshot::default() };
        if is_refresh {
            let groups: HashSet<&str> = snapshot.groups.iter().map(|group| &*group.name).collect();
            client.retain_routes(
                |group| groups.contains(group),
                |topic| topic == OFFSETS_TOPIC || snapshot.topic_named(topic).is_some(),
            );
        }
        snapshot
    }

    async fn read(&self, groups: &[Candidate], deadline: Instant) -> Vec<GroupFacts> {
        groups::read(self.client, groups, !self.members_only, self.clock, deadline).await
    }

    /// Reads the listed groups that are new, and drops the unnamed ones that are gone.
    async fn add_listed(
        &self,
        mut facts: Vec<GroupFacts>,
        mut listed: Vec<Candidate>,
    ) -> Vec<GroupFacts> {
        let read: HashSet<_> = facts.iter().map(|facts| &facts.group.name).collect();
        listed.retain(|group| !read.contains(&group.name) && self.scope.has_group(&group.name));
        facts.extend(self.read(&listed, share_of(self.deadline, 0.6)).await);
        facts.retain(|f| !f.group.is_missing() || self.scope.groups.contains(&f.group.name));
        facts.sort_by(|a, b| a.group.name.cmp(&b.group.name));
        facts
    }

    /// Describes the topics that this round will probably need, before it is known which.
    async fn describe_expected(&self, known: &Known, deadline: Instant) -> HashSet<Name> {
        let everything = self.scope.is_all_groups() && self.scope.topics.is_empty();
        let mut names: HashSet<&str> = known.topics.iter().flatten().map(|name| &**name).collect();
        names.extend(known.committed.topics());
        names.extend(self.scope.topics.iter().map(|named| &*named.topic));
        let names: Vec<_> = names.into_iter().collect();
        let all = everything && known.topics.is_none() && !self.members_only;
        let described =
            self.client.describe_topics((!all).then_some(&names), false, deadline).await;
        // What failed here is asked for again by name, and reported then.
        described.iter().flat_map(|names| names.iter().cloned()).collect()
    }

    async fn catalog(&self, names: Vec<Name>, described: HashSet<Name>) -> Catalog {
        let missing: Vec<&str> =
            names.iter().filter(|&n| !described.contains(n)).map(|n| &**n).collect();
        let deadline = share_of(self.deadline, 0.5);
        let asked = self.client.describe_topics(Some(&missing), false, deadline).await;
        let topic = |name: Name| {
            let info: Reading<_> = match &asked {
                Err(fault) if !described.contains(&name) => Err(fault.clone()),
                _ => self.client.topic(&name),
            };
            (name, info)
        };
        Catalog::new(names.into_iter().map(topic).collect())
    }

    fn unseen_named_topics(&self, catalog: &Catalog) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (name, info) in catalog.topics.iter().filter(|_| !self.scope.topics.is_empty()) {
            let named = self.scope.topics.iter().filter(|named| named.topic == *name);
            let partitions = named.flat_map(|named| named.partitions.iter().flatten().copied());
            match info {
                Ok(info) => {
                    let missing =
                        partitions.filter(|&partition| info.partition(partition).is_none());
                    faults
                        .extend(missing.map(|partition| Fault::no_such_partition(name, partition)));
                }
                Err(fault) => faults.push(fault.clone()),
            }
        }
        faults
    }
}

impl Known {
    fn add_named(&mut self, scope: &Scope) {
        if self.groups.is_empty() {
            self.groups =
                scope.groups.iter().map(|name| Candidate::new(name.clone(), None)).collect();
            self.groups.sort_by(|a, b| a.name.cmp(&b.name));
            self.groups.dedup_by(|a, b| a.name == b.name);
        }
    }
}
