//! The findings, as small pure rules over the history.
//!
//! Rules run from causes to symptoms. One that explains some partitions takes them out of the
//! case, so that a cause is reported once. `docs/findings.md` lists the thresholds.

mod balance;
mod broker;
mod case;
mod commits;
mod growth;
mod load;
mod rebalances;
mod retention;
mod stalls;
mod stopped;
mod throttled;
mod transactions;
mod words;

use std::cmp::Reverse;

pub use words::span;

use self::broker::Suspects;
use self::case::{Case, Setting};
use super::assessment::{FindingId, GroupAssessment, Verdict};
use super::history::History;
use crate::model::Snapshot;

type Rule = fn(&mut Case) -> Verdict;

const RULES: [(FindingId, Rule); 22] = [
    (FindingId::Vanished, commits::vanished),
    (FindingId::AbandonedTopic, commits::abandoned_topic),
    (FindingId::DataLoss, retention::data_loss),
    (FindingId::CommitPastEnd, commits::past_end),
    (FindingId::RetentionRisk, retention::risk),
    (FindingId::OffsetsExpiring, retention::offsets_expiring),
    (FindingId::Rewind, commits::rewind),
    (FindingId::PollTimeoutLoop, rebalances::poll_timeout_loop),
    (FindingId::RebalanceStuck, rebalances::stuck),
    (FindingId::RebalanceStorm, rebalances::storm),
    (FindingId::OpenTransaction, transactions::open),
    (FindingId::Throttled, throttled::throttled),
    (FindingId::Stopped, stopped::stopped),
    (FindingId::NoCommits, commits::none),
    (FindingId::BrokerBound, broker::bound),
    (FindingId::MemberStalled, stalls::member),
    (FindingId::PartitionStalled, stalls::partition),
    (FindingId::TrafficSpike, load::spike),
    (FindingId::HotPartition, load::hot_partition),
    (FindingId::Unbalanced, balance::unbalanced),
    (FindingId::IdleMembers, balance::idle_members),
    (FindingId::FallingBehind, load::falling_behind),
];

/// Each group is judged as soon as it is measured, while its rows are in the processor's cache.
/// Only those that cast suspicion on a broker wait for what the other groups show.
pub(super) fn apply(
    history: &History,
    snapshot: &Snapshot,
    measured: impl Iterator<Item = GroupAssessment>,
) -> Vec<GroupAssessment> {
    let (setting, mut explained) = (Setting::of(history, snapshot), Vec::new());
    let mut judge = |index: usize, group: &mut GroupAssessment, suspects: &Suspects| {
        let mut case =
            Case::open(history, snapshot, (index, group), suspects, &setting, &mut explained);
        for (id, rule) in RULES {
            case.id = id;
            let verdict = rule(&mut case);
            case.note(verdict);
        }
        let long_abandoned = stopped::is_long_abandoned(&case);
        let Case { mut findings, undecided, .. } = case;
        findings.sort_by_key(|finding| (Reverse(finding.severity), finding.id));
        (group.findings, group.undecided) = (findings, undecided);
        group.long_abandoned = long_abandoned;
        group.sum_up(&snapshot.groups[index], &history.tracks()[index]);
    };
    let (mut suspects, mut waiting) = (Suspects::default(), Vec::new());
    let judged = measured.enumerate().map(|(index, mut group)| {
        match suspects.note(snapshot, &snapshot.groups[index], &group) {
            true => waiting.push(index),
            false => judge(index, &mut group, &suspects),
        }
        group
    });
    let mut groups: Vec<_> = judged.collect();
    waiting.into_iter().for_each(|index| judge(index, &mut groups[index], &suspects));
    groups
}

#[cfg(test)]
mod tests;
