//! One group over time: its rows, its series and its events.

use std::sync::Arc;

use super::Limits;
use super::align::{Keyed, align};
use super::events::{Event, Events, Rewind, What};
use super::log::TopicTrack;
use super::row::{RowTrack, Sighting};
use super::series::{Frame, GroupPoint, RowPoint, Series};
use crate::analysis::generations::{self, EventKind, Tracker};
use crate::analysis::lag::{Lag, Total};
use crate::model::past::{Past, PastCommits, PastMember};
use crate::model::waiting::Waiting;
use crate::model::{
    ClockMs, EpochMs, Generation, Group, GroupState, Name, Snapshot, Subscribed, TopicPartition,
};

const MOST_EVENTS: usize = 100;
/// The longest pause of an application that commits without being a member.
const UNATTENDED_FOR_MS: i64 = 900_000;

#[derive(Clone, Debug, Default)]
pub struct GroupTrack {
    name: Name,
    /// Parallel to the group's rows, and then those that a fault hides.
    rows: Vec<RowTrack>,
    listed_rows: usize,
    has_moved: bool,
    pub(super) listed_at: ClockMs,
    /// Shared with a paused screen until the next sample.
    series: Arc<Series>,
    total: Total,
    last_complete: Option<(ClockMs, i64)>,
    tracker: Tracker,
    roster: Arc<[PastMember]>,
    new_generations: u32,
    events: Events,
    /// The last that was known. `None` before that, and once the group is gone.
    state: Option<GroupState>,
    rebalancing_since: Option<ClockMs>,
    changed_at: Option<ClockMs>,
    unattended_at: Option<ClockMs>,
    past: Option<Arc<Past>>,
    last_commits: Option<(EpochMs, EpochMs)>,
}

/// What one sample's groups share.
pub(super) struct Round<'a> {
    pub snapshot: &'a Snapshot,
    pub topics: &'a [TopicTrack],
    pub limits: Limits,
    /// When watching began.
    pub began: EpochMs,
    pub skips_rows: bool,
    pub events: &'a mut Events,
    /// By member: whether it committed anywhere.
    pub committers: Vec<bool>,
}

impl Round<'_> {
    /// The wall time at which the monotonic clock read zero.
    fn epoch(&self) -> EpochMs {
        self.snapshot.time.saturating_sub(self.snapshot.clock)
    }
}

impl Keyed for GroupTrack {
    type Key = Name;

    fn key(&self) -> &Name {
        &self.name
    }

    fn new(name: Name) -> Self {
        Self { name, ..Self::default() }
    }
}

impl GroupTrack {
    pub(super) fn observe(&mut self, round: &mut Round, group: &Group) {
        let past = round.snapshot.pasts.get(&group.name);
        let was_empty = self.state == Some(GroupState::Empty);
        for event in self.tracker.observe(round.snapshot.time, group, past) {
            self.take_generation(round, event);
        }
        self.observe_state(round, group);
        self.listed_at = round.snapshot.clock;
        if round.skips_rows {
            return;
        }
        self.align_rows(round, group);
        if self.observe_rows(round, group) && was_empty && self.state == Some(GroupState::Empty) {
            self.unattended_at = Some(round.snapshot.clock);
        }
        if let Some(Ok(past)) = past
            && self.past.as_ref().is_none_or(|known| !Arc::ptr_eq(known, past))
        {
            self.recall(round, group, past);
        }
    }

    /// A sample that could not list the group.
    pub(super) fn miss(&mut self, round: &Round) {
        self.rows.iter_mut().for_each(RowTrack::miss);
        self.rebalancing_since = None;
        let (point, frame) = self.next_point(round);
        Arc::make_mut(&mut self.series).keep(point, frame, round.limits);
    }

    pub(super) fn vanish(&mut self, round: &mut Round) {
        if self.state.take().is_some() {
            self.record(round, round.snapshot.time, What::Vanished);
        }
    }

    fn record(&mut self, round: &mut Round, time: EpochMs, what: What) {
        let event = Arc::new(Event { time, group: self.name.clone(), what });
        self.events.insert(event.clone(), MOST_EVENTS, round.limits.weight_of_events);
        round.events.insert(event, super::MOST_EVENTS, super::MOST_WEIGHT_OF_EVENTS);
    }

    fn take_generation(&mut self, round: &mut Round, event: generations::Event) {
        self.roster = event.members.clone();
        let is_news = event.time > round.began;
        if is_news {
            self.new_generations = self.new_generations.saturating_add(event.rebalances());
        }
        // A first sample is no event, and a deletion that samples show is told as `Vanished`.
        let is_sampled = event.time == round.snapshot.time;
        if is_sampled && matches!(event.kind, EventKind::Earliest | EventKind::Deleted) {
            return;
        }
        self.changed_at = Some(event.time.saturating_sub(round.epoch()).min(round.snapshot.clock));
        self.unattended_at = None;
        self.record(round, event.time, What::Generation(Box::new(event)));
    }

