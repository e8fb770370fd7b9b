//! Reading commits: OffsetFetch, and DescribeShareGroupOffsets.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_share_group_offsets_response::{
    DescribeShareGroupOffsetsResponseGroup as ShareGroup,
    DescribeShareGroupOffsetsResponsePartition as SharePartition,
    DescribeShareGroupOffsetsResponseTopic as ShareTopic,
};
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponsePartitions,
    OffsetFetchResponseTopic, OffsetFetchResponseTopics,
};
use kafka_protocol::messages::{
    DescribeShareGroupOffsetsRequest, DescribeShareGroupOffsetsResponse, OffsetFetchRequest,
    OffsetFetchResponse, TopicName,
};
use kafka_protocol::protocol::StrBytes;

use super::{Broker, Outcome, Subject, code, text};
use crate::demo::Kind;
use crate::model::Offset;

struct Position {
    partition: i32,
    /// -1 when there is no commit, or an error.
    offset: Offset,
    metadata: StrBytes,
    error_code: i16,
}

/// Version 8 moved the same fields into types of other names.
macro_rules! fetched {
    ($topic:ident, $partition:ident, $positions:expr) => {{
        let partition = |position: Position| {
            $partition::default()
                .with_partition_index(position.partition)
                .with_committed_offset(position.offset)
                .with_metadata(Some(position.metadata))
                .with_error_code(position.error_code)
        };
        let topics = $positions.unwrap_or_default().into_iter().map(|(name, positions)| {
            let partitions = positions.into_iter().map(partition).collect();
            $topic::default().with_name(name).with_partitions(partitions)
        });
        topics.collect()
    }};
}

impl Broker<'_> {
    pub(super) fn offset_fetch(&self, request: &OffsetFetchRequest) -> OffsetFetchResponse {
        if self.call.version < 8 {
            let asked = request.topics.as_ref().map(|topics| {
                topics.iter().map(|it| (it.name.clone(), it.partition_indexes.clone())).collect()
            });
            let found = self.positions(&request.group_id, asked, false);
            return OffsetFetchResponse::default().with_error_code(code(&found)).with_topics(
                fetched!(OffsetFetchResponseTopic, OffsetFetchResponsePartition, found),
            );
        }
        let groups = request.groups.iter().map(|group| {
            let asked = group.topics.as_ref().map(|topics| {
                topics.iter().map(|it| (it.name.clone(), it.partition_indexes.clone())).collect()
            });
            let found = self.positions(&group.group_id, asked, false);
            OffsetFetchResponseGroup::default()
                .with_group_id(group.group_id.clone())
                .with_error_code(code(&found))
                .with_topics(fetched!(
                    OffsetFetchResponseTopics,
                    OffsetFetchResponsePartitions,
                    found
                ))
        });
        OffsetFetchResponse::default().with_groups(groups.collect())
    }

    pub(super) fn describe_share_offsets(
        &self,
        request: &DescribeShareGroupOffsetsRequest,
    ) -> DescribeShareGroupOffsetsResponse {
        let topic = |(name, positions): (TopicName, Vec<Position>)| {
            let partitions = positions.iter().map(|position| {
                let end = self.cluster.end(&name, position.partition);
                let lag = end.filter(|_| position.offset >= 0).map(|end| end - position.offset);
                SharePartition::default()
                    .with_partition_index(position.partition)
                    .with_start_offset(position.offset)
                    .with_lag(lag.unwrap_or(-1))
                    .with_error_code(position.error_code)
            });
            ShareTopic::default()
                .with_topic_id(self.topic_id(&name))
                .with_partitions(partitions.collect())
                .with_topic_name(name)
        };
        let groups = request.groups.iter().map(|group| {
            let asked = group.topics.as_ref().map(|topics| {
                topics.iter().map(|it| (it.topic_name.clone(), it.partitions.clone())).collect()
            });
            let found = self.positions(&group.group_id, asked, true);
            ShareGroup::default()
                .with_group_id(group.group_id.clone())
                .with_error_code(code(&found))
                .with_topics(found.unwrap_or_default().into_iter().map(topic).collect())
        });
        DescribeShareGroupOffsetsResponse::default().with_groups(groups.collect())
    }

    /// The commits asked for, or else all that may be seen. The wrong kind of group has none.
    fn positions(
        &self,
        name: &str,
        asked: Option<Vec<(TopicName, Vec<i32>)>>,
        share: bool,
    ) -> Outcome<Vec<(TopicName, Vec<Position>)>> {
        let group = self.coordinated(name)?.filter(|group| (group.kind == Kind::Share) == share);
        let subject = Subject::group(name);
        let asked = asked.unwrap_or_else(|| {
            let denied = Err(ResponseError::TopicAuthorizationFailed);
            let commits = group.into_iter().flat_map(|group| &group.commits);
            let visible =
                commits.filter(|(topic, _)| self.injected(subject.topic(topic)) != denied);
            visible
                .map(|(topic, commits)| (text(topic), commits.keys().copied().collect()))
                .collect()
        });
        let topics = asked.into_iter().map(|(name, partitions)| {
            let commits = group.and_then(|group| group.commits.get(name.as_str()));
            let topic = self.cluster.topics.get(name.as_str());
            let positions = partitions.into_iter().map(|partition| {
                let outcome = self.injected(subject.partition(&name, partition));
                let commit = commits.and_then(|it| it.get(&partition)).filter(|_| outcome.is_ok());
                let log = topic.and_then(|topic| topic.partition(partition)).map(|it| &it.flow);
                Position {
                    partition,
                    offset: commit.map_or(-1, |commit| commit.offset(log, self.cluster.now)),
                    metadata: text(commit.map_or("", |commit| &commit.metadata)),
                    error_code: code(&outcome),
                }
            });
            let positions = positions.collect();
            (name, positions)
        });
        Ok(topics.collect())
    }
}
