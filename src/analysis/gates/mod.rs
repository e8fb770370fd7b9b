//! Gates: conditions on groups, judged sample by sample until they pass, fail or run out of time.

mod condition;
mod goals;
mod health;
mod sample;
mod subject;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use condition::{Answer, Condition, Line, Outcome, Rule};
use foldhash::HashSet;

use self::goals::Ends;
use super::assessment::BLIND_PATIENCE_MS;
use super::history::History;
use crate::model::text::duration;
use crate::model::{ClockMs, FaultKind, Name, Scope, Snapshot};

/// How long a restart may unsettle a healthy group, and how long a fault is ridden out when no
/// deadline was given.
const GRACE_MS: i64 = 15_000;
/// Samples further apart than this, and than three times the gap before, leave a hole in a window.
const HOLE_MS: i64 = 30_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// How long every condition must hold.
    pub window_ms: i64,
    /// From the first sample.
    pub deadline_ms: i64,
    /// The user chose the deadline, so faults are ridden out for all of it.
    pub is_patient: bool,
    /// A violation starts the window again, and does not end the gate.
    pub retries: bool,
}

/// Why a gate ended without having decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Deadline,
    EndOfRecording,
    Interrupted,
}

/// Its outcomes are `Pass`, `Unknown` and `Fail` only.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub outcome: Outcome,
    pub lines: Vec<Line>,
    pub ending: Option<Ending>,
    pub watched_ms: i64,
    /// The last sample.
    pub snapshot: Arc<Snapshot>,
}

pub struct Gate {
    scope: Scope,
    rules: Vec<Rule>,
    timing: Timing,
    history: History,
    ends: Ends,
    latest: Arc<Snapshot>,
    began: Option<ClockMs>,
    gap_ms: Option<i64>,
    lines: Vec<Line>,
    /// The last sample that broke the window.
    setback: Option<Vec<Line>>,
    window_since: Option<ClockMs>,
    blind_since: Option<ClockMs>,
    /// Lines that have passed since the window was full. Groups commit at different moments, so
    /// there may never be one in which none is too early.
    cleared: HashSet<(Option<Name>, Option<Name>, &'static str)>,
}

impl Gate {
    /// `scope` is what the samples will cover.
    pub fn new(scope: Scope, rules: Vec<Rule>, timing: Timing) -> Self {
        Self {
            history: history_for(&rules),
            scope,
            rules,
            timing,
            ends: Ends::default(),
            latest: Arc::default(),
            began: None,
            gap_ms: None,
            lines: Vec::new(),
            setback: None,
            window_since: None,
            blind_since: None,
            cleared: HashSet::default(),
        }
    }

    /// Takes in a sample that comes before those to be judged.
    pub fn learn(&mut self, snapshot: Snapshot) {
        self.history.push(Arc::new(snapshot));
    }

    /// `None` while more samples are needed.
    pub fn observe(&mut self, snapshot: Snapshot) -> Option<Verdict> {
        let now = snapshot.clock;
        if let Some(began) = self.began {
            if now.saturating_sub(began) > self.timing.deadline_ms {
                return Some(self.conclude(Ending::Deadline));
            }
            let gap_ms = now.saturating_sub(self.latest.clock);
            if self.gap_ms.replace(gap_ms).is_some_and(|usual| gap_ms / 3 > usual)
                && gap_ms > HOLE_MS
            {
                self.break_window();
            }
        }
        self.began.get_or_insert(now);
        self.judge(snapshot);

        let worst = worst(&self.lines);
        let is_blind = worst == Outcome::Unknown;
        self.blind_since = is_blind.then(|| self.blind_since.unwrap_or(now));
        let is_decided = match worst {
            Outcome::Pass | Outcome::Early => self.is_window_passed(now),
            Outcome::Wavering | Outcome::Unknown | Outcome::Fail => {
                self.break_window();
                self.setback = Some(self.lines.clone());
                self.gives_up(worst, now)
            }
        };
        is_decided.then(|| self.verdict(self.lines.clone(), None))
    }

    /// The lines of the latest sample.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// How long every condition has held.
    pub fn held_ms(&self) -> i64 {
        self.window_since.map_or(0, |since| self.latest.clock - since)
    }