    fn observe_state(&mut self, round: &mut Round, group: &Group) {
        let now = round.snapshot.clock;
        let is_rebalancing = group.state().is_some_and(GroupState::is_rebalancing);
        self.rebalancing_since = is_rebalancing.then(|| self.rebalancing_since.unwrap_or(now));
        if group.is_missing() {
            self.vanish(round);
        }
        let Some(to) = group.state().filter(|&to| self.state.as_ref() != Some(to)) else { return };
        if let Some(from) = self.state.replace(to.clone()) {
            self.changed_at = Some(now);
            self.record(round, round.snapshot.time, What::State { from, to: to.clone() });
        }
    }

    fn align_rows(&mut self, round: &Round, group: &Group) {
        let keys =
            (group.rows.iter()).map(|row| (round.topics[row.topic as usize].serial, row.partition));
        let gone = align(&mut self.rows, keys, group.faults().next().is_some());
        self.listed_rows = group.rows.len();
        if !gone.is_empty() || self.rows.iter().zip(0..).any(|(row, at)| row.place != Some(at)) {
            Arc::make_mut(&mut self.series).rearrange(self.rows.iter().map(|row| row.place));
            self.rows.iter_mut().zip(0..).for_each(|(row, at)| row.place = Some(at));
        }
    }

    /// Returns whether any commit moved forward.
    fn observe_rows(&mut self, round: &mut Round, group: &Group) -> bool {
        let snapshot = round.snapshot;
        round.committers.clear();
        round.committers.resize(group.members().len(), false);
        let owned = if group.members().is_empty() { &[] } else { &group.rows[..] };
        for (row, track) in owned.iter().zip(&self.rows) {
            if let Some(committed) = row.owner.and_then(|at| round.committers.get_mut(at as usize))
            {
                *committed |= row.commit.as_ref().is_ok_and(|&commit| track.moves_to(commit));
            }
        }

        let (mut point, mut frame) = self.next_point(round);
        self.total = Total::before_rows(group);
        let (mut rewind, mut restarted, mut moved) = (None::<Rewind>, None, false);
        for (index, (row, track)) in group.rows.iter().zip(&mut self.rows).enumerate() {
            let (lag, log) =
                (Lag::of(snapshot, row), round.topics[row.topic as usize].log(row.partition));
            self.total.add_measured(snapshot, row, &lag);
            let (Ok(commit), Some(log), false) = (&row.commit, log, matches!(lag, Lag::Unknown(_)))
            else {
                track.miss();
                continue;
            };
            let (commit, before) = (*commit, track.sighting());
            let step = before.and_then(|before| before.commit).zip(commit);
            if log.restarted && before.is_some() {
                restarted = Some(snapshot.topic(row).name.clone());
                track.restart();
            } else if before.is_some_and(|before| commit < before.commit) {
                // Leaving a commit that was past the end replays nothing.
                if let Some((from, to)) = step.filter(|_| before.is_some_and(|it| it.lag.is_some()))
                {
                    let partition =
                        TopicPartition::new(snapshot.topic(row).name.clone(), row.partition);
                    let one = Rewind::one(partition, from, to);
                    rewind = rewind.into_iter().chain([one]).reduce(Rewind::and);
                }
                track.restart();
            } else if let Some((from, to)) = step {
                point.committed = point.committed.saturating_add(to.saturating_sub(from));
            }
            let is_drained = matches!(row.waiting.as_ref(), Some(Waiting::Drained));
            let waiting = !is_drained
                && (lag.value() > Some(0) || matches!(lag, Lag::NoCommit { retained: 1.. }));
            let committer = row.owner.and_then(|at| round.committers.get(at as usize));
            let now = Sighting { clock: group.read_at, commit, lag: lag.value(), waiting };
            moved |= track.moves_to(commit);
            if track.sighting().is_none() {
                Arc::make_mut(&mut self.series).restart_row(index);
            }
            track.observe(now, committer == Some(&true), round.limits.marks);
            self.has_moved |= track.has_moved();

            if let Some(lag) = now.lag {
                frame.set(index, lag);
            }
            if row.subscribed != Subscribed::No {
                let settled = track.last_mark().map(|mark| mark.lag).or(now.lag);
                point.settled_lag = point.settled_lag.saturating_add(settled.unwrap_or(0));
                point.written = point.written.saturating_add(log.written);
            }
        }
        self.rows[self.listed_rows..].iter_mut().for_each(RowTrack::miss);

        point.lag = self.total.lag().filter(|_| self.total.is_complete());
        self.last_complete = point.lag.map(|lag| (point.clock, lag)).or(self.last_complete);
        Arc::make_mut(&mut self.series).keep(point, frame, round.limits);
        let restarted = restarted.map(|topic| What::LogRestarted { topic });
        for what in restarted.into_iter().chain(rewind.map(What::Rewind)) {
            self.record(round, snapshot.time, what);
        }
        moved
    }

