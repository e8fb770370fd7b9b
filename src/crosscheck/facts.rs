//! What one client saw, as single facts that can be laid beside another client's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::text::ranges;
use crate::model::{
    Fault, Group, GroupKind, GroupState, Membership, Name, Offset, Reading, Snapshot,
    TopicPartition,
};

/// librdkafka's word for every state that only KIP-848 groups have.
const UNNAMED_STATE: &str = "Unknown";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// Absent when there is no such group.
    Type,
    State,
    Assignor,
    /// A member's client id, host and instance id.
    Member,
    Assignment,
    Commit,
    LogStart,
    StableEnd,
    End,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub fact: Fact,
    pub group: Option<Name>,
    pub member: Option<Name>,
    pub partition: Option<TopicPartition>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Value {
    Absent,
    Offset(Offset),
    Text(String),
}

/// A subject that is not here was seen to be absent, unless a fault covers it.
#[derive(Debug, Default)]
pub struct Facts {
    pub(super) values: BTreeMap<Subject, Reading<Value>>,
    /// The groups that were asked about.
    pub(super) groups: BTreeSet<Name>,
    /// Those of them that do not exist.
    pub(super) missing: BTreeSet<Name>,
    /// Why there may be other groups.
    pub(super) unlisted: Option<Fault>,
    pub(super) undescribed: BTreeMap<Name, Fault>,
    pub(super) unread_commits: BTreeMap<Name, Fault>,
    pub(super) blind_spots: BTreeMap<Name, BlindSpot>,
}

/// A kind of group that librdkafka cannot describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BlindSpot {
    /// Only the bounds of its logs are compared.
    Share,
    /// Only its commits and the bounds of its logs are compared.
    Streams,
    /// Connect workers and the like. Nothing is compared.
    NotConsumers,
}

/// A group, in the words of either client.
pub(super) struct Description {
    pub kind: &'static str,
    pub state: String,
    pub assignor: String,
    pub members: Vec<MemberDescription>,
}

pub(super) struct MemberDescription {
    pub id: Name,
    pub client_id: String,
    pub host: String,
    pub instance_id: Option<String>,
    pub assignment: Reading<Vec<TopicPartition>>,
}

