//! Rates, trend and time to catch up, for a row and summed over rows.

use schemars::JsonSchema;
use serde::Serialize;

use super::{LEAST_WATCH_MS, RowAssessment};
use crate::analysis::history::{RowTrack, per_second};
use crate::analysis::lag::Lag;
use crate::model::{ClockMs, Offset};

/// Rates and trends look back this far, or to the mark before that.
const WINDOW_MS: i64 = 30_000;
/// A backlog must hold its size this long before it is said never to drain.
const STEADY_AFTER_MS: i64 = 10_000;
/// Batching by producers and consumers blurs lag by about this much input, and these offsets.
const BLUR_MS: i64 = 1_000;
const BLUR_OFFSETS: f64 = 10.0;
/// Rows that rise and fall cancel out when their sum is within this share of the input.
const STEADY_SHARE: f64 = 0.02;

/// Rates are offsets each second: finite, never negative, and `None` when too early or unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flow {
    pub rate_in: Option<f64>,
    pub rate_out: Option<f64>,
    pub trend: Trend,
    pub catch_up: CatchUp,
    /// The change of lag each second; zero unless it is rising or falling.
    pub slope: f32,
    /// Lag without the part that only waits for the next commit.
    backlog: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    Rising,
    Steady,
    Falling,
    /// Too early to say, or hidden by a fault.
    #[default]
    Unknown,
}

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum CatchUp {
    /// Nothing waits, or only what arrived since the last commit.
    Done,
    In {
        ms: i64,
    },
    #[default]
    Unknown,
    /// Not at the present rates.
    Never,
}

#[derive(Clone, Copy)]
struct Point {
    clock: ClockMs,
    offset: Offset,
    lag: i64,
}

/// How far lag can differ between two fresh commits of a consumer that keeps up.
pub fn noise(rate_in: f64, sample_gap_ms: i64) -> f64 {
    rate_in * (sample_gap_ms + BLUR_MS) as f64 / 1000.0 + BLUR_OFFSETS
}

/// The marks in the window, newest first.
fn recent(track: &RowTrack, until: ClockMs) -> impl Iterator<Item = Point> {
    let edge = until - WINDOW_MS;
    let mut covered = false;
    let marks = track
        .marks()
        .rev()
        .take_while(move |mark| !std::mem::replace(&mut covered, mark.from <= edge));
    marks.flat_map(move |mark| {
        let at = |clock| Point { clock, offset: mark.offset, lag: mark.lag };
        [at(mark.until), at(mark.from.max(edge).min(mark.until))]
    })
}

impl Flow {
    /// A row that has no lag to speak of: no commit, or one past the end.
    pub(super) fn only_in(rate_in: Option<f64>) -> Self {
        Self { rate_in, ..Self::default() }
    }

    /// A row whose commit is overdue, so that nothing is going out. Once retention has
    /// overtaken it, its lag loses `rate_lost` each second, which is no progress.
    pub(super) fn standing(lag: i64, rate_in: Option<f64>, rate_lost: f64) -> Self {
        let written = rate_in.unwrap_or(0.0);
        let is_level = rate_lost >= written * 0.9;
        let slope = if is_level { 0.0 } else { (written - rate_lost) as f32 };
        let trend = if slope > 0.0 { Trend::Rising } else { Trend::Steady };
        let (rate_out, catch_up) = (Some(0.0), CatchUp::Never);
        Self { rate_in, rate_out, trend, catch_up, slope, backlog: lag as f32 }
    }

    pub(super) fn moving(track: &RowTrack, rate_in: Option<f64>, sample_gap_ms: i64) -> Self {
        let mut flow = Self::only_in(rate_in);
        let (Some(now), Some(mark)) = (track.sighting(), track.last_mark()) else {
            return flow;
        };
        let last = Point { clock: mark.until, offset: mark.offset, lag: mark.lag };
        let (mut first, mut low, mut high) = (last, last, last);
        for point in recent(track, last.clock) {
            first = point;
            low = if point.lag < low.lag { point } else { low };
            high = if point.lag > high.lag { point } else { high };
        }
        let noise = noise(rate_in.unwrap_or(0.0), sample_gap_ms);
        let is_small = |lag: i64| lag as f64 <= noise;
        let keeps_up = track.wait().is_none_or(|wait| {
            is_small(last.lag) && wait.seen_to_begin && last.clock - wait.since < LEAST_WATCH_MS
        });
        let span = last.clock - first.clock;
        if keeps_up {
            flow.catch_up = CatchUp::Done;
        }
        if span == 0 {
            return flow;
        }
        // A commit is seen up to one sample late. For a consumer that keeps up, the end of the
        // log gives its position without that error.
        let at_end = keeps_up && is_small(first.lag);
        let position = |point: Point| point.offset.saturating_add(point.lag * i64::from(at_end));
        flow.rate_out = per_second(position(last).saturating_sub(position(first)), span);

        let (rose, fell) = (!is_small(last.lag - low.lag), !is_small(high.lag - last.lag));
        let since = match (rose, fell) {
            _ if keeps_up => None,
            (true, true) => Some(if low.clock > high.clock { low } else { high }),
            (true, false) => Some(low),
            (false, true) => Some(high),
            (false, false) => None,
        };
        if let Some(since) = since {
            let seconds = (last.clock - since.clock).max(1) as f32 / 1000.0;
            flow.slope = (last.lag - since.lag) as f32 / seconds;
        }
        if !keeps_up {
            let since_mark = (now.clock - last.clock) as f32 / 1000.0;
            flow.backlog = (last.lag as f32 + flow.slope * since_mark).max(1.0);
        }
        if keeps_up || since.is_some() || span >= STEADY_AFTER_MS {
            flow.conclude(0.0);
        }
        flow
    }

