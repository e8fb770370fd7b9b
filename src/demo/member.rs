//! Simulated group members, and the bytes that a classic consumer joins with.

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::{ConsumerProtocolAssignment, ConsumerProtocolSubscription};
use kafka_protocol::protocol::Encodable;

use super::api::text;

/// Partitions by topic.
pub(super) type Assignment = Vec<(String, Vec<i32>)>;

#[derive(Clone, Debug)]
pub struct Member {
    pub(super) id: String,
    pub(super) instance_id: Option<String>,
    pub(super) client_id: String,
    pub(super) host: String,
    pub(super) topics: Vec<String>,
    /// `None` takes a range of each subscribed topic, shared with the others that have none.
    pub(super) assignment: Option<Assignment>,
    pub(super) target: Option<Assignment>,
    pub(super) raw: Option<(Bytes, Bytes)>,
}

impl Member {
    pub fn new<'a>(id: &str, topics: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            id: id.to_owned(),
            instance_id: None,
            client_id: id.to_owned(),
            host: "/10.0.0.1".to_owned(),
            topics: topics.into_iter().map(str::to_owned).collect(),
            assignment: None,
            target: None,
            raw: None,
        }
    }

    /// Makes it a static member.
    #[must_use]
    pub fn instance(mut self, id: &str) -> Self {
        self.instance_id = Some(id.to_owned());
        self
    }

    #[must_use]
    pub fn client(mut self, id: &str) -> Self {
        id.clone_into(&mut self.client_id);
        self
    }

    #[must_use]
    pub fn host(mut self, host: &str) -> Self {
        self.host = format!("/{host}");
        self
    }

    /// Exactly these partitions, and those of other calls, in place of a share of each topic.
    #[must_use]
    pub fn assigned(mut self, topic: &str, partitions: impl IntoIterator<Item = i32>) -> Self {
        let partitions = partitions.into_iter().collect();
        self.assignment.get_or_insert_default().push((topic.to_owned(), partitions));
        self
    }

    /// What a KIP-848 member is being moved to.
    #[must_use]
    pub fn target(mut self, topic: &str, partitions: impl IntoIterator<Item = i32>) -> Self {
        let partitions = partitions.into_iter().collect();
        self.target.get_or_insert_default().push((topic.to_owned(), partitions));
        self
    }

    /// A classic member's metadata and assignment, byte for byte.
    #[must_use]
    pub fn raw(mut self, metadata: &[u8], assignment: &[u8]) -> Self {
        self.raw = Some((Bytes::copy_from_slice(metadata), Bytes::copy_from_slice(assignment)));
        self
    }

    pub(super) fn owned(&self) -> &[(String, Vec<i32>)] {
        self.assignment.as_deref().unwrap_or_default()
    }

    /// Its metadata and assignment in `generation`. It joined holding the generation before.
    pub(super) fn classic_bytes(&self, generation: i32) -> (Bytes, Bytes) {
        if let Some(raw) = &self.raw {
            return raw.clone();
        }
        let subscription = ConsumerProtocolSubscription::default()
            .with_topics(self.topics.iter().map(|topic| text(topic)).collect())
            .with_generation_id(if generation > 1 { generation - 1 } else { -1 });
        let owned = self.owned().iter().map(|(topic, partitions)| {
            TopicPartition::default().with_topic(text(topic)).with_partitions(partitions.clone())
        });
        let assignment =
            ConsumerProtocolAssignment::default().with_assigned_partitions(owned.collect());
        (versioned(&subscription), versioned(&assignment))
    }
}

fn versioned(message: &impl Encodable) -> Bytes {
    const VERSION: i16 = 3;
    let mut bytes = BytesMut::new();
    bytes.put_i16(VERSION);
    message.encode(&mut bytes, VERSION).expect("the latest version has every field");
    bytes.freeze()
}
