//! Records wait and a commit stands. What its owner does meanwhile tells whose fault that is.

use super::case::{Case, Part, blind, wait};
use super::words::{self, span};
use crate::analysis::assessment::{
    Blocked, LEAST_PATIENCE_MS, LEAST_WATCH_MS, Severity, Subject, Verdict, noise,
};
use crate::model::text::plural;
use crate::model::{Member, Row};

/// A consumer with a backlog works through a whole fetch of one partition before the next.
const BUSY_PATIENCE_MS: i64 = 300_000;
/// A static member keeps its partitions while it restarts, for its session timeout.
const DEFAULT_SESSION_TIMEOUT_MS: i64 = 45_000;
const LONGEST_RESTART_MS: i64 = 120_000;
/// Keeps the search for groups that passed a record from being quadratic.
const MOST_WITNESSES: usize = 500;

/// What the owner of some standing partitions is doing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    /// It has time to spare: it keeps up elsewhere, or commits this one offset again and again.
    Working,
    /// It moves elsewhere, and is behind there too.
    Busy,
    Still,
}

/// One owner's standing partitions.
struct Stand<'a> {
    member: Option<&'a Member>,
    owner: Owner,
    parts: Vec<Part<'a>>,
    /// The longest of their stands since the last rebalance.
    blocked: Blocked,
}

/// Every stand that the wait for the next commit may not explain.
fn stands<'a>(case: &Case<'a>) -> Vec<Stand<'a>> {
    let is_notable = |part: &Part| {
        let usual = case.measured.habit.interval_ms.unwrap_or(0);
        let least = if part.track.moved_at().is_some() { LEAST_WATCH_MS } else { 0 };
        part.blocked().is_some_and(|blocked| blocked.ms >= least.max(usual + usual / 2))
    };
    let mut standing = case.select(case.unexplained().filter(is_notable));
    if standing.is_empty() || !(case.is_stable() || case.is_empty()) {
        return Vec::new();
    }
    // Of rows with no owner, those of one topic are taken to be read by one consumer.
    let reader = |part: &Part| part.row.owner.ok_or(part.row.topic);
    let parts = case.parts().take(if case.track.has_moved() { usize::MAX } else { 0 });
    let mut moving = case.select(parts.filter(|part| last_move(part).is_some()));
    moving.sort_by_key(reader);
    standing.sort_by_key(reader);
    let stands = standing.chunk_by(|a, b| reader(a) == reader(b)).filter_map(|parts| {
        let from = moving.partition_point(|other| reader(other) < reader(&parts[0]));
        let siblings = moving[from..].iter().take_while(|it| reader(it) == reader(&parts[0]));
        Stand::of(case, parts, siblings.copied())
    });
    stands.collect()
}

/// When the commit last moved, if that is known.
fn last_move(part: &Part) -> Option<i64> {
    let track = part.track;
    (track.moved_at().is_some() || track.recalled_rate() > Some(0.0))
        .then(|| track.standing_since())
}

