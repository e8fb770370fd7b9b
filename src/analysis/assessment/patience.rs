//! How long a commit may stand before that means something. Each group's own habit decides.

use crate::analysis::history::{GroupTrack, RowTrack};
use crate::model::{Group, GroupState};

/// No stand shorter than this is a stall: pauses and redeployments take as long.
pub const LEAST_PATIENCE_MS: i64 = 15_000;
/// With no habit to go by. Some applications commit once a minute.
pub const BLIND_PATIENCE_MS: i64 = 75_000;
const MOST_PATIENCE_MS: i64 = 900_000;
/// One default auto-commit interval, with a margin. Other machines' clocks can be wrong, so a
/// stand is watched for this long whatever the timestamps say.
pub const LEAST_WATCH_MS: i64 = 6_000;

/// How a group commits: the medians over its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Habit {
    /// The usual time between commits, once it has been seen twice.
    pub interval_ms: Option<i64>,
    longest_wait_ms: i64,
    /// It has no members, and no commit has moved since it was last seen with any.
    dormant: bool,
}

/// Records wait, and the commit stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocked {
    /// For how long, with what the offsets log and the records' ages add to `watched_ms`.
    pub ms: i64,
    pub watched_ms: i64,
    /// A longer stand than this is not the application's habit.
    pub patience_ms: i64,
}

fn median(values: &mut [i64]) -> Option<i64> {
    (!values.is_empty()).then(|| *values.select_nth_unstable(values.len() / 2).1)
}

impl Habit {
    pub(super) fn of(group: &Group, track: &GroupTrack, scratch: &mut Vec<i64>) -> Self {
        let rows = if track.has_moved() { track.rows() } else { &[] };
        scratch.clear();
        scratch.extend(rows.iter().filter_map(RowTrack::commit_interval_ms));
        let interval_ms = median(scratch);
        scratch.clear();
        scratch.extend(rows.iter().map(RowTrack::longest_wait_ms).filter(|&ms| ms > 0));
        let dormant = group.state() == Some(&GroupState::Empty) && !track.commits_unattended();
        Self { interval_ms, longest_wait_ms: median(scratch).unwrap_or(0), dormant }
    }

    pub fn patience_ms(&self) -> i64 {
        let usual = self.interval_ms.map_or(BLIND_PATIENCE_MS, |interval| {
            let most = (interval * 3 / 2).max(BLIND_PATIENCE_MS);
            (interval * 3).clamp(LEAST_PATIENCE_MS, most)
        });
        usual.max(self.longest_wait_ms * 3 / 2).min(MOST_PATIENCE_MS)
    }

    /// `backlog_ms` is how long the first unread record has waited, if there is any sign of it.
    pub(super) fn blocked(
        &self,
        row: &RowTrack,
        backlog_ms: impl FnOnce() -> Option<i64>,
    ) -> Option<Blocked> {
        let (wait, now) = (row.wait()?, row.clock());
        let backlog_ms = (!wait.seen_to_begin && row.is_recalled()).then(backlog_ms).flatten();
        let earlier = backlog_ms.map_or(0, |ms| ms.min(now.saturating_sub(row.standing_since())));
        let watched_ms = now - wait.since;
        let own = (row.longest_wait_ms() * 3 / 2).min(MOST_PATIENCE_MS);
        let patience_ms = self.patience_ms().max(own);
        Some(Blocked { ms: watched_ms.max(earlier), watched_ms, patience_ms })
    }

    /// The row's last mark still speaks for the present. With no habit to go by, a long wait may
    /// be a stall or a rare commit.
    pub(super) fn is_informative(&self, row: &RowTrack, sample_gap_ms: i64) -> bool {
        let usual = (row.longest_wait_ms() * 3 / 2).max(LEAST_WATCH_MS) + sample_gap_ms;
        let waited = row.wait().map_or(0, |wait| row.since_mark_ms().min(row.clock() - wait.since));
        self.interval_ms.is_some() || waited <= usual
    }

    /// A commit should have come by now, so that the rate out is zero and not merely unknown.
    pub(super) fn is_overdue(&self, row: &RowTrack, blocked: Blocked, sample_gap_ms: i64) -> bool {
        let due = match self.interval_ms {
            _ if self.dormant => 0,
            Some(interval) => (2 * interval).max(row.longest_wait_ms() * 3 / 2) + sample_gap_ms,
            None => i64::MAX,
        };
        let due = due.clamp(LEAST_WATCH_MS, blocked.patience_ms);
        blocked.watched_ms >= LEAST_WATCH_MS && blocked.ms.min(row.since_mark_ms()) >= due
    }
}

impl Blocked {
    /// How much longer it must be watched before it is a stall.
    pub fn remaining_ms(&self) -> i64 {
        (self.patience_ms - self.ms).max(LEAST_WATCH_MS - self.watched_ms).max(0)
    }

    pub fn is_stalled(&self) -> bool {
        self.remaining_ms() == 0
    }
}
