//! One partition of `__consumer_offsets`, written on demand from what its groups have done.

use std::collections::{BTreeMap, HashSet};

use bytes::{BufMut, Bytes, BytesMut};

use super::flow::{MINUTE, Ms};
use super::group::{Group, Kind};
use super::topic::Topic;
use crate::model::{EpochMs, Offset};

pub(super) const PARTITIONS: usize = 50;
/// How much of a moving group's past is there at the start.
const PAST: Ms = 10 * MINUTE;
/// Past this many records the older half is compacted, so that memory levels off.
const COMPACT_AT: usize = 40_000;

#[derive(Clone, Debug, Default)]
pub(super) struct OffsetsLog {
    /// By offset, with holes after compaction.
    pub entries: Vec<Entry>,
    pub end: Offset,
    written_until: Option<Ms>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub offset: Offset,
    pub time: Ms,
    pub key: Bytes,
    pub value: Option<Bytes>,
}

/// Java's `abs(hashCode) % partitions`.
pub(super) fn partition_of(group: &str) -> usize {
    let units = group.encode_utf16();
    let hash = units.fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash.checked_abs().unwrap_or(0) as usize % PARTITIONS
}

impl OffsetsLog {
    /// Appends what `groups` did since the last call.
    pub fn catch_up<'a>(
        &mut self,
        groups: impl Iterator<Item = &'a mut Group>,
        topics: &BTreeMap<String, Topic>,
        epoch: EpochMs,
        now: Ms,
    ) {
        let after = self.written_until.replace(now).unwrap_or(-PAST);
        let mut news = Vec::new();
        for group in groups.filter(|group| group.kind != Kind::Share) {
            let first = (!std::mem::replace(&mut group.logged, true)).then_some(group.since);
            for time in first.into_iter().chain(group.rebalances(after, now)) {
                news.extend(generation(group, topics, epoch, time).map(|record| (time, record)));
            }
            for (topic, commits) in &mut group.commits {
                for (&partition, commit) in commits {
                    let log = topics.get(topic).and_then(|topic| topic.partition(partition));
                    let mut times: Vec<_> = commit.times(after, now).collect();
                    if !std::mem::replace(&mut commit.logged, true) && times.is_empty() {
                        times.push(commit.made(now));
                    }
                    for time in times {
                        let mut value = versioned(3);
                        value.put_i64(commit.offset(log.map(|log| &log.flow), time));
                        value.put_i32(-1);
                        put_string(&mut value, Some(&commit.metadata));
                        value.put_i64(epoch + time);
                        news.push((time, (commit_key(&group.name, topic, partition), value)));
                    }
                }
            }
        }
        news.sort_by_key(|(time, _)| *time);
        for (time, (key, value)) in news {
            self.append(time, key, Some(value.freeze()));
        }
        if self.entries.len() > COMPACT_AT {
            self.compact();
        }
    }

    pub fn delete_commit(&mut self, group: &str, topic: &str, partition: i32, now: Ms) {
        self.append(now, commit_key(group, topic, partition), None);
    }

    pub fn delete_group(&mut self, group: &Group, now: Ms) {
        for (topic, commits) in &group.commits {
            for &partition in commits.keys() {
                self.delete_commit(&group.name, topic, partition, now);
            }
        }
        self.append(now, group_key(group), None);
    }

    fn append(&mut self, time: Ms, key: BytesMut, value: Option<Bytes>) {
        self.entries.push(Entry { offset: self.end, time, key: key.freeze(), value });
        self.end += 1;
    }

    fn compact(&mut self) {
        let active = self.entries.split_off(self.entries.len() - COMPACT_AT / 2);
        let mut newer = HashSet::new();
        self.entries.reverse();
        self.entries.retain(|entry| newer.insert(entry.key.clone()));
        self.entries.reverse();
        self.entries.extend(active);
    }
}

/// The record of the generation that began at `time`. Of a KIP-848 group, only the epoch.
fn generation(
    group: &Group,
    topics: &BTreeMap<String, Topic>,
    epoch: EpochMs,
    time: Ms,
) -> Option<(BytesMut, BytesMut)> {
    let number = group.generation_at(time);
    let value = match group.kind {
        Kind::Share | Kind::Streams => return None,
        Kind::Consumer => {
            let mut value = versioned(0);
            value.put_i32(number);
            value.put_u8(0);
            value
        }
        Kind::Classic => {
            let members = group.members_at(time, topics);
            let mut value = versioned(3);
            put_string(&mut value, Some(&group.protocol_type));
            value.put_i32(number);
            put_string(&mut value, members.first().map(|_| &*group.assignor));
            put_string(&mut value, members.first().map(|leader| &*leader.id));
            value.put_i64(epoch + time);
            value.put_i32(members.len() as i32);
            for member in &members {
                put_string(&mut value, Some(&member.id));
                put_string(&mut value, member.instance_id.as_deref());
                put_string(&mut value, Some(&member.client_id));
                put_string(&mut value, Some(&member.host));
                // The default rebalance and session timeouts.
                value.put_i32(300_000);
                value.put_i32(45_000);
                for bytes in <[Bytes; 2]>::from(member.classic_bytes(number)) {
                    value.put_i32(bytes.len() as i32);
                    value.put_slice(&bytes);
                }
            }
            value
        }
    };
    Some((group_key(group), value))
}

fn group_key(group: &Group) -> BytesMut {
    let mut key = versioned(if group.kind == Kind::Classic { 2 } else { 3 });
    put_string(&mut key, Some(&group.name));
    key
}

fn commit_key(group: &str, topic: &str, partition: i32) -> BytesMut {
    let mut key = versioned(1);
    put_string(&mut key, Some(group));
    put_string(&mut key, Some(topic));
    key.put_i32(partition);
    key
}

fn versioned(version: i16) -> BytesMut {
    BytesMut::from(&version.to_be_bytes()[..])
}

fn put_string(out: &mut BytesMut, text: Option<&str>) {
    out.put_i16(text.map_or(-1, |text| text.len() as i16));
    out.put_slice(text.unwrap_or_default().as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_hash_as_in_java() {
        let groups = ["orders", "my-group", "polygenelubricants", "g😀"];
        assert_eq!(groups.map(partition_of), [31, 12, 0, 32]);
    }
}
