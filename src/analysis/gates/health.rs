//! The conditions of `check`.

use super::condition::{Answer, Outcome};
use super::subject::{Part, Subject};
use crate::analysis::assessment::{
    self, Finding, FindingId, GroupAssessment, LEAST_WATCH_MS, Severity,
};
use crate::analysis::lag::Age;
use crate::model::text::{duration, plural};
use crate::model::{Generation, GenerationSource, GroupKind, GroupState, Membership, Subscribed};

/// An estimated age is right to within this, or else a factor of two.
const ESTIMATE_ERROR_MS: i64 = 15_000;

impl Subject<'_> {
    pub(super) fn max_lag(&self, most: i64) -> Answer {
        let lags = self.parts.iter().rev().filter_map(|&part| Some((part.proven_lag()?, part)));
        let rank = |&(lag, part): &(i64, Part)| (lag, part.lag.expired(), part.lag.value());
        let Some((lag, worst)) = lags.max_by_key(rank) else {
            return Answer::unknown("no lag is known");
        };
        let (name, remark) = (self.name_of(worst), self.remark_on(worst));
        let seen = match worst.lag.value() {
            Some(raw @ 1..) if lag == 0 => {
                format!("no record waits; {raw} on {name} is markers or aborted")
            }
            _ => format!("worst lag {lag} on {name}{remark}"),
        };
        self.excused(Answer::measured(lag <= most, lag, seen))
    }

    pub(super) fn max_total_lag(&self, most: i64) -> Answer {
        let total =
            self.parts.iter().filter_map(|part| part.proven_lag()).reduce(i64::saturating_add);
        let Some(total) = total else { return Answer::unknown("no lag is known") };
        let is_whole = self.parts.iter().all(|part| part.proven_lag().is_some());
        let seen = format!("total lag {}{total}", if is_whole { "" } else { "at least " });
        self.excused(Answer::measured(total <= most, total, seen))
    }

    pub(super) fn max_age(&self, most_ms: i64) -> Answer {
        let waiting = self.parts.iter().filter(|part| part.proven_lag() > Some(0));
        let judged = waiting.map(|&part| {
            let age = Age::of(self.snapshot, part.row);
            let Some(Ok(Age { ms, exact })) = age else { return (Outcome::Unknown, None, part) };
            let (least, most) = match exact {
                true => (ms, ms),
                false => (
                    (ms / 2).min(ms - ESTIMATE_ERROR_MS),
                    ms.saturating_add(ms.max(ESTIMATE_ERROR_MS)),
                ),
            };
            let outcome = match (least > most_ms, most > most_ms) {
                (true, _) => Outcome::Fail,
                (false, true) => Outcome::Early,
                (false, false) => Outcome::Pass,
            };
            (outcome, Some(ms), part)
        });
        let Some((outcome, value, part)) = judged.max_by_key(|it| (it.0, it.1)) else {
            return Answer::measured(true, 0, "no record waits".to_owned());
        };
        let name = self.name_of(part);
        let seen = match Age::of(self.snapshot, part.row) {
            Some(Ok(Age { ms, exact })) => {
                let age = format!("{}{}", if exact { "" } else { "~" }, duration(ms));
                format!("a record has waited {age} on {name}{}", self.remark_on(part))
            }
            Some(Err(fault)) => return Answer::hidden(&name, &fault),
            None => format!("{name}: its age was not read"),
        };
        self.excused(Answer { value, ..Answer::new(outcome, seen) })
    }

    /// In a restart nothing shows which topics the group has left, and their lag is no fault.
    fn excused(&self, answer: Answer) -> Answer {
        let is_unsure = self.parts.iter().any(|part| part.row.subscribed == Subscribed::Unknown);
        if is_unsure && self.hides_subscriptions() { self.given_grace(answer) } else { answer }
    }

    fn given_grace(&self, answer: Answer) -> Answer {
        match answer.outcome {
            Outcome::Fail if self.is_restarting() => {
                Answer { outcome: Outcome::Wavering, ..answer }
            }
            _ => answer,
        }
    }

    /// Judges the state and the number of members, and words both.
    pub(super) fn membership(&self, is_met: impl Fn(&GroupState, i64) -> bool) -> Answer {
        let Ok(Membership { state, members, .. }) = &self.group.membership else {
            return Answer::unknown("its members are not known");
        };
        let seen = format!("{} with {}", state.as_str(), plural(members.len(), "member"));
        Answer::measured(is_met(state, members.len() as i64), members.len() as i64, seen)
    }

    pub(super) fn min_members(&self, least: i64) -> Answer {
        self.given_grace(self.membership(|_, members| members >= least))
    }

    pub(super) fn stable(&self) -> Answer {
        let answer = self.membership(|state, _| *state == GroupState::Stable);
        self.given_grace(Answer { value: None, ..answer })
    }

    pub(super) fn max_rebalances(&self, most: i64, watched_ms: i64) -> Answer {
        let count = self.track.new_generations();
        let seen = format!("{} in {}", plural(count as usize, "rebalance"), duration(watched_ms));
        // Members' own numbers miss no generation, whereas a comparison of samples does.
        let is_told = |it: Generation| it.source != GenerationSource::Samples;
        let is_classic = self.group.kind == Some(GroupKind::Classic);
        match self.snapshot.pasts.get(&self.group.name) {
            _ if i64::from(count) > most => Answer::measured(false, count.into(), seen),
            _ if self.group.generation.is_some_and(is_told) => {
                Answer::measured(true, count.into(), seen)
            }
            Some(Ok(_)) if is_classic => Answer::measured(true, count.into(), seen),
            _ if self.is_restarting() && self.hides_subscriptions() => {
                Answer::new(Outcome::Early, seen)
            }
            Some(Err(fault)) => Answer::hidden(&format!("at least {seen}"), fault),
            _ => Answer::unknown(format!("at least {seen}: its generation is not known")),
        }
    }

    /// Wherever records wait, the commit must be seen to move within the group's own habit.
    pub(super) fn progress(&self, assessed: &GroupAssessment) -> Answer {
        let blocked = |part: Part| assessed.rows[part.index].blocked;
        if let Some((part, names)) = self.find(|it| blocked(it).is_some_and(|it| it.is_stalled())) {
            let stood = duration(blocked(part).map_or(0, |it| it.ms));
            let seen = format!("records wait, and no commit for {stood}, on {names}");
            return self.excused(Answer::new(Outcome::Fail, seen + &self.remark_on(part)));
        }
        let tracks = self.track.rows();
        let any_moved = self.parts.iter().any(|part| tracks[part.index].moved_at().is_some());
        let due_ms = assessed.habit.interval_ms.map_or(0, |ms| 2 * ms).max(LEAST_WATCH_MS);
        let is_unproven = |part: Part| {
            let track = &tracks[part.index];
            let only_just_waits = any_moved && track.wait().is_some_and(|it| it.seen_to_begin);
            let has_moved = track.moved_at().is_some() || only_just_waits;
            blocked(part).is_some_and(|blocked| !has_moved || blocked.watched_ms > due_ms)
        };
        match self.find(is_unproven) {
            Some((_, names)) => {
                Answer::new(Outcome::Early, format!("waiting for a commit on {names}"))
            }
            None if any_moved => Answer::new(Outcome::Pass, "commits move wherever records wait"),
            None => Answer::new(Outcome::Pass, "no record waits"),
        }
    }

    pub(super) fn fail_on(&self, least: Severity, assessed: &GroupAssessment) -> Answer {
        let counts = |id| id != FindingId::AbandonedTopic;
        let findings = assessed.findings.iter();
        let findings =
            findings.filter(|it| it.severity >= least && counts(it.id) && self.covers(it));
        let found: Vec<_> = findings.map(|it| format!("{}: {}", it.id, it.summary)).collect();
        if !found.is_empty() {
            return Answer::new(Outcome::Fail, found.join("; "));
        }
        let doubts = assessed.undecided.iter().filter(|(id, _)| counts(*id));
        match doubts.min_by_key(|(_, doubt)| doubt.wait_ms.is_some()) {
            Some((id, doubt)) => {
                let outcome =
                    if doubt.wait_ms.is_some() { Outcome::Early } else { Outcome::Unknown };
                Answer::new(outcome, format!("cannot rule out {id}: {}", doubt.reason))
            }
            None => Answer::new(Outcome::Pass, "no such finding"),
        }
    }

    fn covers(&self, finding: &Finding) -> bool {
        let scope = &self.rule.scope;
        match &finding.subject {
            assessment::Subject::Partitions(all) => {
                all.iter().any(|it| scope.has_partition(&it.topic, it.partition))
            }
            assessment::Subject::Topics(all) => all.iter().any(|topic| scope.has_topic(topic)),
            _ => true,
        }
    }
}