    fn next_point(&mut self, round: &Round) -> (GroupPoint, Frame) {
        let Snapshot { time, clock, .. } = *round.snapshot;
        Arc::make_mut(&mut self.series).next((time, clock), self.rows.len(), round.limits)
    }

    fn recall(&mut self, round: &mut Round, group: &Group, past: &Arc<Past>) {
        for (row, track) in group.rows.iter().zip(&mut self.rows) {
            track.recall(past, &round.snapshot.topic(row).name, round.epoch());
            self.has_moved |= track.has_moved();
        }
        let times = past.commits.iter().filter_map(PastCommits::last_commit);
        self.last_commits = times.clone().min().zip(times.max());
        if self.past.replace(past.clone()).is_none_or(|known| known.commits.is_empty()) {
            for (time, rewind) in Rewind::recall(past, round.began) {
                self.record(round, time, What::Rewind(rewind));
            }
        }
        if group.state() == Some(&GroupState::Empty) {
            // One commit from outside is a reset. Several, apart, are a consumer's.
            let emptied = past.generations.last().map_or(0, |last| last.time);
            let repeated = past.commits.iter().filter_map(|of| {
                let first = of.commits.iter().find(|commit| commit.0 >= emptied)?;
                of.last_commit().filter(|last| last.saturating_sub(first.0) >= 1000)
            });
            let recalled = repeated.max().map(|time| time.saturating_sub(round.epoch()));
            self.unattended_at = self.unattended_at.max(recalled);
        }
    }

    pub(super) fn for_drawing(&self) -> Self {
        Self {
            name: self.name.clone(),
            series: self.series.clone(),
            roster: self.roster.clone(),
            events: self.events.clone(),
            ..Self::default()
        }
    }

    pub(super) fn kept_rows(&self) -> usize {
        self.rows.len()
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Parallel to the group's rows in the latest snapshot.
    pub fn rows(&self) -> &[RowTrack] {
        &self.rows[..self.listed_rows]
    }

    /// Otherwise no row knows anything of how the group commits.
    pub fn has_moved(&self) -> bool {
        self.has_moved
    }

    /// One point for each sample, oldest first.
    pub fn series(
        &self,
    ) -> impl ExactSizeIterator<Item = &GroupPoint> + DoubleEndedIterator + Clone {
        self.series.points().iter()
    }

    /// The same for the row at an index, since its last rewind. It may reach less far back.
    pub fn row_series(&self, index: usize) -> impl DoubleEndedIterator<Item = RowPoint> + Clone {
        self.series.of_row(index)
    }

    /// Oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> + Clone {
        self.events.iter()
    }

    pub fn total(&self) -> &Total {
        &self.total
    }

    /// The last total that no fault spoiled, and when it was read.
    pub fn last_complete(&self) -> Option<(ClockMs, i64)> {
        self.last_complete
    }

    pub fn generation(&self) -> Option<Generation> {
        self.tracker.generation()
    }

    pub fn new_generations(&self) -> u32 {
        self.new_generations
    }

    /// The members of the latest generation, with their timeouts if the offsets log told them.
    pub fn roster(&self) -> &[PastMember] {
        &self.roster
    }

    pub fn past(&self) -> Option<&Past> {
        self.past.as_deref()
    }

    /// The oldest and the newest of its partitions' last commits in the offsets log.
    pub fn last_commits(&self) -> Option<(EpochMs, EpochMs)> {
        self.last_commits
    }

    /// Every sample since then has shown the group rebalancing.
    pub fn rebalancing_since(&self) -> Option<ClockMs> {
        self.rebalancing_since
    }

    /// The last known change of state, generation or members.
    pub fn changed_at(&self) -> Option<ClockMs> {
        self.changed_at
    }

    /// Commits have lately arrived while it had no members, as from `assign()` consumers.
    pub fn commits_unattended(&self) -> bool {
        let now = self.series.points().back().map_or(0, |point| point.clock);
        self.unattended_at.is_some_and(|at| now.saturating_sub(at) <= UNATTENDED_FOR_MS)
    }
}
