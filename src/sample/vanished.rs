//! Commits that were there in the last round, and are not in this one.
//!
//! A broker leaves out the commits on a topic that is denied, with no error. One round cannot
//! notice that. A series can, and must, or a withdrawn permission would look like progress.

use foldhash::{HashMap, HashSet};

use super::groups::GroupFacts;
use crate::client::Client;
use crate::model::{Fault, FaultKind, Name, Scope};

/// The topics that each group has had commits on.
#[derive(Default)]
pub(super) struct CommittedTopics(HashMap<Name, Vec<Seen>>);

struct Seen {
    topic: Name,
    /// Its commits were missing in the last round, although the topic could be described.
    was_unexplained: bool,
}

impl CommittedTopics {
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.0.values().flatten().map(|seen| &*seen.topic)
    }

    /// Gives a fault to each group whose commits may be hidden, and remembers this round's.
    pub fn check(&mut self, facts: &mut [GroupFacts], scope: &Scope, client: &Client) {
        let mut earlier = std::mem::take(&mut self.0);
        self.0.reserve(facts.len());
        for GroupFacts { group, commits, .. } in facts.iter_mut().filter(|f| !f.group.is_missing())
        {
            let mut seen = earlier.remove(&group.name).unwrap_or_default();
            let present =
                commits.iter().map(|commits| &commits.topic).filter(|topic| scope.has_topic(topic));
            let is_same = seen.len() == present.clone().count()
                && seen
                    .iter()
                    .zip(present.clone())
                    .all(|(it, now)| !it.was_unexplained && it.topic == *now);
            if group.fault.is_none() && !is_same {
                if !seen.is_empty() {
                    let present: HashSet<_> = present.clone().collect();
                    seen.retain(|seen| !present.contains(&seen.topic));
                }
                seen.retain_mut(|seen| {
                    let fault = seen.explain(&group.name, client);
                    fault.map(|fault| group.fault = Some(fault)).is_some()
                });
                seen.extend(
                    present.map(|topic| Seen { topic: topic.clone(), was_unexplained: false }),
                );
            }
            self.0.insert(group.name.clone(), seen);
        }
    }
}

impl Seen {
    /// `None` once the commits are known to be gone.
    fn explain(&mut self, group: &str, client: &Client) -> Option<Fault> {
        let described = client.topic(&self.topic);
        let was_unexplained = std::mem::replace(&mut self.was_unexplained, described.is_ok());
        match described {
            Err(fault) => (fault.kind() != FaultKind::NotFound).then_some(fault),
            // A permission reaches the brokers at different moments, so one round proves nothing.
            Ok(_) => (!was_unexplained).then(|| {
                let topic = &self.topic;
                let message = format!(
                    "the commits of group {group:?} on topic {topic:?} were just deleted, or denied"
                );
                Fault::new(FaultKind::Unavailable, message)
            }),
        }
    }
}
