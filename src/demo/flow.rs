//! Offsets as functions of time: a log's end, and a group's commit on it.

use crate::model::Offset;

/// Milliseconds since the cluster started. Its past is negative.
pub type Ms = i64;

pub(super) const SECOND: Ms = 1000;
pub(super) const MINUTE: Ms = 60 * SECOND;
pub(super) const HOUR: Ms = 60 * MINUTE;
pub(super) const DAY: Ms = 24 * HOUR;

/// How a log grows. It never shrinks, so it also gives each record its time.
#[derive(Clone, Debug)]
pub struct Flow {
    /// By time. The first one also reaches back into the past.
    stretches: Vec<Stretch>,
}

#[derive(Clone, Copy, Debug)]
struct Stretch {
    from: Ms,
    offset: Offset,
    per_second: f64,
    /// The rate swings by this share of itself.
    swing: f64,
}

impl Flow {
    /// At `end` when the cluster starts, and growing at this rate before and after.
    pub fn steady(end: Offset, per_second: f64) -> Self {
        Self { stretches: vec![Stretch { from: 0, offset: end, per_second, swing: 0.0 }] }
    }

    /// `end` records, written a second apart until the cluster started, and no more.
    pub fn still(end: Offset) -> Self {
        Self::steady(end, 1.0).then(0, 0.0)
    }

    /// `end` records, all written at `time`.
    pub fn burst(end: Offset, time: Ms) -> Self {
        let mut flow = Self::steady(0, 0.0);
        flow.stretches[0].from = time;
        flow.continue_at(time, end, Some(0.0));
        flow
    }

    /// Changes the rate from `time` on.
    #[must_use]
    pub fn then(mut self, time: Ms, per_second: f64) -> Self {
        self.continue_at(time, 0, Some(per_second));
        self
    }

    /// Lets the rate rise and fall by `share`, below 1, as real traffic does.
    #[must_use]
    pub fn swinging(mut self, share: f64) -> Self {
        self.stretches.iter_mut().for_each(|stretch| stretch.swing = share);
        self
    }

    pub(super) fn continue_at(&mut self, from: Ms, added: i64, per_second: Option<f64>) {
        let last = *self.stretch(from);
        let per_second = per_second.unwrap_or(last.per_second);
        let offset = self.at(from) + added;
        self.stretches.push(Stretch { from, offset, per_second, ..last });
    }

    /// The log's end at `time`.
    pub fn at(&self, time: Ms) -> Offset {
        const SECONDS_PER_RADIAN: f64 = 4.0;
        let stretch = self.stretch(time);
        let seconds = (time - stretch.from) as f64 / 1000.0;
        let swing = stretch.swing * SECONDS_PER_RADIAN * (seconds / SECONDS_PER_RADIAN).sin();
        (stretch.offset + (stretch.per_second * (seconds + swing)).floor() as i64).max(0)
    }

    /// When the record at `offset` was written, which was no later than `now`.
    pub(super) fn time_of(&self, offset: Offset, now: Ms) -> Ms {
        let (mut low, mut high) = (-3650 * DAY, now);
        while low < high {
            let middle = low + (high - low) / 2;
            if self.at(middle) > offset { high = middle } else { low = middle + 1 }
        }
        low
    }

    fn stretch(&self, time: Ms) -> &Stretch {
        let begun = self.stretches.iter().rfind(|stretch| stretch.from <= time);
        begun.unwrap_or(&self.stretches[0])
    }
}

/// How a group's commit on one partition moves. A bare offset converts to one that stands.
#[derive(Clone, Debug)]
pub struct Commit {
    reader: Reader,
    every: Ms,
    until: Ms,
    pub(super) metadata: Box<str>,
    /// Whether the offsets log has a record of it yet.
    pub(super) logged: bool,
}

#[derive(Clone, Copy, Debug)]
enum Reader {
    At(Offset),
    Behind(Ms),
    Pace { offset: Offset, per_second: f64 },
}

impl Commit {
    /// Made two minutes before the cluster started, unless `until` says otherwise.
    pub fn at(offset: Offset) -> Self {
        Self::new(Reader::At(offset)).every(1).until(-2 * MINUTE)
    }

    /// Keeps up, `delay` behind the end.
    pub fn trailing(delay: Ms) -> Self {
        Self::new(Reader::Behind(delay))
    }

    /// At `offset` when the cluster starts, and works at a fixed rate while there is work.
    pub fn paced(offset: Offset, per_second: f64) -> Self {
        Self::new(Reader::Pace { offset, per_second })
    }

    fn new(reader: Reader) -> Self {
        Self { reader, every: SECOND, until: Ms::MAX, metadata: "".into(), logged: false }
    }

    /// The commit interval, a second by default.
    #[must_use]
    pub fn every(mut self, interval: Ms) -> Self {
        self.every = interval;
        self
    }

    /// Stands from `time` on.
    #[must_use]
    pub fn until(mut self, time: Ms) -> Self {
        self.until = time;
        self
    }

    #[must_use]
    pub fn metadata(mut self, metadata: &str) -> Self {
        self.metadata = metadata.into();
        self
    }

    /// When the commit that holds at `time` was made.
    pub(super) fn made(&self, time: Ms) -> Ms {
        let time = time.min(self.until);
        time - time.rem_euclid(self.every)
    }

    /// When commits were made, later than `after` and up to `now`.
    pub(super) fn times(&self, after: Ms, now: Ms) -> impl Iterator<Item = Ms> + use<> {
        let every = self.every;
        std::iter::successors(Some(self.made(now)), move |time| Some(time - every))
            .take_while(move |&time| time > after)
            .take(if matches!(self.reader, Reader::At(_)) { 0 } else { usize::MAX })
    }

    pub(super) fn offset(&self, log: Option<&Flow>, time: Ms) -> Offset {
        let time = self.made(time);
        let end = |time| log.map_or(0, |log| log.at(time));
        match self.reader {
            Reader::At(offset) => offset,
            Reader::Behind(delay) => end(time - delay),
            Reader::Pace { offset, per_second } => {
                (offset + (per_second * time as f64 / 1000.0) as i64).clamp(0, end(time))
            }
        }
    }
}

impl From<Offset> for Commit {
    fn from(offset: Offset) -> Self {
        Self::at(offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_in_the_log_from_its_time_on() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let flow = Flow::steady(100_000, random.f64() * 900.0 + 0.1)
                .swinging(random.f64() * 0.9)
                .then(random.i64(0..MINUTE), random.f64() * 50.0);
            let offset = random.i64(0..flow.at(HOUR));
            let time = flow.time_of(offset, HOUR);
            assert!(flow.at(time - 1) <= offset && offset < flow.at(time));
        }
    }
}
