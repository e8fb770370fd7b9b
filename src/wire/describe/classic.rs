//! DescribeGroups. Up to v5 it calls a missing group, and a live one of another kind, `Dead`.

use super::{DescribedGroup, DescribedMember, Dialect, Work};
use crate::wire::{Api, Decoded, Reader};

pub struct Classic;

impl Dialect for Classic {
    const API: Api = Api { key: 15, name: "DescribeGroups", versions: 1..=6, flexible_from: 5 };
    const OPERATIONS_FROM: i16 = 3;

    fn group<'a>(r: &mut Reader<'a>) -> Decoded<DescribedGroup<'a>> {
        let (error, _message) = (r.error_code()?, r.since(6, Reader::nullable_string)?);
        Ok(DescribedGroup {
            error,
            name: r.string()?,
            state: r.string()?,
            protocol_type: r.string()?,
            assignor: r.string()?,
            members: r.structs(member)?,
            ..DescribedGroup::default()
        })
    }
}

fn member<'a>(r: &mut Reader<'a>) -> Decoded<DescribedMember<'a>> {
    Ok(DescribedMember {
        id: r.string()?,
        instance_id: r.since(4, Reader::nullable_string)?.flatten(),
        client_id: r.string()?,
        host: r.string()?,
        work: Work::Opaque { metadata: r.bytes()?, assignment: r.bytes()? },
    })
}
