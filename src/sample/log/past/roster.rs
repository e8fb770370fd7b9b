//! Turns a group's records about members into generations.
//!
//! A classic group writes each generation whole. The other kinds write only what changed, so
//! their members are carried along here, starting from the live group where the log is cut.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};

use super::digest::Step;
use crate::model::past::{PastGeneration, PastMember};
use crate::model::{EpochMs, Group, GroupKind, Member, Name, TopicId, TopicPartitions};
use crate::sample::members::{member, topic_partitions};
use crate::wire::Decoded;
use crate::wire::consumer_protocol::Assigned;
use crate::wire::describe::{DescribedMember, Work};
use crate::wire::log::offsets_log::{ClassicGroup, Entry, MemberDetails, Target};

#[derive(Default)]
pub(super) struct Roster {
    pub generations: VecDeque<PastGeneration>,
    /// Older generations were dropped for room.
    pub is_trimmed: bool,
    bytes: usize,
    epoch: Option<i32>,
    target_epoch: Option<i32>,
    assignor: Option<Name>,
    members: BTreeMap<Name, PastMember>,
    /// The source topics of each subtopology.
    topology: HashMap<Name, Vec<Name>>,
}

/// What every step of one group is read with.
pub(super) struct Context<'a> {
    pub group: &'a str,
    pub topic_names: &'a HashMap<TopicId, Name>,
    pub max_generations: usize,
    pub max_bytes: usize,
}

impl Roster {
    /// Before the group's first record. The log names an assignor only if a member chose one.
    pub fn new(live: Option<&Group>) -> Self {
        let live = live.filter(|group| group.kind != Some(GroupKind::Classic));
        let assignor = live.and_then(|group| group.membership.as_ref().ok()?.assignor.clone());
        Self { assignor, ..Self::default() }
    }

    /// The state before `steps`, as far as they and the live group let it be worked out.
    pub fn before(steps: &[Step], live: Option<&Group>) -> Self {
        let live = live.filter(|group| group.kind != Some(GroupKind::Classic));
        let membership = live.and_then(|group| group.membership.as_ref().ok());
        let mut roster = Self {
            epoch: live.and_then(|group| group.generation).map(|epoch| epoch.value),
            target_epoch: membership.and_then(|live| live.assignment_epoch),
            ..Self::new(live)
        };
        // Whether each member's first record may be its joining.
        let mut joins: HashMap<&str, bool> = HashMap::default();
        let (mut retargeted, mut with_epoch) = (HashSet::default(), HashSet::default());
        for entry in steps.iter().filter_map(|step| step.entry().ok()?) {
            match entry {
                Entry::Epoch(_) => roster.epoch = None,
                Entry::TargetEpoch(_) => roster.target_epoch = None,
                Entry::Member(id, details) => drop(joins.entry(id).or_insert(details.is_some())),
                Entry::Target(id, _) => {
                    joins.entry(id).or_insert(false);
                    retargeted.insert(id);
                }
                Entry::PreviousEpoch(id, previous) if with_epoch.insert(id) => {
                    *joins.entry(id).or_insert(false) &= previous <= 0;
                }
                _ => {}
            }
        }
        let unnamed = |&id: &&str| Member { id: id.into(), ..Member::default() };
        let live_members = membership.iter().flat_map(|live| live.members.iter()).cloned();
        for mut member in joins.keys().map(unnamed).chain(live_members) {
            if joins.get(&*member.id) != Some(&true) {
                let due = member.target.take().or(member.assignment.take());
                member.assignment = due.filter(|_| !retargeted.contains(&*member.id));
                roster
                    .members
                    .insert(member.id.clone(), PastMember { member, ..Default::default() });
            }
        }
        roster
    }

