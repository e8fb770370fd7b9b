//! ListGroups: the groups that one broker coordinates.

use super::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct ListGroups;

#[derive(Debug)]
pub struct ListedGroup<'a> {
    pub name: &'a str,
    pub protocol_type: &'a str,
    /// Before v5 a KIP-848 group looks like a classic one.
    pub kind: Option<&'a str>,
}

impl Request for ListGroups {
    const API: Api = Api { key: 16, name: "ListGroups", versions: 1..=5, flexible_from: 3 };
    const EAGER: bool = true;
    type Reply<'a> = Result<Vec<ListedGroup<'a>>, ErrorCode>;

    fn encode(&self, w: &mut Writer) {
        // The filters on state and on type, both empty.
        for since in [4, 5] {
            if w.version >= since {
                w.count(Some(0));
            }
        }
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let error = r.error_code()?;
        let groups = r.structs(|r| {
            let (name, protocol_type) = (r.string()?, r.string()?);
            let _state = r.since(4, Reader::string)?;
            Ok(ListedGroup { name, protocol_type, kind: r.since(5, Reader::string)? })
        })?;
        Ok(error.check().map(|()| groups))
    }
}
