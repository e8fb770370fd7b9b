//! LeaveGroup on behalf of static members (KIP-345).

use super::Answers;
use crate::wire::{Api, Decoded, Reader, Request, Writer};

pub struct EvictMembers<'a> {
    pub group: &'a str,
    pub instance_ids: &'a [&'a str],
}

impl Request for EvictMembers<'_> {
    const API: Api = Api { key: 13, name: "LeaveGroup", versions: 3..=5, flexible_from: 4 };
    /// By instance id.
    type Reply<'a> = Answers<&'a str>;

    fn encode(&self, w: &mut Writer) {
        w.string(self.group);
        w.structs(self.instance_ids, |w, instance_id| {
            w.string("");
            w.string(instance_id);
            if w.version >= 5 {
                w.string("evicted with laggard");
            }
        });
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let error = r.error_code()?;
        let items = r.structs(|r| {
            let _member_id = r.string()?;
            Ok((r.string()?, r.error_code()?))
        })?;
        Ok(Answers { error, items })
    }
}
