//! The plan: the old and new offset of each partition, and every reason not to write it.
//! Pure, so the preview prints the very value that is applied.

mod guards;
mod refusal;
mod select;
mod steps;
mod warnings;

pub use guards::other_cluster;
pub use refusal::{Reason, Refusal, name_members, some_of};
pub use select::{selected_partitions, wanted_topics};

use super::facts::{Bounds, Commit, Facts, GroupFacts, RecordAt};
use super::request::{Request, Target};
use crate::model::{
    Cluster, EpochMs, Fault, GroupKind, Member, Name, Offset, Reading, TopicId, TopicPartition,
};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub cluster: Cluster,
    pub time: EpochMs,
    /// By name.
    pub groups: Vec<GroupPlan>,
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct GroupPlan {
    pub group: Name,
    pub kind: Option<GroupKind>,
    pub missing: bool,
    /// It exists only through commits from outside, as `assign()` consumers make them.
    pub never_had_members: bool,
    pub members: Vec<Member>,
    /// By topic and partition.
    pub steps: Vec<Step>,
    /// Set when the group itself is to be deleted.
    pub deletion: Option<Outcome>,
    pub evictions: Vec<(Member, Outcome)>,
}

/// One group on one partition.
#[derive(Clone, Debug)]
pub struct Step {
    pub partition: TopicPartition,
    pub topic_id: Option<TopicId>,
    pub before: Option<Commit>,
    /// `None` is no commit.
    pub after: Option<Commit>,
    /// Not read for a deletion.
    pub log: Option<Bounds>,
    pub share_lag: Option<i64>,
    pub note: Option<Note>,
    /// What a consumer will receive first: `Ok(None)` when nothing waits, `None` when not read.
    pub first_record: Option<Reading<Option<RecordAt>>>,
    pub outcome: Outcome,
}

/// Why a step is not simply what the target says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    ClampedFrom(Offset),
    OutsideLog,
    NoRecordSince,
    NoCommitSoEnd,
    AlreadyPast,
    /// The commit is no longer this one, which the plan or the journal entry holds.
    MovedFrom(Option<Offset>),
    LeftNotBackward,
    LeftNothingToCopy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Selected, but already as wanted.
    Unchanged,
    /// Shown, but not selected.
    Left,
    /// To be written.
    Planned,
    /// Written and read back.
    Applied,
    /// Certainly not written.
    Rejected(Fault),
    /// Not written, because the group had members by then.
    Outrun,
    /// It may have been written, or was written and then changed by someone else.
    Unconfirmed(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A preview of something that would change.
    Planned,
    /// Everything is already as wanted.
    Unchanged,
    /// Nothing was written.
    Refused,
    /// Written and read back.
    Applied,
    /// Some of it was not written, or could not be confirmed.
    Partial,
}

/// Offsets, not records: markers and compacted holes count too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effect {
    pub replay: i64,
    pub skip: i64,
}

pub fn plan(request: &Request, facts: &Facts) -> Plan {
    let mut plan = Plan { cluster: facts.cluster.clone(), time: facts.time, ..Plan::default() };
    if let Some(refusal) = request.target.listing().and_then(|it| other_cluster(it, &facts.cluster))
    {
        plan.refusals.push(refusal);
        return plan;
    }
    let mut unrelated = Vec::new();
    for group in &facts.groups {
        if select::is_unrelated(request, group) {
            unrelated.push(&group.name);
            continue;
        }
        let (planned, problems) = plan_group(request, facts, group);
        plan.refusals.extend(guards::of_group(request, facts, group, &planned, problems));
        plan.groups.push(planned);
    }
    plan.refusals.extend(guards::of_plan(request, facts, &plan));
    plan.warnings = warnings::of_plan(request, facts, &plan, &unrelated);
    plan
}

