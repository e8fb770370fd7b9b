//! Follows one group from sample to sample, and reports each change once.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::change::{Change, due, moves, share};
use crate::model::past::{Past, PastGeneration, PastMember};
use crate::model::{
    EpochMs, FaultKind, Generation, GenerationSource, Group, GroupState, Member, Membership, Name,
    Offset, Reading,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// When it happened, or without the offsets log, when a sample first showed it.
    pub time: EpochMs,
    pub kind: EventKind,
    pub generation: Option<Generation>,
    /// Numbers passed over since the event before: rebalances that were begun again before they
    /// finished, or that fell between two samples.
    pub skipped: u32,
    pub change: Change,
    /// The members afterwards. Only the offsets log tells their timeouts, and the leader.
    pub members: Arc<[PastMember]>,
    pub leader: Option<Name>,
    pub assignor: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// The earliest state known. What led to it is unknown, so no change is given.
    Earliest,
    /// A new generation or epoch.
    Rebalanced,
    /// A new generation or epoch, with no members.
    Emptied,
    /// A static member came back, within one generation.
    Restarted,
    /// The assignment for an epoch that had begun earlier.
    Assigned,
    Deleted,
}

impl EventKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Earliest => "earliest",
            Self::Rebalanced => "rebalanced",
            Self::Emptied => "emptied",
            Self::Restarted => "restarted",
            Self::Assigned => "assigned",
            Self::Deleted => "deleted",
        }
    }
}

impl Event {
    /// A member's timeouts, and what it owns afterwards.
    pub fn member(&self, id: &str) -> Option<&PastMember> {
        let found = self.members.binary_search_by(|past| (*past.member.id).cmp(id));
        found.ok().map(|index| &self.members[index])
    }

    /// How many generations the event stands for.
    pub fn rebalances(&self) -> u32 {
        match self.kind {
            EventKind::Rebalanced | EventKind::Emptied => self.skipped.saturating_add(1),
            _ => 0,
        }
    }
}

/// Folds each assignment that came late into the event of its epoch.
pub fn merge_assignments(events: &mut Vec<Event>) {
    events.dedup_by(|late, epoch| {
        let belongs = late.kind == EventKind::Assigned
            && late.generation == epoch.generation
            && epoch.change.moved.is_none()
            && late.change.joined.is_empty()
            && late.change.left.is_empty();
        if belongs {
            epoch.change.moved = late.change.moved.take();
            epoch.members = late.members.clone();
        }
        belongs
    });
}

/// Takes events from the offsets log where it shows any, and otherwise compares samples.
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    generation: Option<Generation>,
    /// `None` until the first event.
    members: Option<Vec<Arc<Member>>>,
    /// The last members whose assignments were all known.
    owners: Option<Vec<Arc<Member>>>,
    /// The last record taken from the log.
    logged: Option<(Offset, EpochMs)>,
    /// When samples last showed a change, which the log must not report again.
    sampled: Option<EpochMs>,
    /// A classic group was seen rebalancing since the last event.
    unsettled: bool,
}

impl Tracker {
    /// The events that this sample adds, oldest first. `past` is the group's entry in the
    /// snapshot's `pasts`, and `time` the snapshot's.
    pub fn observe(
        &mut self,
        time: EpochMs,
        group: &Group,
        past: Option<&Reading<Arc<Past>>>,
    ) -> Vec<Event> {
        match past {
            Some(Ok(past)) if !past.generations.is_empty() => self.follow_log(past),
            Some(Ok(_)) => {
                // Whatever the log shows later will follow these samples.
                self.logged.get_or_insert((Offset::MIN, EpochMs::MIN));
                self.compare(time, group).into_iter().collect()
            }
            // The log will show what happened meanwhile, once it can be read again.
            Some(Err(fault)) if self.logged.is_some() && fault.kind() != FaultKind::Denied => {
                Vec::new()
            }
            _ => self.compare(time, group).into_iter().collect(),
        }
    }

    /// The generation of the last event. Where samples were counted, this can be a higher bound
    /// than the one that a single snapshot gives.
    pub fn generation(&self) -> Option<Generation> {
        self.generation
    }

    fn follow_log(&mut self, past: &Past) -> Vec<Event> {
        let place = |record: &PastGeneration| Some((record.position, record.time));
        let (logged, sampled) = (self.logged, self.sampled);
        let is_new =
            |record: &&PastGeneration| place(record) > logged && Some(record.time) > sampled;
        if logged.is_none() && sampled.is_none() {
            // The log begins before any sample, so its first record follows nothing seen so far.
            let is_birth = |first: &PastGeneration| first.generation == 1 && !first.deleted;
            let from_birth = past.is_whole() || past.generations.first().is_some_and(is_birth);
            let members = from_birth.then(Vec::new);
            *self = Self { owners: members.clone(), members, ..Self::default() };
        }
        let events = past.generations.iter().filter(is_new).map(|record| self.log_event(record));
        let events = events.collect();
        self.logged = past.generations.last().and_then(place);
        self.sampled = None;
        events
    }

