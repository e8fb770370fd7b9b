//! From a partition to the producer whose transaction is open there, and on to its
//! transactional id (KIP-664).

use crate::wire::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct DescribeProducers<'a> {
    /// Topic and partition. A topic's partitions are adjacent.
    pub partitions: &'a [(&'a str, i32)],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProducersOf {
    pub partition: i32,
    pub error: ErrorCode,
    /// The producer id and first offset of each open transaction.
    pub open: Vec<(i64, i64)>,
}

/// The reply holds the transactional ids that this broker coordinates, and we may describe.
pub struct ListTransactions<'a> {
    /// Never empty, which would list them all.
    pub producer_ids: &'a [i64],
}

pub struct DescribeTransactions<'a> {
    pub transactional_ids: &'a [&'a str],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transaction<'a> {
    pub error: ErrorCode,
    pub transactional_id: &'a str,
    pub state: &'a str,
    pub timeout_ms: i32,
    pub began: i64,
    pub producer_id: i64,
}

impl Request for DescribeProducers<'_> {
    const API: Api = Api { key: 61, name: "DescribeProducers", versions: 0..=0, flexible_from: 0 };
    type Reply<'a> = Vec<(&'a str, Vec<ProducersOf>)>;

    fn encode(&self, w: &mut Writer) {
        let topics: Vec<_> = self.partitions.chunk_by(|a, b| a.0 == b.0).collect();
        w.structs(&topics, |w, partitions| {
            w.string(partitions[0].0);
            w.list(partitions, |w, partition| w.i32(partition.1));
        });
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let producer = |r: &mut Reader<'a>| {
            let (id, _epoch, _last_sequence) = (r.i64()?, r.i32()?, r.i32()?);
            let (_last_timestamp, _coordinator_epoch) = (r.i64()?, r.i32()?);
            Ok((id, r.i64()?))
        };
        let partition = |r: &mut Reader<'a>| {
            let (partition, error, _message) = (r.i32()?, r.error_code()?, r.nullable_string()?);
            let mut open = r.structs(producer)?;
            open.retain(|&(_, first_offset)| first_offset >= 0);
            Ok(ProducersOf { partition, error, open })
        };
        r.structs(|r| Ok((r.string()?, r.structs(partition)?)))
    }
}

impl Request for ListTransactions<'_> {
    const API: Api = Api { key: 66, name: "ListTransactions", versions: 0..=0, flexible_from: 0 };
    type Reply<'a> = Vec<&'a str>;

    fn encode(&self, w: &mut Writer) {
        let any_state = Some(0);
        w.count(any_state);
        w.list(self.producer_ids, |w, &id| w.i64(id));
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let (_error, _unknown_states) = (r.error_code()?, r.list(Reader::string)?);
        r.structs(|r| {
            let (transactional_id, _producer_id, _state) = (r.string()?, r.i64()?, r.string()?);
            Ok(transactional_id)
        })
    }
}

impl Request for DescribeTransactions<'_> {
    const API: Api =
        Api { key: 65, name: "DescribeTransactions", versions: 0..=0, flexible_from: 0 };
    type Reply<'a> = Vec<Transaction<'a>>;

    fn encode(&self, w: &mut Writer) {
        w.list(self.transactional_ids, |w, id| w.string(id));
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        r.structs(|r| {
            let (error, transactional_id, state) = (r.error_code()?, r.string()?, r.string()?);
            let (timeout_ms, began, producer_id, _epoch) = (r.i32()?, r.i64()?, r.i64()?, r.i16()?);
            let _topics = r.structs(|r| Ok((r.string()?, r.list(Reader::i32)?)))?;
            Ok(Transaction { error, transactional_id, state, timeout_ms, began, producer_id })
        })
    }
}