fn plan_group(
    request: &Request,
    facts: &Facts,
    group: &GroupFacts,
) -> (GroupPlan, Vec<steps::Problem>) {
    let listed = request.target.listing().and_then(|listing| listing.groups.get(&group.name));
    let kind = if group.is_missing() {
        listed.and_then(|listed| listed.kind).or(facts.source.as_ref().and_then(|from| from.kind))
    } else {
        group.kind
    };
    let (mut steps, problems) = steps::resolve(request, facts, group);
    if kind == Some(GroupKind::Share) {
        steps::adapt_to_share_group(&request.target, &mut steps);
    }
    let removed = steps.iter().filter(|step| step.before.is_some() && step.after.is_none());
    let emptied = group.commits.as_ref().is_ok_and(|all| all.len() == removed.count())
        && steps.iter().all(|step| step.after.is_none());
    let delete = matches!(request.target, Target::DeleteGroup)
        || (emptied && listed.is_some_and(|listed| listed.delete_if_emptied));
    let evicted = |member: &&Member| match (&request.target, &member.instance_id) {
        (Target::Evict(instance_ids), Some(id)) => instance_ids.contains(id),
        _ => false,
    };
    let evictions = group.members().iter().filter(evicted);
    let planned = GroupPlan {
        group: group.name.clone(),
        kind,
        missing: group.is_missing(),
        never_had_members: group.known_membership().is_some_and(|it| it.protocol_type.is_empty()),
        members: group.members().to_vec(),
        steps,
        deletion: (delete && !group.is_missing()).then_some(Outcome::Planned),
        evictions: evictions.map(|member| (member.clone(), Outcome::Planned)).collect(),
    };
    (planned, problems)
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.groups.iter().flat_map(|group| &group.steps)
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.groups.iter().flat_map(GroupPlan::outcomes)
    }

    pub fn effect(&self) -> Effect {
        self.steps().map(Step::effect).fold(Effect::default(), |total, effect| Effect {
            replay: total.replay.saturating_add(effect.replay),
            skip: total.skip.saturating_add(effect.skip),
        })
    }

    pub fn status(&self) -> Status {
        let failed = |it: &Outcome| {
            matches!(it, Outcome::Rejected(_) | Outcome::Outrun | Outcome::Unconfirmed(_))
        };
        let planned = self.groups.iter().any(GroupPlan::has_planned);
        let stopped = !self.refusals.is_empty() || self.outcomes().any(failed);
        match (self.outcomes().any(Outcome::may_have_changed), stopped) {
            (true, true) => Status::Partial,
            (true, false) => Status::Applied,
            (false, true) => Status::Refused,
            (false, false) if planned => Status::Planned,
            (false, false) => Status::Unchanged,
        }
    }

    pub fn first_record_faults(&self) -> impl Iterator<Item = &Fault> {
        self.steps().filter_map(|step| step.first_record.as_ref()?.as_ref().err())
    }

    /// The refusals that stopping the group's consumers would not lift.
    pub fn lasting_refusals(&self) -> impl Iterator<Item = &Refusal> {
        self.refusals.iter().filter(|refusal| refusal.reason != Reason::HasMembers)
    }
}

impl GroupPlan {
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        let steps = self.steps.iter().map(|step| &step.outcome);
        steps.chain(&self.deletion).chain(self.evictions.iter().map(|(_, outcome)| outcome))
    }

    pub fn outcomes_mut(&mut self) -> impl Iterator<Item = &mut Outcome> {
        let steps = self.steps.iter_mut().map(|step| &mut step.outcome);
        let evictions = self.evictions.iter_mut().map(|(_, outcome)| outcome);
        steps.chain(&mut self.deletion).chain(evictions)
    }

    pub fn planned_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.outcome == Outcome::Planned)
    }

    pub fn has_planned(&self) -> bool {
        self.outcomes().any(|outcome| *outcome == Outcome::Planned)
    }

    /// Members turned the whole write away, so it can be planned afresh.
    pub fn was_outrun(&self) -> bool {
        self.outcomes().any(|it| *it == Outcome::Outrun)
            && !self.outcomes().any(Outcome::may_have_changed)
    }

    pub fn is_share(&self) -> bool {
        self.kind == Some(GroupKind::Share)
    }
}

impl Outcome {
    /// Whether it is a write, whatever became of it.
    pub fn is_change(&self) -> bool {
        !matches!(self, Self::Unchanged | Self::Left)
    }

    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Rejected(fault) | Self::Unconfirmed(fault) => Some(fault),
            _ => None,
        }
    }

    pub fn may_have_changed(&self) -> bool {
        matches!(self, Self::Applied | Self::Unconfirmed(_))
    }
}

impl Step {
    pub fn committed(&self) -> Option<Offset> {
        self.before.as_ref().map(|commit| commit.offset)
    }

    pub fn target(&self) -> Option<Offset> {
        self.after.as_ref().map(|commit| commit.offset)
    }

    /// Counts only what the log still holds. `None` where either side has no commit, since
    /// `auto.offset.reset` then decides.
    pub fn known_effect(&self) -> Option<Effect> {
        let log = self.log?;
        let (from, to) = (log.nearest(self.committed()?), log.nearest(self.target()?));
        let skip = (to - from).max(0);
        Some(match self.share_lag.filter(|_| self.outcome.is_change()) {
            // A share group's start offset trails its acknowledgements, and Kafka tells only how
            // many records lack one. These are the least replayed and the most skipped.
            Some(lag) => Effect { replay: (log.end - to - lag).max(0), skip: skip.min(lag) },
            None => Effect { replay: (from - to).max(0), skip },
        })
    }

    pub fn effect(&self) -> Effect {
        self.known_effect().unwrap_or_default()
    }
}

#[cfg(test)]
pub(super) mod fixtures;
#[cfg(test)]
mod tests;
