//! ListOffsets: a bound of each log, or the offset at a time.

use super::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct ListOffsets<'a> {
    /// Topic and partition. A topic's partitions are adjacent, and none is named twice.
    pub partitions: &'a [(&'a str, i32)],
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Start,
    /// The high watermark.
    End,
    /// The last stable offset.
    StableEnd,
    /// The first offset that is not only in tiered storage. Needs `LOCAL_START_FROM`.
    LocalStart,
    /// The first record with this timestamp or a later one. Times before 1970 count as 1970.
    Time(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListedOffset {
    pub partition: i32,
    pub error: ErrorCode,
    /// `None` when no record matches a time.
    pub offset: Option<i64>,
    /// The timestamp of the record that matched a time.
    pub timestamp: Option<i64>,
}

impl ListOffsets<'_> {
    /// An older version takes the marker for a time, and answers without an error.
    pub const LOCAL_START_FROM: i16 = 8;
}

impl Request for ListOffsets<'_> {
    const API: Api = Api { key: 2, name: "ListOffsets", versions: 2..=9, flexible_from: 6 };
    const EAGER: bool = true;
    type Reply<'a> = Vec<(&'a str, Vec<ListedOffset>)>;

    fn encode(&self, w: &mut Writer) {
        let (consumer_replica_id, any_leader_epoch) = (-1, -1);
        let timestamp = match self.position {
            Position::End | Position::StableEnd => -1,
            Position::Start => -2,
            Position::LocalStart => -4,
            Position::Time(time) => time.max(0),
        };
        w.i32(consumer_replica_id);
        w.bool(self.position == Position::StableEnd);
        w.by_topic(
            self.partitions,
            |&(topic, _)| topic,
            |w, &(_, partition)| {
                w.i32(partition);
                if w.version >= 4 {
                    w.i32(any_leader_epoch);
                }
                w.i64(timestamp);
            },
        );
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let known = |value: i64| (value >= 0).then_some(value);
        let partition = |r: &mut Reader<'a>| {
            let (partition, error) = (r.i32()?, r.error_code()?);
            let (timestamp, offset) = (known(r.i64()?), known(r.i64()?));
            let _leader_epoch = r.since(4, Reader::i32)?;
            Ok(ListedOffset { partition, error, offset, timestamp })
        };
        r.structs(|r| Ok((r.string()?, r.structs(partition)?)))
    }
}
