//! How one group's commit on one partition moves.
//!
//! Between commits, lag climbs whatever the consumer does. Rates and trends therefore use only
//! *marks*: samples in which the commit is known to be fresh, because it just moved, its owner
//! just committed elsewhere, or nothing waits.

use std::collections::VecDeque;

use super::align::Keyed;
use super::per_second;
use crate::model::past::Past;
use crate::model::{ClockMs, Offset};

/// Closer marks are merged, so that fast sampling does not shorten the memory.
const MARK_SPACING_MS: i64 = 900;
/// On a large cluster a row has few marks. They are then spread over this long.
const MARKS_COVER_MS: i64 = 28_000;

/// A fresh commit, which was the same from one sample until another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub from: ClockMs,
    pub until: ClockMs,
    pub offset: Offset,
    pub lag: i64,
}

/// A row as one sample saw it, with no fault.
#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub clock: ClockMs,
    pub commit: Option<Offset>,
    pub lag: Option<i64>,
    /// Something is left to read, as far as the sample shows.
    pub waiting: bool,
}

/// An unbroken run of samples in which records waited and the commit stood.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub since: ClockMs,
    pub lag_then: i64,
    /// Otherwise it was already under way when watching began.
    pub seen_to_begin: bool,
}

/// The last four of some duration, newest first. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Recent([u32; 4]);

/// An `Option<i64>` in half the room. No offset, lag or time is `i64::MIN`.
#[derive(Clone, Copy, Debug)]
struct Slot(i64);

/// Every sample reads and writes each of these, so its size sets the cost of watching.
#[derive(Clone, Debug, Default)]
pub struct RowTrack {
    /// The topic's serial, and the partition.
    key: (u32, i32),
    /// Its place in the group's frames.
    pub(super) place: Option<u32>,
    /// When the present series began.
    born: ClockMs,
    origin: (ClockMs, Slot),
    /// The latest sighting, if `seen_at` holds a time.
    seen_at: Slot,
    commit: Slot,
    lag: Slot,
    waiting: bool,
    in_gap: bool,
    /// From the offsets log, until the commit is seen to move.
    recalled_since: Slot,
    wait: Option<Wait>,
    last_mark: Option<Mark>,
    motion: Option<Box<Motion>>,
}

/// What only a row that has moved needs.
#[derive(Clone, Debug, Default)]
struct Motion {
    moved_at: Slot,
    recalled_rate: Option<f32>,
    intervals: Recent,
    waits: Recent,
    /// Those before the last.
    marks: VecDeque<Mark>,
}

impl Keyed for RowTrack {
    type Key = (u32, i32);

    fn key(&self) -> &Self::Key {
        &self.key
    }

    fn new(key: Self::Key) -> Self {
        Self { key, ..Self::default() }
    }
}

impl Slot {
    fn of(value: Option<i64>) -> Self {
        Self(value.unwrap_or(i64::MIN))
    }

    fn get(self) -> Option<i64> {
        (self.0 != i64::MIN).then_some(self.0)
    }
}

impl Default for Slot {
    fn default() -> Self {
        Self::of(None)
    }
}

impl Recent {
    fn push(&mut self, ms: i64) {
        let [a, b, c, _] = self.0;
        self.0 = [ms.clamp(1, u32::MAX.into()) as u32, a, b, c];
    }

    /// One duration could be chance, so it takes two.
    fn median(self) -> Option<i64> {
        let count = self.0.iter().position(|&ms| ms == 0).unwrap_or(4);
        (count >= 2).then(|| {
            let mut sorted = self.0;
            sorted[..count].sort_unstable();
            sorted[count / 2].into()
        })
    }
}

impl RowTrack {
    /// Whether the sample just before this one saw a lower commit.
    pub(super) fn moves_to(&self, commit: Option<Offset>) -> bool {
        !self.in_gap && self.sighting().is_some_and(|before| commit > before.commit)
    }

    /// Begins a new series. The application's habits stay.
    pub(super) fn restart(&mut self) {
        let mut motion = self.motion.take();
        if let Some(it) = &mut motion {
            **it = Motion { intervals: it.intervals, waits: it.waits, ..Motion::default() };
        }
        *self = Self { key: self.key, place: self.place, motion, ..Self::default() };
    }

    /// A gap is neither progress nor a stall.
    pub(super) fn miss(&mut self) {
        (self.in_gap, self.wait) = (true, None);
    }

    #[inline]
    pub(super) fn observe(&mut self, now: Sighting, owner_committed: bool, most_marks: usize) {
        let (before, moved) = (self.sighting(), self.moves_to(now.commit));
        if before.is_some_and(|before| before.commit != now.commit) {
            let motion = self.motion.get_or_insert_default();
            if moved {
                if let Some(before) = motion.moved_at.get() {
                    motion.intervals.push(now.clock - before);
                }
                motion.waits.push(self.wait.map_or(0, |wait| now.clock - wait.since));
            }
            (motion.moved_at, self.recalled_since, self.wait) =
                (Slot(now.clock), Slot::default(), None);
        }
        if before.is_none() {
            self.born = now.clock;
        }
        if self.origin().is_none() {
            self.origin = (now.clock, Slot::of(now.commit));
        }
        let begun = Wait {
            since: now.clock,
            lag_then: now.lag.unwrap_or(0),
            seen_to_begin: before.is_some(),
        };
        self.wait = now.waiting.then(|| self.wait.unwrap_or(begun));
        if let (Some(offset), Some(lag)) = (now.commit, now.lag)
            && (moved || owner_committed || !now.waiting)
        {
            self.mark(Mark { from: now.clock, until: now.clock, offset, lag }, most_marks);
        }
        (self.seen_at, self.commit, self.lag) =
            (Slot(now.clock), Slot::of(now.commit), Slot::of(now.lag));
        (self.waiting, self.in_gap) = (now.waiting, false);
    }

