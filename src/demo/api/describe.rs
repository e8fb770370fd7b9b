//! The four ways to describe a group, one for each kind.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    ApiKey, ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse, DescribeGroupsRequest,
    DescribeGroupsResponse, GroupId, ShareGroupDescribeRequest, ShareGroupDescribeResponse,
    StreamsGroupDescribeRequest, StreamsGroupDescribeResponse,
    consumer_group_describe_response as consumer, describe_groups_response as classic,
    share_group_describe_response as share, streams_group_describe_response as streams,
};

use super::{Broker, Outcome, Subject, text};
use crate::demo::{Group, Kind, Member};

/// A group at this moment.
struct Seen<'a> {
    group: &'a Group,
    state: &'a str,
    generation: i32,
    members: Vec<Member>,
    operations: i32,
}

/// What the three newer kinds say alike, in types that have only their field names in common.
macro_rules! described {
    ($kind:ident, $id:expr, $seen:expr, $finish:expr) => {{
        let reply = $kind::DescribedGroup::default().with_group_id($id.clone());
        match $seen {
            Err(error) => reply.with_error_code(error.code()),
            Ok(seen) => {
                let reply = reply
                    .with_group_state(text(seen.state))
                    .with_group_epoch(seen.generation)
                    .with_assignment_epoch(seen.generation)
                    .with_authorized_operations(seen.operations);
                let members = seen.members.iter().map(|member| {
                    // One that has not reached its target is still in the epoch before.
                    $kind::Member::default()
                        .with_member_id(text(&member.id))
                        .with_member_epoch(seen.generation - i32::from(member.target.is_some()))
                        .with_client_id(text(&member.client_id))
                        .with_client_host(text(&member.host))
                });
                $finish(reply.with_members(members.collect()), &seen)
            }
        }
    }};
}

macro_rules! assignment {
    ($kind:ident, $broker:expr, $owned:expr) => {{
        let topics = $owned.iter().map(|(topic, partitions)| {
            $kind::TopicPartitions::default()
                .with_topic_id($broker.topic_id(topic))
                .with_topic_name(text(topic))
                .with_partitions(partitions.clone())
        });
        $kind::Assignment::default().with_topic_partitions(topics.collect())
    }};
}

