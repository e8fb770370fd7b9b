//! Changes from outside a group, refused wherever a broker refuses them.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_share_group_offsets_response::{
    AlterShareGroupOffsetsResponsePartition, AlterShareGroupOffsetsResponseTopic,
};
use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::delete_share_group_offsets_response::DeleteShareGroupOffsetsResponseTopic;
use kafka_protocol::messages::leave_group_response::MemberResponse;
use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::offset_delete_response::{
    OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};
use kafka_protocol::messages::{
    AlterShareGroupOffsetsRequest, AlterShareGroupOffsetsResponse, DeleteGroupsRequest,
    DeleteGroupsResponse, DeleteShareGroupOffsetsRequest, DeleteShareGroupOffsetsResponse,
    LeaveGroupRequest, LeaveGroupResponse, OffsetCommitRequest, OffsetCommitResponse,
    OffsetDeleteRequest, OffsetDeleteResponse, ProduceRequest, ProduceResponse,
};

use super::{Broker, Outcome, Subject, code};
use crate::demo::offsets_log::partition_of;
use crate::demo::{Commit, Group, Kind};

const LARGEST_METADATA: usize = 4096;

impl Broker<'_> {
    /// Offsets are not checked against the log, and a missing group is created.
    pub(super) fn offset_commit(&mut self, request: &OffsetCommitRequest) -> OffsetCommitResponse {
        let group = request.group_id.as_str();
        let allowed = self.coordinated(group).and_then(|found| match found {
            Some(found) if found.kind == Kind::Share => Err(ResponseError::GroupIdNotFound),
            Some(found) if !found.members.is_empty() => Err(ResponseError::UnknownMemberId),
            _ if request.generation_id_or_member_epoch >= 0 => {
                Err(ResponseError::IllegalGeneration)
            }
            _ => Ok(()),
        });
        let topics = request.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let metadata = asked.committed_metadata.as_deref().unwrap_or_default();
                let outcome = allowed.and_then(|()| {
                    if metadata.len() > LARGEST_METADATA {
                        return Err(ResponseError::OffsetMetadataTooLarge);
                    }
                    let commit = Commit::at(asked.committed_offset).metadata(metadata);
                    self.store(Group::standalone, group, &topic.name, asked.partition_index, commit)
                });
                OffsetCommitResponsePartition::default()
                    .with_partition_index(asked.partition_index)
                    .with_error_code(code(&outcome))
            });
            let reply = OffsetCommitResponseTopic::default().with_name(topic.name.clone());
            reply.with_partitions(partitions.collect())
        });
        OffsetCommitResponse::default().with_topics(topics.collect())
    }

    pub(super) fn alter_share_offsets(
        &mut self,
        request: &AlterShareGroupOffsetsRequest,
    ) -> AlterShareGroupOffsetsResponse {
        let group = request.group_id.as_str();
        let allowed = self.coordinated(group).and_then(|found| found.map_or(Ok(()), idle_share));
        let topics = request.topics.iter().filter(|_| allowed.is_ok()).map(|topic| {
            let name = &topic.topic_name;
            let reply = AlterShareGroupOffsetsResponseTopic::default()
                .with_topic_name(name.clone())
                .with_topic_id(self.topic_id(name));
            let partitions = topic.partitions.iter().map(|asked| {
                let commit = Commit::at(asked.start_offset);
                let outcome = self.store(Group::share, group, name, asked.partition_index, commit);
                AlterShareGroupOffsetsResponsePartition::default()
                    .with_partition_index(asked.partition_index)
                    .with_error_code(code(&outcome))
            });
            reply.with_partitions(partitions.collect())
        });
        let reply = AlterShareGroupOffsetsResponse::default().with_error_code(code(&allowed));
        reply.with_responses(topics.collect())
    }

    pub(super) fn offset_delete(&mut self, request: &OffsetDeleteRequest) -> OffsetDeleteResponse {
        let group = request.group_id.as_str();
        let allowed = self.existing(group).and_then(|found| match &*found.protocol_type {
            "share" => Err(ResponseError::GroupIdNotFound),
            "consumer" | "streams" => Ok(()),
            _ => empty(found),
        });
        let topics = request.topics.iter().filter(|_| allowed.is_ok()).map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let outcome = self.forget(group, &topic.name, asked.partition_index);
                OffsetDeleteResponsePartition::default()
                    .with_partition_index(asked.partition_index)
                    .with_error_code(code(&outcome))
            });
            let reply = OffsetDeleteResponseTopic::default().with_name(topic.name.clone());
            reply.with_partitions(partitions.collect())
        });
        OffsetDeleteResponse::default()
            .with_error_code(code(&allowed))
            .with_topics(topics.collect())
    }

    pub(super) fn delete_share_offsets(
        &mut self,
        request: &DeleteShareGroupOffsetsRequest,
    ) -> DeleteShareGroupOffsetsResponse {
        let group = request.group_id.as_str();
        let allowed = self.existing(group).and_then(idle_share);
        let topics = request.topics.iter().filter(|_| allowed.is_ok()).map(|topic| {
            let name = &topic.topic_name;
            let outcome = self.injected(Subject::group(group).topic(name)).and_then(|()| {
                let commits = self.cluster.group_mut(group).commits.remove(name.as_str());
                commits.ok_or(ResponseError::UnknownTopicOrPartition)
            });
            DeleteShareGroupOffsetsResponseTopic::default()
                .with_topic_name(name.clone())
                .with_topic_id(self.topic_id(name))
                .with_error_code(code(&outcome))
        });
        let reply = DeleteShareGroupOffsetsResponse::default().with_error_code(code(&allowed));
        reply.with_responses(topics.collect())
    }

    pub(super) fn delete_groups(&mut self, request: &DeleteGroupsRequest) -> DeleteGroupsResponse {
        let results = request.groups_names.iter().map(|id| {
            let outcome = self.existing(id).and_then(empty).map(|()| self.cluster.delete_group(id));
            DeletableGroupResult::default()
                .with_group_id(id.clone())
                .with_error_code(code(&outcome))
        });
        DeleteGroupsResponse::default().with_results(results.collect())
    }

    pub(super) fn leave_group(&mut self, request: &LeaveGroupRequest) -> LeaveGroupResponse {
        let group = request.group_id.as_str();
        let reply = LeaveGroupResponse::default();
        if let Err(error) = self.coordinated(group) {
            return reply.with_error_code(error.code());
        }
        let mut remove = |member_id: &str, instance_id: Option<&str>| {
            let mut members = self.cluster.groups.get(group).into_iter().flat_map(|it| &it.members);
            let found = members.find(|member| match instance_id {
                Some(_) => member.instance_id.as_deref() == instance_id,
                None => member.id == member_id,
            });
            let id = found.map(|member| member.id.clone()).ok_or(ResponseError::UnknownMemberId);
            code(&id.map(|id| self.cluster.leave(group, &id)))
        };
        if self.call.version < 3 {
            return reply.with_error_code(remove(&request.member_id, None));
        }
        let members = request.members.iter().map(|asked| {
            MemberResponse::default()
                .with_member_id(asked.member_id.clone())
                .with_group_instance_id(asked.group_instance_id.clone())
                .with_error_code(remove(&asked.member_id, asked.group_instance_id.as_deref()))
        });
        reply.with_members(members.collect())
    }

    /// Offered for the empty request that probes a quota. Records are refused.
    pub(super) fn produce(&self, request: &ProduceRequest) -> ProduceResponse {
        let topics = request.topic_data.iter().map(|topic| {
            let partitions = topic.partition_data.iter().map(|asked| {
                let reply = PartitionProduceResponse::default().with_index(asked.index);
                reply.with_error_code(ResponseError::TopicAuthorizationFailed.code())
            });
            let reply = TopicProduceResponse::default().with_name(topic.name.clone());
            reply.with_partition_responses(partitions.collect())
        });
        ProduceResponse::default().with_responses(topics.collect())
    }

    fn store(
        &mut self,
        create: fn(&str) -> Group,
        group: &str,
        topic: &str,
        partition: i32,
        commit: Commit,
    ) -> Outcome {
        self.writable(group, topic, partition)?;
        let now = self.cluster.now;
        if !self.cluster.groups.contains_key(group) {
            self.cluster.put_group(create(group).generation(0, now));
        }
        self.cluster.set_commit(group, topic, partition, commit.until(now));
        Ok(())
    }

    fn forget(&mut self, name: &str, topic: &str, partition: i32) -> Outcome {
        self.writable(name, topic, partition)?;
        let group = self.cluster.group_mut(name);
        if group.members.iter().any(|member| member.topics.iter().any(|it| it == topic)) {
            return Err(ResponseError::GroupSubscribedToTopic);
        }
        group.commits.get_mut(topic).and_then(|commits| commits.remove(&partition));
        group.commits.retain(|_, commits| !commits.is_empty());
        let now = self.cluster.now;
        self.cluster.offsets_logs[partition_of(name)].delete_commit(name, topic, partition, now);
        Ok(())
    }

    fn writable(&self, group: &str, topic: &str, partition: i32) -> Outcome {
        self.injected(Subject::group(group).partition(topic, partition))?;
        let found = self.cluster.partition(topic, partition);
        found.map(|_| ()).ok_or(ResponseError::UnknownTopicOrPartition)
    }

    fn existing(&self, group: &str) -> Outcome<&Group> {
        self.coordinated(group)?.ok_or(ResponseError::GroupIdNotFound)
    }
}

fn empty(group: &Group) -> Outcome {
    group.members.is_empty().then_some(()).ok_or(ResponseError::NonEmptyGroup)
}

fn idle_share(group: &Group) -> Outcome {
    if group.kind == Kind::Share { empty(group) } else { Err(ResponseError::GroupIdNotFound) }
}