    fn log_event(&mut self, record: &PastGeneration) -> Event {
        let source = GenerationSource::OffsetsLog;
        let generation = Generation { value: record.generation, exact: true, source };
        let generation = (!record.deleted).then_some(generation);
        let members = share(record.members.iter().map(|past| &past.member));
        let change = self.change_to(&members);
        let (kind, skipped) = self.advance(members, generation, &change, record.deleted);
        Event {
            time: record.time,
            kind,
            generation,
            skipped,
            change,
            members: record.members.clone(),
            leader: record.leader.clone(),
            assignor: record.assignor.clone(),
        }
    }

    fn compare(&mut self, time: EpochMs, group: &Group) -> Option<Event> {
        let deleted = group.is_missing();
        let membership = group.membership.as_ref().ok();
        if deleted && self.generation.is_none() && self.members.as_ref().is_none_or(Vec::is_empty) {
            // Whoever is seen next has joined since.
            self.remember(Vec::new());
            return None;
        } else if is_between_generations(membership?) {
            self.unsettled = true;
            return None;
        } else if self.is_unchanged(group) {
            return None;
        }
        let members = share(group.members());
        let change = self.change_to(&members);
        let generation = if deleted { None } else { self.bound(group.generation, &change) };
        let is_first = self.members.is_none();
        if (!is_first || members.is_empty())
            && change.is_empty()
            && number(generation) == number(self.generation)
        {
            self.remember(members);
            return None;
        }
        let (kind, skipped) = self.advance(members, generation, &change, deleted);
        self.sampled = (!is_first).then_some(time);
        let untimed = |member: &Member| PastMember { member: member.clone(), ..Default::default() };
        let members = group.members().iter().map(untimed).collect();
        let assignor = membership.and_then(|known| known.assignor.clone());
        Some(Event { time, kind, generation, skipped, change, members, leader: None, assignor })
    }

    /// The usual case, decided without copying a member.
    fn is_unchanged(&self, group: &Group) -> bool {
        let same = |(old, new): (&Arc<Member>, &Member)| old.id == new.id && due(old) == due(new);
        !self.unsettled
            && number(group.generation) <= number(self.generation)
            && self.members.as_ref().is_some_and(|known| {
                known.len() == group.members().len() && known.iter().zip(group.members()).all(same)
            })
    }

    /// The higher of what the sample says and what counting changes says.
    fn bound(&self, reported: Option<Generation>, change: &Change) -> Option<Generation> {
        if reported.is_some_and(|reported| reported.exact) {
            return reported;
        }
        let counted = if self.members.is_some() && (self.unsettled || change.is_rebalance()) {
            let value = self.generation.map_or(1, |last| last.value.saturating_add(1));
            Some(Generation { value, exact: false, source: GenerationSource::Samples })
        } else {
            self.generation
        };
        [counted, reported].into_iter().flatten().max_by_key(|generation| generation.value)
    }

    fn change_to(&self, members: &[Arc<Member>]) -> Change {
        let Some(before) = &self.members else { return Change::default() };
        let moved = self.owners.as_ref().and_then(|owners| moves(owners, members));
        Change { moved, ..Change::of_members(before, members) }
    }

    /// Takes on the new state, and says what kind of step that was and how many it passed over.
    fn advance(
        &mut self,
        members: Vec<Arc<Member>>,
        generation: Option<Generation>,
        change: &Change,
        deleted: bool,
    ) -> (EventKind, u32) {
        let steps = generation.zip(self.generation).map(|(new, old)| {
            // The distance between two lower bounds says nothing.
            let steps = i64::from(new.value) - i64::from(old.value);
            if new.exact && old.exact { steps } else { steps.min(1) }
        });
        let only_restarts = !change.restarted.is_empty() && !change.is_rebalance();
        let kind = match steps {
            _ if deleted => EventKind::Deleted,
            _ if self.members.is_none() => EventKind::Earliest,
            Some(0) | None if only_restarts => EventKind::Restarted,
            Some(0) => EventKind::Assigned,
            _ if members.is_empty() => EventKind::Emptied,
            _ => EventKind::Rebalanced,
        };
        self.generation = generation;
        self.remember(members);
        (kind, steps.and_then(|steps| u32::try_from(steps - 1).ok()).unwrap_or(0))
    }

    fn remember(&mut self, members: Vec<Arc<Member>>) {
        if members.iter().all(|member| due(member).is_some()) {
            self.owners = Some(members.clone());
        }
        self.members = Some(members);
        self.unsettled = false;
    }
}

fn number(generation: Option<Generation>) -> Option<i32> {
    generation.map(|known| known.value)
}

/// A classic group shows no assignments while it rebalances.
fn is_between_generations(membership: &Membership) -> bool {
    matches!(membership.state, GroupState::PreparingRebalance | GroupState::CompletingRebalance)
}

#[cfg(test)]
mod tests;
