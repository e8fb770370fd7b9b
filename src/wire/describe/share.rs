//! ShareGroupDescribe (KIP-932).

use super::{DescribedGroup, DescribedMember, Dialect, Work, assignment, heading};
use crate::wire::{Api, Decoded, Reader};

pub struct Share;

impl Dialect for Share {
    const API: Api = Api { key: 77, name: "ShareGroupDescribe", versions: 1..=1, flexible_from: 0 };

    fn group<'a>(r: &mut Reader<'a>) -> Decoded<DescribedGroup<'a>> {
        let group = heading(r, "share")?;
        Ok(DescribedGroup { assignor: r.string()?, members: r.structs(member)?, ..group })
    }
}

fn member<'a>(r: &mut Reader<'a>) -> Decoded<DescribedMember<'a>> {
    let (id, _rack) = (r.string()?, r.nullable_string()?);
    let (epoch, client_id, host) = (r.i32()?, r.string()?, r.string()?);
    let (subscription, assignment) = (Some(r.list(Reader::string)?), assignment(r)?);
    let work = Work::Known { epoch, subscription, pattern: None, assignment, target: None };
    Ok(DescribedMember { id, instance_id: None, client_id, host, work })
}
