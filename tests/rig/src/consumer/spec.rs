//! What a consumer is to read, and how it is to misbehave.

use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Debug, Clone)]
pub struct ConsumerSpec {
    pub(super) kind: Kind,
    pub(super) group: String,
    pub(super) topics: Vec<String>,
    /// Of every topic in `topics`, for `Kind::Assign`.
    pub(super) partitions: Vec<i32>,
    pub(super) properties: BTreeMap<String, String>,
    pub(super) delay: Duration,
    pub(super) commit_each_poll: bool,
    pub(super) poison: Option<Poison>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Subscribe,
    Assign,
    Share,
    Streams,
}

/// A record that the consumer cannot process.
#[derive(Debug, Clone)]
pub(super) struct Poison {
    pub partition: i32,
    pub offset: i64,
    /// How long it blocks on each try. With zero, it gives that partition up and goes on.
    pub hang: Duration,
}

impl ConsumerSpec {
    /// A classic subscriber that starts at the earliest offset and commits every 200 ms.
    pub fn new(group: &str, topics: &[&str]) -> Self {
        Self::of(Kind::Subscribe, group, topics)
            .set("auto.offset.reset", "earliest")
            .set("auto.commit.interval.ms", 200)
    }

    /// Reads these partitions through `assign()`, so its group has no members.
    pub fn assigned(group: &str, topic: &str, partitions: &[i32]) -> Self {
        Self { kind: Kind::Assign, partitions: partitions.into(), ..Self::new(group, &[topic]) }
    }

    /// Java only. It starts at the end unless the group's `share.auto.offset.reset` says otherwise.
    pub fn share(group: &str, topics: &[&str]) -> Self {
        Self::of(Kind::Share, group, topics)
    }

    /// Java only: a Kafka Streams application in a streams group.
    pub fn streams(group: &str, topics: &[&str]) -> Self {
        Self::of(Kind::Streams, group, topics)
            .set("group.protocol", "streams")
            .set("commit.interval.ms", 200)
    }

    /// Sets a client property.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.properties.insert(key.into(), value.to_string());
        self
    }

    pub fn client_id(self, id: &str) -> Self {
        self.set("client.id", id)
    }

    /// Uses the protocol of KIP-848.
    pub fn consumer_protocol(self) -> Self {
        self.set("group.protocol", "consumer")
    }

    pub fn cooperative(self) -> Self {
        self.set("partition.assignment.strategy", "cooperative-sticky")
    }

    pub fn static_member(self, instance_id: &str) -> Self {
        self.set("group.instance.id", instance_id)
    }

    pub fn never_commit(self) -> Self {
        self.set("enable.auto.commit", false)
    }

    /// Commits synchronously after each poll that brought records.
    pub fn commit_each_poll(self) -> Self {
        Self { commit_each_poll: true, ..self.never_commit() }
    }

    /// The time that each record takes. Java commits only between polls: see `max.poll.records`.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Java only: never gets past this record, and goes on with its other partitions.
    pub fn stall_at(self, partition: i32, offset: i64) -> Self {
        self.hang_at(partition, offset, Duration::ZERO)
    }

    /// Java only: blocks this long whenever it meets this record, and then tries it again.
    pub fn hang_at(self, partition: i32, offset: i64, hang: Duration) -> Self {
        Self { poison: Some(Poison { partition, offset, hang }), ..self }
    }

    fn of(kind: Kind, group: &str, topics: &[&str]) -> Self {
        Self {
            kind,
            group: group.into(),
            topics: topics.iter().map(|topic| topic.to_string()).collect(),
            partitions: Vec::new(),
            properties: BTreeMap::new(),
            delay: Duration::ZERO,
            commit_each_poll: false,
            poison: None,
        }
    }

    /// The properties, with what both clients need to find the group and to notice rebalances soon.
    pub(super) fn client_properties(&self) -> BTreeMap<String, String> {
        let mut properties = self.properties.clone();
        let key = if self.kind == Kind::Streams { "application.id" } else { "group.id" };
        properties.insert(key.into(), self.group.clone());
        if self.kind == Kind::Subscribe && !properties.contains_key("group.protocol") {
            properties.entry("heartbeat.interval.ms".into()).or_insert("300".into());
        }
        properties
    }
}