    /// Where the conditions hold but not yet for long enough, what broke the window is to blame.
    pub fn conclude(&self, ending: Ending) -> Verdict {
        let setback = self.setback.as_ref().filter(|_| self.held_ms() < self.timing.window_ms);
        let mut lines = setback.unwrap_or(&self.lines).clone();
        if lines.is_empty() {
            lines.push(Line::of_gate(Condition::Complete, Answer::unknown("no sample was taken")));
        }
        self.verdict(lines, Some(ending))
    }

    fn judge(&mut self, snapshot: Snapshot) {
        let is_wait = self.rules.iter().flat_map(|it| &it.conditions).any(|it| it.is_goal());
        if is_wait {
            self.ends.observe(&snapshot);
        } else if worst(&self.lines) == Outcome::Fail {
            // The new window must not be judged by the rebalances of the old one.
            self.history = history_for(&self.rules);
        }
        self.latest = Arc::new(snapshot);
        self.history.push(self.latest.clone());
        self.lines =
            sample::judge(&self.latest, &self.history, &self.ends, &self.scope, &self.rules);
    }

    fn break_window(&mut self) {
        self.window_since = None;
        self.cleared.clear();
    }

    fn is_window_passed(&mut self, now: ClockMs) -> bool {
        if now - *self.window_since.get_or_insert(now) < self.timing.window_ms {
            return false;
        }
        for line in &mut self.lines {
            let key = (line.rule.clone(), line.group.clone(), line.condition.name());
            if line.answer.outcome == Outcome::Pass {
                self.cleared.insert(key);
            } else if self.cleared.contains(&key) {
                line.answer = Answer::new(Outcome::Pass, "held when the window was full");
            }
        }
        worst(&self.lines) == Outcome::Pass
    }

    fn gives_up(&self, worst: Outcome, now: ClockMs) -> bool {
        let Timing { window_ms, is_patient, retries, .. } = self.timing;
        let patience_ms = if window_ms > 0 || retries { self.patience_ms() } else { 0 };
        let mut faults = self.lines.iter().filter_map(|line| line.answer.fault.as_ref());
        match self.blind_since {
            // Waiting grants no right.
            Some(_) if faults.any(|fault| fault.kind() == FaultKind::Denied) => true,
            Some(since) => !is_patient && now - since >= patience_ms,
            None => worst == Outcome::Fail && !retries,
        }
    }

    /// A healthy group that has just started may take a minute to commit at all.
    fn patience_ms(&self) -> i64 {
        let of_completeness = self.lines.iter().filter(|it| it.condition == Condition::Complete);
        let gaps = of_completeness.filter(|line| line.answer.outcome == Outcome::Unknown);
        let patience = |line: &Line| {
            if line.answer.awaits_first_commit { BLIND_PATIENCE_MS } else { GRACE_MS }
        };
        gaps.map(patience).min().unwrap_or(GRACE_MS)
    }

    fn verdict(&self, mut lines: Vec<Line>, ending: Option<Ending>) -> Verdict {
        for answer in lines.iter_mut().map(|line| &mut line.answer) {
            answer.outcome = match (answer.outcome, ending) {
                (Outcome::Wavering, Some(Ending::Deadline)) => Outcome::Fail,
                (Outcome::Wavering | Outcome::Early, _) => Outcome::Unknown,
                (Outcome::Fail, Some(Ending::Interrupted)) => Outcome::Unknown,
                (outcome, _) => outcome,
            };
        }
        if let ms @ 1.. = self.timing.window_ms {
            let held_ms = self.held_ms();
            let outcome = if held_ms >= ms { Outcome::Pass } else { Outcome::Unknown };
            let seen = format!("no fault or violation for {}", duration(held_ms));
            let answer = Answer { value: Some(held_ms), ..Answer::new(outcome, seen) };
            lines.push(Line::of_gate(Condition::Window { ms }, answer));
        }
        let watched_ms = self.began.map_or(0, |began| self.latest.clock - began);
        Verdict { outcome: worst(&lines), lines, ending, watched_ms, snapshot: self.latest.clone() }
    }
}

fn history_for(rules: &[Rule]) -> History {
    let mut conditions = rules.iter().flat_map(|rule| &rule.conditions);
    if conditions.any(|it| it.is_assessed()) { History::default() } else { History::without_rows() }
}

fn worst(lines: &[Line]) -> Outcome {
    lines.iter().map(|line| line.answer.outcome).max().unwrap_or(Outcome::Unknown)
}
