//! Everything that a front end shows for one moment: lag, rates and verdicts.

mod finding;
mod flow;
mod patience;

use std::cmp::Reverse;
use std::sync::Arc;

pub use finding::{Doubt, Finding, FindingId, Health, Sentence, Severity, Subject, Verdict};
pub use flow::{CatchUp, Flow, FlowSum, Trend, noise};
pub use patience::{BLIND_PATIENCE_MS, Blocked, Habit, LEAST_PATIENCE_MS, LEAST_WATCH_MS};

use super::history::{GroupTrack, History, LogTrack, RowTrack};
use super::lag::{Age, Lag, Total};
use super::rules;
use crate::model::{ClockMs, Generation, Group, GroupState, Name, Row, Snapshot, Subscribed};

#[derive(Clone, Debug, Default)]
pub struct Assessment {
    pub snapshot: Arc<Snapshot>,
    pub watched_ms: i64,
    /// Parallel to `snapshot.groups`.
    pub groups: Vec<GroupAssessment>,
    /// Groups that were seen earlier, and that a fault now keeps off the list.
    pub hidden: Vec<(Name, Option<LastKnown>)>,
}

#[derive(Clone, Debug)]
pub struct GroupAssessment {
    pub name: Name,
    pub total: Total,
    pub flow: Flow,
    pub habit: Habit,
    /// The snapshot's, or a higher bound counted from changes between samples.
    pub generation: Option<Generation>,
    /// How many generations began while watching, at least.
    pub new_generations: u32,
    /// The last complete total, while this one is not.
    pub last_known: Option<LastKnown>,
    /// Parallel to the group's rows.
    pub rows: Vec<RowAssessment>,
    /// Worst first. Empty after `Assessment::measure`, as `undecided` is.
    pub findings: Vec<Finding>,
    pub undecided: Vec<(FindingId, Doubt)>,
    pub health: Health,
    /// It has had no members and no commits for a day, so a view of many groups folds it away.
    pub long_abandoned: bool,
}

#[derive(Clone, Debug)]
pub struct RowAssessment {
    pub lag: Lag,
    pub age: Option<Age>,
    pub flow: Flow,
    /// The commit has stood at least this long, whether or not anything waits.
    pub stood_ms: Option<i64>,
    pub blocked: Option<Blocked>,
    /// While the lag is unknown, which is seldom.
    pub last_known: Option<Box<LastKnown>>,
    /// On a topic that the live group has left. Sums leave it out.
    pub abandoned: bool,
}

/// A lag that was read before a fault hid it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastKnown {
    pub lag: i64,
    pub ago_ms: i64,
}

impl Assessment {
    /// Measures, and then applies every rule. Empty for an empty history.
    pub fn of(history: &History) -> Self {
        let Some(snapshot) = history.latest() else { return Self::default() };
        Self::new(history, snapshot, rules::apply(history, snapshot, measured(history, snapshot)))
    }

    /// Lag and rates alone, for a front end that shows no findings and no health.
    pub fn measure(history: &History) -> Self {
        let Some(snapshot) = history.latest() else { return Self::default() };
        Self::new(history, snapshot, measured(history, snapshot).collect())
    }

    fn new(history: &History, snapshot: &Arc<Snapshot>, groups: Vec<GroupAssessment>) -> Self {
        let hidden = history.tracks()[groups.len()..].iter();
        Self {
            snapshot: snapshot.clone(),
            watched_ms: history.watched_ms(),
            groups,
            hidden: hidden.map(|it| (it.name().clone(), last_total(snapshot, it))).collect(),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Group, &GroupAssessment)> + Clone {
        self.snapshot.groups.iter().zip(&self.groups)
    }

    pub fn group(&self, name: &str) -> Option<(&Group, &GroupAssessment)> {
        let index = self.groups.binary_search_by(|group| (*group.name).cmp(name)).ok()?;
        Some((&self.snapshot.groups[index], &self.groups[index]))
    }
}

fn measured(history: &History, snapshot: &Snapshot) -> impl Iterator<Item = GroupAssessment> {
    let mut scratch = Vec::new();
    snapshot.groups.iter().zip(history.tracks()).map(move |(group, track)| {
        let habit = Habit::of(group, track, &mut scratch);
        GroupAssessment::measure(history, snapshot, group, track, habit)
    })
}

fn last_total(snapshot: &Snapshot, track: &GroupTrack) -> Option<LastKnown> {
    track.last_complete().map(|(clock, lag)| LastKnown { lag, ago_ms: snapshot.clock - clock })
}

impl GroupAssessment {
    fn measure(
        history: &History,
        snapshot: &Snapshot,
        group: &Group,
        track: &GroupTrack,
        habit: Habit,
    ) -> Self {
        let total = track.total().clone();
        let mut sum = FlowSum::default();
        let (gap, mut rows) = (history.sample_gap_ms(), Vec::with_capacity(group.rows.len()));
        for (row, track) in group.rows.iter().zip(track.rows()) {
            let log = history.log(row);
            let measured = rows.push_mut(RowAssessment::sampled(snapshot, row, log));
            measured.add_history(snapshot.clock, track, log, &habit, gap);
            sum.add(measured);
        }
        if total.rows_missing {
            sum.rows_missing();
        }
        Self {
            name: group.name.clone(),
            flow: sum.flow(),
            habit,
            generation: track.generation(),
            new_generations: track.new_generations(),
            last_known: last_total(snapshot, track).filter(|_| !total.is_complete()),
            total,
            rows,
            findings: Vec::new(),
            undecided: Vec::new(),
            health: Health::Watching,
            long_abandoned: false,
        }
    }

