//! Brokers, topics and leaders, from Metadata.

use std::sync::Arc;

use tokio::time::Instant;

use super::{Client, Route, Task, View};
use crate::model::{Address, BrokerId, Fault, FaultKind, Name, Reading, TopicId};
use crate::wire::metadata::{
    Endpoint, Metadata, MetadataReply, Operations, PartitionMetadata, TopicMetadata,
};

const DESCRIBE: Task = Task { action: "describe", needs: "Describe" };

#[derive(Debug, PartialEq)]
pub struct TopicInfo {
    pub name: Name,
    pub id: Option<TopicId>,
    /// By partition number.
    pub partitions: Vec<PartitionMetadata>,
    /// When asked for, from Kafka 2.3 on.
    pub authorized_operations: Option<Operations>,
}

impl Client {
    /// Describes topics afresh, without creating any. The result is in the order of `names`.
    pub async fn topics(
        &self,
        names: &[&str],
        authorized_operations: bool,
        deadline: Instant,
    ) -> Vec<Reading<Arc<TopicInfo>>> {
        let described = self.describe_topics(Some(names), authorized_operations, deadline).await;
        names.iter().map(|name| described.clone().and_then(|_| self.topic(name))).collect()
    }

    /// A topic as it was last described.
    pub fn topic(&self, name: &str) -> Reading<Arc<TopicInfo>> {
        self.view().topic(name).cloned()
    }

    /// Updates the routes, and returns the names that the broker answered for. `None` asks for
    /// every topic, and silently leaves out those that are denied.
    pub async fn describe_topics(
        &self,
        topics: Option<&[&str]>,
        authorized_operations: bool,
        deadline: Instant,
    ) -> Reading<Arc<[Name]>> {
        if topics.is_some_and(<[_]>::is_empty) {
            return Ok(Arc::default());
        }
        let request = Metadata { topics, authorized_operations };
        self.ask_any(deadline, async |connection| {
            let reply = connection.send(&request).await?;
            let metadata = reply.decode()?;
            Ok(self.view().learn(metadata))
        })
        .await
    }

    /// Forgets the routes of other groups and topics, so that a long watch does not grow.
    pub fn retain_routes(&self, group: impl Fn(&str) -> bool, topic: impl Fn(&str) -> bool) {
        let mut view = self.view();
        view.coordinators.retain(|name, _| group(name));
        view.topics.retain(|name, _| topic(name));
    }
}

impl View {
    pub(super) fn learn(&mut self, metadata: MetadataReply<'_>) -> Arc<[Name]> {
        // A broker that is starting or shutting down may know no brokers at all.
        if !metadata.brokers.is_empty() {
            self.brokers.clear();
        }
        metadata.brokers.into_iter().for_each(|endpoint| self.learn_broker(endpoint));
        self.discovered = true;
        self.cluster_id = metadata.cluster_id.map(Name::from);
        let learn_topic = |topic: TopicMetadata<'_>| {
            let name = Name::from(topic.name);
            self.topics.insert(name.clone(), TopicInfo::new(name.clone(), topic).map(Arc::new));
            name
        };
        metadata.topics.into_iter().map(learn_topic).collect()
    }

    pub(super) fn learn_broker(&mut self, endpoint: Endpoint<'_>) {
        let port = u16::try_from(endpoint.port).unwrap_or(0);
        self.brokers.insert(endpoint.id, Address { host: endpoint.host.to_owned(), port });
    }

    pub(super) fn has_topic(&self, name: &str) -> bool {
        self.topics.get(name).is_some_and(Result::is_ok)
    }

    pub(super) fn topic(&self, name: &str) -> Reading<&Arc<TopicInfo>> {
        match self.topics.get(name) {
            Some(topic) => topic.as_ref().map_err(Fault::clone),
            None => Err(DESCRIBE.fault(Route::Leader(name, 0), super::Refusal::LeftOut)),
        }
    }

    pub(super) fn leader(&self, topic: &str, partition: i32) -> Reading<BrokerId> {
        let found = self.topic(topic)?.partition(partition);
        found.ok_or_else(|| Fault::no_such_partition(topic, partition))?.leader.ok_or_else(|| {
            let message = format!("topic {topic:?} has partitions with no leader");
            Fault::new(FaultKind::Unavailable, message)
        })
    }
}

impl TopicInfo {
    fn new(name: Name, topic: TopicMetadata<'_>) -> Reading<Self> {
        topic.error.check().map_err(|code| {
            match DESCRIBE.fault(Route::Leader(&name, 0), code) {
                fault if fault.kind() == FaultKind::NotFound => Fault::no_such_topic(&name),
                fault => fault,
            }
        })?;
        let TopicMetadata { mut partitions, id, authorized_operations, .. } = topic;
        partitions.sort_unstable_by_key(|partition| partition.index);
        if !partitions.iter().zip(0..).all(|(partition, index)| partition.index == index) {
            let message = format!("cannot describe topic {name:?}: the broker left partitions out");
            return Err(Fault::new(FaultKind::Malformed, message));
        }
        Ok(Self { name, id: TopicId::new(id), partitions, authorized_operations })
    }

    pub fn partition(&self, partition: i32) -> Option<&PartitionMetadata> {
        self.partitions.get(usize::try_from(partition).ok()?)
    }
}
