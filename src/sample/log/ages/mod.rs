//! What waits at each commit, remembered from round to round.

mod marks;
mod probe;
mod search;

use std::collections::BTreeMap;

use foldhash::HashMap;
use marks::{Ends, estimate};
use probe::{Probe, Urgency};
use search::{Search, Shelf};
use tokio::time::Instant;

use super::fetch::{KIB, MIB, Pace};
use crate::client::Client;
use crate::model::waiting::Waiting;
use crate::model::{
    EpochMs, Fault, FaultKind, Group, Isolation, Log, Name, Offset, Row, Snapshot, Topic, TopicId,
    TopicPartition,
};

#[derive(Clone, Copy, Debug)]
pub struct AgeLimits {
    /// What the first round may fetch. Each later round may fetch an eighth of it.
    pub bytes: usize,
    pub read_tiered: bool,
}

impl Default for AgeLimits {
    fn default() -> Self {
        Self { bytes: 64 * MIB, read_tiered: false }
    }
}

/// Fills `Row::waiting`. Nothing is fetched twice for a commit that has not moved.
#[derive(Default)]
pub struct AgeReader {
    limits: AgeLimits,
    above_lag: i64,
    /// The budget of the next round, once there has been one.
    refresh_bytes: Option<usize>,
    topics: HashMap<Name, (Option<TopicId>, Vec<Option<Partition>>)>,
}

struct Partition {
    shelf: Shelf,
    ends: Ends,
    /// While this stays, a transaction that was open still is.
    settled_to: Offset,
    /// This round's rows that lag here.
    wanted: Vec<Want>,
}

struct Want {
    from: Offset,
    urgency: Urgency,
    /// Indices into the snapshot's groups, and that group's rows.
    group: u32,
    row: u32,
}

impl AgeReader {
    /// A row that lags by no more than `above_lag` is not read.
    pub fn new(limits: AgeLimits, above_lag: i64) -> Self {
        Self { limits, above_lag, ..Self::default() }
    }

    pub async fn read(&mut self, client: &Client, snapshot: &mut Snapshot, deadline: Instant) {
        // A round that saw nothing says nothing of what is worth remembering.
        if snapshot.topics.is_empty() {
            return;
        }
        let mut topics: Vec<_> = snapshot.topics.iter().map(|topic| self.recall(topic)).collect();
        gather(snapshot, self.above_lag, &mut topics);
        let (mut open, mut earlier) = (Vec::new(), Vec::new());
        for (log, partition) in with_logs(&snapshot.topics, &mut topics) {
            partition.renew(log, snapshot.isolation, snapshot.time, &mut earlier);
            let has_open = partition.shelf.open().next().is_some();
            open.extend(has_open.then_some(&mut partition.shelf));
        }

        let bytes = self.refresh_bytes.unwrap_or(self.limits.bytes);
        let (isolation, read_tiered) = (snapshot.isolation, self.limits.read_tiered);
        let pace = Pace::new(client, bytes, deadline);
        let mut search = Search { client, pace, isolation, read_tiered };
        search.run(&mut open).await;
        // A throttled connection would hold up the lag itself, so the budget gives way.
        let next = if search.pace.strained { bytes / 4 } else { bytes + bytes / 8 };
        self.refresh_bytes = Some(next.max(64 * KIB).min(self.limits.bytes / 8));

        let unreached = unreached(&search.pace);
        for (log, partition) in with_logs(&snapshot.topics, &mut topics) {
            let end = readable_end(log, isolation).unwrap_or(Offset::MAX);
            partition.fill(&mut snapshot.groups, end, snapshot.time, &unreached);
        }
        let keep = |(topic, partitions): (&Topic, _)| (topic.name.clone(), (topic.id, partitions));
        self.topics = snapshot.topics.iter().zip(topics).map(keep).collect();
    }

