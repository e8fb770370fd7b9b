//! Writing and deleting records, and reading a log's bounds.

use std::collections::BTreeMap;
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use kafka_protocol::messages::delete_records_request::{
    DeleteRecordsPartition, DeleteRecordsTopic,
};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{
    BrokerId, DeleteRecordsRequest, ListOffsetsRequest, ProduceRequest,
};
use kafka_protocol::records::{self, RecordBatchEncoder, RecordEncodeOptions};

use super::{Client, check, name};
use crate::eventually;

/// Half of a broker's default limit for one batch.
const BATCH_BYTES: usize = 500_000;

pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).expect("after 1970").as_millis() as i64
}

#[derive(Debug, Clone)]
pub struct Record {
    pub timestamp_ms: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Vec<u8>)>,
}

impl Record {
    /// Stamped now, with no key.
    pub fn new(value: impl Into<Vec<u8>>) -> Self {
        Self { timestamp_ms: now_ms(), key: None, value: Some(value.into()), headers: Vec::new() }
    }

    pub fn sized(bytes: usize) -> Self {
        Self::new(vec![b'x'; bytes])
    }

    pub fn at(self, timestamp_ms: i64) -> Self {
        Self { timestamp_ms, ..self }
    }

    pub fn key(self, key: impl Into<Vec<u8>>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    pub fn header(mut self, key: &str, value: impl Into<Vec<u8>>) -> Self {
        self.headers.push((key.into(), value.into()));
        self
    }

    fn size(&self) -> usize {
        20 + [&self.key, &self.value].into_iter().flatten().map(Vec::len).sum::<usize>()
    }
}

impl Client {
    /// Appends `count` small records, and returns the offset of the first.
    pub fn produce(&self, topic: &str, partition: i32, count: usize) -> i64 {
        self.produce_records(topic, partition, &vec![Record::sized(10); count])
    }

    /// Appends `records` as one uncompressed batch, or several where they are too large for one,
    /// and returns the offset of the first. A topic's `compression.type` compresses them.
    pub fn produce_records(&self, topic: &str, partition: i32, records: &[Record]) -> i64 {
        let largest = records.iter().map(Record::size).max().expect("at least one record");
        let batches = records.chunks((BATCH_BYTES / largest).max(1));
        let offsets: Vec<_> =
            batches.map(|batch| self.append(topic, &[(partition, batch)])[&partition]).collect();
        offsets[0]
    }

    /// Appends one batch to each partition, from 0 up.
    pub fn produce_batches(&self, topic: &str, batches: &[Vec<Record>]) {
        self.append(topic, &(0..).zip(batches.iter().map(Vec::as_slice)).collect::<Vec<_>>());
    }

    /// Moves the log start up to `offset`.
    pub fn delete_records(&self, topic: &str, partition: i32, offset: i64) {
        let target =
            DeleteRecordsPartition::default().with_partition_index(partition).with_offset(offset);
        let target =
            DeleteRecordsTopic::default().with_name(name(topic)).with_partitions(vec![target]);
        let request =
            DeleteRecordsRequest::default().with_topics(vec![target]).with_timeout_ms(50_000);
        eventually("records to be deleted", || {
            let leader = self.leader(topic, partition).ok_or(io::ErrorKind::NotFound)?;
            let reply = self.send(leader, 2, &request)?;
            check("deleting records", reply.topics[0].partitions[0].error_code)
        });
    }

    /// The high watermark.
    pub fn end(&self, topic: &str, partition: i32) -> i64 {
        self.offset(topic, partition, -1, 0)
    }

    pub fn stable_end(&self, topic: &str, partition: i32) -> i64 {
        self.offset(topic, partition, -1, 1)
    }

    pub fn log_start(&self, topic: &str, partition: i32) -> i64 {
        self.offset(topic, partition, -2, 0)
    }

    fn offset(&self, topic: &str, partition: i32, timestamp: i64, isolation: i8) -> i64 {
        eventually("an offset", || self.list_offsets(topic, &[partition], timestamp, isolation))
            [&partition]
    }

