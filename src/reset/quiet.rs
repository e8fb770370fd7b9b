//! Waiting for a group to be left alone: by its members, and by consumers that use `assign()`.
//!
//! The latter never join, so the broker accepts our commit and their next one overwrites it.
//! Only watching finds them. The offsets log says when watching is needless.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use tokio::time::{Instant, sleep, sleep_until};

use super::facts::{Facts, GroupFacts};
use super::journal::Journal;
use super::plan::{GroupPlan, Plan, Reason, Refusal, name_members};
use super::survey;
use crate::client::Client;
use crate::model::past::{Past, PastCommits};
use crate::model::{EpochMs, FaultKind, GroupKind, Name, Reading};
use crate::sample::listing::Candidate;
use crate::sample::{self, log, members};
use crate::wire::ErrorCode;

/// Just over the default `auto.commit.interval.ms`.
pub const MIN_WATCH: Duration = Duration::from_secs(6);
/// `MIN_WATCH`, and room for a broker whose clock is behind ours.
const RECENT_MS: EpochMs = 15_000;
const COMMITS_INTERVAL: Duration = Duration::from_millis(500);
const MEMBERS_INTERVAL: Duration = Duration::from_millis(50);

/// What the offsets log holds of the last moments, for the groups where it could be read.
pub struct Recent {
    since: EpochMs,
    pasts: HashMap<Name, Past>,
}

impl Recent {
    pub async fn read(client: &Client, groups: &[Name]) -> Self {
        Self::read_since(client, groups, sample::now() - RECENT_MS).await
    }

    async fn read_since(client: &Client, groups: &[Name], since: EpochMs) -> Self {
        let pasts =
            log::pasts_since(client, groups, since, sample::share_of(client.deadline(), 0.5));
        let whole = |(group, past): (&Name, Reading<Past>)| {
            let past =
                past.ok().filter(|past| past.whole_since.is_some_and(|time| time <= since))?;
            Some((group.clone(), past))
        };
        Self { since, pasts: groups.iter().zip(pasts.await).filter_map(whole).collect() }
    }

    /// The groups that may have a consumer outside them. Our own writes are told by the journal.
    pub fn suspects<'a>(
        &self,
        groups: impl Iterator<Item = &'a GroupPlan>,
        journal: &Journal,
    ) -> Vec<&'a GroupPlan> {
        let (mut suspects, mut unexplained) = (Vec::new(), Vec::new());
        for group in groups {
            match self.pasts.get(&group.group).map(|past| self.outside_commits(group, past)) {
                Some(commits) if !commits.is_empty() => unexplained.push((group, commits)),
                Some(_) if !group.never_had_members => {}
                _ => suspects.push(group),
            }
        }
        let mut entries = journal.since(self.since - RECENT_MS);
        while let Some(entry) = (!unexplained.is_empty()).then(|| entries.next()).flatten() {
            unexplained.retain_mut(|(group, commits)| {
                commits.retain(|past| match past.commits[..] {
                    // We never write the offset that is already there. An idle consumer does.
                    [.., (_, before), (_, last)] if before == last => true,
                    [.., (_, last)] => !entry.wrote(&group.group, &past.partition, last),
                    [] => false,
                });
                !commits.is_empty()
            });
        }
        suspects.extend(unexplained.into_iter().map(|(group, _)| group));
        suspects
    }

    /// Partitions committed lately, and after the last member left.
    fn outside_commits<'a>(&self, group: &GroupPlan, past: &'a Past) -> Vec<&'a PastCommits> {
        let emptied = past.generations.last().filter(|_| !group.never_had_members);
        let after = emptied.map_or(self.since, |generation| generation.time.max(self.since));
        past.commits.iter().filter(|it| it.last_commit().is_some_and(|time| time > after)).collect()
    }

    fn last_commit(&self, group: &str) -> Option<Option<EpochMs>> {
        self.pasts.get(group).map(Past::last_commit)
    }
}

/// Whether an outside consumer could be committing for this group at all.
pub fn may_be_shared(group: &GroupFacts) -> bool {
    group.kind != Some(GroupKind::Share)
        && group.members().is_empty()
        && group.commits.as_ref().is_ok_and(|commits| !commits.is_empty())
}

