//! The start offsets of share groups (KIP-932), which OffsetCommit cannot reach.

use super::{Answers, NewOffset, partition_answers};
use crate::wire::{Api, Decoded, Reader, Request, Writer};

pub struct AlterShareOffsets<'a> {
    pub group: &'a str,
    /// Sorted by topic. A share group keeps no metadata.
    pub offsets: &'a [NewOffset<'a>],
}

/// Whole topics only.
pub struct DeleteShareOffsets<'a> {
    pub group: &'a str,
    pub topics: &'a [&'a str],
}

impl Request for AlterShareOffsets<'_> {
    const API: Api =
        Api { key: 91, name: "AlterShareGroupOffsets", versions: 0..=0, flexible_from: 0 };
    type Reply<'a> = Answers<(&'a str, i32)>;

    fn encode(&self, w: &mut Writer) {
        w.string(self.group);
        let partition = |w: &mut Writer, new: &NewOffset| {
            w.i32(new.partition);
            w.i64(new.offset);
        };
        w.by_topic(self.offsets, |new| new.topic, partition);
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let error = r.error_code()?;
        skip_message(r)?;
        Ok(Answers { error, items: partition_answers(r, skip_topic_id, skip_message)? })
    }
}

impl Request for DeleteShareOffsets<'_> {
    const API: Api =
        Api { key: 92, name: "DeleteShareGroupOffsets", versions: 0..=0, flexible_from: 0 };
    /// By topic.
    type Reply<'a> = Answers<&'a str>;

    fn encode(&self, w: &mut Writer) {
        w.string(self.group);
        w.structs(self.topics, |w, topic| w.string(topic));
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let error = r.error_code()?;
        skip_message(r)?;
        let items = r.structs(|r| {
            let topic = r.string()?;
            skip_topic_id(r)?;
            let error = r.error_code()?;
            skip_message(r)?;
            Ok((topic, error))
        })?;
        Ok(Answers { error, items })
    }
}

fn skip_topic_id(r: &mut Reader) -> Decoded<()> {
    r.fixed::<16>().map(drop)
}

fn skip_message(r: &mut Reader) -> Decoded<()> {
    r.nullable_string().map(drop)
}
