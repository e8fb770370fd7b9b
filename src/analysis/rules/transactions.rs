//! A transaction that holds `read_committed` consumers back.

use super::case::{Case, Part, wait};
use super::words::{self, count, span};
use crate::analysis::assessment::{LEAST_WATCH_MS, Severity, Verdict};
use crate::model::surroundings::OpenTransaction;
use crate::model::text::{duration, time_of_day};

const TOO_LONG_MS: i64 = 20_000;
/// A commit that comes once a minute can rest at the start of a transaction by chance.
const MOST_PATIENCE_MS: i64 = 75_000;
/// The default of `transaction.max.timeout.ms`, which no coordinated transaction outlasts.
const HANGING_MS: i64 = 900_000;

fn transaction<'a>(case: &Case<'a>, part: Part) -> Option<&'a OpenTransaction> {
    case.surroundings()?.transaction(part.topic(), part.row.partition)
}

pub fn open(case: &mut Case) -> Verdict {
    if case.is_empty() && !case.track.commits_unattended() {
        return Verdict::Clear;
    }
    let is_held = |part: &Part| part.log().is_some_and(|log| part.row.held_at(log).is_some());
    let parts: Vec<_> = case.unexplained().filter(is_held).collect();
    let held = parts.iter().filter_map(|&part| {
        let watched = case.history.log(part.row)?.held_ms()?;
        let began = transaction(case, part).and_then(|it| it.coordinated.as_ref());
        let open_ms = began.map_or(0, |it| case.ago(it.began)).max(watched);
        let rested = part.measured.stood_ms.unwrap_or(0).min(open_ms);
        Some((rested, open_ms, watched, part))
    });
    let Some((rested, open_ms, watched, worst)) = held.max_by_key(|held| held.0) else {
        return Verdict::Clear;
    };
    case.explain(parts.iter().copied());
    let interval = case.measured.habit.interval_ms.unwrap_or(0);
    let patience = (interval * 5 / 4).clamp(TOO_LONG_MS, MOST_PATIENCE_MS);
    let early = (patience - rested).max(LEAST_WATCH_MS - watched);
    if rested < LEAST_WATCH_MS && case.history.watched_ms() >= LEAST_WATCH_MS {
        return Verdict::Clear;
    } else if early > 0 {
        return wait("a commit rests at a transaction that may soon end", early);
    }

    let behind = |part: &Part| Some(part.log()?.end.as_ref().ok()?.saturating_sub(part.commit()?));
    let behind = parts.iter().filter_map(behind).fold(0, i64::saturating_add);
    let severity = if open_ms >= HANGING_MS { Severity::Critical } else { Severity::Warning };
    let place = words::partitions(&parts);
    let summary = format!("an open transaction holds back {} offsets of {place}", count(behind));
    let likely =
        "the consumers are read_committed, and wait for the producer; they are not at fault";
    let finding = (case.finding(severity, summary, likely).about_parts(&parts))
        .seen(format!(
            "the commit of {} has rested at the last stable offset, {}, for {} (a warning from {})",
            worst.name(),
            worst.log().and_then(|log| log.held_at()).unwrap_or(0),
            span(rested),
            span(patience)
        ))
        .unseen("the consumers' isolation.level");
    let finding = match transaction(case, worst).map(|it| (&it.producer_id, &it.coordinated)) {
        Some((Ok(producer), Some(it))) => finding
            .seen(format!(
                "producer {producer}, transactional id {:?}, began it at {} with a timeout of {}",
                it.transactional_id,
                time_of_day(it.began),
                duration(it.timeout_ms.into())
            ))
            .advice("restart that producer, which aborts the transaction, or wait for its timeout"),
        Some((Ok(producer), None)) => finding
            .seen(format!("producer {producer} began it"))
            .unseen("its transactional id: it is hanging, or the id needs Describe")
            .advice("kafka-transactions.sh find-hanging finds one that no coordinator will end"),
        Some((Err(fault), _)) => finding.unseen(format!("its producer: {fault}")),
        None => finding.unseen("its producer"),
    };
    finding.next(case.command("lag", "--isolation read-committed"))
}