    pub fn apply(&mut self, steps: &[Step], context: &Context<'_>) -> Decoded<()> {
        for batch in steps.chunk_by(|a, b| a.batch == b.batch) {
            // The last step of the change in hand, and whether that change has its epoch.
            let (mut last, mut has_epoch, mut deleted) = (None, false, false);
            for step in batch {
                let Some(entry) = step.entry()? else { continue };
                // A coordinator may put several changes in one batch.
                let begins_change =
                    matches!(entry, Entry::Epoch(_) | Entry::Member(..) | Entry::Target(_, None));
                if let Some(last) = last.filter(|_| has_epoch && begins_change) {
                    self.push_epoch(last, context);
                    has_epoch = false;
                }
                match entry {
                    Entry::Classic(Some(classic)) => {
                        deleted = false;
                        self.forget_epochs();
                        self.push_classic(&classic, step, context);
                    }
                    // A change of protocol deletes the group too, and writes it again at once.
                    Entry::Classic(None) => deleted = true,
                    Entry::Epoch(None) => {
                        deleted = true;
                        self.forget_epochs();
                    }
                    Entry::Epoch(epoch) => (self.epoch, has_epoch, deleted) = (epoch, true, false),
                    Entry::PreviousEpoch(..) => continue,
                    entry => self.update(entry, context),
                }
                last = Some(step);
            }
            match last {
                Some(step) if deleted => {
                    let generation = self.generations.back().map_or(0, |last| last.generation);
                    self.push(PastGeneration { generation, deleted, ..stamped(step) }, context);
                }
                Some(step) => self.push_epoch(step, context),
                None => {}
            }
        }
        Ok(())
    }

    fn forget_epochs(&mut self) {
        (self.epoch, self.target_epoch) = (None, None);
        self.members.clear();
    }

    fn update(&mut self, entry: Entry<'_>, context: &Context<'_>) {
        match entry {
            Entry::TargetEpoch(epoch) => self.target_epoch = Some(epoch),
            Entry::Member(id, None) => drop(self.members.remove(id)),
            Entry::Member(id, Some(details)) => {
                let mut past = past_member(id, &details, (&[], &[]), (context.group, "", ""));
                let known = self.members.remove(id);
                past.member.assignment =
                    known.map_or(Some(Vec::new()), |known| known.member.assignment);
                self.members.insert(id.into(), past);
                self.assignor = details.assignor.map(Name::from).or(self.assignor.take());
            }
            Entry::Target(id, Some(target)) => {
                let assignment = self.resolve(target, context);
                if let Some(past) = self.members.get_mut(id) {
                    past.member.assignment = assignment;
                }
            }
            Entry::Topology(subtopologies) => {
                let names = |topics: Vec<&str>| topics.into_iter().map(Name::from).collect();
                self.topology =
                    subtopologies.into_iter().map(|(id, t)| (id.into(), names(t))).collect();
            }
            _ => {}
        }
    }

    /// A topic that is gone goes by its id. Tasks mean nothing without their topology.
    fn resolve(&self, target: Target<'_>, context: &Context<'_>) -> Option<Vec<TopicPartitions>> {
        let mut named: Vec<(Name, Vec<i32>)> = Vec::new();
        match target {
            Target::Partitions(topics) => {
                named.extend(topics.into_iter().map(|(id, partitions)| {
                    let name = context.topic_names.get(&TopicId(id)).cloned();
                    (name.unwrap_or_else(|| TopicId(id).to_string().into()), partitions)
                }))
            }
            Target::Tasks(tasks) => {
                for (subtopology, partitions) in tasks {
                    let topics = self.topology.get(subtopology)?.iter();
                    named.extend(topics.map(|topic| (topic.clone(), partitions.clone())));
                }
            }
        }
        let assigned =
            named.iter_mut().map(|(topic, p)| Assigned { topic, partitions: std::mem::take(p) });
        Some(topic_partitions(&assigned.collect::<Vec<_>>()))
    }

    fn push_classic(&mut self, classic: &ClassicGroup<'_>, step: &Step, context: &Context<'_>) {
        let ClassicGroup { protocol_type, generation, assignor, leader, .. } = *classic;
        // Written when a group is created, before anyone has joined.
        if generation == 0 && classic.members.is_empty() {
            return;
        }
        let protocol = (context.group, protocol_type, assignor.unwrap_or_default());
        let members = classic.members.iter().map(|m| {
            let mut past = past_member(m.id, &m.details, (m.subscription, m.assignment), protocol);
            if protocol_type == "consumer" && m.assignment.is_empty() {
                past.member.assignment = Some(Vec::new());
            }
            PastMember { session_timeout_ms: Some(m.session_timeout_ms), ..past }
        });
        let mut members: Vec<_> = members.collect();
        members.sort_unstable_by(|a, b| a.member.id.cmp(&b.member.id));
        let (leader, assignor, members) =
            (leader.map(Name::from), assignor.map(Name::from), members.into());
        self.push(
            PastGeneration { generation, leader, assignor, members, ..stamped(step) },
            context,
        );
    }

