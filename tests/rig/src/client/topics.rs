//! Topics, their partitions and where those live. Changes return once every broker shows them.

use std::collections::BTreeMap;

use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, BrokerId, CreatePartitionsRequest, CreateTopicsRequest,
    DeleteTopicsRequest, ElectLeadersRequest,
};

use super::{Client, name, text};
use crate::{eventually, until};

const TIMEOUT_MS: i32 = 55_000;

impl Client {
    /// Replicated on up to three brokers.
    pub fn create_topic(&self, topic: &str, partitions: i32) {
        self.create_topic_with(topic, partitions, &[]);
    }

    pub fn create_topic_with(&self, topic: &str, partitions: i32, configs: &[(&str, &str)]) {
        let config = |(key, value): &(&str, &str)| {
            CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
        };
        let creatable = CreatableTopic::default()
            .with_num_partitions(partitions)
            .with_configs(configs.iter().map(config).collect());
        self.create(topic, partitions, creatable);
    }

    /// One partition for each list of replicas, led by the first of them.
    pub fn create_topic_on(&self, topic: &str, replicas: &[&[i32]]) {
        let assignments = replicas.iter().zip(0..).map(|(brokers, partition)| {
            CreatableReplicaAssignment::default()
                .with_partition_index(partition)
                .with_broker_ids(broker_ids(brokers))
        });
        let creatable = CreatableTopic::default()
            .with_num_partitions(-1)
            .with_assignments(assignments.collect());
        self.create(topic, replicas.len() as i32, creatable);
    }

    pub fn delete_topic(&self, topic: &str) {
        let request = DeleteTopicsRequest::default()
            .with_topic_names(vec![name(topic)])
            .with_timeout_ms(TIMEOUT_MS);
        self.administer("deleting a topic", 4, &request, |reply| {
            vec![reply.responses[0].error_code]
        });
        self.wait_for_partitions(topic, 0);
    }

    /// Grows a topic to `total` partitions.
    pub fn add_partitions(&self, topic: &str, total: i32) {
        let grown = CreatePartitionsTopic::default()
            .with_name(name(topic))
            .with_count(total)
            .with_assignments(None);
        let request =
            CreatePartitionsRequest::default().with_topics(vec![grown]).with_timeout_ms(TIMEOUT_MS);
        self.administer("adding partitions", 2, &request, |reply| {
            vec![reply.results[0].error_code]
        });
        self.wait_for_partitions(topic, total);
    }

    /// Sorted, with the internal ones.
    pub fn topics(&self) -> Vec<String> {
        let topics = self.metadata(None).topics;
        let mut names: Vec<_> =
            topics.into_iter().filter_map(|topic| Some(topic.name?.to_string())).collect();
        names.sort();
        names
    }

    pub fn partition_count(&self, topic: &str) -> i32 {
        self.metadata(Some(&[topic])).topics[0].partitions.len() as i32
    }

    pub fn leader(&self, topic: &str, partition: i32) -> Option<i32> {
        self.leaders(topic).remove(&partition)
    }

    /// By partition, for those that have one.
    pub fn leaders(&self, topic: &str) -> BTreeMap<i32, i32> {
        let partitions = self.metadata(Some(&[topic])).topics.remove(0).partitions;
        let led = partitions.iter().filter(|partition| partition.leader_id.0 >= 0);
        led.map(|partition| (partition.partition_index, partition.leader_id.0)).collect()
    }

    /// Moves a partition to `replicas`, and waits until the first of them leads it. Moving a
    /// partition of `__consumer_offsets` moves the coordinator of its groups.
    pub fn move_partition(&self, topic: &str, partition: i32, replicas: &[i32]) {
        let moved = ReassignablePartition::default()
            .with_partition_index(partition)
            .with_replicas(Some(broker_ids(replicas)));
        let moved =
            ReassignableTopic::default().with_name(name(topic)).with_partitions(vec![moved]);
        let request = AlterPartitionReassignmentsRequest::default().with_topics(vec![moved]);
        self.administer("moving a partition", 0, &request, |reply| {
            let partitions = reply.responses.iter().flat_map(|topic| &topic.partitions);
            partitions.map(|partition| partition.error_code).chain([reply.error_code]).collect()
        });
        until("the new leader", || {
            self.elect_preferred_leaders();
            self.leader(topic, partition) == Some(replicas[0])
        });
    }

    /// Hands each partition back to its first replica, where that is in sync.
    pub fn elect_preferred_leaders(&self) {
        let request = ElectLeadersRequest::default().with_topic_partitions(None);
        self.administer("electing leaders", 2, &request, |reply| vec![reply.error_code]);
    }

    /// Waits until every replica of every partition is in sync.
    pub fn wait_until_in_sync(&self) {
        until("every replica to be in sync", || {
            let topics = self.metadata(None).topics;
            let mut partitions = topics.iter().flat_map(|topic| &topic.partitions);
            partitions.all(|p| p.leader_id.0 >= 0 && p.isr_nodes.len() == p.replica_nodes.len())
        });
    }

    fn create(&self, topic: &str, partitions: i32, creatable: CreatableTopic) {
        let creatable = creatable.with_name(name(topic)).with_replication_factor(-1);
        let request =
            CreateTopicsRequest::default().with_topics(vec![creatable]).with_timeout_ms(TIMEOUT_MS);
        self.administer("creating a topic", 5, &request, |reply| vec![reply.topics[0].error_code]);
        self.wait_for_partitions(topic, partitions);
    }

    fn wait_for_partitions(&self, topic: &str, count: i32) {
        self.settle("every broker to know the topic's partitions", |broker| {
            let metadata = self.metadata_from(broker, Some(&[topic]))?;
            Ok(metadata.topics[0].partitions.len() == count as usize)
        });
        // Metadata names a leader before that broker has made the log.
        let partitions: Vec<_> = (0..count).collect();
        eventually("leaders to serve", || self.list_offsets(topic, &partitions, -1, 0));
    }
}

fn broker_ids(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().copied().map(BrokerId).collect()
}
