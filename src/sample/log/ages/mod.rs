//! What waits at each commit, remembered from round to round.

mod marks;
mod partition;
mod probe;
mod search;

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use partition::{Memo, Partition, Want, readable_end};
use probe::{Probe, Urgency};
use search::{Search, Shelf};
use tokio::time::Instant;

use super::fetch::{KIB, MIB, Pace};
use crate::client::Client;
use crate::model::waiting::Waiting;
use crate::model::{
    Fault, FaultKind, Isolation, Log, Name, Offset, Row, Snapshot, Topic, TopicId, TopicPartition,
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
            Some(known.filter(|known| !known.is_truncated(log)).unwrap_or_else(|| {
                Partition::new(TopicPartition::new(topic.name.clone(), number), &mut self.stamps)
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
