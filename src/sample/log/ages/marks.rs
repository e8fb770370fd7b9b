//! Estimates for the commits that the budget did not reach.

use crate::model::{EpochMs, Offset};

const MAX_MARKS: usize = 16;
/// An estimate is given only between two times this close, or closer than the later one is old.
const CLOSE_ENOUGH_MS: i64 = 15_000;

/// An offset, and a time after which it was written and before which all lower ones were.
pub(super) type Mark = (Offset, EpochMs);

/// Where a partition ended in earlier rounds, thinner the longer ago.
#[derive(Default)]
pub(super) struct Ends(Vec<Mark>);

impl Ends {
    pub fn note(&mut self, end: Offset, now: EpochMs) {
        let marks = &mut self.0;
        // An idle spell needs its first and its last sighting.
        if matches!(marks[..], [.., (before, _), (last, _)] if before == end && last == end) {
            marks.pop();
        }
        marks.push((end, now));
        if marks.len() > MAX_MARKS {
            let loss = |&at: &usize| {
                let (earlier, later) = (marks[at - 1].1, marks[at + 1].1);
                (later - earlier) * 1000 / (now - later).max(CLOSE_ENOUGH_MS)
            };
            marks.remove((1..MAX_MARKS).min_by_key(loss).unwrap_or(0));
        }
    }

    pub fn last(&self) -> Option<Offset> {
        self.0.last().map(|mark| mark.0)
    }

    /// Together with the records that were read, in order.
    pub fn with(&self, records: impl Iterator<Item = Mark>) -> Vec<Mark> {
        let mut marks: Vec<_> = self.0.iter().copied().chain(records).collect();
        marks.sort_unstable();
        marks
    }
}

/// Never extrapolates, and never bridges a long gap: after an idle spell either would be fiction.
pub(super) fn estimate(marks: &[Mark], offset: Offset, now: EpochMs) -> Option<EpochMs> {
    let above = marks.partition_point(|mark| mark.0 <= offset);
    let (&(low, earlier), &(high, later)) = (marks.get(above.checked_sub(1)?)?, marks.get(above)?);
    let width = later.saturating_sub(earlier);
    let is_close = (0..=CLOSE_ENOUGH_MS.max(now.saturating_sub(later))).contains(&width);
    is_close.then(|| earlier + (width as f64 * (offset - low) as f64 / (high - low) as f64) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000;

    #[test]
    fn a_burst_after_an_idle_spell_is_young() {
        let mut ends = Ends::default();
        (0..=3600).for_each(|second| ends.note(100, second * 1000));
        ends.note(100_100, HOUR + 2000);
        let marks = ends.with([].into_iter());
        assert_eq!(estimate(&marks, 50_100, HOUR + 2000), Some(HOUR + 1000));
        assert_eq!(estimate(&marks, 50, HOUR + 2000), None);
    }

    #[test]
    fn old_records_are_not_stretched_to_the_present() {
        let now = 72 * HOUR;
        assert_eq!(estimate(&[(0, 0), (1000, now)], 500, now), None);
        assert_eq!(estimate(&[(0, 0), (1000, HOUR)], 500, now), Some(HOUR / 2));
    }

    #[test]
    fn a_long_watch_keeps_few_marks_and_still_estimates() {
        let mut ends = Ends::default();
        (0..1800).for_each(|round| ends.note(round * 10, round * 2000));
        let marks = ends.with([].into_iter());
        assert_eq!(marks.len(), MAX_MARKS);
        assert_eq!(estimate(&marks, 17_000, HOUR), Some(3_400_000));
    }
}
