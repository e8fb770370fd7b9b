//! A group's rows: the partitions that it has committed, is assigned or subscribes to.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::commits::{READ_COMMITS, TopicCommits};
use super::groups::GroupFacts;
use crate::client::{Route, TopicInfo};
use crate::model::{
    FaultKind, Group, GroupKind, Member, Name, Offset, Reading, Row, Scope, Subscribed,
};

/// The topics that rows refer to, by name.
pub(super) struct Catalog {
    pub topics: Vec<(Name, Reading<Arc<TopicInfo>>)>,
    index: HashMap<Name, u32>,
}

/// The names that `Catalog` needs for these groups, sorted.
pub(super) fn topics_used(facts: &[GroupFacts], scope: &Scope) -> Vec<Name> {
    let mut names: HashSet<&Name> = scope.topics.iter().map(|named| &named.topic).collect();
    if names.is_empty() {
        for GroupFacts { group, commits, .. } in facts {
            names.extend(commits.iter().map(|commits| &commits.topic));
            names.extend(group.members().iter().flat_map(topics_of));
        }
    }
    let mut names: Vec<_> = names.into_iter().cloned().collect();
    names.sort_unstable();
    names
}

fn topics_of(member: &Member) -> impl Iterator<Item = &Name> {
    let assigned = member.assignment.iter().flatten().map(|assigned| &assigned.topic);
    member.subscription.iter().flatten().chain(assigned)
}

impl Catalog {
    pub fn new(topics: Vec<(Name, Reading<Arc<TopicInfo>>)>) -> Self {
        let index = topics.iter().map(|(name, _)| name.clone()).zip(0..).collect();
        Self { topics, index }
    }

    pub fn complete(
        &self,
        GroupFacts { mut group, commits, .. }: GroupFacts,
        scope: &Scope,
    ) -> Group {
        let mut read: Vec<u32> =
            group.members().iter().flat_map(topics_of).filter_map(|t| self.find(t)).collect();
        read.sort_unstable();
        read.dedup();

        let mut rows = self.committed(&group, commits, &read);
        let mut uncommitted = self.assign(&group, &mut rows);
        uncommitted.extend(self.subscribed(&group, &rows, &read));
        if !uncommitted.is_empty() {
            rows.append(&mut uncommitted);
            // Stable, so that an owned row wins over the same partition's unowned one.
            rows.sort_by_key(key);
            rows.dedup_by_key(|row| key(row));
        }
        if scope.topics.iter().any(|named| named.partitions.is_some()) {
            rows.retain(|row| {
                scope.has_partition(&self.topics[row.topic as usize].0, row.partition)
            });
        }
        group.rows = rows;

        // A topic that does not exist has no rows to hide; any other that is unseen may.
        let unseen = read.iter().filter_map(|&topic| self.topics[topic as usize].1.as_ref().err());
        let hidden = unseen.into_iter().find(|fault| fault.kind() != FaultKind::NotFound);
        group.fault = group.fault.or_else(|| hidden.cloned());
        group
    }

    fn find(&self, topic: &str) -> Option<u32> {
        self.index.get(topic).copied()
    }

    fn committed(&self, group: &Group, commits: Vec<TopicCommits>, read: &[u32]) -> Vec<Row> {
        let sees_all = |member: &Member| member.subscription.is_some() && member.pattern.is_none();
        let members = group.members();
        let unread = match !members.is_empty() && members.iter().all(sees_all) {
            true => Subscribed::No,
            false => Subscribed::Unknown,
        };
        let in_scope =
            |commits: TopicCommits| Some((self.find(&commits.topic)?, commits.partitions));
        let mut topics: Vec<_> = commits.into_iter().filter_map(in_scope).collect();
        topics.sort_unstable_by_key(|&(topic, _)| topic);

        let mut rows = Vec::with_capacity(topics.iter().map(|(_, all)| all.len()).sum());
        let fault = |code| READ_COMMITS.fault(Route::Coordinator(&group.name), code);
        for (topic, mut partitions) in topics {
            let subscribed =
                if read.binary_search(&topic).is_ok() { Subscribed::Yes } else { unread };
            partitions.sort_unstable_by_key(|committed| committed.partition);
            rows.extend(partitions.iter().map(|committed| Row {
                topic,
                partition: committed.partition,
                commit: committed.error.check().map(|()| committed.offset()).map_err(fault),
                owner: None,
                subscribed,
                share_lag: committed.share_lag(),
                waiting: None,
            }));
        }
        // Kafka names each partition once. A reply that does not must not count it twice.
        if !rows.is_sorted_by(|a, b| key(a) < key(b)) {
            rows.sort_by_key(key);
            rows.dedup_by_key(|row| key(row));
        }
        rows
    }

    /// Gives committed rows their owners, and returns the assigned rows that have no commit.
    fn assign(&self, group: &Group, rows: &mut [Row]) -> Vec<Row> {
        let mut uncommitted = Vec::new();
        for (member, owner) in group.members().iter().zip(0..) {
            for assigned in member.assignment.iter().flatten() {
                let Some(topic) = self.find(&assigned.topic) else { continue };
                for &partition in &assigned.partitions {
                    match rows.binary_search_by_key(&(topic, partition), key) {
                        Ok(index) => drop(rows[index].owner.get_or_insert(owner)),
                        Err(_) if self.is_surplus_task(group, topic, partition) => {}
                        Err(_) => uncommitted.push(self.row(group, topic, partition, Some(owner))),
                    }
                }
            }
        }
        uncommitted
    }

    /// A subtopology has as many tasks as its largest source topic has partitions.
    fn is_surplus_task(&self, group: &Group, topic: u32, partition: i32) -> bool {
        let info = &self.topics[topic as usize].1;
        group.kind == Some(GroupKind::Streams)
            && info.as_ref().is_ok_and(|info| info.partition(partition).is_none())
    }

    fn subscribed(&self, group: &Group, rows: &[Row], read: &[u32]) -> Vec<Row> {
        let mut uncommitted = Vec::new();
        for &topic in read {
            let Ok(info) = &self.topics[topic as usize].1 else { continue };
            let partitions = info.partitions.iter().map(|partition| partition.index);
            let missing =
                partitions.filter(|&p| rows.binary_search_by_key(&(topic, p), key).is_err());
            uncommitted.extend(missing.map(|partition| self.row(group, topic, partition, None)));
        }
        uncommitted
    }

    /// A row for which the broker sent no commit.
    fn row(&self, group: &Group, topic: u32, partition: i32, owner: Option<u32>) -> Row {
        // The commits of a denied topic are left out silently, so there may well be one.
        let commit: Reading<Option<Offset>> = match (&group.fault, &self.topics[topic as usize].1) {
            (Some(fault), _) | (None, Err(fault)) => Err(fault.clone()),
            (None, Ok(_)) => Ok(None),
        };
        let subscribed = Subscribed::Yes;
        Row { topic, partition, commit, owner, subscribed, share_lag: None, waiting: None }
    }
}

fn key(row: &Row) -> (u32, i32) {
    (row.topic, row.partition)
}
