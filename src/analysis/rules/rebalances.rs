//! Rebalances that keep coming, or one that does not end.

use std::collections::BTreeMap;

use super::case::{Case, Part, wait};
use super::words::{self, span};
use crate::analysis::assessment::{FindingId, LEAST_PATIENCE_MS, Severity, Subject, Verdict};
use crate::analysis::generations::Event;
use crate::model::text::{compact, duration, plural, time_of_day};
use crate::model::{EpochMs, GroupKind, Member};

const STORM_WINDOW_MS: i64 = 300_000;
/// A storm is over after this long with no rebalance, or twice its usual pause.
const CALM_MS: i64 = 60_000;
/// One rolling restart replaces each member once. A storm has this many departures more.
const EXCESS_DEPARTURES: usize = 2;
/// Or this many rebalances in which nobody was seen to come or go, and nothing moved.
const IDLE_REBALANCES: u32 = 5;
const STUCK_MS: i64 = 20_000;
/// A static member may take its default session timeout to come back.
const STUCK_ON_STATIC_MS: i64 = 50_000;
const STUCK_CRITICAL_MS: i64 = 120_000;

/// Oldest first.
fn generations<'a>(
    case: &Case<'a>,
) -> impl DoubleEndedIterator<Item = &'a Event> + Clone + use<'a> {
    case.track.events().filter_map(|event| event.generation())
}

/// For each partition, when an owner of it left, and who.
type Departures<'a> = BTreeMap<(&'a str, i32), Vec<(EpochMs, &'a Member)>>;

fn departures<'a>(events: impl Iterator<Item = &'a Event>) -> Departures<'a> {
    let mut departures = Departures::new();
    for event in events {
        for member in &event.change.left {
            for owned in member.assignment.iter().flatten() {
                for &partition in &owned.partitions {
                    departures
                        .entry((&owned.topic, partition))
                        .or_default()
                        .push((event.time, member));
                }
            }
        }
    }
    departures
}

/// The owners that have left a partition since its commit last moved.
fn since_commit<'a, 'd>(
    case: &Case,
    departures: &'d Departures<'a>,
    part: Part<'a>,
) -> &'d [(EpochMs, &'a Member)] {
    let all = departures.get(&(part.topic(), part.row.partition)).map_or(&[][..], Vec::as_slice);
    let stood = case.snapshot.clock.saturating_sub(part.track.standing_since());
    &all[all.partition_point(|&(time, _)| case.ago(time) >= stood)..]
}

pub fn poll_timeout_loop(case: &mut Case) -> Verdict {
    let is_standing = |part: &Part| {
        let has_records = part.commit().is_none() || part.has_records();
        part.measured.blocked.is_some_and(|blocked| blocked.ms >= LEAST_PATIENCE_MS) && has_records
    };
    let has_departures = generations(case).filter(|it| !it.change.left.is_empty()).nth(1).is_some();
    if !has_departures || !case.unexplained().any(|part| is_standing(&part)) {
        return Verdict::Clear;
    }
    let timeouts = generations(case).rev().flat_map(|event| event.members.iter());
    let timeout = timeouts.filter_map(|it| it.rebalance_timeout_ms).next().map(i64::from);
    let departures = departures(generations(case));
    let looping = case.unexplained().filter(is_standing).filter_map(|part| {
        let left = since_commit(case, &departures, part);
        let latest = &left[left.len().saturating_sub(3)..];
        let pauses = latest.windows(2).map(|pair| pair[1].0.saturating_sub(pair[0].0));
        let (shortest, longest) = (pauses.clone().min()?, pauses.max()?);
        let fits = match timeout {
            Some(timeout) => shortest >= timeout * 4 / 5 && longest <= 3 * timeout + 30_000,
            None => latest.len() == 3 && longest <= shortest.saturating_mul(2),
        };
        let goes_on = case.ago(latest.last()?.0) <= longest.saturating_mul(2).saturating_add(5_000);
        (fits && goes_on).then_some((part, left, longest))
    });
    let looping: Vec<_> = looping.collect();
    // Partitions that only shared an owner with the culprit lose fewer owners.
    let Some(&(worst, left, pause)) = looping.iter().max_by_key(|it| (it.1.len(), it.0.lag()))
    else {
        return Verdict::Clear;
    };
    let parts: Vec<_> =
        looping.iter().filter(|it| it.1.len() == left.len()).map(|it| it.0).collect();
    case.explain_all();
    let place = words::partitions(&parts);
    let summary =
        format!("each owner of {place} leaves without committing; {}", words::backlog(&parts));
    let likely = "one batch takes longer than max.poll.interval.ms, and the next owner repeats it";
    let last = left.last().map(|it| words::member(it.1)).unwrap_or_default();
    let finding =
        (case.finding(Severity::Critical, summary, likely).about_parts(&parts)).seen(format!(
            "{} left since the commit last moved, about {} apart; the last was {last}",
            plural(left.len(), "owner"),
            span(pause)
        ));
    finding
        .seen(timeout.map(|ms| format!("the members' max.poll.interval.ms is {}", duration(ms))))
        .unseen(timeout.is_none().then_some("the members' timeouts, so it could be a crash loop"))
        .advice("lower max.poll.records, or raise max.poll.interval.ms")
        .next(if worst.commit().is_some() {
            words::seek(case, worst)
        } else {
            case.command("groups history", "")
        })
}