    fn mark(&mut self, new: Mark, most: usize) {
        match &mut self.last_mark {
            None => self.last_mark = Some(new),
            Some(last) if (last.offset, last.lag) == (new.offset, new.lag) => {
                last.until = new.until;
            }
            Some(last) => {
                let spacing = MARK_SPACING_MS.max(MARKS_COVER_MS / most as i64);
                let marks = &mut self.motion.get_or_insert_default().marks;
                if marks.back().is_none_or(|kept| last.until - kept.until >= spacing) {
                    super::push_bounded(marks, *last, most);
                }
                *last = new;
            }
        }
    }

    /// Learns from the offsets log what happened before watching began. `epoch` is the wall
    /// time at which the monotonic clock read zero.
    pub(super) fn recall(&mut self, past: &Past, topic: &str, epoch: i64) {
        let Some(now) = self.sighting().filter(|_| self.moved_at().is_none()) else { return };
        let to_clock = |time: i64| time.saturating_sub(epoch).min(self.born);
        let Some(commits) = past.commits_of(topic, self.key.1) else {
            let since = past.whole_since.filter(|&time| time > 0 || now.commit.is_none());
            self.recalled_since = Slot::of(since.map(to_clock));
            return;
        };
        let recent = &commits.commits[commits.commits.len().saturating_sub(5)..];
        let mut intervals = Recent::default();
        // The log keeps only the ends of a run of one offset, so that pair is a stand, not a habit.
        let steps = recent.windows(2).filter(|pair| pair[0].1 != pair[1].1);
        steps.for_each(|pair| intervals.push(pair[1].0.saturating_sub(pair[0].0)));
        if recent.last().is_some_and(|last| last.1 == now.commit) {
            self.recalled_since = Slot::of(commits.standing_since().map(to_clock));
        }
        let rate = match *recent {
            [(from, Some(first)), _, .., (until, Some(last))]
                if recent.is_sorted_by_key(|commit| commit.1) =>
            {
                per_second(last.saturating_sub(first), until.saturating_sub(from))
                    .map(|rate| rate as f32)
            }
            _ => None,
        };
        if self.motion.is_some() || rate.is_some() || intervals != Recent::default() {
            let motion = self.motion.get_or_insert_default();
            (motion.intervals, motion.recalled_rate) = (intervals, rate);
        }
    }

    /// The latest sample that could read the row.
    pub fn sighting(&self) -> Option<Sighting> {
        let (commit, lag, waiting) = (self.commit.get(), self.lag.get(), self.waiting);
        Some(Sighting { clock: self.seen_at.get()?, commit, lag, waiting })
    }

    /// When it was last read.
    pub fn clock(&self) -> ClockMs {
        self.seen_at.get().unwrap_or(0)
    }

    /// How long ago the commit was last known to be fresh.
    pub fn since_mark_ms(&self) -> i64 {
        self.last_mark.map_or(i64::MAX, |mark| self.clock() - mark.until)
    }

    /// The first commit of the present series, fresh or not, and when it was seen.
    pub fn origin(&self) -> Option<(ClockMs, Offset)> {
        Some((self.origin.0, self.origin.1.get()?))
    }

    /// Oldest first. Offsets never fall, since a rewind begins a new series.
    pub fn marks(&self) -> impl DoubleEndedIterator<Item = &Mark> + Clone {
        let earlier = self.motion.as_ref().map(|motion| motion.marks.iter());
        earlier.unwrap_or_default().chain(&self.last_mark)
    }

    pub fn last_mark(&self) -> Option<&Mark> {
        self.last_mark.as_ref()
    }

    pub(super) fn has_moved(&self) -> bool {
        self.motion.is_some()
    }

    /// When the commit was last seen to change.
    pub fn moved_at(&self) -> Option<ClockMs> {
        self.motion.as_ref()?.moved_at.get()
    }

    /// The commit has stood at least since then.
    pub fn standing_since(&self) -> ClockMs {
        self.moved_at().or(self.recalled_since.get()).unwrap_or(self.born)
    }

    /// Whether the offsets log says how long the commit stood before watching began.
    pub fn is_recalled(&self) -> bool {
        self.recalled_since.get().is_some()
    }

    /// The rate of the last few commits before watching began.
    pub fn recalled_rate(&self) -> Option<f64> {
        self.motion.as_ref()?.recalled_rate.map(f64::from)
    }

    pub fn wait(&self) -> Option<Wait> {
        self.wait
    }

    /// The usual time between commits. Sparse input lengthens it.
    pub fn commit_interval_ms(&self) -> Option<i64> {
        self.motion.as_ref()?.intervals.median()
    }

    /// The longest that records waited for any of the last few commits.
    pub fn longest_wait_ms(&self) -> i64 {
        self.motion.as_ref().and_then(|it| it.waits.0.into_iter().max()).unwrap_or(0).into()
    }
}
