//! Lag that follows one leader, across members or groups.

use std::collections::{BTreeMap, BTreeSet};

use super::case::{Case, Part};
use super::words;
use crate::analysis::assessment::{CatchUp, GroupAssessment, Severity, Subject, Trend, Verdict};
use crate::model::text::plural;
use crate::model::{BrokerId, Group, Snapshot};

/// Partitions that get this many times the input of the healthy ones lag for that reason.
const HOTTER: f64 = 2.0;

/// For each broker, the groups whose lag grows there and nowhere else.
#[derive(Default)]
pub(super) struct Suspects(BTreeMap<BrokerId, usize>);

impl Suspects {
    /// Returns whether the group has a suspect.
    pub fn note(&mut self, snapshot: &Snapshot, group: &Group, measured: &GroupAssessment) -> bool {
        let broker = suspect(snapshot, group, measured);
        broker.inspect(|&broker| *self.0.entry(broker).or_default() += 1).is_some()
    }
}

/// The leader of every rising partition, if few keep up there and some do elsewhere.
fn suspect(snapshot: &Snapshot, group: &Group, measured: &GroupAssessment) -> Option<BrokerId> {
    if measured.flow.trend != Trend::Rising || measured.flow.rate_out <= Some(0.0) {
        return None;
    }
    let rows = group.rows.iter().zip(&measured.rows).filter(|(_, it)| !it.abandoned);
    let rows = rows.filter_map(|(row, it)| Some((snapshot.log(row)?.leader?, &it.flow)));
    let mut rising = rows.clone().filter(|(_, flow)| flow.trend == Trend::Rising);
    let (broker, _) = rising.clone().next()?;
    let sick = rising.try_fold(0, |count, (leader, _)| (leader == broker).then_some(count + 1))?;
    let healthy = rows.filter(|(_, it)| it.catch_up == CatchUp::Done && it.rate_out > Some(0.0));
    let here = healthy.clone().filter(|&(leader, _)| leader == broker).count();
    (3 * here <= sick && healthy.count() > here).then_some(broker)
}

pub fn bound(case: &mut Case) -> Verdict {
    let Some(broker) = suspect(case.snapshot, case.group, case.measured) else {
        return Verdict::Clear;
    };
    let on_broker = case.unexplained().filter(|part| part.leader() == Some(broker));
    let sick: Vec<_> = on_broker.filter(|part| !part.keeps_up() && part.rate_in() > 0.0).collect();
    let healthy: Vec<_> = case.parts().filter(Part::keeps_up).collect();
    let owners: BTreeSet<_> = sick.iter().map(|part| part.row.owner).collect();
    let other_groups = case.suspects.0.get(&broker).map_or(0, |groups| groups - 1);
    // An assignor can give one member exactly the partitions of one broker.
    let spares_member = healthy.iter().any(|part| owners.contains(&part.row.owner));
    let is_shared = owners.len() >= 2 || (spares_member && (other_groups > 0 || sick.len() >= 3));
    let mean = |parts: &[Part]| parts.iter().map(Part::rate_in).sum::<f64>() / parts.len() as f64;
    if sick.len() < 2 || !is_shared || mean(&sick) >= HOTTER * mean(&healthy) {
        return Verdict::Clear;
    }
    let is_stalled = |part: &Part| part.blocked().is_some_and(|blocked| blocked.is_stalled());
    if case.growth.is_none() && !sick.iter().any(is_stalled) {
        return Verdict::Clear;
    }
    case.explain(sick.iter().copied());
    let under_replicated = sick.iter().filter_map(Part::log).filter(|it| it.in_sync < it.replicas);
    let under_replicated = under_replicated.count();
    let summary = format!("lag grows only where broker {broker} leads; {}", words::backlog(&sick));
    let likely = format!("the disk or network of broker {broker}, or the path to it, is the limit");
    case.finding(Severity::Warning, summary, likely)
        .about(Subject::Broker(broker))
        .seen(format!(
            "it leads {}, read by {}",
            words::partitions(&sick),
            plural(owners.len(), "member")
        ))
        .seen(format!(
            "{} on other leaders kept up",
            plural(healthy.iter().filter(|it| it.leader() != Some(broker)).count(), "partition")
        ))
        .seen(
            (other_groups > 0)
                .then(|| format!("the same holds for {}", plural(other_groups, "other group"))),
        )
        .seen(
            (under_replicated > 0)
                .then(|| format!("{under_replicated} of them have replicas out of sync")),
        )
        .unseen("the broker's own disk, network and request metrics")
        .advice(format!(
            "look at broker {broker}, or move leaders off it; more members will not help"
        ))
        .next("laggard lag --all-groups --by broker".into())
}