    fn push_epoch(&mut self, step: &Step, context: &Context<'_>) {
        let Some(generation) = self.epoch else { return };
        let is_assigned = self.target_epoch >= self.epoch;
        let members = self.members.values().cloned().map(|mut past| {
            past.member.assignment.take_if(|_| !is_assigned);
            past
        });
        let (members, assignor) = (members.collect(), self.assignor.clone());
        self.push(PastGeneration { generation, assignor, members, ..stamped(step) }, context);
    }

    fn push(&mut self, new: PastGeneration, context: &Context<'_>) {
        fn essence(past: &PastMember) -> (&Name, &Option<Vec<TopicPartitions>>) {
            (&past.member.id, &past.member.assignment)
        }
        let says_nothing_new = self.generations.back().is_some_and(|last| {
            (last.generation, last.deleted) == (new.generation, new.deleted)
                && last.members.iter().map(essence).eq(new.members.iter().map(essence))
        });
        if says_nothing_new {
            return;
        }
        self.bytes += bytes_of(&new);
        self.generations.push_back(new);
        while self.generations.len() > context.max_generations
            || (self.bytes > context.max_bytes && self.generations.len() > 2)
        {
            self.bytes -= self.generations.pop_front().as_ref().map_or(0, bytes_of);
            self.is_trimmed = true;
        }
    }
}

/// The topics that the steps name by id.
pub(super) fn topic_ids(steps: &[Step]) -> impl Iterator<Item = TopicId> {
    let targets = steps.iter().filter_map(|step| match step.entry() {
        Ok(Some(Entry::Target(_, Some(Target::Partitions(topics))))) => Some(topics),
        _ => None,
    });
    targets.flatten().map(|(id, _)| TopicId(id))
}

/// The steps hold a generation from before `time` to compare later ones with, or the first.
pub(super) fn has_generation_by(steps: &[Step], time: EpochMs) -> bool {
    let earliest = steps.iter().find_map(|step| match step.entry() {
        Ok(Some(Entry::Classic(Some(classic)))) => Some((step.time, classic.generation <= 1)),
        // The first epoch is 1 or 2, by the broker's version.
        Ok(Some(Entry::Epoch(Some(epoch)))) => Some((step.time, epoch <= 2)),
        _ => None,
    });
    earliest.is_some_and(|(written, is_first)| written <= time || is_first)
}

fn stamped(step: &Step) -> PastGeneration {
    PastGeneration { time: step.time, position: step.position, ..PastGeneration::default() }
}

fn past_member(
    id: &str,
    details: &MemberDetails<'_>,
    (metadata, assignment): (&[u8], &[u8]),
    (group, protocol_type, assignor): (&str, &str, &str),
) -> PastMember {
    let MemberDetails { instance_id, client_id, host, rebalance_timeout_ms, .. } = *details;
    let work = Work::Opaque { metadata, assignment };
    let described = DescribedMember { id, instance_id, client_id, host, work };
    let member = member(&described, group, protocol_type, assignor);
    PastMember { member, session_timeout_ms: None, rebalance_timeout_ms }
}

/// Roughly the memory that a generation takes.
fn bytes_of(generation: &PastGeneration) -> usize {
    let of_member = |past: &PastMember| {
        let topics = past.member.assignment.iter().flatten();
        let assigned: usize = topics.map(|topic| 96 + 4 * topic.partitions.len()).sum();
        400 + 64 * past.member.subscription.as_ref().map_or(0, Vec::len) + assigned
    };
    200 + generation.members.iter().map(of_member).sum::<usize>()
}
