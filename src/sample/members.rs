//! The state and members of groups, through whichever API each kind of group answers to.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use futures_util::future::join4;
use tokio::time::Instant;

use super::listing::Candidate;
use crate::client::{Client, Connection, Route, Task, align};
use crate::model::{
    Fault, FaultKind, Generation, GenerationSource, GroupKind, GroupState, Member, Membership,
    Name, Reading, TopicPartitions,
};
use crate::wire::consumer_protocol::{self, Assigned};
use crate::wire::describe::{self, Describe, DescribedGroup, DescribedMember, Dialect, Work};
use crate::wire::metadata::Operations;
use crate::wire::{DecodeError, ErrorCode};

const DESCRIBE: Task = Task { action: "describe", needs: "Describe" };

#[derive(Clone, Debug)]
pub struct Description {
    pub kind: GroupKind,
    pub membership: Membership,
    pub generation: Option<Generation>,
    /// When asked for, from Kafka 2.3 on.
    pub authorized_operations: Option<Operations>,
    /// Of all that the broker said. While it stays the same, the members are not decoded again.
    pub digest: u64,
}

/// In the order of `groups`. A fault of kind `NotFound` means that no API knows the group.
pub async fn describe(
    client: &Client,
    groups: &[Candidate],
    authorized_operations: bool,
    deadline: Instant,
) -> Vec<Reading<Description>> {
    let pass = Pass { client, groups, authorized_operations, deadline };
    let mut found: Vec<Option<Reading<Description>>> = vec![None; groups.len()];
    pass.run(&mut found, |group, kind| group.kinds.contains(&kind)).await;
    // The group may have changed its protocol since it was listed.
    pass.run(&mut found, |group, kind| !group.kinds.contains(&kind)).await;
    // It may also have changed between two of those requests, so that both disowned it.
    pass.run(&mut found, |_, kind| matches!(kind, GroupKind::Classic | GroupKind::Consumer)).await;
    let settle = |(found, group): (Option<_>, &Candidate)| {
        found.unwrap_or_else(|| Err(Fault::no_such_group(&group.name)))
    };
    found.into_iter().zip(groups).map(settle).collect()
}

struct Pass<'a> {
    client: &'a Client,
    groups: &'a [Candidate],
    authorized_operations: bool,
    deadline: Instant,
}

impl Pass<'_> {
    /// Asks the four APIs at once, each about the groups not found yet that `wanted` picks.
    async fn run(
        &self,
        found: &mut [Option<Reading<Description>>],
        wanted: impl Fn(&Candidate, GroupKind) -> bool,
    ) {
        let pick = |kind| {
            let is_open =
                |&(index, group): &(usize, _)| found[index].is_none() && wanted(group, kind);
            (kind, self.groups.iter().enumerate().filter(is_open).collect())
        };
        let answers = join4(
            self.ask::<describe::Classic>(pick(GroupKind::Classic)),
            self.ask::<describe::Consumer>(pick(GroupKind::Consumer)),
            self.ask::<describe::Share>(pick(GroupKind::Share)),
            self.ask::<describe::Streams>(pick(GroupKind::Streams)),
        );
        for (index, answer) in <[_; 4]>::from(answers.await).into_iter().flatten() {
            if answer.is_ok() || found[index].is_none() {
                found[index] = Some(answer);
            }
        }
    }

    /// Leaves out the groups that are not of this kind.
    async fn ask<D: Dialect>(
        &self,
        (kind, groups): (GroupKind, Vec<(usize, &Candidate)>),
    ) -> Vec<(usize, Reading<Description>)> {
        let ask = async |connection: &Connection, groups: &[&(usize, &Candidate)]| {
            let names: Vec<&str> = groups.iter().map(|(_, group)| &*group.name).collect();
            let request = Describe::<D>::new(&names, self.authorized_operations);
            let reply = connection.send(&request).await?;
            let answer = |group: &DescribedGroup<'_>| match group.error.check() {
                Ok(()) if group.state == "Dead" => Err(ErrorCode::GROUP_ID_NOT_FOUND.into()),
                checked => checked.map_err(Into::into),
            };
            let described = reply.decode()?;
            let answers = described.iter().map(|it| (it.name, answer(it).map(|()| it)));
            let answers = align(names.iter().copied(), answers).into_iter().zip(groups);
            Ok(answers.map(|(answer, (_, asked))| Ok(description(kind, answer?, asked))).collect())
        };
        let answers = self
            .client
            .fan_out(DESCRIBE, &groups, |(_, g)| Route::Coordinator(&g.name), self.deadline, ask)
            .await;
        let is_other_kind = |group: &Candidate, fault: &Fault| match fault.kind() {
            FaultKind::NotFound => true,
            FaultKind::Unsupported => kind != GroupKind::Classic && group.kinds != [kind],
            _ => false,
        };
        let keep = |((index, group), answer): ((usize, &Candidate), Reading<Description>)| {
            (!answer.as_ref().is_err_and(|f| is_other_kind(group, f))).then_some((index, answer))
        };
        groups.into_iter().zip(answers).filter_map(keep).collect()
    }
}