/// Returns as soon as a commit of one of the groups moves, or else after `period`.
pub async fn watch(
    client: &Client,
    facts: &Facts,
    recent: &Recent,
    groups: &[&GroupPlan],
    period: Duration,
) -> Vec<Refusal> {
    let end = Instant::now() + period;
    while Instant::now() < end {
        sleep_until(end.min(Instant::now() + COMMITS_INTERVAL)).await;
        let refusals = recheck(client, facts, groups).await;
        if !refusals.is_empty() {
            return refusals;
        }
    }
    // An idle consumer commits the same offsets again, which only the log shows.
    let names: Vec<_> = groups.iter().map(|group| group.group.clone()).collect();
    let now = Recent::read_since(client, &names, recent.since).await;
    let committed = |group: &&Name| {
        recent.last_commit(group).zip(now.last_commit(group)).is_some_and(|(then, now)| now > then)
    };
    names.iter().filter(committed).map(moving).collect()
}

/// Reads the groups again, and objects to any whose commits are no longer those in `facts`.
pub async fn recheck(client: &Client, facts: &Facts, groups: &[&GroupPlan]) -> Vec<Refusal> {
    let candidates: Vec<_> = groups.iter().map(|group| candidate(group)).collect();
    let fresh = survey::read_groups(client, &candidates, true).await;
    let object = |now: &GroupFacts| {
        let (name, then) = (&now.name, facts.group(&now.name)?);
        if let Some(fault) = now.membership.as_ref().err().or(now.commits.as_ref().err()) {
            if fault.message().contains(&ErrorCode::UNSTABLE_OFFSET_COMMIT.to_string()) {
                return Some(in_transaction(name));
            }
            let message = format!("cannot read group {name:?} again: {fault}; retry");
            return Some(Refusal::unreadable(message, fault).of(name));
        }
        match (then.members(), now.members()) {
            ([], []) => (now.commits != then.commits).then(|| moving(name)),
            ([], joined) => Some(Refusal::has_members(name, joined)),
            _ => None,
        }
    };
    fresh.iter().filter_map(object).collect()
}

fn moving(group: &Name) -> Refusal {
    let message = format!(
        "group {group:?} has no members, but something is committing for it and would overwrite \
         this; stop what reads with assign(), as Flink and Spark do, and retry"
    );
    Refusal::new(Reason::CommitsMoving, message).of(group)
}

fn in_transaction(group: &Name) -> Refusal {
    let message = format!(
        "group {group:?} has commits in an open transaction; retry when it has ended or timed out, \
         or give --wait-empty 15m"
    );
    Refusal::new(Reason::CommitsMoving, message).of(group)
}

pub fn candidate(group: &GroupPlan) -> Candidate {
    Candidate::new(group.group.clone(), group.kind)
}

/// Polls until the groups are all empty at once, or until `give_up`. Reports each change.
pub async fn wait_until_empty(
    client: &Client,
    plan: &Plan,
    give_up: Instant,
    mut report: impl FnMut(String),
) {
    let refused: HashSet<_> = plan.refusals.iter().filter_map(|it| it.group.as_ref()).collect();
    let blocked = plan.groups.iter().filter(|group| refused.contains(&group.group));
    let groups: Vec<_> = blocked.map(candidate).collect();
    let mut said = vec![String::new(); groups.len()];
    while Instant::now() < give_up {
        let asked = Instant::now();
        let described = members::describe(client, &groups, false, client.deadline()).await;
        let mut all_empty = true;
        for ((group, described), said) in groups.iter().zip(described).zip(&mut said) {
            let news = match described {
                Ok(it) if it.membership.members.is_empty() => continue,
                Ok(it) => format!("it has {}", name_members(&it.membership.members)),
                Err(fault) if fault.kind() == FaultKind::NotFound => continue,
                Err(fault) => fault.to_string(),
            };
            all_empty = false;
            if *said != news {
                report(format!("waiting for {:?} to empty; {news}", group.name));
                *said = news;
            }
        }
        if all_empty {
            return;
        }
        // Never more than half of the time on a busy coordinator.
        sleep(MEMBERS_INTERVAL.max(asked.elapsed())).await;
    }
}