    /// What is remembered of each partition, unless its offsets may now mean other records.
    fn recall(&mut self, topic: &Topic) -> Vec<Option<Partition>> {
        let known = self.topics.remove(&topic.name).filter(|(id, _)| *id == topic.id);
        let mut known = known.into_iter().flat_map(|(_, partitions)| partitions);
        let recall = |(log, number): (&Option<Log>, i32)| {
            let (known, log) = (known.next().flatten(), log.as_ref()?);
            let is_truncated = |known: &Partition| {
                log.end.as_ref().is_ok_and(|&end| known.ends.last().is_some_and(|last| end < last))
            };
            Some(known.filter(|known| !is_truncated(known)).unwrap_or_else(|| Partition {
                shelf: Shelf::new(TopicPartition::new(topic.name.clone(), number)),
                ends: Ends::default(),
                settled_to: 0,
                wanted: Vec::new(),
            }))
        };
        topic.logs.iter().zip(0..).map(recall).collect()
    }
}

/// The first record at or after each offset, in their order. `Drained` where there is none yet.
pub async fn first_records(
    client: &Client,
    offsets: &[(TopicPartition, Offset)],
    deadline: Instant,
) -> Vec<Waiting> {
    let mut shelves = BTreeMap::new();
    for (partition, offset) in offsets {
        let shelf = shelves.entry(partition).or_insert_with(|| Shelf::new(partition.clone()));
        shelf.probes.push(Probe::new(*offset, Urgency::default()));
    }
    for shelf in shelves.values_mut() {
        shelf.probes.sort_unstable_by_key(|probe| probe.from);
        shelf.probes.dedup_by_key(|probe| probe.from);
    }
    let pace = Pace::new(client, 16 * MIB, deadline);
    let mut search = Search { client, pace, isolation: Isolation::default(), read_tiered: false };
    search.run(&mut shelves.values_mut().collect::<Vec<_>>()).await;
    let unreached = unreached(&search.pace);
    let found = |(partition, offset): &(TopicPartition, Offset)| match shelves[partition]
        .probe(*offset)
        .filter(|probe| !probe.skipped)
    {
        Some(probe) => probe.found.as_ref().unwrap_or(&unreached).clone(),
        None => {
            let message = "the record is not on the broker, and tiered storage is not read";
            Waiting::Unknown(Fault::new(FaultKind::Unsupported, message))
        }
    };
    offsets.iter().map(found).collect()
}

fn unreached(pace: &Pace<'_>) -> Waiting {
    let (kind, cause) = match pace.allowance() {
        None if !pace.is_out_of_bytes() => (FaultKind::TimedOut, "time ran out; raise --timeout"),
        _ => {
            (FaultKind::Unavailable, "the budget ran out; name fewer groups, or raise --age-budget")
        }
    };
    Waiting::Unknown(Fault::new(kind, format!("some ages were not read: {cause}")))
}

/// The end that lag is measured to.
fn readable_end(log: &Log, isolation: Isolation) -> Option<Offset> {
    let stable = log.stable_end.as_ref().filter(|_| isolation == Isolation::ReadCommitted);
    stable.unwrap_or(&log.end).as_ref().ok().copied()
}

/// The offsets that a row has yet to read. `None` when it has no lag to speak of.
fn unread(topics: &[Topic], isolation: Isolation, row: &Row) -> Option<std::ops::Range<Offset>> {
    let (commit, log) =
        ((*row.commit.as_ref().ok()?)?, topics[row.topic as usize].log(row.partition)?);
    let (start, high_watermark) = (*log.start.as_ref().ok()?, *log.end.as_ref().ok()?);
    let end = if row.share_lag == Some(0) { commit } else { readable_end(log, isolation)? };
    (commit <= high_watermark).then(|| commit.max(start)..end)
}

fn with_logs<'a, 'p>(
    topics: &'a [Topic],
    partitions: &'p mut [Vec<Option<Partition>>],
) -> impl Iterator<Item = (&'a Log, &'p mut Partition)> {
    let pairs = topics.iter().zip(partitions).flat_map(|(topic, all)| topic.logs.iter().zip(all));
    pairs.filter_map(|(log, partition)| log.as_ref().zip(partition.as_mut()))
}

