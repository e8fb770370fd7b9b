//! More input than the group can process: all along, all of a sudden, or on one partition.

use super::case::{Case, Part, wait};
use super::growth::{Growth, MEMORY_MS};
use super::words::{self, count, rate, span};
use crate::analysis::assessment::{CatchUp, Severity, Trend, Verdict, noise};
use crate::analysis::history::{GroupPoint, per_second};
use crate::model::text::{compact, plural, time_of_day};

const SPIKE_FACTOR: f64 = 2.0;
/// Processing has held if it is still this share of what it was.
const HELD_SHARE: f64 = 0.7;
const SHORTEST_BASELINE_MS: i64 = 3_000;
const HOT_FACTOR: f64 = 3.0;
/// Fewer writes than this say nothing about skew.
const LEAST_WRITES: f64 = 100.0;
const LEAST_SKEW_WATCH_MS: i64 = 5_000;

impl Growth {
    pub(super) fn severity(self) -> Severity {
        if self.has_recovered_before { Severity::Info } else { Severity::Warning }
    }

    pub(super) fn evidence(self) -> String {
        let again = if self.has_recovered_before { "; it lately drained as much" } else { "" };
        let (offsets, time) = (count(self.offsets()), span(self.ms()));
        format!("lag grew by {offsets} in {time}, in each third of that time{again}")
    }
}

/// Rates in and out between two points.
fn rates(from: &GroupPoint, to: &GroupPoint) -> Option<(f64, f64)> {
    let (ms, written) = (to.clock - from.clock, to.written - from.written);
    // Commits come in steps, so what went out is what came in and did not stay.
    let read = written.saturating_sub(to.settled_lag - from.settled_lag);
    per_second(written, ms).zip(per_second(read, ms))
}

pub fn spike(case: &mut Case) -> Verdict {
    let (flow, growth) = (&case.measured.flow, case.unexplained_growth());
    if growth.is_none() && flow.trend != Trend::Falling {
        return Verdict::Clear;
    }
    let is_recent = |point: &&GroupPoint| case.snapshot.clock - point.clock <= MEMORY_MS;
    let points: Vec<_> = case.track.series().filter(is_recent).collect();
    let [first, .., last] = points[..] else { return Verdict::Clear };
    let peak = points.iter().copied().max_by_key(|point| point.settled_lag).unwrap_or(last);
    // Input changed pace where its running total lies furthest below a straight line.
    let pace = rates(first, peak).map_or(0.0, |(rate_in, _)| rate_in / 1000.0);
    let excess = |it: &&GroupPoint| (it.written as f64 - pace * it.clock as f64) as i64;
    let rising = points.iter().copied().take_while(|point| point.clock < peak.clock);
    let Some(onset) = rising.min_by_key(excess) else { return Verdict::Clear };
    let (Some((before, read_before)), Some((after, _)), Some((_, read_after))) =
        (rates(first, onset), rates(onset, peak), rates(onset, last))
    else {
        return Verdict::Clear;
    };
    // A backlog that drained before the spike is not the pace to hold.
    let read_before = read_before.min(before);
    let built_up = (peak.settled_lag - onset.settled_lag) as f64;
    if onset.clock - first.clock < SHORTEST_BASELINE_MS
        || after < SPIKE_FACTOR * before
        || read_after < HELD_SHARE * read_before
        || built_up <= noise(before, case.history.sample_gap_ms())
    {
        return Verdict::Clear;
    }
    let severity = growth.map_or(Severity::Info, Growth::severity);
    let parts: Vec<_> = case.parts().collect();
    // A spike on one partition is a hot partition as well, and that decides the remedy.
    if hottest(case).is_none() {
        case.explain_all();
    }
    let summary = format!(
        "input rose from {} to {} at {}; {}",
        rate(before),
        rate(after),
        time_of_day(onset.time),
        words::backlog(&parts)
    );
    case.finding(severity, summary, "the producers sent more; the consumers work as they did")
        .seen(format!("processing held: {} before, {} since", rate(read_before), rate(read_after)))
        .seen(growth.map(Growth::evidence))
        .seen(words::eta(flow))
        .advice(match growth {
            Some(_) => format!("if it lasts: {}", capacity(case)),
            None => "nothing, if the time to catch up is acceptable".into(),
        })
        .next(case.command("lag", "--watch"))
}

/// The partition that most exceeds the median of the others of its topic, and that median.
fn hottest<'a>(case: &Case<'a>) -> Option<(Part<'a>, f64)> {
    let writes = |part: &Part| {
        let watched = case.history.log(part.row).map_or(0, |log| log.span_ms());
        if watched < LEAST_SKEW_WATCH_MS { 0.0 } else { part.rate_in() * watched as f64 / 1000.0 }
    };
    let is_busy = |part: &Part| part.rate_in() > 0.0 && writes(part) >= LEAST_WRITES;
    case.unexplained().find(is_busy)?;
    let mut parts: Vec<_> = case.parts().filter(|it| it.measured.flow.rate_in.is_some()).collect();
    let hot = parts.chunk_by_mut(|a, b| a.row.topic == b.row.topic).filter_map(|parts| {
        let by_rate = |a: &Part, b: &Part| a.rate_in().total_cmp(&b.rate_in());
        let hot = parts.iter().copied().max_by(by_rate).filter(is_busy)?;
        let median =
            parts.select_nth_unstable_by(parts.len().checked_sub(2)? / 2, by_rate).1.rate_in();
        (hot.rate_in() >= HOT_FACTOR * median).then_some((hot, median))
    });
    hot.max_by_key(|(part, _)| (part.is_behind(), part.rate_in() as i64))
}

