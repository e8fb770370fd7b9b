//! Whether a group's lag has been growing for long enough to call it a trend.

use crate::analysis::assessment::{CatchUp, GroupAssessment, noise};
use crate::analysis::history::{GroupPoint, GroupTrack};

/// Lag must rise in each of this many spans. A burst or a rewind rises in one.
const SPANS: usize = 3;
const SHORTEST_SPAN_MS: i64 = 5_000;
/// Slower growth shows only over longer spans.
const STRETCHES: [i64; 5] = [1, 2, 4, 8, 16];
/// Growth by less than this much input is not worth a word.
const LEAST_SECONDS_OF_INPUT: f64 = 3.0;
pub const MEMORY_MS: i64 = 600_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Growth {
    pub from: GroupPoint,
    pub to: GroupPoint,
    /// It lately drained a backlog as large, as under input that comes in long bursts.
    pub has_recovered_before: bool,
}

/// Each span holds at least one commit.
fn span_ms(measured: &GroupAssessment, sample_gap_ms: i64) -> i64 {
    (measured.habit.interval_ms.unwrap_or(0) + sample_gap_ms).max(SHORTEST_SPAN_MS)
}

impl Growth {
    /// How long a group must be watched before growth can show.
    pub fn watch_ms(measured: &GroupAssessment, sample_gap_ms: i64) -> i64 {
        (SPANS as i64 + 1) * span_ms(measured, sample_gap_ms)
    }

    pub fn of(track: &GroupTrack, measured: &GroupAssessment, sample_gap_ms: i64) -> Option<Self> {
        let flow = &measured.flow;
        if flow.catch_up != CatchUp::Never || flow.rate_out <= Some(0.0) {
            return None;
        }
        let (rate_in, to) = (flow.rate_in?, *track.series().next_back()?);
        let least = noise(rate_in, sample_gap_ms).max(rate_in * LEAST_SECONDS_OF_INPUT);
        let span = span_ms(measured, sample_gap_ms);
        // A few slow partitions of many are measured against their own input.
        let rising = measured.rows.iter().filter(|row| !row.abandoned && row.flow.slope > 0.0);
        let (own_rate, own_slope) = rising.fold((0.0, 0.0), |(rate, slope), row| {
            (rate + row.flow.rate_in.unwrap_or(0.0), slope + f64::from(row.flow.slope))
        });
        let seconds = (SPANS as i64 * span) as f64 / 1000.0;
        let is_local = own_slope * seconds > own_rate * LEAST_SECONDS_OF_INPUT;
        let share = if is_local { (own_rate / rate_in).min(1.0) } else { 1.0 };

        let is_lower =
            |from: &GroupPoint| (to.settled_lag - from.settled_lag) as f64 > least * share;
        track.series().find(|point| is_lower(point))?;

        // A rise that ended within the last span still counts, so that a finding does not blink.
        let lately =
            track.series().rev().take_while(|point| to.clock - point.clock <= span).count();
        let tries = STRETCHES.iter().flat_map(|stretch| {
            (0..lately).step_by(1 + lately / 12).map(move |skipped| (skipped, stretch))
        });
        let mut rises = tries.filter_map(|(skipped, stretch)| {
            rise(track.series().rev().skip(skipped), span * stretch, least, share)
        });
        let from = rises.find(is_lower)?;

        let earlier = track.series().rev().skip_while(|point| point.clock > from.clock);
        let drained = earlier.skip_while(|point| point.settled_lag as f64 > least);
        let mut lately = drained.take_while(|point| to.clock - point.clock <= MEMORY_MS);
        let has_recovered_before =
            lately.any(|point| point.settled_lag as f64 >= 0.8 * to.settled_lag as f64);
        Some(Self { from, to, has_recovered_before })
    }

    pub fn offsets(&self) -> i64 {
        self.to.settled_lag - self.from.settled_lag
    }

    pub fn ms(&self) -> i64 {
        self.to.clock - self.from.clock
    }
}

/// Where a rise over the first spans of `points`, which come newest first, began. `share` is
/// the part of the input that it is measured against.
fn rise<'a>(
    mut points: impl Iterator<Item = &'a GroupPoint>,
    span_ms: i64,
    least: f64,
    share: f64,
) -> Option<GroupPoint> {
    let last = *points.next()?;
    let (mut edge, mut later, mut burst, mut lowest) = (last, last, 0, last.settled_lag);
    let (mut steps, mut samples) = ([0; SPANS], 0.0);
    for (number, step) in steps.iter_mut().enumerate() {
        let start = *points.find(|&&point| {
            // A gap is not growth, and neither is the return of the rows that it hid.
            let is_gap = point.lag.is_some() != last.lag.is_some();
            burst = if is_gap { i64::MAX } else { burst.max(later.written - point.written) };
            lowest = if number + 1 < SPANS { lowest.min(point.settled_lag) } else { lowest };
            (later, samples) = (point, samples + 1.0);
            edge.clock - point.clock >= span_ms
        })?;
        (*step, edge) = (edge.settled_lag - start.settled_lag, start);
    }
    let growth = (last.settled_lag - edge.settled_lag) as f64;
    // Commits that fall at a different point of each burst can look like a trend, though never
    // like one that is much larger than a burst.
    let steady = (last.written - edge.written) as f64 / samples;
    let burst = burst as f64 - (1.0 - share) * steady;
    let is_large = growth > (share * least).max(2.0 * burst);
    let is_even = steps.iter().all(|&step| step as f64 >= growth / 10.0);
    (is_large && is_even && lowest > edge.settled_lag).then_some(edge)
}
