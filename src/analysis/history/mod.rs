//! The one bounded history. Each sample is folded into tracks, and only the latest is kept whole.
//!
//! Memory has a fixed budget, which groups and rows share: a small cluster keeps an hour of
//! one-second samples, and one with 100,000 rows keeps 32 samples for each.

mod align;
mod events;
mod group;
mod log;
mod row;
mod series;

use std::collections::VecDeque;
use std::sync::Arc;

pub use events::{Event, Rewind, What};
pub use group::GroupTrack;
pub use log::LogTrack;
pub use row::{Mark, RowTrack, Sighting, Wait};
pub use series::{GroupPoint, RowPoint};

use self::align::align;
use self::events::Events;
use self::group::Round;
use self::log::TopicTrack;
use crate::model::throttling::Throttling;
use crate::model::{ClockMs, EpochMs, Row, Snapshot};

const MOST_SAMPLES: usize = 3600;
const MOST_EVENTS: usize = 1000;
const MOST_WEIGHT_OF_EVENTS: usize = 200_000;
/// Under a lasting fault, groups that come and go would otherwise pile up.
const HIDDEN_KEPT_MS: i64 = 3_600_000;
const BUDGET_OF_POINTS: usize = 320_000;
const BUDGET_OF_ROW_POINTS: usize = 3_200_000;
const BUDGET_OF_MARKS: usize = 800_000;

#[derive(Clone, Debug, Default)]
pub struct History {
    skips_rows: bool,
    latest: Option<Arc<Snapshot>>,
    began: Option<(EpochMs, ClockMs)>,
    /// The last few times between samples.
    sample_gaps: VecDeque<i64>,
    /// Both parallel to the latest snapshot's, and then those that a fault hides.
    topics: Vec<TopicTrack>,
    groups: Vec<GroupTrack>,
    serials: u32,
    events: Events,
    throttling: VecDeque<(EpochMs, ClockMs, Arc<Throttling>)>,
}

/// Each group's or row's share of the budgets.
#[derive(Clone, Copy, Debug)]
struct Limits {
    points: usize,
    frames: usize,
    marks: usize,
    weight_of_events: usize,
}

impl Limits {
    fn share(groups: usize, rows: usize) -> Self {
        let (groups, rows) = (groups.max(1), rows.max(1));
        let points = (BUDGET_OF_POINTS / groups).clamp(32, MOST_SAMPLES);
        Self {
            points,
            frames: (BUDGET_OF_ROW_POINTS / rows).clamp(4, points),
            marks: (BUDGET_OF_MARKS / rows).clamp(4, 64),
            weight_of_events: (MOST_WEIGHT_OF_EVENTS / groups).max(500),
        }
    }
}

impl History {
    /// One that follows only states and generations, at a small part of the cost. It cannot be assessed.
    pub fn without_rows() -> Self {
        Self { skips_rows: true, ..Self::default() }
    }

