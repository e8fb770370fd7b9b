//! A group with no members, and a backlog that nobody reads.

use super::case::{Case, Part, wait};
use super::words::{self, span};
use crate::analysis::assessment::{CatchUp, LEAST_PATIENCE_MS, LEAST_WATCH_MS, Severity, Verdict};
use crate::model::text::time_of_day;

const ABANDONED_AFTER_MS: i64 = 86_400_000;

/// How long the group has had neither members nor commits, at least.
fn quiet_ms(case: &Case) -> i64 {
    case.parts().filter_map(|part| part.measured.stood_ms).fold(inactive_ms(case), i64::min)
}

/// The same, as far as the offsets log and the group's state tell.
fn inactive_ms(case: &Case) -> i64 {
    let committed = case.track.last_commits().map(|(_, newest)| case.ago(newest));
    committed.into_iter().chain(case.unchanged_ms()).fold(i64::MAX, i64::min)
}

pub fn is_long_abandoned(case: &Case) -> bool {
    if !case.is_empty() || case.track.commits_unattended() || case.group.rows.is_empty() {
        return false;
    }
    if case.track.past().is_some() || case.unchanged_ms().is_some() {
        return inactive_ms(case) >= ABANDONED_AFTER_MS && quiet_ms(case) >= ABANDONED_AFTER_MS;
    }
    let ages = case.parts().filter_map(|part| part.measured.age).filter(|age| age.ms > 0);
    ages.min().is_some_and(|youngest| youngest.ms >= ABANDONED_AFTER_MS)
}

/// Consumers that use `assign()` leave a group Empty too, and may commit once a minute. Unless
/// members are known to have left, it is only information until that is ruled out.
pub fn stopped(case: &mut Case) -> Verdict {
    if !case.is_empty() {
        return Verdict::Clear;
    }
    let waiting = case.unexplained().filter(|part| part.blocked().is_some());
    let Some(blocked) = waiting.clone().filter_map(|part| part.blocked()).max_by_key(|it| it.ms)
    else {
        return Verdict::Clear;
    };
    let (quiet, is_assigned) = (quiet_ms(case), case.track.commits_unattended());
    if is_assigned && quiet < blocked.patience_ms {
        let flow = &case.measured.flow;
        let is_overdue = flow.rate_out <= Some(0.0) && flow.catch_up != CatchUp::Done;
        let reason = "records wait, and the next commit may still come";
        return if is_overdue { wait(reason, blocked.patience_ms - quiet) } else { Verdict::Clear };
    }
    let parts = case.select(waiting.filter(Part::has_records));
    case.explain_all();
    let is_dated = case.track.past().is_some() || case.unchanged_ms().is_some();
    let idle = match is_dated {
        true => quiet.min(blocked.ms),
        false => parts.iter().filter_map(|it| it.measured.backlog_ms()).fold(blocked.ms, i64::max),
    };
    let early = (LEAST_PATIENCE_MS - idle).max(LEAST_WATCH_MS - blocked.watched_ms);
    if early > 0 {
        return wait("it has no members, and may only be restarting", early);
    }
    let Some(&first) = parts.first() else { return Verdict::Clear };

    let is_newer = |part: &Part| is_dated && part.measured.age.is_some_and(|age| age.ms < quiet);
    let grows = parts.iter().any(|part| part.rate_in() > 0.0 || is_newer(part));
    let had_members = case.group.membership.as_ref().is_ok_and(|it| !it.protocol_type.is_empty());
    let is_sure = had_members || is_assigned || idle >= blocked.patience_ms;
    let (severity, likely) = match (grows, is_sure) {
        _ if is_long_abandoned(case) => (Severity::Info, "nobody uses this group any more"),
        (true, true) => (Severity::Critical, "the application is down, or was scaled to zero"),
        (true, false) => {
            case.note(wait("an assign() consumer may still commit", blocked.patience_ms - idle));
            (Severity::Info, "nothing reads it, or an assign() consumer commits rarely")
        }
        (false, _) => (Severity::Info, "the application stopped before it had read everything"),
    };
    let summary = format!("no members, and nothing reads the backlog; {}", words::backlog(&parts));
    let since = time_of_day(case.snapshot.time.saturating_sub(quiet));
    case.finding(severity, summary, likely)
        .seen(match is_dated {
            true => format!("no members and no commits for {}, since {since}", span(quiet)),
            false => format!("no members and no commits in {} of watching", span(quiet)),
        })
        .seen(if grows { "records have arrived since" } else { "nothing new was seen to arrive" })
        .unseen((!is_dated).then(|| words::unrecalled(case, "when it stopped")))
        .unseen(words::unread(first))
        .advice("start the consumers; if the group is no longer used, delete it")
        .next(case.command("groups history", ""))
}
