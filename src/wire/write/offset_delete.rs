//! OffsetDelete (KIP-496).

use super::{Answers, partition_answers};
use crate::wire::{Api, Decoded, Reader, Request, Writer};

pub struct OffsetDelete<'a> {
    pub group: &'a str,
    /// Sorted by topic.
    pub partitions: &'a [(&'a str, i32)],
}

impl Request for OffsetDelete<'_> {
    const API: Api =
        Api { key: 47, name: "OffsetDelete", versions: 0..=0, flexible_from: i16::MAX };
    const THROTTLE_LEADS: bool = false;
    type Reply<'a> = Answers<(&'a str, i32)>;

    fn encode(&self, w: &mut Writer) {
        w.string(self.group);
        w.by_topic(self.partitions, |(topic, _)| topic, |w, (_, partition)| w.i32(*partition));
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let (error, _throttle_ms) = (r.error_code()?, r.i32()?);
        Ok(Answers { error, items: partition_answers(r, |_| Ok(()), |_| Ok(()))? })
    }
}
