//! The records that coordinators keep in `__consumer_offsets`.
//!
//! A key opens with its type and the group, and is never flexible. A value opens with its
//! version; a null value deletes the key. Fields after the last one needed are left unread.

use crate::wire::{Decoded, Reader};

/// The partition that holds a group's records: Java's `hashCode` of the name, made positive.
pub fn partition_of(group: &str, partitions: usize) -> Option<i32> {
    let step = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    let hash = group.encode_utf16().fold(0, step).checked_abs().unwrap_or(0);
    hash.checked_rem(i32::try_from(partitions).ok()?)
}

/// A key that has been read as far as its group.
pub struct Key<'a> {
    pub group: &'a str,
    kind: i16,
    rest: Reader<'a>,
}

/// `None` in any of these is a deletion.
#[derive(Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    Commit {
        topic: &'a str,
        partition: i32,
        commit: Option<Commit<'a>>,
    },
    Classic(Option<ClassicGroup<'a>>),
    /// The group epoch of a KIP-848, share or streams group.
    Epoch(Option<i32>),
    /// The epoch that the targets were computed for.
    TargetEpoch(i32),
    Member(&'a str, Option<MemberDetails<'a>>),
    Target(&'a str, Option<Target<'a>>),
    /// The epoch that a member had before its present one. Zero or less when it has just joined.
    PreviousEpoch(&'a str, i32),
    /// The source topics of each subtopology of a streams group.
    Topology(Vec<(&'a str, Vec<&'a str>)>),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Commit<'a> {
    pub offset: i64,
    pub metadata: &'a str,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ClassicGroup<'a> {
    pub protocol_type: &'a str,
    pub generation: i32,
    pub assignor: Option<&'a str>,
    pub leader: Option<&'a str>,
    pub members: Vec<ClassicMember<'a>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ClassicMember<'a> {
    pub id: &'a str,
    pub details: MemberDetails<'a>,
    pub session_timeout_ms: i32,
    pub subscription: &'a [u8],
    pub assignment: &'a [u8],
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct MemberDetails<'a> {
    pub instance_id: Option<&'a str>,
    pub client_id: &'a str,
    pub host: &'a str,
    pub rebalance_timeout_ms: Option<i32>,
    /// The broker's assignor that a KIP-848 member asks for.
    pub assignor: Option<&'a str>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Target<'a> {
    /// By topic id.
    Partitions(Vec<([u8; 16], Vec<i32>)>),
    /// The active tasks of a streams member, by subtopology.
    Tasks(Vec<(&'a str, Vec<i32>)>),
}

impl<'a> Key<'a> {
    /// `None` for a type that tells nothing of commits or members, or is newer than this code.
    pub fn decode(bytes: &'a [u8]) -> Decoded<Option<Self>> {
        let mut rest = Reader::new(bytes, 0, false);
        let kind = rest.i16()?;
        let is_known = matches!(kind, 0..=3 | 5..=8 | 10..=14 | 17 | 19..=23);
        is_known.then(|| Ok(Self { group: rest.string()?, kind, rest })).transpose()
    }

    pub fn is_commit(&self) -> bool {
        self.kind <= 1
    }

    /// `None` for a deletion that says no more than the records beside it.
    pub fn entry(self, value: Option<&'a [u8]>) -> Decoded<Option<Entry<'a>>> {
        let Self { kind, rest: mut key, .. } = self;
        let open = |bytes| {
            let mut r = Reader::new(bytes, 0, false);
            r.version = r.i16()?;
            r.flexible = kind > 2 || r.version >= 4;
            Ok(r)
        };
        let mut value = value.map(open).transpose()?;
        let value = value.as_mut();
        Ok(Some(match (kind, value) {
            (0 | 1, value) => {
                let (topic, partition) = (key.string()?, key.i32()?);
                Entry::Commit { topic, partition, commit: value.map(commit).transpose()? }
            }
            (2, value) => Entry::Classic(value.map(classic_group).transpose()?),
            (3 | 11 | 17, value) => Entry::Epoch(value.map(Reader::i32).transpose()?),
            (5, value) => Entry::Member(key.string()?, value.map(consumer_member).transpose()?),
            (10, value) => Entry::Member(key.string()?, value.map(share_member).transpose()?),
            (19, value) => Entry::Member(key.string()?, value.map(streams_member).transpose()?),
            (7 | 13, value) => Entry::Target(key.string()?, value.map(partitions).transpose()?),
            (21, value) => Entry::Target(key.string()?, value.map(tasks).transpose()?),
            (6 | 12 | 20, Some(r)) => Entry::TargetEpoch(r.i32()?),
            (8 | 14 | 22, Some(r)) => {
                let (_epoch, previous) = (r.i32()?, r.i32()?);
                Entry::PreviousEpoch(key.string()?, previous)
            }
            (23, Some(r)) => {
                let _epoch = r.i32()?;
                Entry::Topology(r.structs(subtopology)?)
            }
            _ => return Ok(None),
        }))
    }
}

fn commit<'a>(r: &mut Reader<'a>) -> Decoded<Commit<'a>> {
    let (offset, _leader_epoch) = (r.i64()?, r.since(3, Reader::i32)?);
    Ok(Commit { offset, metadata: r.string()? })
}

fn classic_group<'a>(r: &mut Reader<'a>) -> Decoded<ClassicGroup<'a>> {
    let (protocol_type, generation) = (r.string()?, r.i32()?);
    let (assignor, leader) = (r.nullable_string()?, r.nullable_string()?);
    let _state_timestamp = r.since(2, Reader::i64)?;
    let members = r.structs(|r| {
        let (id, instance_id) = (r.string()?, r.since(3, Reader::nullable_string)?.flatten());
        let client = client(r)?;
        let rebalance_timeout_ms = r.since(1, timeout)?.flatten();
        let details = MemberDetails { instance_id, rebalance_timeout_ms, ..client };
        let (session_timeout_ms, subscription, assignment) = (r.i32()?, r.bytes()?, r.bytes()?);
        Ok(ClassicMember { id, details, session_timeout_ms, subscription, assignment })
    })?;
    Ok(ClassicGroup { protocol_type, generation, assignor, leader, members })
}

fn consumer_member<'a>(r: &mut Reader<'a>) -> Decoded<MemberDetails<'a>> {
    let (instance_id, member) = (r.nullable_string()?, share_member(r)?);
    let (_topics, _pattern) = (r.list(Reader::string)?, r.nullable_string()?);
    let (rebalance_timeout_ms, assignor) = (timeout(r)?, r.nullable_string()?);
    Ok(MemberDetails { instance_id, rebalance_timeout_ms, assignor, ..member })
}

fn streams_member<'a>(r: &mut Reader<'a>) -> Decoded<MemberDetails<'a>> {
    let (instance_id, member) = (r.nullable_string()?, share_member(r)?);
    Ok(MemberDetails { instance_id, rebalance_timeout_ms: timeout(r)?, ..member })
}