    pub fn severity(&self) -> Option<Severity> {
        self.findings.first().map(|finding| finding.severity)
    }

    /// Sorts the groups that most need a look first.
    pub fn rank(&self) -> impl Ord + use<> {
        let alarm = self.severity().filter(|&severity| severity > Severity::Info);
        let size = (self.total.age().map(|age| age.ms / 1000), self.total.lag());
        (self.long_abandoned, Reverse(alarm), self.health, Reverse(size))
    }

    /// Draws the conclusions from the findings and doubts that the rules have left.
    pub(super) fn sum_up(&mut self, group: &Group, track: &GroupTrack) {
        // Other partitions may be draining, but a stuck one never will.
        if self.findings.iter().any(|finding| finding.id.health() == Health::Stalled) {
            self.flow.catch_up = CatchUp::Never;
        }
        self.health = match self.findings.first() {
            Some(worst) if worst.severity > Severity::Info => worst.id.health(),
            _ if !self.total.is_complete() => Health::Unknown,
            _ if self.flow.trend == Trend::Falling => Health::CatchingUp,
            _ if self.undecided.iter().any(|(_, doubt)| doubt.wait_ms.is_some()) => {
                Health::Watching
            }
            _ if group.state() == Some(&GroupState::Empty) && !track.commits_unattended() => {
                Health::Idle
            }
            _ => Health::Ok,
        };
    }
}

impl RowAssessment {
    #[inline]
    fn sampled(snapshot: &Snapshot, row: &Row, log: Option<&LogTrack>) -> Self {
        Self {
            lag: Lag::of(snapshot, row),
            age: Age::of(snapshot, row).and_then(Result::ok),
            flow: Flow::only_in(log.and_then(LogTrack::rate_in)),
            stood_ms: None,
            blocked: None,
            last_known: None,
            abandoned: row.subscribed == Subscribed::No,
        }
    }

    #[inline]
    fn add_history(
        &mut self,
        now: ClockMs,
        track: &RowTrack,
        log: Option<&LogTrack>,
        habit: &Habit,
        gap: i64,
    ) {
        let Some(seen) = track.sighting() else { return };
        if matches!(self.lag, Lag::Unknown(_)) {
            self.last_known =
                seen.lag.map(|lag| Box::new(LastKnown { lag, ago_ms: now - seen.clock }));
            return;
        }
        let stood_ms = seen.clock.saturating_sub(track.standing_since());
        self.stood_ms = seen.commit.map(|_| stood_ms);
        self.blocked = habit.blocked(track, || self.backlog_ms());
        let (Some(lag), rate_in) = (self.lag.value(), self.flow.rate_in) else { return };
        if self.blocked.is_some_and(|blocked| habit.is_overdue(track, blocked, gap)) {
            let overtaken = log.filter(|_| self.lag.expired() > Some(0));
            let rate_lost = overtaken.and_then(LogTrack::rate_expired).unwrap_or(0.0);
            self.flow = Flow::standing(lag, rate_in, rate_lost);
            return;
        }
        if habit.is_informative(track, gap) {
            self.flow = Flow::moving(track, rate_in, gap);
        }
        if self.flow.rate_out.is_none() && habit.interval_ms.is_some_and(|ms| stood_ms < 2 * ms) {
            self.flow.rate_out = track.recalled_rate();
        }
    }

    /// How long the backlog took to build up. Timestamps can be backdated and input can be
    /// bursty, so it is the lesser of what each suggests.
    pub fn backlog_ms(&self) -> Option<i64> {
        let by_rate = (self.lag.value().zip(self.flow.rate_in))
            .filter(|&(_, rate)| rate > 0.0)
            .map(|(lag, rate)| (lag as f64 / rate * 1000.0) as i64);
        self.age.map(|age| age.ms).into_iter().chain(by_rate).min()
    }
}
