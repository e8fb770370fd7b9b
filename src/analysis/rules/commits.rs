//! Commits that are missing, impossible, left behind or gone backward.

use super::case::{Case, Part, wait};
use super::words::{self, count, span};
use crate::analysis::assessment::{LEAST_PATIENCE_MS, LEAST_WATCH_MS, Severity, Subject, Verdict};
use crate::analysis::history::What;
use crate::analysis::lag::Lag;
use crate::model::text::{plural, time_of_day};

const REWIND_IS_NEWS_MS: i64 = 300_000;
/// A rewind by no more than this much input, or these offsets, may be only a late commit.
const SLIP_SECONDS: f64 = 5.0;
const SLIP_OFFSETS: f64 = 1000.0;

pub fn vanished(case: &mut Case) -> Verdict {
    if !case.group.is_missing() {
        return Verdict::Clear;
    }
    let event = case.track.events().rfind(|event| event.what == What::Vanished);
    let Some(event) = event else { return Verdict::Clear };
    let summary = format!("the group ceased to exist at {}", time_of_day(event.time));
    case.finding(Severity::Warning, summary, "it was deleted, or its commits expired")
        .seen("its coordinator knew it earlier in this watch, and now does not")
        .seen(case.measured.last_known.map(|last| format!("its lag was {}", count(last.lag))))
        .advice("a consumer that starts now begins where auto.offset.reset says")
        .next(case.command("groups history", ""))
}

pub fn abandoned_topic(case: &mut Case) -> Verdict {
    let total = &case.measured.total;
    if total.abandoned == 0 {
        return Verdict::Clear;
    }
    let parts = (0..case.group.rows.len()).map(|index| case.part(index));
    let mut topics: Vec<_> =
        parts.filter(|part| part.measured.abandoned).map(|part| part.topic().clone()).collect();
    topics.dedup();
    let names = words::list(topics.iter().map(ToString::to_string));
    let options: Vec<_> = topics.iter().map(|topic| words::topic_option(topic)).collect();
    let summary = format!("it has commits on {names}, to which no member subscribes");
    case.finding(Severity::Info, summary, "the application stopped reading it on purpose")
        .about(Subject::Topics(topics))
        .seen(format!(
            "lag {} on {}, which totals and gates leave out",
            count(total.abandoned_lag),
            plural(total.abandoned, "partition")
        ))
        .next(case.command("groups delete-offsets", &options.join(" ")))
}

pub fn past_end(case: &mut Case) -> Verdict {
    if case.measured.total.past_end == 0 {
        return Verdict::Clear;
    }
    let by = |part: &Part| match part.measured.lag {
        Lag::PastLogEnd { by } => by,
        _ => 0,
    };
    let parts: Vec<_> = case.parts().filter(|part| by(part) > 0).collect();
    let Some(worst) = parts.iter().copied().max_by_key(by) else { return Verdict::Clear };
    case.explain(parts.iter().copied());
    let commit = worst.commit().unwrap_or(0);
    let restart = case.track.events().rfind(|it| matches!(it.what, What::LogRestarted { .. }));
    let summary =
        format!("the commit is beyond the end of the log on {}", words::partitions(&parts));
    let options = format!("{} --only-out-of-range --to-earliest", words::topic_options(&parts));
    case.finding(
        Severity::Critical,
        summary,
        "the log was truncated, the topic was made again, or a reset chose a wrong offset",
    )
    .about_parts(&parts)
    .seen(format!("{} is committed at {commit}, and ends at {}", worst.name(), commit - by(&worst)))
    .seen(restart.map(|event| format!("a log began anew at {}", time_of_day(event.time))))
    .unseen("the consumers' auto.offset.reset")
    .advice(
        "a consumer that starts here is out of range, and jumps to where auto.offset.reset says; \
         one that starts after the log has grown past the commit silently skips everything before it",
    )
    .next(case.command("reset-offsets", &options))
}

