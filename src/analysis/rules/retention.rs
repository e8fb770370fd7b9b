//! Records that retention has taken or soon will, and commits that are about to expire.

use super::case::{Case, Part, blind, wait};
use super::words::{self, count, rate, span};
use crate::analysis::assessment::{CatchUp, LEAST_WATCH_MS, Severity, Verdict};
use crate::model::GroupKind;
use crate::model::surroundings::Retention;
use crate::model::text::duration;

/// A risk begins when this share of the retention time, or of the log, is all that is left.
const MARGIN: f64 = 0.25;
const URGENT_MS: i64 = 3_600_000;
const DEFAULT_OFFSETS_RETENTION_MS: i64 = 7 * 86_400_000;

pub fn data_loss(case: &mut Case) -> Verdict {
    let lost = case.measured.total.expired;
    if lost == 0 {
        return Verdict::Clear;
    }
    let expired = |part: &Part| part.measured.lag.expired().unwrap_or(0);
    let parts: Vec<_> = case.parts().filter(|part| expired(part) > 0).collect();
    let Some(worst) = parts.iter().copied().max_by_key(expired) else { return Verdict::Clear };
    // A commit of "last record + 1" rests one short of the end of a transactional log.
    let (severity, likely) = match expired(&worst) {
        1 => (Severity::Info, "only a transaction marker expired, though it could be one record"),
        _ => (Severity::Critical, "records were deleted before the group had read them"),
    };
    let (commit, place) = (worst.commit().unwrap_or(0), words::partitions(&parts));
    let summary =
        format!("{} offsets of {place} were deleted before they were committed", count(lost));
    let readable = parts.iter().map(Part::lag).fold(0, i64::saturating_add);
    let options = format!("{} --only-out-of-range --to-earliest", words::topic_options(&parts));
    case.finding(severity, summary, likely)
        .about_parts(&parts)
        .seen(format!(
            "{} is committed at {commit}, and its log starts at {}",
            worst.name(),
            commit.saturating_add(expired(&worst))
        ))
        .unseen("whether a consumer had read them and not yet committed")
        .advice(format!(
            "{} offsets can still be read; with auto.offset.reset=latest a consumer skips those too",
            count(readable)
        ))
        .next(case.command("reset-offsets", &options))
}

/// How long the first unread record has left, and the evidence.
#[derive(Clone, Copy)]
enum Threat {
    Age { age_ms: i64, retention_ms: i64 },
    LogStart { margin: i64, closing: f64 },
}

impl Threat {
    fn of(case: &Case, part: Part, retention: Option<Retention>) -> Option<Self> {
        if let Some((age, retention_ms)) = part.measured.age.zip(retention.and_then(|it| it.ms))
            && age.ms as f64 >= retention_ms as f64 * (1.0 - MARGIN)
        {
            return Some(Self::Age { age_ms: age.ms, retention_ms });
        }
        let expiring = case.history.log(part.row)?.rate_expired().filter(|&rate| rate > 0.0)?;
        let margin = part.commit()?.saturating_sub(*part.log()?.start.as_ref().ok()?);
        let read = part.measured.flow.rate_out?;
        // Kafka Streams deletes what it has read, so its log starts always follow its commits.
        let is_purged = retention == Some(Retention::default()) || expiring < 2.0 * read;
        let is_near = margin as f64 <= (margin as f64 + part.lag() as f64) * MARGIN;
        (is_near && !is_purged && part.is_behind())
            .then_some(Self::LogStart { margin, closing: expiring - read })
    }

    fn left_ms(self) -> i64 {
        match self {
            Self::Age { age_ms, retention_ms } => (retention_ms - age_ms).max(0),
            Self::LogStart { margin, closing } => (margin as f64 / closing * 1000.0) as i64,
        }
    }

    fn evidence(self, part: Part) -> String {
        match self {
            Self::Age { age_ms, retention_ms } => format!(
                "the first unread record of {} is {} old, and retention.ms is {} (a warning from {:.0}%)",
                part.name(),
                span(age_ms),
                duration(retention_ms),
                (1.0 - MARGIN) * 100.0
            ),
            Self::LogStart { margin, closing } => format!(
                "the log start of {} is {} offsets from the commit, and gains {}",
                part.name(),
                count(margin),
                rate(closing)
            ),
        }
    }
}

