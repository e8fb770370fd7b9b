//! Commits, and classic group members made by hand.

use std::collections::BTreeMap;
use std::io;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::describe_groups_response::DescribedGroup;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    ConsumerProtocolAssignment, ConsumerProtocolSubscription, DescribeGroupsRequest,
    FindCoordinatorRequest, GroupId, JoinGroupRequest, LeaveGroupRequest, ListGroupsRequest,
    OffsetCommitRequest, OffsetFetchRequest, SyncGroupRequest,
};
use kafka_protocol::protocol::{Encodable, Request};

use super::{Client, check, name, text};
use crate::{eventually, until};

/// A topic, a partition and an offset.
type Offset<'a> = (&'a str, i32, i64);

/// A member to be. With an hour's session timeout, it stays without heartbeats.
#[derive(Clone)]
pub struct Join {
    pub group: String,
    pub protocol_type: String,
    pub protocol: String,
    pub instance_id: Option<String>,
    pub metadata: Vec<u8>,
    /// `None` withholds SyncGroup, which leaves the group in CompletingRebalance.
    pub assignment: Option<Vec<u8>>,
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: i32,
}

impl Join {
    /// A well-formed consumer that subscribes to these topics and owns these partitions.
    pub fn consumer(group: &str, owned: &[(&str, &[i32])]) -> Self {
        let topics: Vec<_> = owned.iter().map(|(topic, _)| *topic).collect();
        Self {
            group: group.into(),
            protocol_type: "consumer".into(),
            protocol: "range".into(),
            instance_id: None,
            metadata: subscription(&topics),
            assignment: Some(assignment(owned)),
            session_timeout_ms: 3_600_000,
            rebalance_timeout_ms: 3_600_000,
        }
    }
}

pub fn subscription(topics: &[&str]) -> Vec<u8> {
    let topics = topics.iter().map(|topic| text(topic)).collect();
    versioned(&ConsumerProtocolSubscription::default().with_topics(topics))
}

pub fn assignment(owned: &[(&str, &[i32])]) -> Vec<u8> {
    let topics = owned.iter().map(|(topic, partitions)| {
        TopicPartition::default().with_topic(name(topic)).with_partitions(partitions.to_vec())
    });
    versioned(&ConsumerProtocolAssignment::default().with_assigned_partitions(topics.collect()))
}

fn versioned(message: &impl Encodable) -> Vec<u8> {
    let mut bytes = 1_i16.to_be_bytes().to_vec();
    message.encode(&mut bytes, 1).expect("encode member bytes");
    bytes
}

/// A member that has joined. Dropping it sends nothing, so it stays in its group.
pub struct Member {
    pub member_id: String,
    pub generation: i32,
    group: String,
    client: Client,
}

impl Member {
    pub fn commit(&self, offsets: &[Offset]) {
        let request = commit_request(&self.group, offsets, "")
            .with_member_id(text(&self.member_id))
            .with_generation_id_or_member_epoch(self.generation);
        self.client.send_commit(&request);
    }

    pub fn leave(self) {
        let identity = MemberIdentity::default().with_member_id(text(&self.member_id));
        let request = LeaveGroupRequest::default()
            .with_group_id(group_id(&self.group))
            .with_members(vec![identity]);
        self.client.ask_coordinator(&self.group, 4, &request, |reply| vec![reply.error_code]);
    }
}

impl Client {
    pub fn coordinator(&self, group: &str) -> i32 {
        eventually("a coordinator", || self.find_coordinator(group))
    }

    /// Commits from outside, as an `assign()` consumer does. It creates the group.
    pub fn commit(&self, group: &str, offsets: &[Offset]) {
        self.commit_with_metadata(group, offsets, "");
    }

    pub fn commit_with_metadata(&self, group: &str, offsets: &[Offset], metadata: &str) {
        self.send_commit(&commit_request(group, offsets, metadata));
    }

    pub fn committed(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        self.commits(group).remove(&(topic.into(), partition))
    }

    pub fn commits(&self, group: &str) -> BTreeMap<(String, i32), i64> {
        let commits = self.commits_with_metadata(group).into_iter();
        commits.map(|(partition, (offset, _))| (partition, offset)).collect()
    }

    pub fn commits_with_metadata(&self, group: &str) -> BTreeMap<(String, i32), (i64, String)> {
        let request =
            OffsetFetchRequest::default().with_group_id(group_id(group)).with_topics(None);
        let reply = self.ask_coordinator(group, 7, &request, |reply| vec![reply.error_code]);
        let mut commits = BTreeMap::new();
        for topic in reply.topics {
            for commit in topic.partitions.into_iter().filter(|each| each.committed_offset >= 0) {
                let metadata = commit.metadata.unwrap_or_default().to_string();
                let partition = (topic.name.to_string(), commit.partition_index);
                commits.insert(partition, (commit.committed_offset, metadata));
            }
        }
        commits
    }

    /// The state of every group of every kind, by name.
    pub fn groups(&self) -> BTreeMap<String, String> {
        eventually("the list of groups", || {
            let mut groups = BTreeMap::new();
            for broker in self.live_brokers() {
                let reply = self.send(broker, 4, &ListGroupsRequest::default())?;
                check("listing groups", reply.error_code)?;
                let listed = reply.groups.iter();
                groups.extend(listed.map(|g| (g.group_id.to_string(), g.group_state.to_string())));
            }
            io::Result::Ok(groups)
        })
    }

