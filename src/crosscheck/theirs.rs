//! One reading through librdkafka, of what one of ours covered.

use std::collections::BTreeSet;

use super::native::Librdkafka;
use super::{BlindSpot, Fact, Facts};
use crate::model::{Name, Scope};

/// librdkafka sends a request for each group. This many wait side by side.
const GROUPS_AT_ONCE: usize = 200;

impl Librdkafka {
    /// It finds the groups by itself. From `ours` it learns only what not to ask: what it has no
    /// call for, and what we could not read either, which would cost it a timeout each time.
    pub fn read(&self, scope: &Scope, ours: &Facts) -> Facts {
        let mut facts = Facts::default();
        let mut listed = BTreeSet::new();
        if scope.needs_listing() || !ours.missing.is_empty() {
            let (names, fault) = self.list_groups();
            listed.extend(names.into_iter().filter(|name| scope.has_group(name)));
            facts.unlisted = fault;
        }
        let blind_spot =
            |name: &Name| ours.blind_spots.get(name).filter(|_| !listed.contains(name));
        let streams = ours.blind_spots.iter().filter(|it| *it.1 == BlindSpot::Streams);
        let names = listed.iter().chain(&scope.groups).chain(streams.map(|(name, _)| name));
        // Only the list may confirm that a group is missing. Asking for it by name would create
        // the offsets topic on a new cluster.
        let may_exist = |name: &&Name| listed.contains(*name) || !ours.missing.contains(*name);
        facts.groups = names.filter(may_exist).cloned().collect();
        let (mut described, mut committed) = (Vec::new(), Vec::new());
        for name in &facts.groups {
            match ours.undescribed.get(name) {
                Some(fault) => drop(facts.undescribed.insert(name.clone(), fault.clone())),
                None => described.extend(blind_spot(name).is_none().then(|| name.clone())),
            }
            match (ours.unread_commits.get(name), blind_spot(name)) {
                (Some(fault), _) => drop(facts.unread_commits.insert(name.clone(), fault.clone())),
                (None, Some(BlindSpot::Share)) => {}
                (None, _) => committed.extend(self.reads_commits.then(|| name.clone())),
            }
        }

        for names in described.chunks(GROUPS_AT_ONCE) {
            for (name, description) in names.iter().zip(self.describe_groups(names)) {
                if let Some(description) = description.transpose() {
                    facts.add_description(name, description);
                }
            }
        }
        for names in committed.chunks(GROUPS_AT_ONCE) {
            for (name, commits) in names.iter().zip(self.commits(names)) {
                match commits {
                    Ok(commits) => {
                        commits.into_iter().for_each(|(at, it)| facts.add_commit(name, at, it))
                    }
                    Err(fault) => drop(facts.unread_commits.insert(name.clone(), fault)),
                }
            }
        }
        for fact in [Fact::LogStart, Fact::StableEnd, Fact::End] {
            let read =
                ours.values.iter().filter(|(subject, value)| subject.fact == fact && value.is_ok());
            let partitions: Vec<_> =
                read.filter_map(|(subject, _)| subject.partition.clone()).collect();
            for (partition, bound) in self.bounds(fact, partitions) {
                facts.add_bound(fact, partition, bound);
            }
        }
        facts
    }
}