impl<'a> Stand<'a> {
    fn of(
        case: &Case<'a>,
        parts: &[Part<'a>],
        siblings: impl Iterator<Item = Part<'a>> + Clone,
    ) -> Option<Self> {
        let member = case.owner(parts[0]);
        let (longest, mut blocked) =
            parts.iter().filter_map(|it| Some((*it, it.blocked()?))).max_by_key(|it| it.1.ms)?;
        blocked.ms = blocked.ms.min(case.unchanged_ms().unwrap_or(i64::MAX));

        let lately = case.snapshot.clock - (blocked.ms / 2).min(blocked.patience_ms);
        let mut active = siblings.filter(|part| last_move(part) > Some(lately));
        // Only a commit that was made since the stand began can repeat it.
        let is_recent = |(_, newest)| case.ago(newest) < blocked.ms;
        let past = case.track.past().filter(|_| case.track.last_commits().is_some_and(is_recent));
        let repeated_ms = past.and_then(|past| {
            let commits = &past.commits_of(longest.topic(), longest.row.partition)?.commits;
            // The offsets log is read after the commits, and may already hold the next one.
            let &(time, _) = commits.last().filter(|last| last.1 == longest.commit())?;
            Some(blocked.ms.saturating_sub(case.ago(time)))
        });
        let repeats = repeated_ms >= Some(LEAST_PATIENCE_MS.max(blocked.ms / 2));
        let owner = match active.clone().next() {
            Some(_) if active.all(|part| has_spare_time(case, part)) => Owner::Working,
            Some(_) => Owner::Busy,
            None if repeats && parts.len() == 1 => Owner::Working,
            None => Owner::Still,
        };
        blocked.patience_ms = match (owner, member) {
            (Owner::Busy, _) => blocked.patience_ms.max(BUSY_PATIENCE_MS),
            _ if repeats => LEAST_PATIENCE_MS.max(longest.track.longest_wait_ms() * 3 / 2),
            (Owner::Still, Some(member)) => blocked.patience_ms.max(restart_ms(case, member)),
            _ => blocked.patience_ms,
        };
        // Other partitions of the owner may be waiting only for its next commit.
        let stands_too = |it: &Part| {
            it.blocked().is_some_and(|it| it.ms >= blocked.ms.min(blocked.patience_ms) / 2)
        };
        let mut parts = parts.to_vec();
        parts.retain(|it| owner == Owner::Still || stands_too(it));
        Some(Self { member, owner, parts, blocked })
    }

    fn is_proven(&self) -> bool {
        self.blocked.is_stalled() && self.parts.iter().any(Part::has_records)
    }

    fn evidence(&self, case: &Case) -> String {
        let habit = case.measured.habit.interval_ms.map_or(String::new(), |interval| {
            format!("; the group commits about every {}", span(interval.max(1000)))
        });
        let (stood, patience) = (span(self.blocked.ms), span(self.blocked.patience_ms));
        format!("records have waited {stood} with no progress (a stall from {patience}{habit})")
    }
}

/// At its last two commits it had read nearly everything.
fn has_spare_time(case: &Case, part: Part) -> bool {
    let noise = noise(part.rate_in(), case.history.sample_gap_ms());
    part.track.marks().rev().take(2).filter(|mark| mark.lag as f64 <= noise).count() == 2
}

fn restart_ms(case: &Case, member: &Member) -> i64 {
    if member.instance_id.is_none() {
        return 0;
    }
    let known = case.track.roster().iter().find(|known| known.member.id == member.id);
    let timeout = known.and_then(|known| known.session_timeout_ms);
    timeout.map_or(DEFAULT_SESSION_TIMEOUT_MS, i64::from).min(LONGEST_RESTART_MS)
}

/// In the order of their rows.
fn parts_of<'a>(case: &Case<'a>, stands: &[Stand<'a>]) -> Vec<Part<'a>> {
    let mut is_included = vec![false; case.group.rows.len()];
    stands.iter().flat_map(|stand| &stand.parts).for_each(|part| is_included[part.index] = true);
    case.select(case.parts().filter(|part| is_included[part.index]))
}

/// What to say of stands that prove nothing yet.
fn doubt(stands: &[Stand]) -> Verdict {
    let remaining = stands.iter().map(|stand| stand.blocked.remaining_ms());
    match remaining.filter(|&ms| ms > 0).min() {
        Some(ms) => wait("records wait, and the next commit may still come", ms),
        None if stands.is_empty() => Verdict::Clear,
        None => blind("without reading the log, a short tail may be only transaction markers"),
    }
}

pub fn member(case: &mut Case) -> Verdict {
    let still =
        stands(case).into_iter().filter(|it| it.owner == Owner::Still && it.member.is_some());
    let (stalled, unproven): (Vec<_>, Vec<_>) = still.partition(Stand::is_proven);
    // A stand that is overdue is not slow processing, whatever it turns out to be.
    let overdue = unproven.iter().flat_map(|stand| &stand.parts);
    let overdue = overdue.filter(|part| part.measured.flow.rate_out == Some(0.0));
    case.explain(overdue.chain(stalled.iter().flat_map(|stand| &stand.parts)).copied());
    let Some(worst) = stalled.iter().max_by_key(|stand| stand.blocked.ms) else {
        return doubt(&unproven);
    };
    let parts = parts_of(case, &stalled);
    let members: Vec<_> = stalled.iter().filter_map(|stand| stand.member).collect();
    let mut working: Vec<_> = case.parts().filter(Part::keeps_up).map(|it| it.row.owner).collect();
    working.sort_unstable();
    working.dedup();
    let likely = match (members.len(), working.len(), parts.len()) {
        (2.., 0, _) => "something that all members depend on is down, or they have been paused",
        (_, _, 1) => "the process hangs, perhaps on the record at the commit, or it died lately",
        _ => "the process hangs or has paused, or it died and its session has yet to time out",
    };
    let names = words::list(members.iter().map(|member| words::member(member)));
    let verb = if members.len() == 1 { "makes" } else { "make" };
    let summary = format!("{names} {verb} no progress; {}", words::backlog(&parts));
    let quotas = case.snapshot.throttling.as_ref().map_or(Ok(()), |it| it.quotas.clone().map(drop));
    let next = match parts[..] {
        [only] => words::seek(case, only),
        _ => case.command("lag", "--by member --age"),
    };
    case.finding(Severity::Critical, summary, likely)
        .about(Subject::Members(members.iter().map(|member| member.id.clone()).collect()))
        .seen(format!("every partition with records stands: {}", words::partitions(&parts)))
        .seen(worst.evidence(case))
        .seen(
            (!working.is_empty())
                .then(|| format!("{} kept up", plural(working.len(), "other member"))),
        )
        .unseen("what the process is doing: Stable only means that it heartbeats")
        .unseen(words::unread(parts[0]))
        .unseen(quotas.err().map(|fault| format!("whether a quota holds it back: {fault}")))
        .advice("take a thread dump, and restart it")
        .next(next)
}

pub fn partition(case: &mut Case) -> Verdict {
    // In a group of `assign()` consumers, a whole topic that stands may have been left.
    let is_mine =
        |it: &Stand| it.owner != Owner::Still || (it.member.is_none() && case.is_stable());
    let (stalled, unproven): (Vec<_>, Vec<_>) =
        stands(case).into_iter().filter(is_mine).partition(Stand::is_proven);
    let passed_over =
        unproven.iter().filter(|it| it.owner != Owner::Busy && it.blocked.ms >= LEAST_WATCH_MS);
    case.explain(passed_over.chain(&stalled).flat_map(|stand| &stand.parts).copied());
    let Some(stand) = stalled.iter().max_by_key(|stand| stand.blocked.ms) else {
        return doubt(&unproven);
    };
    let parts = parts_of(case, &stalled);
    let worst = stand.parts.iter().copied().max_by_key(Part::lag).unwrap_or(parts[0]);
    let commit = worst.commit().unwrap_or(0);
    let summary = match parts.len() {
        1 => format!("{} is stuck at {commit}; {}", worst.name(), words::backlog(&parts)),
        _ => format!("{} are stuck; {}", words::partitions(&parts), words::backlog(&parts)),
    };
    let poison = format!("the application cannot get past a record at or after {commit}");
    let (severity, doing, likely) = match (stand.owner, stand.member.map(words::member)) {
        (Owner::Busy, who) => (
            Severity::Warning,
            format!("{} is busy with a backlog elsewhere", who.as_deref().unwrap_or("its reader")),
            format!("{poison}, or never gets round to this partition"),
        ),
        (_, Some(who)) => (Severity::Critical, format!("its owner {who} keeps committing"), poison),
        (_, None) if case.is_empty() => {
            (Severity::Critical, "other partitions of the topic advance".into(), poison)
        }
        (_, None) => (
            Severity::Critical,
            "no member owns it, although the group is Stable".into(),
            "the assignor left it out, or the members have not noticed a new partition".into(),
        ),
    };
    case.finding(severity, summary, likely)
        .about_parts(&parts)
        .seen(stand.evidence(case))
        .seen(doing)
        .seen(ruled_out(case, worst))
        .unseen(words::unread(worst))
        .next(words::seek(case, worst))
}

/// That the broker and the record itself can be read past.
fn ruled_out(case: &Case, part: Part) -> String {
    let mut facts = String::from("the leader answers");
    if part.log().is_some_and(|log| log.stable_end.as_ref().is_some_and(Result::is_ok)) {
        facts.push_str(", no open transaction holds it back");
    }
    let place = |row: &Row| (row.topic, row.partition);
    let others = case.snapshot.groups.iter().take(MOST_WITNESSES).filter_map(|group| {
        let found = group.rows.binary_search_by_key(&place(part.row), place).ok()?;
        group.rows[found].commit.as_ref().ok().copied()
    });
    match others.filter(|&commit| commit > part.commit()).count() {
        0 => facts,
        passed => format!("{facts}, {} passed this offset", plural(passed, "other group")),
    }
}