fn description(kind: GroupKind, group: &DescribedGroup<'_>, asked: &Candidate) -> Description {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    let digest = HASHER.hash_one((kind, group));
    let membership = match &asked.described {
        Some((before, membership)) if *before == digest => membership.clone(),
        _ => membership(kind, group),
    };
    let held = membership.members.iter().filter_map(|member| member.epoch);
    let generation = match group.epoch {
        Some(value) => {
            Some(Generation { value, exact: true, source: GenerationSource::GroupEpoch })
        }
        None => held.max().map(|held| Generation {
            value: held.saturating_add(1),
            exact: false,
            source: GenerationSource::MemberMetadata,
        }),
    };
    let authorized_operations = group.authorized_operations;
    Description { kind, membership, generation, authorized_operations, digest }
}

fn membership(kind: GroupKind, group: &DescribedGroup<'_>) -> Membership {
    // Compatible services leave the state of an idle group blank.
    let idle = group.state.is_empty() && group.members.is_empty();
    let state = if idle { GroupState::Empty } else { GroupState::parse(group.state) };
    let convert = |described| member(described, group.name, group.protocol_type, group.assignor);
    let mut members: Vec<_> = group.members.iter().map(convert).collect();
    members.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    if kind == GroupKind::Classic && state == GroupState::Stable {
        // A standby may be given no bytes at all.
        for member in members.iter_mut().filter(|m| m.subscription.is_some() && m.fault.is_none()) {
            member.assignment.get_or_insert_default();
        }
    }
    Membership {
        state,
        protocol_type: group.protocol_type.into(),
        assignor: (!group.assignor.is_empty()).then(|| group.assignor.into()),
        members: members.into(),
        assignment_epoch: group.assignment_epoch,
    }
}

/// Bytes that cannot be decoded cost this member its subscription or assignment, and no more.
pub fn member(
    described: &DescribedMember<'_>,
    group: &str,
    protocol_type: &str,
    assignor: &str,
) -> Member {
    let mut member = Member {
        id: described.id.into(),
        instance_id: described.instance_id.map(Name::from),
        client_id: described.client_id.into(),
        host: described.host.strip_prefix('/').unwrap_or(described.host).into(),
        ..Member::default()
    };
    let names = |topics: &[&str]| topics.iter().map(|&topic| Name::from(topic)).collect();
    let undecodable = |what: &str, error: DecodeError| {
        // With no member id, so that a thousand broken members fold into one fault.
        let message = format!("cannot decode a member's {what} in group {group:?}: {error}");
        Some(Fault::new(FaultKind::Malformed, message))
    };
    match described.work {
        Work::Known { epoch, ref subscription, pattern, ref assignment, ref target } => {
            member.epoch = Some(epoch);
            member.subscription = subscription.as_deref().map(names);
            member.pattern = pattern.map(Name::from);
            member.assignment = Some(topic_partitions(assignment));
            member.target = target.as_deref().map(topic_partitions);
        }
        Work::Opaque { metadata, assignment } if protocol_type == "consumer" => {
            match (!metadata.is_empty())
                .then(|| consumer_protocol::subscription(metadata, assignor))
            {
                Some(Ok(subscription)) => {
                    member.subscription = Some(names(&subscription.topics));
                    member.epoch = subscription.generation;
                }
                Some(Err(error)) => member.fault = undecodable("subscription", error),
                None => {}
            }
            match (!assignment.is_empty()).then(|| consumer_protocol::assignment(assignment)) {
                Some(Ok(assigned)) => member.assignment = Some(topic_partitions(&assigned)),
                Some(Err(error)) => member.fault = undecodable("assignment", error),
                None => {}
            }
        }
        Work::Opaque { .. } => {}
    }
    member
}

/// Sorted, with each topic and partition once, so that equal assignments compare equal.
pub fn topic_partitions(assigned: &[Assigned<'_>]) -> Vec<TopicPartitions> {
    let mut sorted: Vec<_> = assigned.iter().filter(|a| !a.partitions.is_empty()).collect();
    sorted.sort_unstable_by_key(|assigned| assigned.topic);
    let merge = |same: &[&Assigned<'_>]| {
        let mut partitions: Vec<_> =
            same.iter().flat_map(|a| a.partitions.iter().copied()).collect();
        partitions.sort_unstable();
        partitions.dedup();
        TopicPartitions { topic: same[0].topic.into(), partitions }
    };
    sorted.chunk_by(|a, b| a.topic == b.topic).map(merge).collect()
}
