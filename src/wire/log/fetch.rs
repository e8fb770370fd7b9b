//! Fetch, without a session and without waiting.

use super::Batches;
use crate::wire::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct Fetch<'a> {
    /// A topic's partitions are adjacent. One that is named twice is answered only once.
    pub partitions: &'a [FetchPartition<'a>],
    /// Stop at the last stable offset, and list the aborted transactions.
    pub committed: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct FetchPartition<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
    /// A first batch that is larger comes back only for the first partition with data (KIP-74).
    pub max_bytes: usize,
}

/// What one partition returned.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chunk {
    pub high_watermark: i64,
    pub last_stable: i64,
    /// The producer and first offset of each aborted transaction that overlaps the batches.
    pub aborted: Vec<(i64, i64)>,
    pub bytes: Vec<u8>,
}

impl Chunk {
    pub fn batches(&self) -> Batches<'_> {
        Batches::new(&self.bytes, &self.aborted)
    }
}

impl Request for Fetch<'_> {
    /// Version 13 drops topic names, and some services offer it without giving out ids.
    const API: Api = Api { key: 1, name: "Fetch", versions: 4..=12, flexible_from: 12 };
    /// A throttled fetch has no topics and no error.
    type Reply<'a> = Result<Vec<((&'a str, i32), Result<Chunk, ErrorCode>)>, ErrorCode>;

    fn encode(&self, w: &mut Writer) {
        let (consumer_replica_id, max_wait_ms, min_bytes, unknown) = (-1, 0, 0, -1);
        let size = |bytes: usize| i32::try_from(bytes).unwrap_or(i32::MAX);
        w.i32(consumer_replica_id);
        w.i32(max_wait_ms);
        w.i32(min_bytes);
        w.i32(size(self.partitions.iter().map(|asked| asked.max_bytes).sum()));
        w.bool(self.committed);
        if w.version >= 7 {
            let (no_session, no_epoch) = (0, -1);
            w.i32(no_session);
            w.i32(no_epoch);
        }
        let partition = |w: &mut Writer, asked: &FetchPartition<'_>| {
            w.i32(asked.partition);
            if w.version >= 9 {
                w.i32(unknown); // the leader's epoch
            }
            w.i64(asked.offset);
            if w.version >= 12 {
                w.i32(unknown); // the last fetched epoch
            }
            if w.version >= 5 {
                w.i64(unknown.into()); // a follower's log start
            }
            w.i32(size(asked.max_bytes));
        };
        w.by_topic(self.partitions, |asked| asked.topic, partition);
        if w.version >= 7 {
            w.count(Some(0)); // forgotten topics
        }
        if w.version >= 11 {
            w.string(""); // no rack, so that the leader itself answers
        }
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let error = r.since(7, Reader::error_code)?.unwrap_or_default();
        let _session = r.since(7, Reader::i32)?;
        let topics = r.structs(|r| {
            let topic = r.string()?;
            r.structs(|r| Ok(((topic, r.i32()?), chunk(r)?)))
        })?;
        Ok(error.check().map(|()| topics.into_iter().flatten().collect()))
    }
}

fn chunk(r: &mut Reader<'_>) -> Decoded<Result<Chunk, ErrorCode>> {
    let (error, high_watermark, last_stable) = (r.error_code()?, r.i64()?, r.i64()?);
    // Services without transactions leave it out.
    let last_stable = if last_stable < 0 { high_watermark } else { last_stable };
    let _log_start = r.since(5, Reader::i64)?;
    let aborted = r.structs(|r| Ok((r.i64()?, r.i64()?)))?;
    let _preferred_replica = r.since(11, Reader::i32)?;
    let bytes = r.bytes()?.to_vec();
    Ok(error.check().map(|()| Chunk { high_watermark, last_stable, aborted, bytes }))
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use kafka_protocol::messages::fetch_response::{
        AbortedTransaction, FetchableTopicResponse, PartitionData,
    };
    use kafka_protocol::messages::{FetchRequest, FetchResponse, TopicName};
    use kafka_protocol::protocol::{Decodable, Encodable};

    use super::*;

    #[test]
    fn every_version_agrees_with_the_generated_codec() {
        for version in Fetch::API.versions {
            let flexible = version >= Fetch::API.flexible_from;
            let asked = FetchPartition { topic: "t", partition: 3, offset: 77, max_bytes: 500 };
            let mut w = Writer::new(version, flexible);
            Fetch { partitions: &[asked], committed: true }.encode(&mut w);
            w.no_tags();
            let mut bytes = Bytes::from(w.finish().unwrap());
            let request = FetchRequest::decode(&mut bytes, version).unwrap();
            let seen = &request.topics[0].partitions[0];
            assert!(bytes.is_empty());
            assert_eq!((request.isolation_level, request.max_wait_ms), (1, 0));
            assert_eq!((seen.partition, seen.fetch_offset, seen.partition_max_bytes), (3, 77, 500));

            let aborted = AbortedTransaction::default().with_producer_id(8.into());
            let data = PartitionData::default()
                .with_partition_index(3)
                .with_high_watermark(90)
                .with_last_stable_offset(80)
                .with_aborted_transactions(Some(vec![aborted.with_first_offset(70)]))
                .with_records(Some(Bytes::from_static(b"batches")));
            let topic = FetchableTopicResponse::default().with_topic(TopicName("t".into()));
            let reply =
                FetchResponse::default().with_responses(vec![topic.with_partitions(vec![data])]);
            let mut bytes = Vec::new();
            reply.encode(&mut bytes, version).unwrap();
            let decoded = Fetch::decode(&mut Reader::new(&bytes[4..], version, flexible));
            let (aborted, bytes) = (vec![(8, 70)], b"batches".to_vec());
            let chunk = Chunk { high_watermark: 90, last_stable: 80, aborted, bytes };
            assert_eq!(decoded, Ok(Ok(vec![(("t", 3), Ok(chunk))])));
        }
    }
}
