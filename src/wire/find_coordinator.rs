//! FindCoordinator. It creates `__consumer_offsets` on a cluster that has none.

use super::metadata::Endpoint;
use super::{Api, Decoded, ErrorCode, GroupBatch, Reader, Request, Writer};

pub struct FindCoordinator<'a> {
    pub groups: &'a [&'a str],
}

#[derive(Debug)]
pub struct Coordinator<'a> {
    /// `None` where the version has one group to a request.
    pub group: Option<&'a str>,
    pub error: ErrorCode,
    pub endpoint: Endpoint<'a>,
}

const GROUP_KEY: i8 = 0;

impl GroupBatch for FindCoordinator<'_> {
    const BATCHED_FROM: i16 = 4;
}

impl Request for FindCoordinator<'_> {
    const API: Api = Api { key: 10, name: "FindCoordinator", versions: 1..=6, flexible_from: 3 };
    const EAGER: bool = true;
    type Reply<'a> = Vec<Coordinator<'a>>;

    fn encode(&self, w: &mut Writer) {
        if w.version < Self::BATCHED_FROM {
            w.string(self.groups.first().copied().unwrap_or_default());
            w.i8(GROUP_KEY);
        } else {
            w.i8(GROUP_KEY);
            w.list(self.groups, |w, group| w.string(group));
        }
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        if r.version < Self::BATCHED_FROM {
            let (error, _message) = (r.error_code()?, r.nullable_string()?);
            return Ok(vec![Coordinator { group: None, error, endpoint: Endpoint::decode(r)? }]);
        }
        r.structs(|r| {
            let (group, endpoint) = (Some(r.string()?), Endpoint::decode(r)?);
            let (error, _message) = (r.error_code()?, r.nullable_string()?);
            Ok(Coordinator { group, error, endpoint })
        })
    }
}
