//! Reading logs: ListOffsets, Fetch with made-up records, and DescribeProducers.

use std::collections::HashSet;
use std::ops::Range;

use bytes::{Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_producers_response::{
    PartitionResponse, ProducerState, TopicResponse,
};
use kafka_protocol::messages::fetch_request::FetchPartition;
use kafka_protocol::messages::fetch_response::{
    AbortedTransaction, FetchableTopicResponse, PartitionData,
};
use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::{
    DescribeProducersRequest, DescribeProducersResponse, FetchRequest, FetchResponse,
    ListOffsetsRequest, ListOffsetsResponse,
};
use kafka_protocol::records::{
    Compression, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};

use super::{Broker, Outcome};
use crate::demo::offsets_log::OffsetsLog;
use crate::demo::{Ms, Partition, Topic};
use crate::model::{EpochMs, OFFSETS_TOPIC, Offset};

/// Batches are aligned to this many offsets, so a reply may begin before the offset asked for.
const BATCH: i64 = 16;
/// Made-up records cost time, and a broker may always return less than was allowed.
const MOST_BATCHES: usize = 8;

/// One partition at this moment.
struct Log<'a> {
    topic: &'a Topic,
    partition: &'a Partition,
    /// Only the offsets topic stores its records.
    stored: Option<&'a OffsetsLog>,
    start: Offset,
    stable_end: Offset,
    end: Offset,
    epoch: EpochMs,
    now: Ms,
}

impl Broker<'_> {
    pub(super) fn list_offsets(&mut self, request: &ListOffsetsRequest) -> ListOffsetsResponse {
        let named = request.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|asked| (topic.name.as_str(), asked.partition_index))
        });
        let mut seen = HashSet::new();
        let repeated: HashSet<_> = named.filter(|&key| !seen.insert(key)).collect();
        let mut look_up = |topic: &str, asked: &ListOffsetsPartition| {
            let found =
                if !repeated.is_empty() && repeated.contains(&(topic, asked.partition_index)) {
                    Err(ResponseError::InvalidRequest)
                } else {
                    let log = self.log(topic, asked.partition_index);
                    log.map(|log| log.look_up(asked.timestamp, request.isolation_level))
                };
            let (offset, timestamp) = found.unwrap_or((-1, -1));
            ListOffsetsPartitionResponse::default()
                .with_partition_index(asked.partition_index)
                .with_error_code(super::code(&found))
                .with_offset(offset)
                .with_timestamp(timestamp)
        };
        let topics = request.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| look_up(&topic.name, asked));
            let reply = ListOffsetsTopicResponse::default().with_name(topic.name.clone());
            reply.with_partitions(partitions.collect())
        });
        ListOffsetsResponse::default().with_topics(topics.collect())
    }

    pub(super) fn fetch(&mut self, request: &FetchRequest) -> FetchResponse {
        let mut sent = 0;
        let mut read = |topic: &str, asked: &FetchPartition| {
            let reply = PartitionData::default().with_partition_index(asked.partition);
            let log = self.log(topic, asked.partition).and_then(|log| {
                let within = (log.start..=log.end).contains(&asked.fetch_offset);
                within.then_some(log).ok_or(ResponseError::OffsetOutOfRange)
            });
            let log = match log {
                Ok(log) => log,
                Err(error) => return reply.with_error_code(error.code()).with_high_watermark(-1),
            };
            let room = (request.max_bytes - sent).min(asked.partition_max_bytes).max(0) as usize;
            let offsets = asked.fetch_offset..log.visible_end(request.isolation_level);
            let records = log.read(offsets, room, sent == 0);
            sent += records.len() as i32;
            let aborted = log.partition.transactions.iter().filter(|transaction| {
                transaction.aborted && transaction.marker >= Some(asked.fetch_offset)
            });
            let aborted = aborted.map(|transaction| {
                AbortedTransaction::default()
                    .with_producer_id(transaction.producer_id().into())
                    .with_first_offset(transaction.first)
            });
            reply
                .with_high_watermark(log.end)
                .with_last_stable_offset(log.stable_end)
                .with_log_start_offset(log.start)
                .with_aborted_transactions(
                    (request.isolation_level == 1).then(|| aborted.collect()),
                )
                .with_records(Some(records))
        };
        let topics = request.topics.iter().map(|topic| {
            // A partition that is named twice is answered once, for the last offset.
            let mut seen = HashSet::new();
            let last = topic.partitions.iter().rev().filter(|asked| seen.insert(asked.partition));
            let last: Vec<_> = last.collect();
            let partitions = last.into_iter().rev().map(|asked| read(&topic.topic, asked));
            let reply = FetchableTopicResponse::default().with_topic(topic.topic.clone());
            reply.with_partitions(partitions.collect())
        });
        FetchResponse::default().with_responses(topics.collect())
    }

    pub(super) fn describe_producers(
        &mut self,
        request: &DescribeProducersRequest,
    ) -> DescribeProducersResponse {
        let mut describe = |topic: &str, number: i32| {
            let log = self.log(topic, number);
            let open = log.iter().filter_map(|log| {
                let transaction = log.partition.open_transaction()?;
                let producer = ProducerState::default()
                    .with_producer_id(transaction.producer_id().into())
                    .with_last_timestamp(log.timestamp(log.end - 1))
                    .with_current_txn_start_offset(transaction.first);
                Some(producer)
            });
            PartitionResponse::default()
                .with_partition_index(number)
                .with_error_code(super::code(&log))
                .with_active_producers(open.collect())
        };
        let topics = request.topics.iter().map(|topic| {
            let partitions = topic.partition_indexes.iter().map(|&it| describe(&topic.name, it));
            TopicResponse::default()
                .with_name(topic.name.clone())
                .with_partitions(partitions.collect())
        });
        DescribeProducersResponse::default().with_topics(topics.collect())
    }

    fn log(&mut self, name: &str, number: i32) -> Outcome<Log<'_>> {
        let internal = name == OFFSETS_TOPIC;
        if internal {
            self.led(name, number)?;
            self.cluster.offsets_log(number as usize);
        }
        let (topic, partition) = self.led(name, number)?;
        let (epoch, now) = (self.cluster.epoch, self.cluster.now);
        let stored = internal.then(|| &self.cluster.offsets_logs[number as usize]);
        let end = stored.map_or_else(|| partition.flow.at(now), |stored| stored.end);
        let stable_end = partition.open_transaction().map_or(end, |open| open.first);
        let start = topic.log_start(partition, now);
        Ok(Log { topic, partition, stored, start, stable_end, end, epoch, now })
    }
}