impl Facts {
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut facts = Self { unlisted: snapshot.faults.first().cloned(), ..Self::default() };
        for group in &snapshot.groups {
            facts.add_group(snapshot, group);
        }
        for topic in &snapshot.topics {
            for (number, log) in
                (0..).zip(&topic.logs).filter_map(|(at, log)| Some((at, log.as_ref()?)))
            {
                let partition = TopicPartition::new(topic.name.clone(), number);
                facts.add_bound(Fact::LogStart, partition.clone(), log.start.clone());
                if let Some(stable_end) = &log.stable_end {
                    facts.add_bound(Fact::StableEnd, partition.clone(), stable_end.clone());
                }
                facts.add_bound(Fact::End, partition, log.end.clone());
            }
        }
        facts
    }

    /// Some group was seen, so the cluster has its offsets topic.
    pub fn saw_a_group(&self) -> bool {
        let is_seen = |name: &Name| {
            !self.undescribed.contains_key(name) || !self.unread_commits.contains_key(name)
        };
        self.groups.difference(&self.missing).any(is_seen)
    }

    pub fn blind_spots(&self) -> &BTreeMap<Name, BlindSpot> {
        &self.blind_spots
    }

    /// `None` when this client did not look.
    pub(super) fn get(&self, subject: &Subject) -> Option<Reading<Value>> {
        if let Some(value) = self.values.get(subject) {
            return Some(value.clone());
        }
        let group = subject.group.as_ref()?;
        let fault = match subject.fact {
            _ if !self.groups.contains(group) => self.unlisted.as_ref(),
            Fact::Commit => self.unread_commits.get(group),
            _ => self.undescribed.get(group),
        };
        Some(fault.cloned().map_or(Ok(Value::Absent), Err))
    }

    pub(super) fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.unlisted.iter().chain(self.undescribed.values()).chain(self.unread_commits.values())
    }

    fn add_group(&mut self, snapshot: &Snapshot, group: &Group) {
        let name = &group.name;
        self.groups.insert(name.clone());
        let blind_spot = match group.kind {
            Some(GroupKind::Share) => Some(BlindSpot::Share),
            Some(GroupKind::Streams) => Some(BlindSpot::Streams),
            _ => (!group.consumes()).then_some(BlindSpot::NotConsumers),
        };
        self.blind_spots.extend(blind_spot.map(|kind| (name.clone(), kind)));
        if group.is_missing() {
            self.missing.insert(name.clone());
            return;
        }
        if blind_spot.is_none() {
            let known = group.membership.as_ref().map_err(Fault::clone);
            self.add_description(name, known.map(|membership| describe(group, membership)));
        }
        self.unread_commits.extend(group.fault.clone().map(|fault| (name.clone(), fault)));
        for row in group.rows.iter().filter(|_| blind_spot != Some(BlindSpot::Share)) {
            if let Some(commit) = row.commit.clone().transpose() {
                let partition =
                    TopicPartition::new(snapshot.topic(row).name.clone(), row.partition);
                self.add_commit(name, partition, commit);
            }
        }
    }

    pub(super) fn add_description(&mut self, group: &Name, description: Reading<Description>) {
        let description = match description {
            Ok(description) => description,
            Err(fault) => return drop(self.undescribed.insert(group.clone(), fault)),
        };
        let mut add = |fact, member: Option<&Name>, text: Reading<String>| {
            let (group, member) = (Some(group.clone()), member.cloned());
            self.values
                .insert(Subject { fact, group, member, partition: None }, text.map(Value::Text));
        };
        add(Fact::Type, None, Ok(description.kind.to_owned()));
        add(Fact::State, None, Ok(description.state));
        if !description.assignor.is_empty() {
            add(Fact::Assignor, None, Ok(description.assignor));
        }
        for member in description.members {
            let instance = member.instance_id.map(|id| format!(" as {id}")).unwrap_or_default();
            let who = format!("{} on {}{instance}", member.client_id, member.host);
            add(Fact::Member, Some(&member.id), Ok(who));
            add(Fact::Assignment, Some(&member.id), member.assignment.map(assignment_text));
        }
    }

    pub(super) fn add_commit(&mut self, group: &Name, at: TopicPartition, commit: Reading<Offset>) {
        let (group, partition) = (Some(group.clone()), Some(at));
        let subject = Subject { fact: Fact::Commit, group, member: None, partition };
        self.values.insert(subject, commit.map(Value::Offset));
    }

    pub(super) fn add_bound(&mut self, fact: Fact, at: TopicPartition, bound: Reading<Offset>) {
        let subject = Subject { fact, group: None, member: None, partition: Some(at) };
        self.values.insert(subject, bound.map(Value::Offset));
    }
}

fn describe(group: &Group, membership: &Membership) -> Description {
    let members = membership.members.iter().map(|member| {
        let topics = member.assignment.iter().flatten();
        let owned = topics.flat_map(|owned| {
            owned.partitions.iter().map(|&number| TopicPartition::new(owned.topic.clone(), number))
        });
        let undecoded = member.fault.clone().filter(|_| member.assignment.is_none());
        MemberDescription {
            id: member.id.clone(),
            client_id: member.client_id.to_string(),
            host: member.host.to_string(),
            instance_id: member.instance_id.as_deref().map(str::to_owned),
            assignment: undecoded.map_or_else(|| Ok(owned.collect()), Err),
        }
    });
    let state = match &membership.state {
        GroupState::Assigning | GroupState::Reconciling | GroupState::Other(_) => UNNAMED_STATE,
        state => state.as_str(),
    };
    Description {
        kind: group.kind.unwrap_or(GroupKind::Classic).as_str(),
        state: state.to_owned(),
        assignor: membership.assignor.as_deref().unwrap_or_default().to_owned(),
        members: members.collect(),
    }
}

fn assignment_text(mut owned: Vec<TopicPartition>) -> String {
    owned.sort();
    owned.dedup();
    let topics = owned.chunk_by(|a, b| a.topic == b.topic).map(|same| {
        let numbers: Vec<_> = same.iter().map(|owned| owned.partition).collect();
        format!("{}:{}", same[0].topic, ranges(&numbers))
    });
    topics.collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Type => "type",
            Self::State => "state",
            Self::Assignor => "assignor",
            Self::Member => "member",
            Self::Assignment => "assignment",
            Self::Commit => "commit",
            Self::LogStart => "log start",
            Self::StableEnd => "stable end",
            Self::End => "end",
        })
    }
}