impl Broker<'_> {
    pub(super) fn describe_groups(
        &self,
        request: &DescribeGroupsRequest,
    ) -> DescribeGroupsResponse {
        let asked = request.include_authorized_operations;
        let describe = |id: &GroupId| {
            let reply = classic::DescribedGroup::default().with_group_id(id.clone());
            let seen = match self.see(id, Kind::Classic, asked) {
                Ok(seen) => seen,
                Err(ResponseError::GroupIdNotFound) if self.call.version < 6 => {
                    let operations = self.operations(asked, Subject::group(id));
                    return reply
                        .with_group_state(text("Dead"))
                        .with_authorized_operations(operations);
                }
                Err(error) => return reply.with_error_code(error.code()),
            };
            let stable = seen.state == "Stable";
            let members = seen.members.iter().map(|member| {
                let bytes = stable.then(|| member.classic_bytes(seen.generation));
                let (metadata, assignment) = bytes.unwrap_or_default();
                classic::DescribedGroupMember::default()
                    .with_member_id(text(&member.id))
                    .with_group_instance_id(member.instance_id.as_deref().map(text))
                    .with_client_id(text(&member.client_id))
                    .with_client_host(text(&member.host))
                    .with_member_metadata(metadata)
                    .with_member_assignment(assignment)
            });
            reply
                .with_group_state(text(seen.state))
                .with_protocol_type(text(&seen.group.protocol_type))
                .with_protocol_data(text(if stable { &seen.group.assignor } else { "" }))
                .with_members(members.collect())
                .with_authorized_operations(seen.operations)
        };
        DescribeGroupsResponse::default().with_groups(request.groups.iter().map(describe).collect())
    }

    pub(super) fn describe_consumer_groups(
        &self,
        request: &ConsumerGroupDescribeRequest,
    ) -> ConsumerGroupDescribeResponse {
        let finish = |mut reply: consumer::DescribedGroup, seen: &Seen| {
            for (described, member) in reply.members.iter_mut().zip(&seen.members) {
                let target = member.target.as_deref().unwrap_or(member.owned());
                described.instance_id = member.instance_id.as_deref().map(text);
                described.subscribed_topic_names =
                    member.topics.iter().map(|it| text(it)).collect();
                described.assignment = assignment!(consumer, self, member.owned());
                described.target_assignment = assignment!(consumer, self, target);
                described.member_type = 1;
            }
            reply.with_assignor_name(text(&seen.group.assignor))
        };
        // Kafka 3 advertises the API while the feature is off.
        let enabled = self.cluster.highest(ApiKey::ConsumerGroupDescribe) > Some(0);
        let enabled = enabled.then_some(()).ok_or(ResponseError::UnsupportedVersion);
        let groups = request.group_ids.iter().map(|id| {
            let seen = self.see(id, Kind::Consumer, request.include_authorized_operations);
            described!(consumer, id, enabled.and(seen), finish)
        });
        ConsumerGroupDescribeResponse::default().with_groups(groups.collect())
    }

    pub(super) fn describe_share_groups(
        &self,
        request: &ShareGroupDescribeRequest,
    ) -> ShareGroupDescribeResponse {
        let finish = |mut reply: share::DescribedGroup, seen: &Seen| {
            for (described, member) in reply.members.iter_mut().zip(&seen.members) {
                described.subscribed_topic_names =
                    member.topics.iter().map(|it| text(it)).collect();
                described.assignment = assignment!(share, self, member.owned());
            }
            reply.with_assignor_name(text(&seen.group.assignor))
        };
        let groups = request.group_ids.iter().map(|id| {
            let seen = self.see(id, Kind::Share, request.include_authorized_operations);
            described!(share, id, seen, finish)
        });
        ShareGroupDescribeResponse::default().with_groups(groups.collect())
    }

    /// Each topic is the source of its own subtopology, which is named after it.
    pub(super) fn describe_streams_groups(
        &self,
        request: &StreamsGroupDescribeRequest,
    ) -> StreamsGroupDescribeResponse {
        let tasks = |owned: &[(String, Vec<i32>)]| {
            let tasks = owned.iter().map(|(topic, partitions)| {
                let task = streams::TaskIds::default().with_subtopology_id(subtopology_id(topic));
                task.with_partitions(partitions.clone())
            });
            streams::Assignment::default().with_active_tasks(tasks.collect())
        };
        let finish = |mut reply: streams::DescribedGroup, seen: &Seen| {
            for (described, member) in reply.members.iter_mut().zip(&seen.members) {
                described.instance_id = member.instance_id.as_deref().map(text);
                described.assignment = tasks(member.owned());
                described.target_assignment =
                    tasks(member.target.as_deref().unwrap_or(member.owned()));
            }
            let subscribed = seen.members.iter().flat_map(|member| &member.topics);
            let sources: BTreeSet<_> = subscribed.chain(seen.group.commits.keys()).collect();
            let parts = sources.into_iter().map(|topic| {
                let part =
                    streams::Subtopology::default().with_subtopology_id(subtopology_id(topic));
                part.with_source_topics(vec![text(topic)])
            });
            let topology = streams::Topology::default().with_subtopologies(Some(parts.collect()));
            reply.with_topology(Some(topology)).with_assignor_name(Some(text(&seen.group.assignor)))
        };
        let groups = request.group_ids.iter().map(|id| {
            let seen = self.see(id, Kind::Streams, request.include_authorized_operations);
            described!(streams, id, seen, finish)
        });
        StreamsGroupDescribeResponse::default().with_groups(groups.collect())
    }

    fn see(&self, name: &str, kind: Kind, with_operations: bool) -> Outcome<Seen<'_>> {
        let group = self.coordinated(name)?.filter(|group| group.kind == kind);
        let group = group.ok_or(ResponseError::GroupIdNotFound)?;
        let now = self.cluster.now;
        let members = group.members_at(now, &self.cluster.topics);
        if kind != Kind::Classic {
            // One assigned topic that may not be described hides the whole group.
            let hidden = members.iter().flat_map(Member::owned).any(|(topic, _)| {
                let subject = Subject::group(name).topic(topic);
                self.cluster.troubles.would_deny(self.call.api, self.call, subject)
            });
            if hidden {
                return Err(ResponseError::TopicAuthorizationFailed);
            }
        }
        Ok(Seen {
            group,
            state: group.state_at(now),
            generation: group.generation_at(now),
            members,
            operations: self.operations(with_operations, Subject::group(name)),
        })
    }
}

fn subtopology_id(topic: &str) -> kafka_protocol::protocol::StrBytes {
    format!("from-{topic}").into()
}