fn share_member<'a>(r: &mut Reader<'a>) -> Decoded<MemberDetails<'a>> {
    let _rack = r.nullable_string()?;
    client(r)
}

fn client<'a>(r: &mut Reader<'a>) -> Decoded<MemberDetails<'a>> {
    Ok(MemberDetails { client_id: r.string()?, host: r.string()?, ..MemberDetails::default() })
}

fn timeout(r: &mut Reader<'_>) -> Decoded<Option<i32>> {
    Ok(Some(r.i32()?).filter(|&ms| ms >= 0))
}

fn partitions<'a>(r: &mut Reader<'a>) -> Decoded<Target<'a>> {
    r.structs(|r| Ok((r.fixed()?, r.list(Reader::i32)?))).map(Target::Partitions)
}

fn tasks<'a>(r: &mut Reader<'a>) -> Decoded<Target<'a>> {
    r.structs(|r| Ok((r.string()?, r.list(Reader::i32)?))).map(Target::Tasks)
}

fn subtopology<'a>(r: &mut Reader<'a>) -> Decoded<(&'a str, Vec<&'a str>)> {
    let internal_topic = |r: &mut Reader<'a>| {
        let (name, _partitions, _replicas) = (r.string()?, r.i32()?, r.i16()?);
        r.structs(|r| r.string().and(r.string())).map(|_configs| name)
    };
    let (id, mut sources, _patterns) =
        (r.string()?, r.list(Reader::string)?, r.list(Reader::string)?);
    let (_changelogs, _sinks) = (r.structs(internal_topic)?, r.list(Reader::string)?);
    sources.extend(r.structs(internal_topic)?);
    let _copartitioned = r.structs(|r| (0..3).try_for_each(|_| r.list(Reader::i16).map(drop)))?;
    Ok((id, sources))
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::written;
    use super::*;

    #[test]
    fn groups_hash_as_in_java() {
        let vectors = [("orders", 31), ("my-group", 12), ("polygenelubricants", 0), ("g😀", 32)];
        for (group, partition) in vectors {
            assert_eq!(partition_of(group, 50), Some(partition), "{group}");
        }
        assert_eq!(partition_of("orders", 0), None);
    }

    #[test]
    fn a_commit_reads_the_same_in_every_version() {
        let key = b"\0\x01\0\x01g\0\x01t\0\0\0\x07";
        for version in 0..=5 {
            let value = written(|w| {
                w.i16(version);
                w.flexible = version >= 4;
                w.i64(42);
                if version >= 3 {
                    w.i32(-1);
                }
                w.string("note");
                w.i64(1000);
            });
            let entry = Key::decode(key).unwrap().unwrap().entry(Some(&value));
            let commit = Some(Commit { offset: 42, metadata: "note" });
            assert_eq!(entry, Ok(Some(Entry::Commit { topic: "t", partition: 7, commit })));
        }
    }

    #[test]
    fn a_type_from_a_later_kafka_is_passed_over() {
        assert!(Key::decode(b"\0\x63anything").unwrap().is_none());
    }
}
