//! Finding one's way: ApiVersions, Metadata, DescribeCluster, FindCoordinator and ListGroups.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{
    ApiKey, ApiVersionsRequest, ApiVersionsResponse, DescribeClusterRequest,
    DescribeClusterResponse, FindCoordinatorRequest, FindCoordinatorResponse, ListGroupsRequest,
    ListGroupsResponse, MetadataRequest, MetadataResponse,
};
use kafka_protocol::protocol::StrBytes;

use super::{Broker, Subject, code, text};
use crate::demo::{Partition, Topic};
use crate::model::{BrokerId, OFFSETS_TOPIC};

impl Broker<'_> {
    pub(super) fn api_versions(&self, _: &ApiVersionsRequest) -> ApiVersionsResponse {
        ApiVersionsResponse::default()
            .with_api_keys(self.cluster.offered.iter().map(range).collect())
    }

    /// From Kafka 2.4 on, the refusal says which versions to try.
    pub(super) fn refuse_api_versions(&self) -> ApiVersionsResponse {
        let own = self.cluster.offered.iter().filter(|it| it.0 == ApiKey::ApiVersions && it.1 >= 3);
        ApiVersionsResponse::default()
            .with_error_code(ResponseError::UnsupportedVersion.code())
            .with_api_keys(own.map(range).collect())
    }

    pub(super) fn metadata(&mut self, request: &MetadataRequest) -> MetadataResponse {
        let named = request.topics.as_ref().map(|topics| {
            topics.iter().filter_map(|it| Some(it.name.as_ref()?.to_string())).collect::<Vec<_>>()
        });
        // As on a broker with default settings, so that a careless request shows.
        for name in named.iter().flatten().filter(|_| request.allow_auto_topic_creation) {
            if !self.cluster.topics.contains_key(name) {
                self.cluster.put_topic(Topic::new(name, 1));
            }
        }
        let live = self.cluster.registered();
        let all = named.is_none();
        let names = named.unwrap_or_else(|| self.cluster.topic_names());
        let topics = names.iter().map(|name| self.topic_metadata(name, &live, request));
        let denied = ResponseError::TopicAuthorizationFailed.code();
        let brokers = live.iter().map(|&id| {
            let address = self.cluster.advertised(id);
            MetadataResponseBroker::default()
                .with_node_id(id.into())
                .with_host(text(&address.host))
                .with_port(address.port.into())
        });
        MetadataResponse::default()
            .with_cluster_id(Some(text(&self.cluster.cluster_id)))
            .with_controller_id(live.first().copied().unwrap_or(-1).into())
            .with_brokers(brokers.collect())
            .with_topics(topics.filter(|topic| !(all && topic.error_code == denied)).collect())
    }

    fn topic_metadata(
        &self,
        name: &str,
        live: &[BrokerId],
        request: &MetadataRequest,
    ) -> MetadataResponseTopic {
        let reply = MetadataResponseTopic::default().with_name(Some(text(name)));
        let subject = Subject::default().topic(name);
        let topic = self.cluster.topics.get(name).ok_or(ResponseError::UnknownTopicOrPartition);
        match self.injected(subject).and(topic) {
            Err(error) => reply.with_error_code(error.code()),
            Ok(topic) => {
                let asked = request.include_topic_authorized_operations;
                let partitions = (0..).zip(&topic.partitions);
                reply
                    .with_topic_id(self.topic_id(name))
                    .with_is_internal(name == OFFSETS_TOPIC)
                    .with_topic_authorized_operations(self.operations(asked, subject))
                    .with_partitions(partitions.map(|(at, it)| placement(at, it, live)).collect())
            }
        }
    }

    /// Only the id and our rights. Clients learn the brokers from Metadata.
    pub(super) fn describe_cluster(
        &self,
        request: &DescribeClusterRequest,
    ) -> DescribeClusterResponse {
        let asked = request.include_cluster_authorized_operations;
        DescribeClusterResponse::default()
            .with_error_code(code(&self.injected(Subject::default())))
            .with_cluster_id(text(&self.cluster.cluster_id))
            .with_cluster_authorized_operations(self.operations(asked, Subject::default()))
    }

    pub(super) fn find_coordinator(
        &self,
        request: &FindCoordinatorRequest,
    ) -> FindCoordinatorResponse {
        let find = |key: &StrBytes| {
            let reply = Coordinator::default().with_key(key.clone());
            let found = self.cluster.coordinator(key).ok_or(ResponseError::CoordinatorNotAvailable);
            match self.injected(Subject::group(key)).and(found) {
                Err(error) => {
                    reply.with_error_code(error.code()).with_node_id((-1).into()).with_port(-1)
                }
                Ok(id) => {
                    let address = self.cluster.advertised(id);
                    reply
                        .with_node_id(id.into())
                        .with_host(text(&address.host))
                        .with_port(address.port.into())
                }
            }
        };
        let reply = FindCoordinatorResponse::default();
        if self.call.version >= 4 {
            return reply.with_coordinators(request.coordinator_keys.iter().map(find).collect());
        }
        let found = find(&request.key);
        reply
            .with_error_code(found.error_code)
            .with_node_id(found.node_id)
            .with_host(found.host)
            .with_port(found.port)
    }

    pub(super) fn list_groups(&self, request: &ListGroupsRequest) -> ListGroupsResponse {
        let passes = |filter: &[StrBytes], value: &str| {
            filter.is_empty() || filter.iter().any(|wanted| wanted.eq_ignore_ascii_case(value))
        };
        let outcome = self.injected(Subject::default());
        let groups = self.cluster.groups.values().filter(|group| {
            outcome.is_ok()
                && !group.hidden
                && self.cluster.coordinator(&group.name) == Some(self.call.broker)
                && passes(&request.states_filter, group.state_at(self.cluster.now))
                && passes(&request.types_filter, group.kind.as_str())
        });
        let listed = groups.map(|group| {
            ListedGroup::default()
                .with_group_id(text(&group.name))
                .with_protocol_type(text(&group.protocol_type))
                .with_group_state(text(group.state_at(self.cluster.now)))
                .with_group_type(text(group.kind.as_str()))
        });
        ListGroupsResponse::default().with_error_code(code(&outcome)).with_groups(listed.collect())
    }
}

fn range(&(api, highest): &(ApiKey, i16)) -> ApiVersion {
    ApiVersion::default()
        .with_api_key(api as i16)
        .with_min_version(api.valid_versions().min)
        .with_max_version(highest)
}

/// The leader, and up to two followers on the next brokers.
fn placement(number: i32, partition: &Partition, live: &[BrokerId]) -> MetadataResponsePartition {
    let first = live.iter().position(|&id| Some(id) == partition.leader).unwrap_or(0);
    let replicas = live.iter().cycle().skip(first).take(live.len().min(3));
    let replicas: Vec<_> = replicas.map(|&id| id.into()).collect();
    let in_sync =
        partition.leader.map_or(0, |_| replicas.len().saturating_sub(partition.out_of_sync));
    MetadataResponsePartition::default()
        .with_partition_index(number)
        .with_error_code(code(&partition.leader.ok_or(ResponseError::LeaderNotAvailable)))
        .with_leader_id(partition.leader.unwrap_or(-1).into())
        .with_leader_epoch(0)
        .with_isr_nodes(replicas[..in_sync].to_vec())
        .with_replica_nodes(replicas)
}
