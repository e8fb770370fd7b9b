//! Infers from commits alone whether a fetch quota holds consumers back.
//!
//! A broker allows `limit` x 10 s of bytes in any window of 10 s, and refuses a fetch that would
//! pass that. A throttled consumer therefore either runs at its limit, or takes at least half of
//! that allowance in a burst and then stands until the burst has left the window.

use super::usage::Basis;
use crate::analysis::history::{GroupTrack, History, RowTrack};
use crate::model::waiting::Waiting;
use crate::model::{ClockMs, Offset, Row, Snapshot};

/// `quota.window.size.seconds` x (`quota.window.num` - 1), as Kafka ships.
const WINDOW_MS: i64 = 10_000;
const HORIZON_MS: i64 = 45_000;
/// Long enough for a whole cycle of burst and stand.
const LEAST_SPAN_MS: i64 = 2 * WINDOW_MS;
/// A stand outlasts an auto-commit interval. The longest is two windows and such an interval.
const LEAST_STAND_MS: i64 = 7_000;
const LONGEST_STAND_MS: i64 = 27_000;
/// A burst is half the allowance, less a margin, and faster than the limit.
const BURST_MS: i64 = 4_000;
const BURST_SHARE: f64 = 0.42;
const AT_LIMIT_SHARE: f64 = 0.85;
/// Record sizes are sampled, so a throttled consumer can seem this much faster than it may be.
const SIZE_ERROR: f64 = 1.25;
/// A smaller backlog than the limit lets through in this time is none.
const LEAST_BACKLOG_MS: i64 = 2_000;

/// What the commits of one bucket's partitions on one broker did.
#[derive(Debug)]
pub(super) struct Consumption {
    now: ClockMs,
    sample_gap_ms: i64,
    /// When commits moved, and by how many bytes.
    steps: Vec<(ClockMs, f64)>,
    /// Every step since then is known.
    known_since: ClockMs,
    /// Records have waited without a break since then.
    behind_since: ClockMs,
    backlog_bytes: f64,
    /// Offsets moved or wait on a topic whose records' size is unknown.
    sizes_unknown: bool,
    /// The longest that a moving commit has now rested inside a batch. A consumer that is refused
    /// a fetch has finished all the batches that it was given, so this one is merely slow.
    inside_batch_ms: Option<i64>,
}

/// Bytes for each offset, by topic: the mean over the rows that could tell.
pub(super) fn topic_sizes(snapshot: &Snapshot) -> Vec<Option<f64>> {
    let mut sums = vec![(0.0, 0.0); snapshot.topics.len()];
    for row in snapshot.groups.iter().flat_map(|group| &group.rows) {
        if let Some(size) = size_at(row) {
            let (sum, count) = &mut sums[row.topic as usize];
            (*sum, *count) = (*sum + size, *count + 1.0);
        }
    }
    sums.into_iter().map(|(sum, count)| (count > 0.0).then(|| sum / count)).collect()
}

fn size_at(row: &Row) -> Option<f64> {
    match row.waiting.as_ref()? {
        &Waiting::Record { bytes_per_offset, .. } => {
            Some(f64::from(bytes_per_offset)).filter(|&it| it > 0.0)
        }
        _ => None,
    }
}

impl Consumption {
    pub fn new(history: &History, snapshot: &Snapshot) -> Self {
        Self {
            now: snapshot.clock,
            sample_gap_ms: history.sample_gap_ms(),
            steps: Vec::new(),
            known_since: snapshot.clock - HORIZON_MS,
            behind_since: snapshot.clock,
            backlog_bytes: 0.0,
            sizes_unknown: false,
            inside_batch_ms: None,
        }
    }

    /// Adds some of a group's rows, and returns whether any of them has a backlog.
    pub fn add(
        &mut self,
        snapshot: &Snapshot,
        (rows, track): (&[Row], &GroupTrack),
        indices: &[usize],
        topic_sizes: &[Option<f64>],
    ) -> bool {
        // A rebalance stops commits too, and a missed sample would look like a stand and a burst.
        let recent = track.series().rev().take_while(|point| point.clock >= self.known_since);
        let missed = recent.filter(|point| point.lag.is_none()).map(|point| point.clock).next();
        let resumed = missed.map(|clock| clock + self.sample_gap_ms);
        self.known_since =
            resumed.into_iter().chain(track.changed_at()).fold(self.known_since, i64::max);
        let backlog_before = self.backlog_bytes;
        for &index in indices {
            let row = &rows[index];
            let size = size_at(row).or(topic_sizes[row.topic as usize]);
            let (row_track, steps_before) = (&track.rows()[index], self.steps.len());
            self.add_row(row_track, recalled(snapshot, track, row), size);
            if let Some(Waiting::Record { mid_batch: true, .. }) = row.waiting.as_ref() {
                let rested_ms = self.steps[steps_before..].last().map(|step| self.now - step.0);
                self.inside_batch_ms = self.inside_batch_ms.max(rested_ms);
            }
        }
        self.backlog_bytes > backlog_before
    }

