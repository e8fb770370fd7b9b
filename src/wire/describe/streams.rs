//! StreamsGroupDescribe (KIP-1071). Members hold tasks, which the topology maps to partitions.

use foldhash::HashMap;

use super::{DescribedGroup, DescribedMember, Dialect, Work, heading};
use crate::wire::consumer_protocol::Assigned;
use crate::wire::{Api, DecodeError, Decoded, Reader, Writer};

pub struct Streams;

/// Tasks multiply with source topics, so a small reply could otherwise fill the memory.
const MAX_EXPANDED_ITEMS: usize = 20_000_000;

/// The source topics of each subtopology. Empty until the broker has a topology.
#[derive(Default)]
struct Topology<'a> {
    sources: HashMap<&'a str, Vec<&'a str>>,
    expanded: usize,
}

impl Dialect for Streams {
    const API: Api =
        Api { key: 89, name: "StreamsGroupDescribe", versions: 0..=1, flexible_from: 0 };

    fn group<'a>(r: &mut Reader<'a>) -> Decoded<DescribedGroup<'a>> {
        let group = heading(r, "streams")?;
        let mut topology = r.nullable_structure(Topology::decode)?.unwrap_or_default();
        Ok(DescribedGroup { members: r.structs(|r| topology.member(r))?, ..group })
    }

    fn encode_rest(w: &mut Writer) {
        if w.version >= 1 {
            let include_topology_description = false;
            w.bool(include_topology_description);
        }
    }

    fn decode_rest<'a>(r: &mut Reader<'a>, group: &mut DescribedGroup<'a>) -> Decoded<()> {
        if r.version >= 1 {
            let unasked = DecodeError::Invalid("a topology description that was not asked for");
            r.nullable_structure::<()>(|_| Err(unasked))?;
            let _description_status = r.i8()?;
            group.assignor = r.string()?;
        }
        Ok(())
    }
}

impl<'a> Topology<'a> {
    fn decode(r: &mut Reader<'a>) -> Decoded<Self> {
        let _epoch = r.i32()?;
        let sources = r.structs(|r| {
            let (id, mut sources) = (r.string()?, r.list(Reader::string)?);
            let (_sinks, _changelogs) = (r.list(Reader::string)?, r.structs(internal_topic)?);
            sources.extend(r.structs(internal_topic)?);
            Ok((id, sources))
        })?;
        Ok(Self { sources: sources.into_iter().collect(), expanded: 0 })
    }

    fn member(&mut self, r: &mut Reader<'a>) -> Decoded<DescribedMember<'a>> {
        let (id, epoch, instance_id) = (r.string()?, r.i32()?, r.nullable_string()?);
        let (_rack, client_id, host) = (r.nullable_string()?, r.string()?, r.string()?);
        let (_topology_epoch, _process_id) = (r.i32()?, r.string()?);
        let _endpoint = r.nullable_structure(|r| Ok((r.string()?, r.u16()?)))?;
        let _tags = r.structs(key_value)?;
        let (_offsets, _ends) = (r.structs(task_offset)?, r.structs(task_offset)?);
        let (assignment, target) = (self.active_tasks(r)?, Some(self.active_tasks(r)?));
        let _is_classic = r.bool()?;

        let mut topics: Vec<_> = self.sources.values().flatten().copied().collect();
        self.spend(topics.len())?;
        topics.sort_unstable();
        let subscription = (!topics.is_empty()).then_some(topics);
        let work = Work::Known { epoch, subscription, pattern: None, assignment, target };
        Ok(DescribedMember { id, instance_id, client_id, host, work })
    }

    fn active_tasks(&mut self, r: &mut Reader<'a>) -> Decoded<Vec<Assigned<'a>>> {
        let tasks = |r: &mut Reader<'a>| r.structs(|r| Ok((r.string()?, r.list(Reader::i32)?)));
        let (active, _standby, _warmup) = r.structure(|r| Ok((tasks(r)?, tasks(r)?, tasks(r)?)))?;
        let mut assigned = Vec::new();
        for (subtopology, partitions) in active {
            let topics = self.sources.get(subtopology).cloned().unwrap_or_default();
            self.spend(topics.len().saturating_mul(partitions.len() + 10))?;
            let with_partitions = |topic| Assigned { topic, partitions: partitions.clone() };
            assigned.extend(topics.into_iter().map(with_partitions));
        }
        Ok(assigned)
    }

    fn spend(&mut self, items: usize) -> Decoded<()> {
        self.expanded = self.expanded.saturating_add(items);
        let within = self.expanded <= MAX_EXPANDED_ITEMS;
        within.then_some(()).ok_or(DecodeError::Invalid("over 20,000,000 assigned partitions"))
    }
}

fn internal_topic<'a>(r: &mut Reader<'a>) -> Decoded<&'a str> {
    let (name, _partitions, _replicas) = (r.string()?, r.i32()?, r.i16()?);
    let _configs = r.structs(key_value)?;
    Ok(name)
}

fn key_value<'a>(r: &mut Reader<'a>) -> Decoded<(&'a str, &'a str)> {
    Ok((r.string()?, r.string()?))
}

fn task_offset<'a>(r: &mut Reader<'a>) -> Decoded<(&'a str, i32, i64)> {
    Ok((r.string()?, r.i32()?, r.i64()?))
}