impl Log<'_> {
    fn visible_end(&self, isolation_level: i8) -> Offset {
        if isolation_level == 1 { self.stable_end } else { self.end }
    }

    /// The offset and its timestamp, or -1 for either.
    fn look_up(&self, timestamp: i64, isolation_level: i8) -> (Offset, EpochMs) {
        let end = self.visible_end(isolation_level);
        let time = timestamp - self.epoch;
        let offset = match (timestamp, self.stored) {
            (-1, _) => return (end, -1),
            (-2 | -4, _) => return (self.start, -1),
            (-3, _) => end - 1,
            (..0, _) => -1,
            (_, None) => self.partition.flow.at((time - 1).min(self.now)).max(self.start),
            (_, Some(stored)) => {
                stored.entries.iter().find(|entry| entry.time >= time).map_or(-1, |it| it.offset)
            }
        };
        if (self.start..end).contains(&offset) {
            (offset, self.timestamp(offset))
        } else {
            (-1, -1)
        }
    }

    fn timestamp(&self, offset: Offset) -> EpochMs {
        self.records(offset..offset + 1).first().map_or(-1, |record| record.timestamp)
    }

    /// Whole batches, within `room` bytes. Only the first of a reply may be larger (KIP-74).
    fn read(&self, offsets: Range<Offset>, room: usize, first_of_reply: bool) -> Bytes {
        let options = RecordEncodeOptions { version: 2, compression: Compression::None };
        let bases = (offsets.start - offsets.start % BATCH..offsets.end).step_by(BATCH as usize);
        let most = if self.stored.is_some() { usize::MAX } else { MOST_BATCHES };
        let mut out = BytesMut::new();
        for base in bases.take(if offsets.is_empty() { 0 } else { most }) {
            let records = self.records(base..(base + BATCH).min(offsets.end));
            // A transaction's bounds split a batch, and parts before the offset are not sent.
            let batches =
                records.chunk_by(|a, b| (a.producer_id, a.control) == (b.producer_id, b.control));
            for batch in batches.filter(|batch| batch.iter().any(|it| it.offset >= offsets.start)) {
                let before = out.len();
                RecordBatchEncoder::encode(&mut out, batch, &options).expect("the batch is small");
                if out.len() > room && !(first_of_reply && before == 0) {
                    return out.freeze().slice(..before);
                }
            }
        }
        out.freeze()
    }

    fn records(&self, offsets: Range<Offset>) -> Vec<Record> {
        let Some(stored) = self.stored else {
            return offsets.map(|offset| self.made_up(offset)).collect();
        };
        let first = stored.entries.partition_point(|entry| entry.offset < offsets.start);
        let entries = stored.entries[first..].iter().take_while(|entry| entry.offset < offsets.end);
        entries
            .map(|it| self.record(it.offset, it.time, it.key.clone(), it.value.clone()))
            .collect()
    }

    fn made_up(&self, offset: Offset) -> Record {
        let time = self.partition.flow.time_of(offset, self.now);
        let transaction = self.partition.transaction_at(offset);
        let marker = transaction.filter(|transaction| transaction.marker == Some(offset));
        let (key, value) = match marker {
            Some(transaction) => (vec![0, 0, 0, u8::from(!transaction.aborted)], vec![0; 6]),
            None => {
                let mut value = format!(r#"{{"id":{offset},"note":""#).into_bytes();
                value.resize(self.topic.record_bytes.saturating_sub(2).max(value.len()), b'.');
                value.extend(br#""}"#);
                (format!("key-{offset}").into_bytes(), value)
            }
        };
        Record {
            transactional: transaction.is_some(),
            control: marker.is_some(),
            producer_id: transaction.map_or(-1, |transaction| transaction.producer_id()),
            ..self.record(offset, time, key.into(), Some(value.into()))
        }
    }

    fn record(&self, offset: Offset, time: Ms, key: Bytes, value: Option<Bytes>) -> Record {
        Record {
            transactional: false,
            control: false,
            delete_horizon: false,
            partition_leader_epoch: 0,
            producer_id: -1,
            producer_epoch: -1,
            timestamp_type: TimestampType::Creation,
            offset,
            // The encoder keeps records in one batch while this rises with the offset.
            sequence: (offset % BATCH) as i32,
            timestamp: self.epoch + time,
            key: Some(key),
            value,
            headers: Default::default(),
        }
    }
}