    fn add_row(&mut self, track: &RowTrack, recalled: Recalled, size: Option<f64>) {
        let (Some(origin), Some(seen)) = (track.origin(), track.sighting()) else { return };
        let earlier = recalled.commits.iter().copied().filter(|&(clock, _)| clock < origin.0);
        let mut points: Vec<_> = earlier.chain([origin]).collect();
        if !points.is_sorted_by_key(|&(_, offset)| offset) {
            points = vec![origin];
        }
        let first_known = points[0].0;
        points.extend(track.marks().map(|mark| (mark.from, mark.offset)));

        let lag = track.last_mark().map(|mark| mark.lag).or(seen.lag).unwrap_or(0);
        let lag = if seen.waiting { lag } else { 0 };
        let moves = points.windows(2).filter(|pair| pair[1].1 > pair[0].1);
        let moves = moves.map(|pair| (pair[1].0, pair[1].1.saturating_sub(pair[0].1) as f64));
        let mut moves = moves.filter(|&(clock, _)| clock > self.now - HORIZON_MS).peekable();
        if lag == 0 && moves.peek().is_none() {
            return;
        }
        self.sizes_unknown |= size.is_none();
        let size = size.unwrap_or(0.0);
        self.steps.extend(moves.map(|(clock, offsets)| (clock, offsets * size)));
        self.known_since = self.known_since.max(first_known);
        if lag > 0 {
            self.backlog_bytes += lag as f64 * size;
            let drained = track.marks().rfind(|mark| mark.lag == 0).map(|mark| mark.until);
            let waiting = recalled.waiting_since.map_or(origin.0, |since| since.min(origin.0));
            self.behind_since = self.behind_since.min(drained.unwrap_or(waiting));
        }
    }

    /// Bytes each second. `None` until a commit has had time to come.
    pub fn rate(&self) -> Option<f64> {
        let span_ms = self.now - self.known_since;
        let bytes: f64 = self.steps_since(self.known_since).iter().map(|step| step.1).sum();
        (!self.sizes_unknown && span_ms >= LEAST_STAND_MS).then(|| (bytes + 0.0) / seconds(span_ms))
    }

    /// What the commits suggest, and how much more watching could turn it into a suspicion.
    pub fn judge(&self, limit: f64) -> (Basis, Option<i64>) {
        if self.sizes_unknown {
            return (Basis::SizesUnknown, None);
        } else if self.backlog_bytes < limit * seconds(LEAST_BACKLOG_MS) {
            return (Basis::NoBacklog, None);
        }
        let since = self.known_since.max(self.behind_since);
        let (steps, span_ms) = (self.steps_since(since), self.now - since);
        let times = || steps.iter().map(|step| step.0);
        let stands = [since].into_iter().chain(times()).zip(times().chain([self.now]));
        let stand_ms = stands.map(|(from, until)| until - from).max().unwrap_or(0);
        let bytes: f64 = steps.iter().map(|step| step.1).sum();
        let most = limit * seconds(span_ms + WINDOW_MS + self.sample_gap_ms) * SIZE_ERROR;
        let longest_stand_ms = LONGEST_STAND_MS + self.sample_gap_ms;

        if bytes > most {
            (Basis::AboveLimit, None)
        } else if span_ms < LEAST_SPAN_MS {
            (Basis::TooEarly, Some(LEAST_SPAN_MS - span_ms))
        } else if stand_ms > longest_stand_ms {
            (Basis::BelowLimit, None)
        } else if steps.is_empty() {
            (Basis::TooEarly, Some(longest_stand_ms - stand_ms + 1))
        } else if stand_ms - self.sample_gap_ms >= LEAST_STAND_MS
            && largest_burst(&steps) >= limit * seconds(WINDOW_MS) * BURST_SHARE
            && self.inside_batch_ms < Some(LEAST_STAND_MS)
        {
            let wait_ms = self.inside_batch_ms.map(|rested_ms| LEAST_STAND_MS - rested_ms);
            (if wait_ms.is_some() { Basis::TooEarly } else { Basis::Bursts }, wait_ms)
        } else {
            match pace(&steps).map(|pace| pace / limit) {
                Some(share) if share > SIZE_ERROR => (Basis::AboveLimit, None),
                Some(share) if share >= AT_LIMIT_SHARE => (Basis::AtLimit, None),
                _ => (Basis::BelowLimit, None),
            }
        }
    }

    /// In order of time.
    fn steps_since(&self, since: ClockMs) -> Vec<(ClockMs, f64)> {
        let mut steps: Vec<_> = self.steps.iter().copied().filter(|step| step.0 > since).collect();
        steps.sort_unstable_by_key(|step| step.0);
        steps
    }
}

/// What the offsets log and the first unread record tell of the time before watching began.
struct Recalled {
    commits: Vec<(ClockMs, Offset)>,
    waiting_since: Option<ClockMs>,
}

fn recalled(snapshot: &Snapshot, track: &GroupTrack, row: &Row) -> Recalled {
    let to_clock = |time: i64| snapshot.clock.saturating_sub(snapshot.time.saturating_sub(time));
    let past = track.past().and_then(|it| it.commits_of(&snapshot.topic(row).name, row.partition));
    let commits = past.into_iter().flat_map(|past| &past.commits);
    Recalled {
        commits: commits.filter_map(|&(time, offset)| Some((to_clock(time), offset?))).collect(),
        waiting_since: match row.waiting.as_ref() {
            Some(&Waiting::Record { timestamp, .. }) => Some(to_clock(timestamp)),
            _ => None,
        },
    }
}

fn seconds(ms: i64) -> f64 {
    ms as f64 / 1000.0
}

fn largest_burst(steps: &[(ClockMs, f64)]) -> f64 {
    let (mut first, mut bytes, mut largest) = (0, 0.0, 0.0);
    for &(clock, step) in steps {
        bytes += step;
        while clock - steps[first].0 >= BURST_MS {
            (bytes, first) = (bytes - steps[first].1, first + 1);
        }
        largest = bytes.max(largest);
    }
    largest
}

/// Bytes each second from one commit to another, which the wait for the next does not blur.
fn pace(steps: &[(ClockMs, f64)]) -> Option<f64> {
    let (first, last) = (steps.first()?.0, steps.last()?.0);
    let bytes: f64 = steps.iter().filter(|step| step.0 > first).map(|step| step.1).sum();
    (last - first >= WINDOW_MS).then(|| bytes / seconds(last - first))
}