    pub(super) fn list_offsets(
        &self,
        topic: &str,
        partitions: &[i32],
        timestamp: i64,
        isolation: i8,
    ) -> io::Result<BTreeMap<i32, i64>> {
        let asked = partitions.iter().map(|&partition| {
            let asked = ListOffsetsPartition::default().with_partition_index(partition);
            (partition, asked.with_timestamp(timestamp))
        });
        let mut offsets = BTreeMap::new();
        for (leader, asked) in self.by_leader(topic, asked)? {
            let asked = ListOffsetsTopic::default().with_name(name(topic)).with_partitions(asked);
            let request = ListOffsetsRequest::default()
                .with_replica_id(BrokerId(-1))
                .with_isolation_level(isolation)
                .with_topics(vec![asked]);
            for answer in &self.send(leader, 5, &request)?.topics[0].partitions {
                check("listing offsets", answer.error_code)?;
                offsets.insert(answer.partition_index, answer.offset);
            }
        }
        Ok(offsets)
    }

    /// One request for each leader. Returns the first offset of each partition's batch.
    fn append(&self, topic: &str, batches: &[(i32, &[Record])]) -> BTreeMap<i32, i64> {
        let mut offsets = BTreeMap::new();
        eventually("records to be written", || {
            let pending = batches.iter().filter(|(partition, _)| !offsets.contains_key(partition));
            let pending = pending.map(|&(partition, records)| {
                let data = PartitionProduceData::default().with_index(partition);
                (partition, data.with_records(Some(encode_batch(records).into())))
            });
            let mut outcome = Ok(());
            for (leader, data) in self.by_leader(topic, pending)? {
                let data =
                    TopicProduceData::default().with_name(name(topic)).with_partition_data(data);
                let request = ProduceRequest::default()
                    .with_acks(-1)
                    .with_timeout_ms(50_000)
                    .with_topic_data(vec![data]);
                for answer in &self.send(leader, 8, &request)?.responses[0].partition_responses {
                    match check("producing", answer.error_code) {
                        Ok(()) => drop(offsets.insert(answer.index, answer.base_offset)),
                        refusal => outcome = refusal,
                    }
                }
            }
            outcome
        });
        offsets
    }

    /// Sorts items by the leader of their partition.
    fn by_leader<T>(
        &self,
        topic: &str,
        items: impl IntoIterator<Item = (i32, T)>,
    ) -> io::Result<BTreeMap<i32, Vec<T>>> {
        let leaders = self.leaders(topic);
        let mut shares = BTreeMap::<_, Vec<_>>::new();
        for (partition, item) in items {
            let leaderless = || io::Error::other(format!("{topic}:{partition} has no leader"));
            shares.entry(*leaders.get(&partition).ok_or_else(leaderless)?).or_default().push(item);
        }
        Ok(shares)
    }
}

fn encode_batch(batch: &[Record]) -> Vec<u8> {
    let wire_record = |(record, index): (&Record, i32)| records::Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: records::NO_PARTITION_LEADER_EPOCH,
        producer_id: records::NO_PRODUCER_ID,
        producer_epoch: records::NO_PRODUCER_EPOCH,
        timestamp_type: records::TimestampType::Creation,
        offset: index.into(),
        // The encoder keeps records in one batch only while this rises with the offset.
        sequence: records::NO_SEQUENCE + index,
        timestamp: record.timestamp_ms,
        key: record.key.clone().map(Into::into),
        value: record.value.clone().map(Into::into),
        headers: (record.headers.iter().cloned())
            .map(|(key, value)| (key.into(), Some(value.into())))
            .collect(),
    };
    let batch: Vec<_> = batch.iter().zip(0..).map(wire_record).collect();
    let options = RecordEncodeOptions { version: 2, compression: records::Compression::None };
    let mut bytes = Vec::new();
    RecordBatchEncoder::encode(&mut bytes, &batch, &options).expect("encode a batch");
    bytes
}
