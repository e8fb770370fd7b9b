//! DeleteGroups, for groups of every kind.

use super::Answers;
use crate::wire::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct DeleteGroups<'a> {
    pub groups: &'a [&'a str],
}

impl Request for DeleteGroups<'_> {
    const API: Api = Api { key: 42, name: "DeleteGroups", versions: 0..=2, flexible_from: 2 };
    type Reply<'a> = Answers<&'a str>;

    fn encode(&self, w: &mut Writer) {
        w.list(self.groups, |w, group| w.string(group));
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let items = r.structs(|r| Ok((r.string()?, r.error_code()?)))?;
        Ok(Answers { error: ErrorCode::NONE, items })
    }
}