    fn conclude(&mut self, steady_within: f32) {
        (self.trend, self.catch_up) = if self.slope > steady_within {
            (Trend::Rising, CatchUp::Never)
        } else if self.slope < -steady_within {
            (Trend::Falling, CatchUp::In { ms: (self.backlog / -self.slope * 1000.0) as i64 })
        } else {
            self.slope = 0.0;
            (Trend::Steady, if self.backlog > 0.0 { CatchUp::Never } else { CatchUp::Done })
        };
    }
}

/// Adds up the flows of rows: of a group, a topic, a member or a broker. A rate is `None` while
/// any row is too early. Rows that a fault hides are left out, so rates are then lower bounds,
/// and the sum is never said to be catching up.
#[derive(Clone, Debug, Default)]
pub struct FlowSum {
    rate_in: Sum,
    rate_out: Sum,
    slope: f32,
    backlog: f32,
    undecided: bool,
    behind: bool,
    partial: bool,
}

#[derive(Clone, Debug, Default)]
struct Sum {
    value: Option<f64>,
    too_early: bool,
}

impl Sum {
    fn add(&mut self, rate: Option<f64>) {
        self.too_early |= rate.is_none();
        self.value = Some(self.value.unwrap_or(0.0) + rate.unwrap_or(0.0));
    }

    fn total(&self) -> Option<f64> {
        self.value.filter(|_| !self.too_early)
    }
}

impl FlowSum {
    pub fn add(&mut self, row: &RowAssessment) {
        let flow = &row.flow;
        match row.lag {
            _ if row.abandoned => {}
            Lag::Unknown(_) => self.partial = true,
            Lag::NoCommit { retained: 0 } => self.rate_in.add(flow.rate_in),
            Lag::NoCommit { .. } | Lag::PastLogEnd { .. } => {
                self.rate_in.add(flow.rate_in);
                self.partial = true;
            }
            Lag::Behind(_) | Lag::BeforeLogStart { .. } => {
                self.rate_in.add(flow.rate_in);
                self.rate_out.add(flow.rate_out);
                self.slope += flow.slope;
                self.backlog += flow.backlog;
                self.undecided |= flow.trend == Trend::Unknown;
                self.behind |= flow.catch_up != CatchUp::Done;
            }
        }
    }

    /// Says that there may be rows which are not even known.
    pub fn rows_missing(&mut self) {
        self.partial = true;
    }

    pub fn flow(&self) -> Flow {
        let (rate_in, rate_out) = (self.rate_in.total(), self.rate_out.total());
        let mut flow = Flow { rate_in, rate_out, ..Flow::default() };
        if self.rate_out.value.is_none() {
            return flow;
        }
        if !self.undecided {
            (flow.slope, flow.backlog) = (self.slope, self.backlog);
            flow.conclude((rate_in.unwrap_or(0.0) * STEADY_SHARE) as f32);
        } else if !self.behind {
            flow.catch_up = CatchUp::Done;
        }
        if self.partial && flow.catch_up != CatchUp::Never {
            flow.catch_up = CatchUp::Unknown;
        }
        flow
    }
}

impl Trend {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rising => "rising",
            Self::Steady => "steady",
            Self::Falling => "falling",
            Self::Unknown => "unknown",
        }
    }
}

impl CatchUp {
    /// `None` for both never and unknown; `as_str` tells them apart.
    pub fn ms(self) -> Option<i64> {
        match self {
            Self::Done => Some(0),
            Self::In { ms } => Some(ms),
            Self::Unknown | Self::Never => None,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Done => "caught_up",
            Self::In { .. } => "catching_up",
            Self::Unknown => "unknown",
            Self::Never => "never",
        }
    }
}
