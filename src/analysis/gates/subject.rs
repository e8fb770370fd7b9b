//! One group as one rule sees it, and whether enough of it can be seen to judge.

use super::GRACE_MS;
use super::condition::{Answer, Condition, Outcome, Rule};
use crate::analysis::history::GroupTrack;
use crate::analysis::lag::Lag;
use crate::model::text::plural;
use crate::model::waiting::Waiting;
use crate::model::{Group, Row, Snapshot, Subscribed, TopicScope};

pub(super) struct Subject<'a> {
    pub snapshot: &'a Snapshot,
    pub group: &'a Group,
    pub track: &'a GroupTrack,
    pub rule: &'a Rule,
    /// The rows in the rule's topics, without those on topics that the group has left.
    pub parts: Vec<Part<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub index: usize,
    pub row: &'a Row,
    pub lag: &'a Lag,
}

impl Part<'_> {
    /// Reading the log showed that only markers, aborted records or holes are left.
    pub fn is_drained(self) -> bool {
        matches!(self.row.waiting.as_ref(), Some(Waiting::Drained))
    }

    /// Offsets that the group has yet to read. With no commit, that is whatever the log holds.
    pub fn unread(self) -> Option<i64> {
        match *self.lag {
            Lag::Unknown(_) | Lag::PastLogEnd { .. } => None,
            _ if self.is_drained() => Some(0),
            Lag::NoCommit { retained } => Some(retained),
            ref lag => lag.value(),
        }
    }

    /// As `unread`, but records with no commit may or may not have been read.
    pub fn proven_lag(self) -> Option<i64> {
        self.unread().filter(|&unread| unread == 0 || self.lag.value().is_some())
    }
}

impl<'a> Subject<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        (group, lags): (&'a Group, &'a [Lag]),
        track: &'a GroupTrack,
        rule: &'a Rule,
    ) -> Self {
        let rows = group.rows.iter().zip(lags).enumerate();
        let parts = rows.map(|(index, (row, lag))| Part { index, row, lag });
        let parts = parts.filter(|Part { row, .. }| {
            row.subscribed != Subscribed::No
                && rule.scope.has_partition(&snapshot.topic(row).name, row.partition)
        });
        Self { snapshot, group, track, rule, parts: parts.collect() }
    }

    pub fn name_of(&self, part: Part) -> String {
        format!("{}:{}", self.snapshot.topic(part.row).name, part.row.partition)
    }

    /// `orders:7`, or `orders:7 and 2 more`.
    pub fn name_of_some(&self, first: Part, count: usize) -> String {
        match count {
            ..=1 => self.name_of(first),
            _ => format!("{} and {} more", self.name_of(first), count - 1),
        }
    }

    /// The first part that is `wanted`, and the words for all that are.
    pub fn find(&self, wanted: impl Fn(Part) -> bool) -> Option<(Part<'a>, String)> {
        let mut found = self.parts.iter().copied().filter(|&part| wanted(part));
        let first = found.next()?;
        Some((first, self.name_of_some(first, 1 + found.count())))
    }

    pub fn reads(&self, named: &TopicScope) -> bool {
        let is_it = |row: &Row| named.has(&self.snapshot.topic(row).name, row.partition);
        self.parts.iter().any(|part| is_it(part.row))
    }

    /// It is known to have nothing that the rule is about.
    pub fn is_bystander(&self) -> bool {
        self.parts.is_empty()
            && self.group.faults().next().is_none()
            && (!self.group.consumes() || !self.hides_subscriptions())
            && (self.needs_partitions() || !self.rule.scope.topics.is_empty())
    }

    fn needs_partitions(&self) -> bool {
        self.rule.conditions.iter().any(|condition| condition.is_about_partitions())
    }

    /// As a classic group does while it rebalances.
    pub fn hides_subscriptions(&self) -> bool {
        self.group.members().iter().any(|it| it.subscription.is_none() && it.assignment.is_none())
    }

    /// It began to rebalance, or last changed, so lately that it may only be restarting.
    pub fn is_restarting(&self) -> bool {
        let since = self.track.rebalancing_since().or(self.track.changed_at());
        since.is_some_and(|since| self.snapshot.clock.saturating_sub(since) < GRACE_MS)
    }

    /// A group that was named must read each topic that was named.
    pub fn completeness(&self, is_named: bool) -> Answer {
        let is_wait = self.rule.conditions.iter().copied().any(Condition::is_goal);
        let past_end = self.find(|part| matches!(part.lag, Lag::PastLogEnd { .. }));
        if let Some((_, names)) = past_end {
            return Answer::new(Outcome::Fail, format!("the commit is past the end on {names}"));
        } else if let Some(fault) = self.group.faults().next() {
            return Answer::hidden("", fault);
        }
        let unknown = self.find(|part| matches!(part.lag, Lag::Unknown(_)));
        if let Some((Part { lag: Lag::Unknown(fault), .. }, names)) = unknown {
            return Answer::hidden(&names, fault);
        }
        if self.needs_partitions() && self.group.consumes() && self.hides_subscriptions() {
            let outcome = if self.is_restarting() { Outcome::Early } else { Outcome::Unknown };
            return Answer::new(
                outcome,
                "its members do not show what they read while it rebalances",
            );
        }
        let mut expected = self.rule.scope.topics.iter().filter(|_| is_named);
        if let Some(TopicScope { topic, .. }) = expected.find(|named| !self.reads(named)) {
            return Answer::unknown(format!("it does not read topic {topic:?}, or that is hidden"));
        } else if self.parts.is_empty() && self.needs_partitions() {
            return Answer::unknown("it has no commits and reads no topic that can be seen");
        }
        match self.find(|part| part.proven_lag().is_none()).filter(|_| !is_wait) {
            Some((_, names)) => Answer {
                awaits_first_commit: !self.group.members().is_empty(),
                ..Answer::unknown(format!("records but no commit on {names}"))
            },
            None if self.parts.is_empty() => Answer::new(Outcome::Pass, "the group is seen"),
            None => Answer::new(Outcome::Pass, plural(self.parts.len(), "partition") + " seen"),
        }
    }

    /// What is odd about a part's lag, as a clause to append.
    pub fn remark_on(&self, part: Part) -> String {
        let held_at = self.snapshot.log(part.row).and_then(|log| part.row.held_at(log));
        match part.lag.expired() {
            Some(expired @ 1..) => format!("; {expired} more expired unread"),
            _ if held_at.is_some() && part.unread() > Some(0) => {
                "; an open transaction holds read_committed consumers there".to_owned()
            }
            _ => String::new(),
        }
    }
}
