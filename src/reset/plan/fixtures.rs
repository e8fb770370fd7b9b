//! A small cluster for tests: topic `t`, whose three partitions each run from 20 to 100.

use crate::model::{
    Cluster, GroupKind, GroupState, Member, Membership, Offset, Scope, TopicId, TopicPartition,
};
use crate::reset::facts::{Bounds, Commit, Facts, GroupFacts, Rights, TopicFacts};
use crate::reset::request::{Guards, Request, Target};

pub const NOW: i64 = 1_798_884_000_000;

pub fn t(partition: i32) -> TopicPartition {
    TopicPartition::new("t", partition)
}

/// Group `g`, empty, with these commits on partitions 0, 1 and 2.
pub fn facts(commits: [Option<Offset>; 3]) -> Facts {
    let committed = (0..).zip(commits).filter_map(|(partition, offset)| {
        Some((t(partition), Ok(Some(Commit { offset: offset?, metadata: "state".into() }))))
    });
    let membership = Membership {
        state: GroupState::Empty,
        protocol_type: "consumer".into(),
        assignor: None,
        members: [].into(),
        assignment_epoch: None,
    };
    let group = GroupFacts {
        name: "g".into(),
        kind: Some(GroupKind::Classic),
        membership: Ok(Some(membership)),
        rights: Rights::default(),
        commits: Ok(committed.collect()),
        share_lags: Default::default(),
        copied: None,
    };
    let topic = TopicFacts { id: TopicId::new([7; 16]), partitions: 3, rights: Rights::default() };
    Facts {
        cluster: Cluster { label: "prod".into(), id: Some("c1".into()), ..Cluster::default() },
        time: NOW,
        groups: vec![group],
        topics: [("t".into(), Ok(topic))].into_iter().collect(),
        logs: (0..3).map(|it| (t(it), Ok(Bounds { start: 20, end: 100 }))).collect(),
        ..Facts::default()
    }
}

pub fn join(facts: &mut Facts, member: Member) {
    let Ok(Some(membership)) = &mut facts.groups[0].membership else { panic!("g exists") };
    membership.members = membership.members.iter().cloned().chain([member]).collect();
}

/// All of `t`, for group `g`.
pub fn request(target: Target) -> Request {
    let topics = if target.listing().is_some() { vec![] } else { vec!["t".parse().unwrap()] };
    Request { scope: Scope { topics, ..Scope::named(["g"]) }, target, guards: Guards::default() }
}