pub fn rewind(case: &mut Case) -> Verdict {
    let recent = case.track.events().rev().take_while(|it| case.ago(it.time) <= REWIND_IS_NEWS_MS);
    let mut rewinds = recent.filter_map(|event| match &event.what {
        What::Rewind(rewind) => Some((event.time, rewind)),
        _ => None,
    });
    let Some((time, rewind)) = rewinds.next() else { return Verdict::Clear };
    let summary = format!(
        "the commit went backward on {}; {} offsets are read again",
        plural(rewind.partitions, "partition"),
        count(rewind.offsets)
    );
    let likely = "a reset, a seek in the application, or a late asynchronous commit";
    let (partition, earlier) = (&rewind.partition, rewinds.count());
    let row = case.snapshot.row(case.group, &partition.topic, partition.partition);
    let is_undone =
        row.is_some_and(|row| row.commit.as_ref().is_ok_and(|&it| it >= Some(rewind.from)));
    // Asynchronous commits that arrive out of order are put right by the next one.
    let slip =
        case.measured.flow.rate_in.map_or(f64::MAX, |rate| (rate * SLIP_SECONDS).max(SLIP_OFFSETS));
    let is_slip = rewind.offsets as f64 <= slip && (is_undone || case.ago(time) < LEAST_WATCH_MS);
    if is_slip && !is_undone {
        case.note(wait("the next commit may undo it", LEAST_WATCH_MS - case.ago(time)));
    }
    case.finding(if is_slip { Severity::Info } else { Severity::Warning }, summary, likely)
        .about(Subject::Partitions(vec![partition.clone()]))
        .seen(format!(
            "{partition} went from {} to {} at {}",
            rewind.from,
            rewind.to,
            time_of_day(time)
        ))
        .seen((earlier > 0).then(|| {
            format!("{} before it, within {}", plural(earlier, "rewind"), span(REWIND_IS_NEWS_MS))
        }))
        .seen(is_undone.then_some("the commit has since passed that point again"))
        .unseen("who made the commit")
        .advice(
            "if it was a mistake, reset-offsets --to-committed-at puts back the earlier commits",
        )
        .next(case.command("groups history", ""))
}

/// Only information until the wait is longer than any habit of committing explains.
pub fn none(case: &mut Case) -> Verdict {
    if case.measured.total.no_commit == 0 || case.group.members().is_empty() {
        return Verdict::Clear;
    }
    let retained = |part: &Part| match part.measured.lag {
        Lag::NoCommit { retained } => retained,
        _ => 0,
    };
    let parts: Vec<_> = case.unexplained().filter(|part| retained(part) > 0).collect();
    let waits = parts.iter().filter_map(|part| Some((part.measured.blocked?, part.track.wait()?)));
    let Some((blocked, began)) = waits.max_by_key(|(blocked, _)| blocked.ms) else {
        return Verdict::Clear;
    };
    case.explain(parts.iter().copied());
    let waited = match case.unchanged_ms() {
        Some(unchanged) if !began.seen_to_begin => unchanged,
        unchanged => blocked.ms.min(unchanged.unwrap_or(i64::MAX)),
    };
    let early = (LEAST_PATIENCE_MS - waited).max(LEAST_WATCH_MS - blocked.watched_ms);
    if early > 0 {
        return wait("records wait, and there is no commit yet", early);
    }
    let severity = if waited >= blocked.patience_ms { Severity::Warning } else { Severity::Info };
    if severity == Severity::Info {
        case.note(wait("a first commit may still come", blocked.patience_ms - waited));
    }
    let records = count(parts.iter().map(retained).fold(0, i64::saturating_add));
    let likely = if case.measured.total.counted == 0 {
        "the application never commits, or keeps its offsets elsewhere"
    } else {
        "these partitions are new, or their owner has yet to finish a record there"
    };
    let summary =
        format!("no commit on {}, with {records} offsets in the log", words::partitions(&parts));
    case.finding(severity, summary, likely)
        .about_parts(&parts)
        .seen(format!(
            "the group has had members and no commit there for {} (a warning from {})",
            span(waited),
            span(blocked.patience_ms)
        ))
        .unseen("how far the members have read, and their auto.offset.reset")
        .advice(format!(
            "at the next rebalance, auto.offset.reset=earliest replays these {records} offsets, \
             and latest skips whatever is unread"
        ))
        .found()
}
