//! The commits that rest on one partition, and which answers from earlier rounds still hold.

use std::iter::from_fn;
use std::ops::Range;

use super::marks::{self, Ends, estimate};
use super::probe::{Probe, Urgency};
use super::search::Shelf;
use crate::model::waiting::Waiting;
use crate::model::{EpochMs, Group, Isolation, Log, Offset, Snapshot, TopicPartition};

pub(super) struct Partition {
    pub shelf: Shelf,
    ends: Ends,
    /// While this stays, a transaction that was open still is.
    settled_to: Offset,
    /// This round's rows that lag here, and whose answer is not known yet.
    pub wanted: Vec<Want>,
    /// Memos hold only under this stamp, which no other partition has.
    stamp: u64,
    /// How many probes were copied to a memo under it, and how many rows they answered this round.
    copied: usize,
    answered: usize,
}

/// A copy of a probe's final answer.
#[derive(Clone, Default)]
pub(super) struct Memo {
    stamp: u64,
    from: Offset,
    record: Option<Waiting>,
}

pub(super) struct Want {
    pub from: Offset,
    pub urgency: Urgency,
    /// Indices into the snapshot's groups, and that group's rows.
    pub group: u32,
    pub row: u32,
}

/// The end that lag is measured to.
pub(super) fn readable_end(log: &Log, isolation: Isolation) -> Option<Offset> {
    let stable = log.stable_end.as_ref().filter(|_| isolation == Isolation::ReadCommitted);
    stable.unwrap_or(&log.end).as_ref().ok().copied()
}

impl Partition {
    /// `stamps` is the last that was given out.
    pub fn new(partition: TopicPartition, stamps: &mut u64) -> Self {
        *stamps += 1;
        let (shelf, ends, wanted) = (Shelf::new(partition), Ends::default(), Vec::new());
        Self { shelf, ends, settled_to: 0, wanted, stamp: *stamps, copied: 0, answered: 0 }
    }

    pub fn is_truncated(&self, log: &Log) -> bool {
        log.end.as_ref().is_ok_and(|&end| self.ends.last().is_some_and(|last| end < last))
    }

    /// The record that an earlier round found, if nothing can have changed that.
    pub fn known_record(&mut self, unread: &Range<Offset>, memo: &mut Memo) -> Option<Waiting> {
        let from = unread.start;
        if (memo.stamp, memo.from) != (self.stamp, from) {
            let place = self.shelf.probes.binary_search_by_key(&from, |probe| probe.from).ok()?;
            let probe = &mut self.shelf.probes[place];
            let Some(Waiting::Record { offset, .. }) = probe.found else { return None };
            if probe.past_stable || offset >= unread.end {
                return None;
            }
            self.copied += usize::from(!std::mem::replace(&mut probe.is_copied, true));
            *memo = Memo { stamp: self.stamp, from, record: probe.found.clone() };
        }
        self.answered += 1;
        memo.record.clone()
    }

    /// Once many rows have left their probes, the others must claim theirs again.
    pub fn expire_memos(&mut self, stamps: &mut u64) {
        if self.copied > std::mem::take(&mut self.answered) * 5 / 4 {
            self.shelf.probes.iter_mut().for_each(|probe| probe.is_copied = false);
            *stamps += 1;
            (self.stamp, self.copied) = (*stamps, 0);
        }
    }

    /// Leaves one probe for each offset that a row rests at, and keeps the answers that still
    /// hold. `earlier` is scratch.
    pub fn renew(&mut self, log: &Log, snapshot: &Snapshot, earlier: &mut Vec<Probe>) {
        let probes = &mut self.shelf.probes;
        let (Ok(&high_watermark), Some(end)) =
            (log.end.as_ref(), readable_end(log, snapshot.isolation))
        else {
            // No row has a lag in this round. Open probes would wait on a broker that is down.
            return probes.retain(|probe| probe.found.is_some());
        };
        let settled_to = readable_end(log, Isolation::ReadCommitted).unwrap_or(high_watermark);
        let is_still_open = std::mem::replace(&mut self.settled_to, settled_to) == settled_to;
        self.ends.note(high_watermark, snapshot.time);
        if self.copied < probes.len() || !self.wanted.is_empty() {
            self.wanted.sort_unstable_by_key(|want| want.from);
            earlier.append(probes);
            let mut earlier = earlier.drain(..).peekable();
            let is_kept = |probe: &Probe| probe.is_copied;
            let by_offset = self.wanted.chunk_by(|a, b| a.from == b.from);
            probes.reserve_exact(self.copied + by_offset.clone().count());
            for wants in by_offset {
                let from = wants[0].from;
                let urgency = wants.iter().map(|want| want.urgency).max().unwrap_or_default();
                probes
                    .extend(from_fn(|| earlier.next_if(|known| known.from < from)).filter(is_kept));
                probes.push(match earlier.next_if(|known| known.from == from) {
                    Some(known) => known.renewed(urgency, end, is_still_open),
                    None => Probe::new(from, urgency),
                });
            }
            probes.extend(earlier.filter(is_kept));
        }
        if probes.is_empty() {
            self.shelf.hold_from(end);
        }
    }

    /// Answers the rows that were wanted. `end` is the one that their lag was measured to.
    pub fn fill(&mut self, groups: &mut [Group], end: Offset, now: EpochMs, unreached: &Waiting) {
        let mut marks = None;
        let mut probes = self.shelf.probes.iter();
        for wants in self.wanted.chunk_by(|a, b| a.from == b.from) {
            let Some(probe) = probes.find(|probe| probe.from == wants[0].from) else { break };
            let waiting = match &probe.found {
                // It was written after the end was read.
                &Some(Waiting::Record { offset, exact: true, .. }) if offset >= end => {
                    Waiting::Drained
                }
                Some(found) => found.clone(),
                None => {
                    let marks = marks.get_or_insert_with(|| self.marks());
                    match estimate(marks, probe.from, now).zip(self.shelf.bytes_per_offset) {
                        Some((time, bytes)) => Waiting::record(probe.from, time, false, bytes),
                        None => unreached.clone(),
                    }
                }
            };
            for want in wants {
                groups[want.group as usize].rows[want.row as usize].waiting = Some(waiting.clone());
            }
        }
        self.wanted = Vec::new();
    }

    fn marks(&self) -> Vec<marks::Mark> {
        self.ends.with(self.shelf.probes.iter().filter_map(|probe| match *probe.found.as_ref()? {
            Waiting::Record { offset, timestamp, exact: true, .. } => Some((offset, timestamp)),
            _ => None,
        }))
    }
}
