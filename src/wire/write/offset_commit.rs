//! OffsetCommit, as sent from outside the group. The coordinator accepts it only while the
//! group has no members.

use super::{Answers, partition_answers};
use crate::wire::{Api, Decoded, ErrorCode, Reader, Request, Writer};

#[derive(Clone, Copy, Debug)]
pub struct NewOffset<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
    pub metadata: &'a str,
}

pub struct OffsetCommit<'a> {
    pub group: &'a str,
    /// Sorted by topic.
    pub offsets: &'a [NewOffset<'a>],
}

const NO_GENERATION: i32 = -1;
const BROKER_RETENTION: i64 = -1;
/// An old epoch beside a later offset looks like truncation to a consumer, which then jumps back.
const NO_LEADER_EPOCH: i32 = -1;

impl Request for OffsetCommit<'_> {
    const API: Api = Api { key: 8, name: "OffsetCommit", versions: 3..=9, flexible_from: 8 };
    type Reply<'a> = Answers<(&'a str, i32)>;

    fn encode(&self, w: &mut Writer) {
        w.string(self.group);
        w.i32(NO_GENERATION);
        w.string("");
        if w.version >= 7 {
            w.nullable_string(None);
        }
        if w.version <= 4 {
            w.i64(BROKER_RETENTION);
        }
        let partition = |w: &mut Writer, new: &NewOffset| {
            w.i32(new.partition);
            w.i64(new.offset);
            if w.version >= 6 {
                w.i32(NO_LEADER_EPOCH);
            }
            w.string(new.metadata);
        };
        w.by_topic(self.offsets, |new| new.topic, partition);
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let items = partition_answers(r, |_| Ok(()), |_| Ok(()))?;
        Ok(Answers { error: ErrorCode::NONE, items })
    }
}
