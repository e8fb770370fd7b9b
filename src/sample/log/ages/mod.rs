//! What waits at each commit, remembered from round to round.

mod marks;
mod probe;
mod search;

use std::collections::BTreeMap;
use std::iter::from_fn;
use std::ops::Range;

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
    /// For each row of all groups. A probe lies anywhere in memory, and these lie in row order.
    memos: Vec<Memo>,
    stamps: u64,
}

struct Partition {
    shelf: Shelf,
    ends: Ends,
    /// While this stays, a transaction that was open still is.
    settled_to: Offset,
    /// This round's rows that lag here, and whose answer is not known yet.
    wanted: Vec<Want>,
    /// Memos hold only under this stamp, which no other partition has.
    stamp: u64,
    /// How many probes were copied to a memo under it, and how many rows they answered this round.
    copied: usize,
    answered: usize,
}

/// A copy of a probe's final answer.
#[derive(Clone, Default)]
struct Memo {
    stamp: u64,
    from: Offset,
    record: Option<Waiting>,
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
        self.gather(snapshot, &mut topics);
        let (mut open, mut earlier) = (Vec::new(), Vec::new());
        for (log, partition) in with_logs(&snapshot.topics, &mut topics) {
            partition.renew(log, snapshot, &mut earlier);
            let has_open = !partition.wanted.is_empty() && partition.shelf.open().next().is_some();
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
            partition.expire_memos(&mut self.stamps);
        }
        let keep = |(topic, partitions): (&Topic, _)| (topic.name.clone(), (topic.id, partitions));
        self.topics = snapshot.topics.iter().zip(topics).map(keep).collect();
    }

    /// Settles the rows that have no lag or a known record, and hands the others to their partitions.
    fn gather(&mut self, snapshot: &mut Snapshot, topics: &mut [Vec<Option<Partition>>]) {
        // A single round has no use for memos.
        if self.refresh_bytes.is_some() {
            let rows = snapshot.groups.iter().map(|group| group.rows.len()).sum();
            self.memos.resize(rows, Memo::default());
        }
        let (mut memos, mut lagging) = (self.memos.iter_mut(), Vec::new());
        for (group, index) in snapshot.groups.iter_mut().zip(0..) {
            let mut worst = 0;
            for (row, at) in group.rows.iter_mut().zip(0..) {
                let memo = memos.next();
                let Some(unread) = unread(&snapshot.topics, snapshot.isolation, row) else {
                    continue;
                };
                let lag = unread.end.saturating_sub(unread.start);
                if lag <= 0 {
                    row.waiting = Some(Waiting::Drained);
                } else if lag > self.above_lag
                    && let Some(partition) = &mut topics[row.topic as usize][row.partition as usize]
                {
                    worst = worst.max(lag);
                    row.waiting = memo.and_then(|memo| partition.known_record(&unread, memo));
                    if row.waiting.is_none() {
                        let urgency = Urgency { lag, ..Urgency::default() };
                        let want = Want { from: unread.start, urgency, group: index, row: at };
                        lagging.push((row.topic as usize, row.partition as usize, want));
                    }
                }
            }
            if let Some((.., want)) = lagging.iter_mut().find(|it| it.2.urgency.lag == worst) {
                want.urgency.worst_of_a_group = true;
            }
            for (topic, number, want) in lagging.drain(..) {
                if let Some(partition) = &mut topics[topic][number] {
                    partition.wanted.push(want);
                }
            }
        }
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
                stamp: {
                    self.stamps += 1;
                    self.stamps
                },
                copied: 0,
                answered: 0,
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
fn unread(topics: &[Topic], isolation: Isolation, row: &Row) -> Option<Range<Offset>> {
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

impl Partition {
    /// The record that an earlier round found, if nothing can have changed that.
    fn known_record(&mut self, unread: &Range<Offset>, memo: &mut Memo) -> Option<Waiting> {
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
    fn expire_memos(&mut self, stamps: &mut u64) {
        if self.copied > std::mem::take(&mut self.answered) * 5 / 4 {
            self.shelf.probes.iter_mut().for_each(|probe| probe.is_copied = false);
            *stamps += 1;
            (self.stamp, self.copied) = (*stamps, 0);
        }
    }

    /// Leaves one probe for each offset that a row rests at, and keeps the answers that still
    /// hold. `earlier` is scratch.
    fn renew(&mut self, log: &Log, snapshot: &Snapshot, earlier: &mut Vec<Probe>) {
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
    fn fill(&mut self, groups: &mut [Group], end: Offset, now: EpochMs, unreached: &Waiting) {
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
