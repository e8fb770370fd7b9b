//! ConsumerGroupDescribe (KIP-848). Kafka 3.8 and 3.9 advertise it while the feature is off.

use super::{DescribedGroup, DescribedMember, Dialect, Work, assignment, heading};
use crate::wire::{Api, Decoded, Reader};

pub struct Consumer;

impl Dialect for Consumer {
    const API: Api =
        Api { key: 69, name: "ConsumerGroupDescribe", versions: 0..=1, flexible_from: 0 };

    fn group<'a>(r: &mut Reader<'a>) -> Decoded<DescribedGroup<'a>> {
        let group = heading(r, "consumer")?;
        Ok(DescribedGroup { assignor: r.string()?, members: r.structs(member)?, ..group })
    }
}

fn member<'a>(r: &mut Reader<'a>) -> Decoded<DescribedMember<'a>> {
    let (id, instance_id, _rack) = (r.string()?, r.nullable_string()?, r.nullable_string()?);
    let (epoch, client_id, host) = (r.i32()?, r.string()?, r.string()?);
    let work = Work::Known {
        epoch,
        subscription: Some(r.list(Reader::string)?),
        pattern: r.nullable_string()?.filter(|pattern| !pattern.is_empty()),
        assignment: assignment(r)?,
        target: Some(assignment(r)?),
    };
    let _member_type = r.since(1, Reader::i8)?;
    Ok(DescribedMember { id, instance_id, client_id, host, work })
}
