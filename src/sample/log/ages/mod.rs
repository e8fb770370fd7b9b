//! What waits at each commit, remembered from round to round.

mod marks;
mod probe;
mod search;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use marks::{Ends, estimate};
use probe::{Probe, Urgency};
use search::{Search, Shelf};
use tokio::time::Instant;

use super::fetch::{KIB, MIB, Pace};
use crate::client::Client;
use crate::model::waiting::Waiting;
use crate::model::{
    EpochMs, Fault, FaultKind, Isolation, Log, Name, Offset, Row, Snapshot, Topic, TopicId,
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
    /// The budget of the next round, once there has been one.
    refresh_bytes: Option<usize>,
    topics: HashMap<Name, (Option<TopicId>, Vec<Option<Partition>>)>,
}

struct Partition {
    shelf: Shelf,
    ends: Ends,
    /// While this stays, a transaction that was open still is.
    settled_to: Offset,
    wanted: Vec<(Offset, Urgency)>,
}

impl AgeReader {
    pub fn new(limits: AgeLimits) -> Self {
        Self { limits, ..Self::default() }
    }

    pub async fn read(&mut self, client: &Client, snapshot: &mut Snapshot, deadline: Instant) {
        // A round that saw nothing says nothing of what is worth remembering.
        if snapshot.topics.is_empty() {
            return;
        }
        let mut topics: Vec<_> = snapshot.topics.iter().map(|topic| self.recall(topic)).collect();
        gather(snapshot, &mut topics);
        for (topic, partitions) in snapshot.topics.iter().zip(&mut topics) {
            for (log, partition) in topic.logs.iter().zip(partitions) {
                if let (Some(log), Some(partition)) = (log, partition) {
                    partition.renew(log, snapshot.isolation, snapshot.time);
                }
            }
        }

        let bytes = self.refresh_bytes.unwrap_or(self.limits.bytes);
        let (isolation, read_tiered) = (snapshot.isolation, self.limits.read_tiered);
        let pace = Pace::new(client, bytes, deadline);
        let mut search = Search { client, pace, isolation, read_tiered };
        let shelves = topics.iter_mut().flatten().flatten().map(|partition| &mut partition.shelf);
        search.run(&mut shelves.filter(|s| s.open().next().is_some()).collect::<Vec<_>>()).await;
        // A throttled connection would hold up the lag itself, so the budget gives way.
        let next = if search.pace.strained { bytes / 4 } else { bytes + bytes / 8 };
        self.refresh_bytes = Some(next.max(64 * KIB).min(self.limits.bytes / 8));

        fill(snapshot, &topics, &unreached(&search.pace));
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
        Some(probe) => Waiting::clone(probe.found.as_ref().unwrap_or(&unreached)),
        None => {
            let message = "the record is not on the broker, and tiered storage is not read";
            Waiting::Unknown(Fault::new(FaultKind::Unsupported, message))
        }
    };
    offsets.iter().map(found).collect()
}

fn unreached(pace: &Pace<'_>) -> Arc<Waiting> {
    let (kind, cause) = match pace.allowance() {
        None if !pace.is_out_of_bytes() => (FaultKind::TimedOut, "time ran out; raise --timeout"),
        _ => {
            (FaultKind::Unavailable, "the budget ran out; name fewer groups, or raise --age-budget")
        }
    };
    Arc::new(Waiting::Unknown(Fault::new(kind, format!("some ages were not read: {cause}"))))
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

fn gather(snapshot: &Snapshot, topics: &mut [Vec<Option<Partition>>]) {
    for group in &snapshot.groups {
        let lagging = group.rows.iter().filter_map(|row| {
            let unread = unread(&snapshot.topics, snapshot.isolation, row)?;
            (!unread.is_empty()).then(|| (row, unread.start, unread.end - unread.start))
        });
        let mut worst = lagging.clone().map(|(_, _, lag)| lag).max();
        for (row, from, lag) in lagging {
            let worst_of_a_group = worst.take_if(|worst| *worst == lag).is_some();
            if let Some(partition) = &mut topics[row.topic as usize][row.partition as usize] {
                partition.wanted.push((from, Urgency { overdue: false, worst_of_a_group, lag }));
            }
        }
    }
}

fn fill(snapshot: &mut Snapshot, topics: &[Vec<Option<Partition>>], unreached: &Arc<Waiting>) {
    let drained = Arc::new(Waiting::Drained);
    let mut marks = HashMap::default();
    for row in snapshot.groups.iter_mut().flat_map(|group| &mut group.rows) {
        let Some(unread) = unread(&snapshot.topics, snapshot.isolation, row) else { continue };
        let Some(partition) = &topics[row.topic as usize][row.partition as usize] else { continue };
        let found = partition.shelf.probe(unread.start).map(|probe| probe.found.as_ref());
        row.waiting = Some(match found {
            _ if unread.is_empty() => drained.clone(),
            Some(Some(found)) => match **found {
                // It was written after the end was read.
                Waiting::Record { offset, exact: true, .. } if offset >= unread.end => {
                    drained.clone()
                }
                _ => found.clone(),
            },
            _ => {
                let marks =
                    marks.entry((row.topic, row.partition)).or_insert_with(|| partition.marks());
                let (offset, time) = (unread.start, estimate(marks, unread.start, snapshot.time));
                match time.zip(partition.shelf.bytes_per_offset) {
                    Some((time, bytes)) => Arc::new(Waiting::record(offset, time, false, bytes)),
                    None => unreached.clone(),
                }
            }
        });
    }
}

impl Partition {
    /// Turns what is wanted into probes, keeping the answers that still hold.
    fn renew(&mut self, log: &Log, isolation: Isolation, now: EpochMs) {
        let (Ok(&high_watermark), Some(end)) = (log.end.as_ref(), readable_end(log, isolation))
        else {
            // No row has a lag in this round. Open probes would wait on a broker that is down.
            return self.shelf.probes.retain(|probe| probe.found.is_some());
        };
        let settled_to = readable_end(log, Isolation::ReadCommitted).unwrap_or(high_watermark);
        let is_still_open = std::mem::replace(&mut self.settled_to, settled_to) == settled_to;
        self.ends.note(high_watermark, now);
        self.wanted.sort_unstable_by_key(|&(from, urgency)| (from, Reverse(urgency)));
        self.wanted.dedup_by_key(|wanted| wanted.0);
        let probe = |(from, urgency): (Offset, Urgency)| {
            let Some(known) = self.shelf.probe(from) else { return Probe::new(from, urgency) };
            let holds = known.found.as_deref().is_some_and(|found| match found {
                Waiting::Record { .. } => !known.past_stable || is_still_open,
                Waiting::Drained => known.next >= end,
                Waiting::Unknown(fault) => {
                    matches!(fault.kind(), FaultKind::Malformed | FaultKind::Unsupported)
                }
            });
            let urgency = Urgency { overdue: known.found.is_none(), ..urgency };
            let reopened = Probe { urgency, past_stable: false, found: None, ..*known };
            if holds { known.clone() } else { reopened }
        };
        self.shelf.probes = self.wanted.drain(..).map(probe).collect();
        if self.shelf.probes.is_empty() {
            self.shelf.hold_from(end);
        }
    }

    fn marks(&self) -> Vec<marks::Mark> {
        self.ends.with(self.shelf.probes.iter().filter_map(
            |probe| match *probe.found.as_deref()? {
                Waiting::Record { offset, timestamp, exact: true, .. } => Some((offset, timestamp)),
                _ => None,
            },
        ))
    }
}
