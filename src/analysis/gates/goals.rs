//! The conditions of `wait`, and the ends of logs that they are measured against.

use foldhash::HashMap;

use super::condition::{Answer, Outcome};
use super::subject::{Part, Subject};
use crate::analysis::assessment::GroupAssessment;
use crate::analysis::lag::Lag;
use crate::model::text::duration;
use crate::model::waiting::Waiting;
use crate::model::{ClockMs, GroupState, Name, Offset, Snapshot, TopicId};

/// A cooperative rebalance is Stable for a moment between its two rounds.
const SETTLED_AFTER_MS: i64 = 900;

#[derive(Default)]
pub(super) struct Ends(HashMap<Name, (Option<TopicId>, Vec<Option<End>>)>);

#[derive(Clone, Copy)]
struct End {
    /// The end when it was first seen. After a fault that is later than the start, never earlier.
    target: Offset,
    was_empty: bool,
    latest: Offset,
    quiet_since: ClockMs,
}

impl Ends {
    pub fn observe(&mut self, snapshot: &Snapshot) {
        for topic in snapshot.topics.iter().filter(|topic| topic.fault.is_none()) {
            let (id, ends) = self.0.entry(topic.name.clone()).or_default();
            if std::mem::replace(id, topic.id) != topic.id {
                ends.clear();
            }
            ends.resize(ends.len().max(topic.logs.len()), None);
            for (known, log) in ends.iter_mut().zip(&topic.logs) {
                let Some(log) = log else { continue };
                let (&Ok(start), &Ok(end)) = (&log.start, &log.end) else { continue };
                let first = End {
                    target: end,
                    was_empty: start >= end,
                    latest: end,
                    quiet_since: log.read_at,
                };
                *known = Some(match *known {
                    Some(known) if end == known.latest => known,
                    Some(known) if end >= known.target => {
                        End { latest: end, quiet_since: log.read_at, ..known }
                    }
                    _ => first,
                });
            }
        }
    }

    fn of(&self, snapshot: &Snapshot, part: Part) -> Option<End> {
        let (_, ends) = self.0.get(&snapshot.topic(part.row).name)?;
        *ends.get(usize::try_from(part.row.partition).ok()?)?
    }
}

impl Subject<'_> {
    pub(super) fn caught_up(&self, ends: &Ends, assessed: &GroupAssessment) -> Answer {
        let left = |part: Part| {
            let End { target, was_empty, .. } = ends.of(self.snapshot, part)?;
            let unread = part.unread()?;
            let commit = part.row.commit.clone().ok()?;
            let until_target = |from: Offset| target.saturating_sub(from).max(0);
            Some(match (part.lag, part.row.waiting.as_ref()) {
                _ if was_empty => 0,
                // Records that retention took while we waited were never read.
                (Lag::BeforeLogStart { .. }, _) => until_target(commit?),
                (_, Some(Waiting::Drained)) => 0,
                (Lag::NoCommit { .. }, _) => unread.clamp(1, target.max(1)),
                (_, Some(&Waiting::Record { offset, .. })) => until_target(offset),
                _ => until_target(commit?).min(unread),
            })
        };
        let pace = |part: Part| assessed.rows[part.index].flow.rate_out;
        self.remainder(left, pace, "past the ends as they were at the start")
    }

    pub(super) fn drained(&self, ends: &Ends, quiet_ms: i64, assessed: &GroupAssessment) -> Answer {
        let pace = |part: Part| {
            let flow = assessed.rows[part.index].flow;
            Some(flow.rate_out? - flow.rate_in?)
        };
        let answer = self.remainder(|part| part.unread(), pace, "nothing is left to read");
        let unmet = |seen| Answer::measured(false, 0, seen);
        let stable_end =
            |part: Part| self.snapshot.log(part.row)?.stable_end.as_ref()?.clone().ok();
        let held_at = |part: Part| self.snapshot.log(part.row)?.held_at();
        let quiet_for = |part: Part| {
            let read_at = self.snapshot.log(part.row)?.read_at;
            Some(read_at - ends.of(self.snapshot, part)?.quiet_since)
        };
        let least_quiet = self.parts.iter().filter_map(|&part| quiet_for(part)).min().unwrap_or(0);
        if answer.outcome != Outcome::Pass {
            answer
        } else if let Some((_, names)) = self.find(|part| held_at(part).is_some()) {
            unmet(format!("a transaction is open on {names}"))
        } else if let Some((_, names)) = self.find(|part| stable_end(part).is_none()) {
            Answer::unknown(format!("cannot tell whether a transaction is open on {names}"))
        } else if least_quiet < quiet_ms {
            let (so_far, wanted) = (duration(least_quiet), duration(quiet_ms));
            unmet(format!("nothing is left to read; producers quiet for {so_far} of {wanted}"))
        } else {
            answer
        }
    }

    /// What is `left` on all parts, and when the slowest of them will be through at its `pace`.
    fn remainder(
        &self,
        left: impl Fn(Part) -> Option<i64>,
        pace: impl Fn(Part) -> Option<f64>,
        done: &str,
    ) -> Answer {
        let known = self.parts.iter().rev().filter_map(|&part| Some((left(part)?, part)));
        let known: Vec<_> = known.collect();
        let rank = |&&(left, part): &&(i64, Part)| (left, part.lag.expired());
        let Some(&(most, worst)) = known.iter().max_by_key(rank) else {
            return Answer::unknown("no lag is known");
        };
        if most == 0 {
            return Answer::measured(true, 0, format!("{done}{}", self.remark_on(worst)));
        }
        let behind = known.iter().filter(|(left, _)| *left > 0);
        let total = behind.clone().fold(0, |sum: i64, (left, _)| sum.saturating_add(*left));
        let mut times =
            behind.clone().map(|&(left, part)| Some(left as f64 / pace(part)?.max(0.0)));
        let eta = match times.try_fold(0.0, |slowest: f64, time| Some(slowest.max(time?))) {
            Some(seconds) if seconds.is_finite() => {
                format!(", ETA {}", duration(1000 * seconds.ceil().min(1e12) as i64))
            }
            Some(_) => ", not shrinking".to_owned(),
            None if matches!(worst.lag, Lag::NoCommit { .. }) => ", with no commit".to_owned(),
            None => String::new(),
        };
        let names = self.name_of_some(worst, behind.count());
        Answer::measured(
            false,
            total,
            format!("{total} left on {names}{eta}{}", self.remark_on(worst)),
        )
    }

    pub(super) fn settled(&self, wanted: Option<i64>, watched_ms: i64) -> Answer {
        let mut answer = self.membership(|state, members| {
            *state == GroupState::Stable && wanted.is_none_or(|wanted| members == wanted)
        });
        let since_change = self.track.changed_at().map(|at| self.snapshot.clock.saturating_sub(at));
        if answer.outcome == Outcome::Pass && since_change.unwrap_or(watched_ms) < SETTLED_AFTER_MS
        {
            answer.outcome = Outcome::Early;
        }
        answer
    }

    pub(super) fn empty(&self) -> Answer {
        self.membership(|state, members| members == 0 && !state.is_rebalancing())
    }
}
