//! A journal file read back, with its attempts folded into one account.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::{Exception, Header, Line};
use crate::model::{GroupKind, Name, Offset, TopicPartition};
use crate::reset::facts::Commit;
use crate::reset::request::{Listed, ListedGroup, Listing, Origin};
use crate::reset::stored::{StoredStep, from_versioned_json};

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub header: Header,
    groups: BTreeMap<Name, EntryGroup>,
    topic_ids: BTreeMap<Name, Name>,
    interrupted: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct EntryGroup {
    kind: Option<GroupKind>,
    existed: bool,
    rows: BTreeMap<TopicPartition, (StoredStep, Fate)>,
    /// Of the group's deletion, or of the evictions from it.
    removal: Option<Fate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Applied,
    Rejected,
    Unconfirmed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryStatus {
    /// Written and read back.
    Applied,
    /// Some of it was rejected, or could not be confirmed.
    Partial,
    /// Nothing was written.
    Rejected,
    /// The process ended before it knew the outcome.
    Interrupted,
}

impl Entry {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        // A last line with no end was torn by a kill. Nothing was sent on the strength of it.
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let mut lines = str::from_utf8(&bytes[..whole]).map_err(|error| error.to_string())?.lines();
        let header = from_versioned_json(lines.next().unwrap_or_default())?;
        let (groups, topic_ids) = Default::default();
        let mut entry = Self { header, groups, topic_ids, interrupted: true };
        let mut attempted = Vec::new();
        for (line, number) in lines.zip(2..) {
            match serde_json::from_str(line).map_err(|_| format!("line {number} is damaged"))? {
                Line::Intent { topic_ids, groups, deleted_groups, evicted } => {
                    entry.interrupted = true;
                    entry.topic_ids.extend(topic_ids);
                    attempted = groups.iter().map(|group| group.group.clone()).collect();
                    for stored in groups {
                        let rows = stored.partitions.into_iter();
                        let rows =
                            rows.map(|step| (step.key(), (step, Fate::Unconfirmed))).collect();
                        let (kind, existed) = (stored.kind, stored.existed);
                        let group = EntryGroup { kind, existed, rows, removal: None };
                        entry.groups.insert(stored.group, group);
                    }
                    for name in deleted_groups.into_iter().chain(evicted.into_iter().map(|it| it.0))
                    {
                        entry.groups.entry(name).or_default().removal = Some(Fate::Unconfirmed);
                    }
                }
                Line::Outcome { except } => entry.conclude(&attempted, except),
            }
        }
        Ok(entry)
    }

    fn conclude(&mut self, attempted: &[Name], except: Vec<Exception>) {
        self.interrupted = false;
        for name in attempted {
            let group = self.groups.entry(name.clone()).or_default();
            let fates = group.rows.values_mut().map(|(_, fate)| fate).chain(&mut group.removal);
            fates.for_each(|fate| *fate = Fate::Applied);
        }
        for Exception { group, partition, fate } in except {
            let group = self.groups.entry(group).or_default();
            match partition.and_then(|partition| group.rows.get_mut(&partition)) {
                Some(row) => row.1 = fate,
                None => group.removal = Some(fate),
            }
        }
    }

    /// Of what was meant to change.
    fn fates(&self) -> impl Iterator<Item = Fate> {
        self.groups.values().flat_map(|group| {
            let changes = group.rows.values().filter(|(step, _)| step.before != step.after);
            changes.map(|(_, fate)| *fate).chain(group.removal)
        })
    }

    pub fn status(&self) -> EntryStatus {
        if self.interrupted {
            EntryStatus::Interrupted
        } else if self.fates().all(|fate| fate == Fate::Applied) {
            EntryStatus::Applied
        } else if self.may_have_changed() {
            EntryStatus::Partial
        } else {
            EntryStatus::Rejected
        }
    }

    pub fn may_have_changed(&self) -> bool {
        self.fates().any(|fate| fate != Fate::Rejected)
    }

    pub fn groups(&self) -> impl Iterator<Item = &Name> {
        self.groups.keys()
    }

    /// How many commits changed, or may have.
    pub fn change_count(&self) -> usize {
        self.groups.values().flat_map(EntryGroup::changes).count()
    }

    /// What puts back every commit that this write changed, or may have changed.
    pub fn reversal(&self) -> Listing {
        let reverse = |(name, group): (&Name, &EntryGroup)| {
            let rows = group.changes().map(|step| {
                let (commit, expected) = (step.before.clone(), offset(&step.after));
                (step.key(), Listed { commit, expected, ..Listed::default() })
            });
            let (kind, delete_if_emptied) = (group.kind, !group.existed);
            (name.clone(), ListedGroup { kind, delete_if_emptied, rows: rows.collect() })
        };
        let groups = self.groups.iter().map(reverse).filter(|(_, group)| !group.rows.is_empty());
        Listing {
            origin: Origin::Undo(self.header.id.clone()),
            cluster_id: self.header.cluster_id.clone(),
            topic_ids: self.topic_ids.clone(),
            groups: groups.collect(),
        }
    }

    /// If so its group may be gone, deleted by us or by Kafka for being empty.
    pub fn deleted_commits(&self) -> bool {
        self.groups.values().flat_map(EntryGroup::changes).any(|step| step.after.is_none())
    }

    pub fn wrote(&self, group: &str, partition: &TopicPartition, at: Option<Offset>) -> bool {
        let row = self.groups.get(group).and_then(|group| group.rows.get(partition));
        row.is_some_and(|(step, fate)| *fate != Fate::Rejected && offset(&step.after) == at)
    }

    /// See `Journal::settle`. Returns whether any row was dropped.
    pub(super) fn settle(&self, listing: &mut Listing) -> bool {
        let mut dropped = false;
        for (name, group) in &self.groups {
            let Some(listed) = listing.groups.get_mut(name) else { continue };
            for (partition, (step, fate)) in &group.rows {
                match (fate, listed.rows.get_mut(partition)) {
                    (Fate::Applied, Some(_)) => dropped |= listed.rows.remove(partition).is_some(),
                    (Fate::Unconfirmed, Some(row)) => {
                        (row.interrupted, row.expected) = (true, offset(&step.before));
                    }
                    _ => {}
                }
            }
        }
        dropped
    }
}

impl EntryGroup {
    fn changes(&self) -> impl Iterator<Item = &StoredStep> {
        let sent = self.rows.values().filter(|(_, fate)| *fate != Fate::Rejected);
        sent.map(|(step, _)| step).filter(|step| step.before != step.after)
    }
}

fn offset(commit: &Option<Commit>) -> Option<Offset> {
    commit.as_ref().map(|commit| commit.offset)
}