    pub fn push(&mut self, snapshot: Arc<Snapshot>) {
        let (began, _) = *self.began.get_or_insert((snapshot.time, snapshot.clock));
        if let Some(before) = &self.latest {
            push_bounded(&mut self.sample_gaps, snapshot.clock - before.clock, 8);
        }
        let list_is_partial = !snapshot.faults.is_empty();
        let rows_may_hide = snapshot.groups.iter().any(|group| group.faults().next().is_some());
        let names = snapshot.topics.iter().map(|topic| topic.name.clone());
        align(&mut self.topics, names, list_is_partial || rows_may_hide);
        for (track, topic) in self.topics.iter_mut().zip(&snapshot.topics) {
            if track.serial == 0 {
                self.serials = self.serials.wrapping_add(1);
                track.serial = self.serials;
            }
            track.observe(topic);
        }

        let names = snapshot.groups.iter().map(|group| group.name.clone());
        let gone = align(&mut self.groups, names, list_is_partial);
        let is_forgotten = |it: &mut GroupTrack| snapshot.clock - it.listed_at > HIDDEN_KEPT_MS;
        self.groups.extract_if(snapshot.groups.len().., is_forgotten).for_each(drop);
        let (listed, hidden) = self.groups.split_at_mut(snapshot.groups.len());
        let rows = snapshot.groups.iter().zip(&*listed).map(|(group, track)| {
            if group.fault.is_some() { track.kept_rows() } else { group.rows.len() }
        });
        let rows = rows.chain(hidden.iter().map(GroupTrack::kept_rows)).sum();
        let mut round = Round {
            snapshot: &snapshot,
            topics: &self.topics,
            limits: Limits::share(listed.len() + hidden.len(), rows),
            began,
            skips_rows: self.skips_rows,
            events: &mut self.events,
            committers: Vec::new(),
        };
        listed.iter_mut().zip(&snapshot.groups).for_each(|(it, now)| it.observe(&mut round, now));
        hidden.iter_mut().for_each(|track| track.miss(&round));
        gone.into_iter().for_each(|mut track| track.vanish(&mut round));

        if let Some(throttling) = &snapshot.throttling {
            let sample = (snapshot.time, snapshot.clock, throttling.clone());
            push_bounded(&mut self.throttling, sample, round.limits.frames.min(300));
        }
        self.latest = Some(snapshot);
    }

    /// A copy of the series, rosters and events alone. It cannot be assessed or added to.
    pub fn for_drawing(&self) -> Self {
        Self {
            latest: self.latest.clone(),
            began: self.began,
            sample_gaps: self.sample_gaps.clone(),
            groups: self.groups.iter().map(GroupTrack::for_drawing).collect(),
            events: self.events.clone(),
            ..Self::default()
        }
    }

    pub fn latest(&self) -> Option<&Arc<Snapshot>> {
        self.latest.as_ref()
    }

    /// From the first sample to the latest.
    pub fn watched_ms(&self) -> i64 {
        self.latest().zip(self.began).map_or(0, |(latest, (_, began))| latest.clock - began)
    }

    /// The longest of the last few times between samples: how late a commit may have been seen.
    pub fn sample_gap_ms(&self) -> i64 {
        self.sample_gaps.iter().copied().max().unwrap_or(0)
    }

    /// Parallel to the latest snapshot's groups, and then those that a fault keeps off its list.
    pub fn tracks(&self) -> &[GroupTrack] {
        &self.groups
    }

    pub fn group(&self, name: &str) -> Option<&GroupTrack> {
        let (listed, hidden) = self.groups.split_at(self.latest()?.groups.len());
        match listed.binary_search_by(|track| (**track.name()).cmp(name)) {
            Ok(index) => Some(&listed[index]),
            Err(_) => hidden.iter().find(|track| **track.name() == *name),
        }
    }

    /// The log of one of the latest snapshot's rows, if that snapshot could read it.
    pub fn log(&self, row: &Row) -> Option<&LogTrack> {
        self.topics.get(row.topic as usize)?.log(row.partition)
    }

    /// The latest events of all groups, oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> + Clone {
        self.events.iter()
    }

    /// The latest samples' quotas and throttle times, oldest first.
    pub fn throttling(
        &self,
    ) -> impl DoubleEndedIterator<Item = (EpochMs, ClockMs, &Throttling)> + Clone {
        self.throttling.iter().map(|(time, clock, throttling)| (*time, *clock, &**throttling))
    }
}

/// Never negative. `None` when no time has passed.
pub fn per_second(offsets: i64, ms: i64) -> Option<f64> {
    (ms > 0).then(|| offsets.max(0) as f64 * 1000.0 / ms as f64)
}

/// Keeps the newest `most`, and gives memory back when a growing cluster has lowered that.
fn push_bounded<T>(list: &mut VecDeque<T>, item: T, most: usize) {
    while list.len() >= most {
        list.pop_front();
    }
    if list.len() == list.capacity() {
        list.reserve_exact(list.len().max(4).min(most - list.len()));
    } else if list.capacity() > 2 * most {
        list.shrink_to(most);
    }
    list.push_back(item);
}

#[cfg(test)]
mod tests;
#[cfg(test)]
pub(crate) mod timeline;
