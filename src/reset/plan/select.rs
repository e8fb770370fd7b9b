//! Which groups and partitions a request selects.

use std::collections::BTreeSet;

use crate::model::{Name, TopicPartition};
use crate::reset::facts::{Facts, GroupFacts};
use crate::reset::request::{Request, Target};

/// A group that only a pattern chose, and that has nothing to do with the topics in scope.
/// Resetting it would give it commits on topics that it never read.
pub(super) fn is_unrelated(request: &Request, group: &GroupFacts) -> bool {
    let scope = &request.scope;
    if request.names(&group.name) || matches!(request.target, Target::DeleteGroup) {
        return false;
    }
    if group.known_membership().is_some_and(|known| !known.consumes()) {
        return true;
    }
    let subscriptions = group.members().iter().flat_map(|member| member.subscription.iter());
    let subscribes =
        !scope.topics.is_empty() && subscriptions.flatten().any(|topic| scope.has_topic(topic));
    let commits = group.commits.as_ref();
    group.membership.is_ok()
        && !subscribes
        && commits.is_ok_and(|commits| !commits.keys().any(|key| scope.has_topic(&key.topic)))
}

/// The partitions that the target itself lists, if it is of that kind.
fn listed<'a>(request: &'a Request, group: &'a GroupFacts) -> Option<Vec<&'a TopicPartition>> {
    match (request.target.listing(), &group.copied) {
        (Some(listing), _) => {
            Some(listing.groups.get(&group.name).iter().flat_map(|it| it.rows.keys()).collect())
        }
        (None, Some(copied)) if request.scope.topics.is_empty() => {
            Some(copied.iter().flat_map(|commits| commits.keys()).collect())
        }
        _ => None,
    }
}

/// Sorted. A topic that could not be described gives only the partitions that were named.
pub fn selected_partitions(
    request: &Request,
    facts: &Facts,
    group: &GroupFacts,
) -> Vec<TopicPartition> {
    let scope = &request.scope;
    if matches!(request.target, Target::Evict(_)) || is_unrelated(request, group) {
        return Vec::new();
    }
    let in_scope = |key: &&TopicPartition| scope.has_partition(&key.topic, key.partition);
    if let Some(listed) = listed(request, group) {
        return listed.into_iter().filter(in_scope).cloned().collect();
    }
    if scope.topics.is_empty() || !request.target.moves() {
        let committed = group.commits.iter().flat_map(|commits| commits.keys());
        return committed.filter(in_scope).cloned().collect();
    }
    let mut selected = BTreeSet::new();
    for topic in &scope.topics {
        let known = facts.topics.get(&topic.topic).and_then(|known| known.as_ref().ok());
        let all = || (0..known.map_or(0, |known| known.partitions)).collect();
        let numbers = topic.partitions.clone().unwrap_or_else(all);
        selected.extend(numbers.into_iter().map(|it| TopicPartition::new(topic.topic.clone(), it)));
    }
    selected.into_iter().collect()
}

/// The topics to describe, once the groups' commits are known. Sorted.
pub fn wanted_topics(request: &Request, facts: &Facts) -> Vec<Name> {
    let mut topics: BTreeSet<_> = request.scope.topics.iter().map(|it| it.topic.clone()).collect();
    if topics.is_empty() {
        for group in &facts.groups {
            let mut partitions = selected_partitions(request, facts, group);
            partitions.dedup_by(|a, b| a.topic == b.topic);
            topics.extend(partitions.into_iter().map(|partition| partition.topic));
        }
    }
    topics.into_iter().collect()
}
