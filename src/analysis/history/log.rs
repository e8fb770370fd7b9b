//! How the bounds of each partition's log move. Groups that share a partition share its track.

use super::align::Keyed;
use super::per_second;
use crate::model::{ClockMs, Log, Name, Offset, Topic, TopicId};

/// With four anchors, a rate covers the last 20 to 40 s.
const ANCHOR_SPACING_MS: i64 = 10_000;

#[derive(Clone, Debug)]
pub(super) struct TopicTrack {
    name: Name,
    id: Option<TopicId>,
    /// Stands for the name in the keys of rows. Zero until it is given.
    pub serial: u32,
    logs: Vec<Option<LogTrack>>,
}

#[derive(Clone, Copy, Debug)]
struct Bounds {
    clock: ClockMs,
    start: Offset,
    end: Offset,
}

#[derive(Clone, Debug)]
pub struct LogTrack {
    /// Oldest first.
    anchors: [Bounds; 4],
    last: Bounds,
    is_current: bool,
    /// In this sample the log turned out to be another one, or truncated.
    pub(super) restarted: bool,
    /// Offsets written since the sample before.
    pub(super) written: i64,
    held: Option<(Offset, ClockMs)>,
    /// Worked out once here, and not for each group that reads the log.
    rate_in: Option<f64>,
    rate_expired: Option<f64>,
}

impl Keyed for TopicTrack {
    type Key = Name;

    fn key(&self) -> &Name {
        &self.name
    }

    fn new(name: Name) -> Self {
        Self { name, id: None, serial: 0, logs: Vec::new() }
    }
}

impl TopicTrack {
    pub fn observe(&mut self, topic: &Topic) {
        let recreated = self.id.zip(topic.id).is_some_and(|(before, now)| before != now);
        self.id = topic.id.or(self.id);
        if self.logs.len() < topic.logs.len() {
            self.logs.resize(topic.logs.len(), None);
        }
        for (partition, track) in self.logs.iter_mut().enumerate() {
            let log = topic.logs.get(partition).and_then(Option::as_ref);
            match (track, log.and_then(|log| Some((log, Bounds::of(log)?)))) {
                (Some(track), Some((log, bounds))) => track.observe(log, bounds, recreated),
                (track, Some((log, bounds))) => *track = Some(LogTrack::new(log, bounds)),
                (Some(track), None) => track.miss(recreated),
                (None, None) => {}
            }
        }
    }

    /// `None` unless the latest sample read it.
    pub fn log(&self, partition: i32) -> Option<&LogTrack> {
        let track = self.logs.get(usize::try_from(partition).ok()?)?;
        track.as_ref().filter(|track| track.is_current)
    }
}

impl Bounds {
    fn of(log: &Log) -> Option<Self> {
        let (start, end) = (*log.start.as_ref().ok()?, *log.end.as_ref().ok()?);
        Some(Self { clock: log.read_at, start, end })
    }
}

impl LogTrack {
    fn new(log: &Log, last: Bounds) -> Self {
        let held = log.held_at().map(|stable| (stable, last.clock));
        Self {
            anchors: [last; 4],
            last,
            is_current: true,
            restarted: false,
            written: 0,
            held,
            rate_in: None,
            rate_expired: None,
        }
    }

    fn observe(&mut self, log: &Log, now: Bounds, recreated: bool) {
        if recreated || now.end < self.last.end || (self.restarted && !self.is_current) {
            *self = Self { restarted: true, ..Self::new(log, now) };
            return;
        }
        if now.clock - self.anchors[3].clock >= ANCHOR_SPACING_MS {
            self.anchors.rotate_left(1);
            self.anchors[3] = now;
        }
        self.held = log
            .held_at()
            .map(|stable| self.held.filter(|held| held.0 == stable).unwrap_or((stable, now.clock)));
        self.written = now.end.saturating_sub(self.last.end);
        (self.last, self.is_current, self.restarted) = (now, true, false);
        self.rate_in = per_second(now.end.saturating_sub(self.anchors[0].end), self.span_ms());
        self.rate_expired =
            per_second(now.start.saturating_sub(self.anchors[0].start), self.span_ms());
    }

    /// A recreation that is seen during a gap takes effect when the gap ends.
    fn miss(&mut self, recreated: bool) {
        self.restarted = recreated || (self.restarted && !self.is_current);
        self.is_current = false;
    }

    /// How long the rates cover.
    pub fn span_ms(&self) -> i64 {
        self.last.clock - self.anchors[0].clock
    }

    /// Offsets written each second.
    pub fn rate_in(&self) -> Option<f64> {
        self.rate_in
    }

    /// Offsets that retention removes each second.
    pub fn rate_expired(&self) -> Option<f64> {
        self.rate_expired
    }

    /// How long the last stable offset has been seen to stand below the end.
    pub fn held_ms(&self) -> Option<i64> {
        self.held.map(|(_, since)| self.last.clock - since)
    }
}
