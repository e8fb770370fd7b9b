//! Producers on librdkafka: transactional, compressing, or at a steady rate.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer as _};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::{Client, PATIENCE, Record, until};

impl Client {
    /// librdkafka settings that reach this cluster and never create a topic.
    pub fn librdkafka_config(&self, properties: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.bootstrap());
        config.set("allow.auto.create.topics", "false").set("enable.metrics.push", "false");
        config.set("reconnect.backoff.max.ms", "500");
        for (key, value) in properties {
            config.set(*key, *value);
        }
        config
    }

    /// With librdkafka's `properties`, such as `compression.type`.
    pub fn producer(&self, properties: &[(&str, &str)]) -> Producer {
        // Records leave on a flush, so each `send` makes one batch.
        let properties = [&[("linger.ms", "5000")], properties].concat();
        let inner = self.librdkafka_config(&properties).create().expect("create a producer");
        Producer { inner, client: self.clone(), written: BTreeSet::new() }
    }

    /// A transaction that is left open, even by dropping this, stays open for ten minutes.
    pub fn transactional_producer(&self, id: &str) -> Producer {
        let producer =
            self.producer(&[("transactional.id", id), ("transaction.timeout.ms", "600000")]);
        producer.inner.init_transactions(PATIENCE).expect("start using transactions");
        producer
    }

    /// Writes `per_second` small records, spread over all of a topic's partitions.
    pub fn produce_steadily(&self, topic: &str, per_second: u32) -> SteadyProducer {
        self.start_traffic(Traffic::new(topic, per_second))
    }

    pub fn start_traffic(&self, mut traffic: Traffic) -> SteadyProducer {
        if traffic.partitions.is_empty() {
            traffic.partitions = (0..self.partition_count(&traffic.topic)).collect();
        }
        let mut config = self.librdkafka_config(&[("queue.buffering.max.kbytes", "32768")]);
        config.extend(traffic.properties.clone());
        let producer = config.create().expect("create a producer");
        let control =
            Arc::new(Control { per_second: traffic.per_second.into(), stop: false.into() });
        let shared = control.clone();
        let thread = thread::spawn(move || pace(&producer, &traffic, &shared));
        SteadyProducer { control, thread: Some(thread) }
    }
}

pub struct Producer {
    inner: BaseProducer,
    client: Client,
    /// The partitions of the open transaction.
    written: BTreeSet<(String, i32)>,
}

impl Producer {
    pub fn produce(&mut self, topic: &str, partition: i32, count: usize) {
        self.send(topic, partition, &vec![Record::sized(10); count]);
    }

    /// Returns once the records are in the log.
    pub fn send(&mut self, topic: &str, partition: i32, records: &[Record]) {
        let end = self.client.end(topic, partition);
        for record in records {
            let headers =
                record.headers.iter().fold(OwnedHeaders::new(), |headers, (key, value)| {
                    headers.insert(Header { key, value: Some(value) })
                });
            let mut message = BaseRecord::<Vec<u8>, Vec<u8>>::to(topic)
                .partition(partition)
                .timestamp(record.timestamp_ms)
                .headers(headers);
            (message.key, message.payload) = (record.key.as_ref(), record.value.as_ref());
            self.inner.send(message).map_err(|(error, _)| error).expect("queue a record");
        }
        self.inner.flush(PATIENCE).expect("deliver records");
        let expected = end + records.len() as i64;
        until("the records to be in the log", || self.client.end(topic, partition) >= expected);
        self.written.insert((topic.into(), partition));
    }

    pub fn begin(&mut self) {
        self.written.clear();
        self.inner.begin_transaction().expect("begin a transaction");
    }

    /// Adds commits of a group without members to the open transaction.
    pub fn commit_offsets(&mut self, group: &str, offsets: &[(&str, i32, i64)]) {
        let config = self.client.librdkafka_config(&[("group.id", group)]);
        let consumer: BaseConsumer = config.create().expect("create a consumer");
        let mut list = TopicPartitionList::new();
        for &(topic, partition, offset) in offsets {
            list.add_partition_offset(topic, partition, Offset::Offset(offset)).expect("an offset");
        }
        let group = consumer.group_metadata().expect("the consumer has a group");
        self.inner.send_offsets_to_transaction(&list, &group, PATIENCE).expect("send offsets");
    }

    /// Returns once the markers are in the log.
    pub fn commit(&mut self) {
        self.end_transaction(|inner| inner.commit_transaction(PATIENCE).expect("commit"));
    }

    pub fn abort(&mut self) {
        self.end_transaction(|inner| inner.abort_transaction(PATIENCE).expect("abort"));
    }

    fn end_transaction(&mut self, end: impl FnOnce(&BaseProducer)) {
        let end_of = |(topic, partition): &(String, i32)| self.client.end(topic, *partition);
        let before: Vec<_> = self.written.iter().map(end_of).collect();
        end(&self.inner);
        for (partition, before) in self.written.iter().zip(before) {
            until("the transaction's marker", || end_of(partition) > before);
        }
    }
}

/// What a steady producer writes.
#[derive(Clone)]
pub struct Traffic {
    topic: String,
    per_second: u32,
    partitions: Vec<i32>,
    record_bytes: usize,
    properties: Vec<(String, String)>,
}

impl Traffic {
    pub fn new(topic: &str, per_second: u32) -> Self {
        let (partitions, properties) = Default::default();
        Self { topic: topic.into(), per_second, partitions, record_bytes: 20, properties }
    }

    /// Written to in turn. Repeat one to make it hot.
    pub fn partitions(self, partitions: &[i32]) -> Self {
        Self { partitions: partitions.into(), ..self }
    }

    pub fn record_bytes(self, record_bytes: usize) -> Self {
        Self { record_bytes, ..self }
    }

    /// Sets a librdkafka property.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.properties.push((key.into(), value.to_string()));
        self
    }
}

/// Writes until dropped, and rides out broken brokers.
pub struct SteadyProducer {
    control: Arc<Control>,
    thread: Option<JoinHandle<()>>,
}

struct Control {
    per_second: AtomicU32,
    stop: AtomicBool,
}

impl SteadyProducer {
    pub fn set_rate(&self, per_second: u32) {
        self.control.per_second.store(per_second, Relaxed);
    }
}

impl Drop for SteadyProducer {
    fn drop(&mut self) {
        self.control.stop.store(true, Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

fn pace(producer: &BaseProducer, traffic: &Traffic, control: &Control) {
    let payload = vec![b'x'; traffic.record_bytes];
    let mut partitions = traffic.partitions.iter().cycle();
    let (mut due, mut last) = (0.0, Instant::now());
    while !control.stop.load(Relaxed) {
        thread::sleep(Duration::from_millis(100));
        let elapsed = std::mem::replace(&mut last, Instant::now()).elapsed();
        due += elapsed.as_secs_f64() * f64::from(control.per_second.load(Relaxed));
        for &partition in partitions.by_ref().take(due as usize) {
            let record = BaseRecord::<(), _>::to(&traffic.topic).partition(partition);
            // A full queue or a missing topic loses the record, as it would in an application.
            producer.send(record.payload(&payload)).ok();
        }
        due = due.fract();
        // Each poll takes one delivery report off the queue.
        for _ in 0..producer.in_flight_count().min(1000) {
            producer.poll(Duration::ZERO);
        }
    }
    producer.flush(Duration::from_secs(5)).ok();
}