    /// Waits until a group of any kind is in `state`, such as `Stable` or `Empty`.
    #[track_caller]
    pub fn wait_for_state(&self, group: &str, state: &str) {
        eventually(&format!("{group} to be {state}"), || match self.groups().remove(group) {
            Some(found) if found == state => Ok(()),
            other => Err(other),
        });
    }

    pub fn describe_classic(&self, group: &str) -> DescribedGroup {
        let request = DescribeGroupsRequest::default().with_groups(vec![group_id(group)]);
        let codes =
            |reply: &<DescribeGroupsRequest as Request>::Response| vec![reply.groups[0].error_code];
        self.ask_coordinator(group, 5, &request, codes).groups.remove(0)
    }

    /// Joins as a group's only member.
    pub fn join(&self, join: Join) -> Member {
        self.join_together(&[join]).remove(0)
    }

    /// Makes one generation of several members of one group, which has none so far.
    pub fn join_together(&self, joins: &[Join]) -> Vec<Member> {
        let group = &joins[0].group;
        let attempt = |join: &Join, member_id: &str| {
            let protocol = JoinGroupRequestProtocol::default()
                .with_name(text(&join.protocol))
                .with_metadata(join.metadata.clone().into());
            let request = JoinGroupRequest::default()
                .with_group_id(group_id(group))
                .with_member_id(text(member_id))
                .with_group_instance_id(join.instance_id.as_deref().map(text))
                .with_session_timeout_ms(join.session_timeout_ms)
                .with_rebalance_timeout_ms(join.rebalance_timeout_ms)
                .with_protocol_type(text(&join.protocol_type))
                .with_protocols(vec![protocol]);
            self.ask_coordinator(group, 7, &request, |reply| {
                let needs_id = reply.error_code == ResponseError::MemberIdRequired.code();
                if needs_id { Vec::new() } else { vec![reply.error_code] }
            })
        };
        let enter = |join: &Join| {
            let reply = attempt(join, "");
            if reply.error_code == 0 { reply } else { attempt(join, &reply.member_id) }
        };
        // The first member leads. The rebalance that the others start lasts until it rejoins.
        let mut joined = vec![enter(&joins[0])];
        if joins.len() > 1 {
            std::thread::scope(|scope| {
                let others: Vec<_> =
                    joins[1..].iter().map(|join| scope.spawn(|| enter(join))).collect();
                until("all to join", || self.describe_classic(group).members.len() == joins.len());
                joined[0] = attempt(&joins[0], &joined[0].member_id);
                joined.extend(others.into_iter().map(|other| other.join().expect("join a group")));
            });
        }
        let assignments = joins.iter().zip(&joined).map(|(join, reply)| {
            let assigned = SyncGroupRequestAssignment::default()
                .with_member_id(reply.member_id.clone())
                .with_assignment(join.assignment.clone()?.into());
            Some(assigned)
        });
        if let Some(assignments) = assignments.collect() {
            let request = SyncGroupRequest::default()
                .with_group_id(group_id(group))
                .with_generation_id(joined[0].generation_id)
                .with_member_id(joined[0].leader.clone())
                .with_assignments(assignments);
            self.ask_coordinator(group, 4, &request, |reply| vec![reply.error_code]);
        }
        let member = |reply: &<JoinGroupRequest as Request>::Response| Member {
            member_id: reply.member_id.to_string(),
            generation: reply.generation_id,
            group: group.clone(),
            client: self.clone(),
        };
        joined.iter().map(member).collect()
    }

    fn send_commit(&self, request: &OffsetCommitRequest) {
        self.ask_coordinator(&request.group_id, 8, request, |reply| {
            let partitions = reply.topics.iter().flat_map(|topic| &topic.partitions);
            partitions.map(|partition| partition.error_code).collect()
        });
    }

    fn find_coordinator(&self, group: &str) -> io::Result<i32> {
        let request = FindCoordinatorRequest::default().with_key(text(group));
        let mut replies = self.broker_ids().map(|broker| self.send(broker, 3, &request));
        let reply = replies.find_map(Result::ok).ok_or(io::ErrorKind::NotConnected)?;
        check("finding a coordinator", reply.error_code).map(|()| reply.node_id.0)
    }

    /// Sends any request to a group's coordinator, until none of the reply's `codes` is an error.
    pub fn ask_coordinator<R: Request>(
        &self,
        group: &str,
        version: i16,
        request: &R,
        codes: impl Fn(&R::Response) -> Vec<i16>,
    ) -> R::Response {
        let what = format!("request {} about group {group:?}", R::KEY);
        eventually(&what, || {
            let reply = self.send(self.find_coordinator(group)?, version, request)?;
            codes(&reply).into_iter().try_for_each(|code| check(&what, code)).map(|()| reply)
        })
    }
}

fn commit_request(group: &str, offsets: &[Offset], metadata: &str) -> OffsetCommitRequest {
    let mut by_topic = BTreeMap::<&str, Vec<_>>::new();
    for &(topic, partition, offset) in offsets {
        let commit = OffsetCommitRequestPartition::default()
            .with_partition_index(partition)
            .with_committed_offset(offset)
            .with_committed_metadata(Some(text(metadata)));
        by_topic.entry(topic).or_default().push(commit);
    }
    let topics = by_topic.into_iter().map(|(topic, commits)| {
        OffsetCommitRequestTopic::default().with_name(name(topic)).with_partitions(commits)
    });
    OffsetCommitRequest::default().with_group_id(group_id(group)).with_topics(topics.collect())
}

fn group_id(group: &str) -> GroupId {
    GroupId(text(group))
}