/// Settles the rows that have no lag, and hands the others to their partitions.
fn gather(snapshot: &mut Snapshot, above_lag: i64, topics: &mut [Vec<Option<Partition>>]) {
    let mut lagging = Vec::new();
    for (group, index) in snapshot.groups.iter_mut().zip(0..) {
        for (row, at) in group.rows.iter_mut().zip(0..) {
            let Some(unread) = unread(&snapshot.topics, snapshot.isolation, row) else { continue };
            let lag = unread.end.saturating_sub(unread.start);
            if lag <= 0 {
                row.waiting = Some(Waiting::Drained);
            } else if lag > above_lag {
                let urgency = Urgency { lag, ..Urgency::default() };
                let want = Want { from: unread.start, urgency, group: index, row: at };
                lagging.push((row.topic as usize, row.partition as usize, want));
            }
        }
        if let Some((.., worst)) = lagging.iter_mut().rev().max_by_key(|it| it.2.urgency.lag) {
            worst.urgency.worst_of_a_group = true;
        }
        for (topic, number, want) in lagging.drain(..) {
            if let Some(partition) = &mut topics[topic][number] {
                partition.wanted.push(want);
            }
        }
    }
}

impl Partition {
    /// Turns what is wanted into probes, keeping the answers that still hold. `earlier` is scratch.
    fn renew(&mut self, log: &Log, isolation: Isolation, now: EpochMs, earlier: &mut Vec<Probe>) {
        let (Ok(&high_watermark), Some(end)) = (log.end.as_ref(), readable_end(log, isolation))
        else {
            // No row has a lag in this round. Open probes would wait on a broker that is down.
            return self.shelf.probes.retain(|probe| probe.found.is_some());
        };
        let settled_to = readable_end(log, Isolation::ReadCommitted).unwrap_or(high_watermark);
        let is_still_open = std::mem::replace(&mut self.settled_to, settled_to) == settled_to;
        self.ends.note(high_watermark, now);
        self.wanted.sort_unstable_by_key(|want| want.from);
        earlier.append(&mut self.shelf.probes);
        let mut earlier = earlier.drain(..).peekable();
        let probe = |wants: &[Want]| {
            let from = wants[0].from;
            let urgency = wants.iter().map(|want| want.urgency).max().unwrap_or_default();
            while earlier.next_if(|known| known.from < from).is_some() {}
            let Some(known) = earlier.next_if(|known| known.from == from) else {
                return Probe::new(from, urgency);
            };
            let holds = known.found.as_ref().is_some_and(|found| match found {
                Waiting::Record { .. } => !known.past_stable || is_still_open,
                Waiting::Drained => known.next >= end,
                Waiting::Unknown(fault) => {
                    matches!(fault.kind(), FaultKind::Malformed | FaultKind::Unsupported)
                }
            });
            let urgency = Urgency { overdue: known.found.is_none(), ..urgency };
            if holds { known } else { Probe { urgency, past_stable: false, found: None, ..known } }
        };
        self.shelf.probes.extend(self.wanted.chunk_by(|a, b| a.from == b.from).map(probe));
        if self.shelf.probes.is_empty() {
            self.shelf.hold_from(end);
        }
    }

    /// Answers the rows that were wanted. `end` is the one that their lag was measured to.
    fn fill(&mut self, groups: &mut [Group], end: Offset, now: EpochMs, unreached: &Waiting) {
        let mut marks = None;
        let by_offset = self.wanted.chunk_by(|a, b| a.from == b.from);
        for (wants, probe) in by_offset.zip(&self.shelf.probes) {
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
        self.wanted.clear();
    }

    fn marks(&self) -> Vec<marks::Mark> {
        self.ends.with(self.shelf.probes.iter().filter_map(|probe| match *probe.found.as_ref()? {
            Waiting::Record { offset, timestamp, exact: true, .. } => Some((offset, timestamp)),
            _ => None,
        }))
    }
}