pub fn hot_partition(case: &mut Case) -> Verdict {
    let Some((hot, median)) = hottest(case) else { return Verdict::Clear };
    // It is the cause if only its owner is behind, and not the group as a whole.
    let is_beside = |part: &Part| hot.row.owner.is_some() && part.row.owner == hot.row.owner;
    let is_affected = |part: &Part| part.index == hot.index || is_beside(part);
    let slope = |part: Part| part.measured.flow.slope.max(0.0);
    let rise_here: f32 = case.parts().filter(is_affected).map(slope).sum();
    let is_cause = hot.is_behind() && rise_here >= 0.75 * case.parts().map(slope).sum::<f32>();
    let growth = case.unexplained_growth().filter(|_| is_cause);
    if growth.is_some() {
        case.explain(case.parts().filter(is_affected));
    }
    let of_topic = case.parts().filter(|part| part.row.topic == hot.row.topic);
    let share = hot.rate_in() / of_topic.map(|part| part.rate_in()).sum::<f64>();
    let summary = format!(
        "{} takes {:.0}% of its topic's writes; {}",
        hot.name(),
        share * 100.0,
        words::backlog(&[hot])
    );
    let severity = growth.map_or(Severity::Info, Growth::severity);
    case.finding(severity, summary, "one key, or a few, carry most of the traffic")
        .about_parts(&[hot])
        .seen(format!(
            "it gets {}, and the median of the others {} (hot from {HOT_FACTOR} times)",
            rate(hot.rate_in()),
            rate(median)
        ))
        .seen(growth.map(Growth::evidence))
        .advice("more members will not help, since one reads a partition; spread the keys")
        .next(words::seek(case, hot))
}

/// The members needed at the present rates, and whether there are partitions for them.
fn capacity(case: &Case) -> String {
    let (flow, partitions) = (&case.measured.flow, case.parts().count());
    let mut owners: Vec<_> = case.parts().filter_map(|part| part.row.owner).collect();
    owners.sort_unstable();
    owners.dedup();
    let factor = flow.rate_in.zip(flow.rate_out).map_or(1.0, |(input, output)| input / output);
    let needed = ((owners.len() as f64 * factor).ceil() as usize).max(owners.len() + 1);
    let (now, partitions_in_words) = (owners.len(), plural(partitions, "partition"));
    match now {
        0 => format!("process {} times as fast", compact(factor)),
        _ if needed <= partitions => {
            format!(
                "about {needed} members would keep up, not {now}; there are {partitions_in_words}"
            )
        }
        _ => format!(
            "it would take about {needed} members, too many for {partitions_in_words}: \
             add partitions, or process {} times as fast",
            compact(factor)
        ),
    }
}

pub fn falling_behind(case: &mut Case) -> Verdict {
    let flow = &case.measured.flow;
    let Some(growth) = case.unexplained_growth() else {
        let needed = Growth::watch_ms(case.measured, case.history.sample_gap_ms());
        let early = needed - case.history.watched_ms();
        let may_grow = |part: Part| {
            let flow = &part.measured.flow;
            part.blocked().is_some()
                && flow.catch_up > CatchUp::In { ms: i64::MAX }
                && flow.rate_in != Some(0.0)
        };
        return match case.unexplained().any(may_grow) && flow.trend != Trend::Falling {
            true if early > 0 => wait("a trend takes several commits to show", early),
            true if flow.trend == Trend::Rising && early > -needed => {
                wait("lag is rising, but not yet for long", 0)
            }
            _ => Verdict::Clear,
        };
    };
    let parts: Vec<_> = case.parts().collect();
    let (behind, others): (Vec<Part>, Vec<Part>) = parts.iter().partition(|part| part.is_behind());
    let is_one_member = behind.iter().all(|part| part.row.owner == behind[0].row.owner)
        && others.iter().any(|part| part.keeps_up() && part.row.owner != behind[0].row.owner);
    let slow_member = behind.first().and_then(|&part| case.owner(part)).filter(|_| is_one_member);
    let summary = format!("processing is slower than input; {}", words::backlog(&parts));
    let finding = match slow_member.map(words::member) {
        Some(who) => {
            (case.finding(growth.severity(), summary, format!("{who} is slower than the others")))
                .advice("look at that member's host before adding members")
        }
        None => (case.finding(growth.severity(), summary, "the members cannot process this much"))
            .advice(capacity(case)),
    };
    (finding.seen(words::rates(flow)))
        .seen(growth.evidence())
        .seen(format!("behind on {}", words::partitions(&behind)))
        .unseen("whether the time goes to the application or to something that it calls")
        .next(case.command("lag", "--watch --by member"))
}