pub fn risk(case: &mut Case) -> Verdict {
    let (mut threats, mut doubt) = (Vec::new(), Verdict::Clear);
    for part in case.parts().filter(|part| part.blocked().is_some()) {
        let flow = &part.measured.flow;
        if flow.catch_up == CatchUp::Done || part.measured.lag.expired() != Some(0) {
            continue;
        }
        let retention = case.retention[part.row.topic as usize];
        match Threat::of(case, part, retention.and_then(|it| it.as_ref().ok()).copied()) {
            // Backdated records are old from the start, though a consumer keeps up with them.
            Some(_) if !is_lasting(case, part) => {
                doubt = wait("old records wait, perhaps only for the next commit", LEAST_WATCH_MS);
            }
            Some(threat) => threats.push((part, threat)),
            None if part.is_behind() && retention.is_some_and(Result::is_err) => {
                doubt = blind("the topic's retention could not be read");
            }
            None => {}
        }
    }
    let Some(&(worst, threat)) = threats.iter().min_by_key(|(_, threat)| threat.left_ms()) else {
        return doubt;
    };
    let parts: Vec<_> = threats.iter().map(|&(part, _)| part).collect();
    let (left, place) = (threat.left_ms(), words::partitions(&parts));
    let summary = match left {
        0..1000 => format!("unread records of {place} may be deleted at any moment"),
        _ => format!("unread records of {place} may be deleted in {}", span(left)),
    };
    let is_urgent = left <= URGENT_MS && worst.measured.flow.catch_up.ms().is_none();
    let severity = if is_urgent { Severity::Critical } else { Severity::Warning };
    case.finding(severity, summary, "retention will overtake the group")
        .about_parts(&parts)
        .seen(threat.evidence(worst))
        .seen(words::eta(&worst.measured.flow))
        .unseen("where segments end: a whole one is deleted once its newest record has expired")
        .advice(format!("first raise retention.ms and retention.bytes on {}", worst.topic()))
        .next(case.command("lag", "--age --sort age"))
}

/// The backlog is more than what arrived since the last commit.
fn is_lasting(case: &Case, part: Part) -> bool {
    let is_idle = case.is_empty() && !case.track.commits_unattended();
    is_idle || part.measured.flow.catch_up != CatchUp::Unknown
}

pub fn offsets_expiring(case: &mut Case) -> Verdict {
    if !case.is_empty() || case.group.rows.is_empty() || case.group.kind == Some(GroupKind::Share) {
        return Verdict::Clear;
    }
    // A classic group that once had members counts from when it emptied, whatever is committed
    // later. Any other counts from each partition's last commit.
    let had_members = case.group.membership.as_ref().is_ok_and(|it| !it.protocol_type.is_empty());
    let is_classic = case.group.kind.is_none_or(|kind| kind == GroupKind::Classic);
    let (idle_ms, since) = if had_members && is_classic && !case.track.commits_unattended() {
        (case.unchanged_ms(), "it has had no members")
    } else {
        let idle_ms = case.track.last_commits().map(|(oldest, _)| case.ago(oldest));
        (idle_ms, "a partition has had no commit")
    };
    let Some(idle_ms) = idle_ms else { return Verdict::Clear };
    let setting = case.surroundings().and_then(|it| it.offsets_retention_ms.as_ref());
    let known = setting.and_then(|it| it.as_ref().ok()).copied();
    let retention_ms = known.unwrap_or(DEFAULT_OFFSETS_RETENTION_MS);
    let left = retention_ms.saturating_sub(idle_ms);
    if left as f64 > retention_ms as f64 * MARGIN {
        return Verdict::Clear;
    }
    let summary = match left {
        ..1000 => "its commits may be dropped at any moment".to_owned(),
        _ => format!("its commits will be dropped in {}", span(left)),
    };
    let likely = "a consumer that starts after that begins where auto.offset.reset says";
    case.finding(Severity::Warning, summary, likely)
        .seen(format!(
            "{since} for {}, and offsets.retention.minutes is {}",
            span(idle_ms),
            duration(retention_ms)
        ))
        .unseen(known.is_none().then_some("the broker's setting, so its default is assumed"))
        .advice("start a consumer, or keep a copy of the commits to restore with --from-file")
        .next(case.command("reset-offsets", "--all-topics --to-current --export"))
}
