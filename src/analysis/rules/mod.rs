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
use self::case::Case;
use super::assessment::{Assessment, FindingId, Verdict};
use super::history::History;
use super::quotas::Quotas;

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

pub(super) fn apply(history: &History, assessment: &mut Assessment) {
    let (suspects, quotas) = (Suspects::of(assessment), Quotas::of(history, false));
    let mut explained = Vec::new();
    for (index, track) in history.tracks().iter().take(assessment.groups.len()).enumerate() {
        let mut case = Case::open(history, assessment, index, &suspects, &quotas, &mut explained);
        for (id, rule) in RULES {
            case.id = id;
            let verdict = rule(&mut case);
            case.note(verdict);
        }
        let long_abandoned = stopped::is_long_abandoned(&case);
        let Case { mut findings, undecided, .. } = case;
        findings.sort_by_key(|finding| (Reverse(finding.severity), finding.id));
        let group = &mut assessment.groups[index];
        (group.findings, group.undecided) = (findings, undecided);
        group.long_abandoned = long_abandoned;
        group.sum_up(&assessment.snapshot.groups[index], track);
    }
}

#[cfg(test)]
mod tests;
