//! How the work is spread over the members.

use std::collections::BTreeSet;

use super::case::Case;
use super::growth::Growth;
use super::words::{self, rate};
use crate::analysis::assessment::{FindingId, Severity, Subject, Verdict};
use crate::model::text::plural;
use crate::model::{GroupKind, Member};

/// The busiest member is overloaded at this many times the mean of the others.
const UNEVEN_FACTOR: f64 = 1.8;
/// Less traffic than this, each second, says nothing about balance.
const LEAST_RATE: f64 = 10.0;

/// `None` when unknown.
fn owned(member: &Member) -> Option<usize> {
    Some(member.assignment.as_ref()?.iter().map(|topic| topic.partitions.len()).sum())
}

/// A settled group of several members, each of which has partitions to itself.
fn is_comparable(case: &Case) -> bool {
    let is_shared = case.group.kind == Some(GroupKind::Share);
    case.is_stable() && case.group.consumes() && case.group.members().len() > 1 && !is_shared
}

fn assignor<'a>(case: &Case<'a>) -> Option<&'a str> {
    case.group.membership.as_ref().ok()?.assignor.as_deref()
}

pub fn idle_members(case: &mut Case) -> Verdict {
    let members = case.group.members();
    if !is_comparable(case) {
        return Verdict::Clear;
    }
    let idle: Vec<_> = members.iter().filter(|member| owned(member) == Some(0)).collect();
    if idle.is_empty() {
        return Verdict::Clear;
    }
    let partitions: usize = members.iter().filter_map(owned).sum();
    let likely = match assignor(case) {
        _ if partitions < members.len() => "there are more members than partitions",
        Some("range") => "the range assignor gives each small topic to the same first members",
        _ => "they subscribe to other topics, or a cooperative rebalance is between its rounds",
    };
    let summary = format!("no partitions for {} of {} members", idle.len(), members.len());
    case.finding(Severity::Info, summary, likely)
        .about(Subject::Members(idle.iter().map(|member| member.id.clone()).collect()))
        .seen(format!("idle: {}", words::list(idle.iter().map(|member| words::member(member)))))
        .seen(format!("the others own {}", plural(partitions, "partition")))
        .unseen("whether they are meant as standbys")
        .found()
}

#[derive(Clone, Copy, Default)]
struct Load {
    partitions: usize,
    rate_in: f64,
    rise: f32,
}

pub fn unbalanced(case: &mut Case) -> Verdict {
    let members = case.group.members();
    if !is_comparable(case) {
        return Verdict::Clear;
    }
    let load = |member| Load { partitions: owned(member).unwrap_or(0), ..Load::default() };
    let mut loads: Vec<_> = members.iter().map(load).collect();
    for part in case.parts() {
        if let Some(load) = part.row.owner.and_then(|owner| loads.get_mut(owner as usize)) {
            load.rate_in += part.rate_in();
            load.rise += part.measured.flow.slope.max(0.0);
        }
    }
    let working = || members.iter().zip(&loads).filter(|(_, load)| load.partitions > 0);
    let others = working().count().saturating_sub(1) as f64;
    let busiest = working().max_by_key(|(_, load)| (load.rate_in as i64, load.partitions));
    let Some((member, load)) = busiest.filter(|_| others > 0.0) else { return Verdict::Clear };

    let counts = working().map(|(_, load)| load.partitions);
    let (fewest, most) = (counts.clone().min().unwrap_or(0), counts.max().unwrap_or(0));
    let by_count = (most >= fewest + 2 && most as f64 >= 1.5 * fewest as f64)
        .then(|| format!("members own from {fewest} to {most} partitions"));
    let mean = (working().map(|(_, it)| it.rate_in).sum::<f64>() - load.rate_in) / others;
    // With one partition it is the traffic that is skewed, and no assignment could do better.
    let is_loaded = load.partitions > 1 && load.rate_in >= LEAST_RATE.max(UNEVEN_FACTOR * mean);
    let by_traffic = (is_loaded && !case.has_found(FindingId::HotPartition)).then(|| {
        let (who, own, mean) = (words::member(member), rate(load.rate_in), rate(mean));
        format!("{who} gets {own}, and the others {mean} on average")
    });
    let by_subscription = odd_subscriber(members).map(|odd| {
        format!(
            "{} and {} subscribe to different topics",
            words::member(&members[0]),
            words::member(odd)
        )
    });
    let Some(summary) = [&by_traffic, &by_count, &by_subscription].into_iter().flatten().next()
    else {
        return Verdict::Clear;
    };

    let is_cause =
        by_traffic.is_some() && load.rise >= 0.75 * loads.iter().map(|it| it.rise).sum::<f32>();
    let growth = case.unexplained_growth().filter(|_| is_cause);
    if growth.is_some() {
        case.explain_all();
    }
    let (likely, advice) = match (&by_subscription, assignor(case)) {
        (Some(_), _) => (
            "two applications or versions share this group id",
            "give each application a group of its own",
        ),
        (None, Some("range")) => (
            "the range assignor gives each topic's remainder to the same first members",
            "use cooperative-sticky, or the uniform assignor of KIP-848",
        ),
        (None, _) => (
            "assignors count partitions, not their traffic",
            "use a number of members that divides the busy partitions evenly",
        ),
    };
    let severity = growth.map_or(Severity::Info, Growth::severity);
    case.finding(severity, summary.clone(), likely)
        .about(Subject::Members(vec![member.id.clone()]))
        .seen(by_traffic.as_ref().and(by_count.clone()))
        .seen(by_subscription.clone().filter(|line| line != summary))
        .seen(growth.map(Growth::evidence))
        .seen(format!("the assignor is {}", assignor(case).unwrap_or("unknown")))
        .advice(advice)
        .next(case.command("lag", "--by member"))
}

/// A member whose topics are not those of the first. Clients list them in any order.
fn odd_subscriber(members: &[Member]) -> Option<&Member> {
    let first = members[0].subscription.as_ref()?;
    let sorted = |topics: &[_]| topics.iter().cloned().collect::<BTreeSet<_>>();
    members.iter().find(|member| {
        let topics = member.subscription.as_ref().filter(|_| member.pattern.is_none());
        topics.is_some_and(|topics| topics != first && sorted(topics) != sorted(first))
    })
}