pub fn stuck(case: &mut Case) -> Verdict {
    let (Some(since), Ok(membership)) = (case.track.rebalancing_since(), &case.group.membership)
    else {
        return Verdict::Clear;
    };
    let is_classic = membership.assignment_epoch.is_none();
    let lasted = (case.snapshot.clock - since).min(case.unchanged_ms().unwrap_or(i64::MAX));
    let is_late = |member: &&Member| !is_classic && member.epoch != membership.assignment_epoch;
    let awaited: Vec<_> = membership.members.iter().filter(is_late).collect();
    // The coordinator gives a static member that has left for a while an epoch below zero.
    let is_away = |member: &&Member| member.instance_id.is_some() && member.epoch < Some(0);
    let all_away = !awaited.is_empty() && awaited.iter().all(is_away);
    let patience = if all_away { STUCK_ON_STATIC_MS } else { STUCK_MS };
    if lasted < patience {
        return wait("a rebalance is under way", patience - lasted);
    }
    case.explain_all();
    let severity = if lasted >= STUCK_CRITICAL_MS { Severity::Critical } else { Severity::Warning };
    let state = membership.state.as_str();
    let (likely, advice) = match state {
        _ if all_away => (
            "a static member has stopped, and keeps its partitions until its session times out",
            "start it again, or free its partitions with groups evict",
        ),
        "CompletingRebalance" => (
            "the group's leader has not sent the assignment",
            "look at the leader, which groups history names, and at its assignor",
        ),
        _ => (
            "a member is busy between two polls, and the others wait for it",
            "restart that member, or wait until max.poll.interval.ms removes it",
        ),
    };
    let timeouts = case.track.roster().iter().filter_map(|member| member.rebalance_timeout_ms);
    let summary = format!("one rebalance has lasted {}", span(lasted));
    let finding = (case.finding(severity, summary, likely).advice(advice))
        .seen(format!("every sample showed {state} (a warning from {})", span(patience)))
        .seen(
            timeouts.max().map(|ms| format!("the coordinator waits up to {}", duration(ms.into()))),
        );
    if awaited.is_empty() {
        return finding.unseen("which member it waits for: the coordinator does not say").found();
    }
    let names = words::list(awaited.iter().map(|member| words::member(member)));
    (finding.about(Subject::Members(awaited.iter().map(|member| member.id.clone()).collect())))
        .seen(format!("not yet at the group's epoch: {names}"))
        .found()
}

