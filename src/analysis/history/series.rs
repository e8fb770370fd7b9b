//! The lag of a group, and of each of its rows, in the latest samples.

use std::collections::VecDeque;

use super::{Limits, push_bounded};
use crate::model::{ClockMs, EpochMs};

const GAP: f32 = -1.0;
const BEFORE_SERIES: f32 = -2.0;

/// A group in one sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GroupPoint {
    pub time: EpochMs,
    pub clock: ClockMs,
    /// `None` is a gap. A partial total is one too, since it would be drawn as progress.
    pub lag: Option<i64>,
    /// The lag with each partition as of its last fresh commit, so without the sawtooth.
    pub settled_lag: i64,
    /// Offsets written to its partitions, and passed by its commits, since watching began.
    pub written: i64,
    pub committed: i64,
}

/// A partition in one sample. `None` is a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowPoint {
    pub time: EpochMs,
    pub clock: ClockMs,
    /// Exact to seven digits, which is enough to draw.
    pub lag: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    points: VecDeque<GroupPoint>,
    /// For the latest of the points.
    frames: VecDeque<Frame>,
}

/// Each row's lag in one sample.
#[derive(Clone, Debug, Default)]
pub(super) struct Frame(Vec<f32>);

impl Frame {
    pub fn set(&mut self, row: usize, lag: i64) {
        self.0[row] = lag as f32;
    }
}

impl Series {
    /// A gap, to be filled in and kept. The oldest frame's memory is used again.
    pub fn next(
        &mut self,
        (time, clock): (EpochMs, ClockMs),
        rows: usize,
        limits: Limits,
    ) -> (GroupPoint, Frame) {
        let is_full = self.frames.len() >= limits.frames;
        let mut frame = self.frames.pop_front_if(|_| is_full).unwrap_or_default();
        frame.0.clear();
        frame.0.resize(rows, GAP);
        let last = self.points.back().copied().unwrap_or_default();
        (GroupPoint { time, clock, lag: None, settled_lag: 0, ..last }, frame)
    }

    pub fn keep(&mut self, point: GroupPoint, frame: Frame, limits: Limits) {
        push_bounded(&mut self.points, point, limits.points);
        push_bounded(&mut self.frames, frame, limits.frames);
    }

    /// `places` says where each row was until now, if anywhere.
    pub fn rearrange(&mut self, places: impl Iterator<Item = Option<u32>> + Clone) {
        for Frame(lags) in &mut self.frames {
            let lag = |place: Option<u32>| place.map_or(BEFORE_SERIES, |at| lags[at as usize]);
            *lags = places.clone().map(lag).collect();
        }
    }

    /// The row's series begins with the next sample.
    pub fn restart_row(&mut self, row: usize) {
        self.frames.iter_mut().for_each(|frame| frame.0[row] = BEFORE_SERIES);
    }

    pub fn points(&self) -> &VecDeque<GroupPoint> {
        &self.points
    }

    pub fn of_row(&self, row: usize) -> impl DoubleEndedIterator<Item = RowPoint> + Clone {
        let points = self.points.iter().skip(self.points.len() - self.frames.len());
        points.zip(&self.frames).filter_map(move |(point, frame)| {
            let lag = *frame.0.get(row).filter(|&&lag| lag != BEFORE_SERIES)?;
            let lag = (lag != GAP).then_some(lag as i64);
            Some(RowPoint { time: point.time, clock: point.clock, lag })
        })
    }
}