/// Who left most often beyond the number of them that were ever there at once, and by how much.
fn flapper<'a, K: Ord>(
    events: &[&'a Event],
    key: impl Fn(&'a Member) -> K,
) -> Option<(&'a Member, usize, usize)> {
    let mut leavers: BTreeMap<K, (&Member, usize, usize)> = BTreeMap::new();
    for member in events.iter().flat_map(|event| &event.change.left) {
        leavers.entry(key(member)).or_insert((member, 0, 0)).1 += 1;
    }
    for event in events {
        let after = event.members.iter().map(|it| (key(&it.member), 1));
        let left = event.change.left.iter().map(|it| (key(it), 1));
        let joined = event.change.joined.iter().map(|it| (key(it), -1));
        let mut before = BTreeMap::<K, isize>::new();
        for (key, step) in after.chain(left).chain(joined).filter(|it| leavers.contains_key(&it.0))
        {
            *before.entry(key).or_default() += step;
        }
        for (key, count) in before {
            leavers.entry(key).and_modify(|it| it.2 = it.2.max(count.max(0) as usize));
        }
    }
    let excess =
        leavers.into_values().map(|(who, left, most)| (who, left, left.saturating_sub(most)));
    excess.max_by_key(|it| it.2).filter(|it| it.2 >= EXCESS_DEPARTURES)
}

pub fn storm(case: &mut Case) -> Verdict {
    let recent = generations(case).rev().take_while(|it| case.ago(it.time) <= STORM_WINDOW_MS);
    let mut events: Vec<_> = recent.filter(|event| event.rebalances() > 0).collect();
    events.reverse();
    let [first, .., last] = events[..] else { return Verdict::Clear };
    let calm =
        CALM_MS.max(2 * (case.ago(first.time) - case.ago(last.time)) / (events.len() as i64 - 1));
    if case.has_found(FindingId::PollTimeoutLoop) || case.ago(last.time) > calm {
        return Verdict::Clear;
    }
    let count = |events: &mut dyn Iterator<Item = &&Event>| {
        events.map(|event| event.rebalances()).fold(0, u32::saturating_add)
    };
    let is_idle = |it: &&&Event| it.change.moved.is_some() && it.change.is_empty();
    let by_client = flapper(&events, |member| (&member.host, &member.client_id));
    let by_host = flapper(&events, |member| &member.host);
    let (who, likely) = match (by_client, by_host, flapper(&events, |_| ())) {
        (Some((member, left, _)), ..) => (
            format!("{} left {left} times", words::member(member)),
            "that process keeps restarting, or pausing for longer than its session timeout",
        ),
        (_, Some((member, left, _)), _) => (
            format!("members on {} left {left} times", member.host),
            "processes on that host keep restarting, or losing their connection",
        ),
        (_, _, Some((_, left, _))) => (
            format!("members left {left} times, more than one rolling restart explains"),
            "the application keeps crashing or being scaled",
        ),
        _ if count(&mut events.iter().filter(is_idle)) >= IDLE_REBALANCES => (
            "the same members keep joining again".to_owned(),
            "a subscription or a topic keeps changing, or a member comes and goes between samples",
        ),
        _ => return Verdict::Clear,
    };
    let departures = departures(events.iter().copied());
    let waiting = case
        .unexplained()
        .filter(|part| part.measured.blocked.is_some_and(|it| it.ms >= LEAST_PATIENCE_MS));
    let followed = waiting.map(|part| (part, since_commit(case, &departures, part).len()));
    let followed = followed.max_by_key(|it| it.1).filter(|it| it.1 > EXCESS_DEPARTURES);
    case.explain_all();

    let (rebalances, lasted) = (count(&mut events.iter()), case.ago(first.time).max(1000));
    let per_minute = compact(f64::from(rebalances) * 60_000.0 / lasted as f64);
    let summary = format!("{rebalances} rebalances in {}, {per_minute} a minute", span(lasted));
    let is_eager = case.group.kind == Some(GroupKind::Classic)
        && events
            .iter()
            .filter_map(|it| it.assignor.as_deref())
            .any(|it| matches!(it, "range" | "roundrobin" | "sticky"));
    let eager =
        if is_eager { "; cooperative-sticky or KIP-848 lets the others work on" } else { "" };
    let finding = match followed {
        Some((part, owners)) => {
            let likely = format!("a record of {} crashes whoever reads it", part.name());
            (case.finding(Severity::Critical, summary, likely).about_parts(&[part])).seen(format!(
                "{} has lost {owners} owners since its commit last moved",
                part.name()
            ))
        }
        None => case.finding(Severity::Warning, summary, likely),
    };
    (finding.seen(who))
        .seen(format!("the last was at {}", time_of_day(last.time)))
        .unseen(words::unrecalled(case, "rebalances before or between samples"))
        .advice(format!(
            "group.instance.id rides out restarts, and a longer session.timeout.ms pauses{eager}"
        ))
        .next(case.command("groups history", ""))
}
