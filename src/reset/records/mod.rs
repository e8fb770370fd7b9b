//! The records that a change is about: the first to be read, and those that are skipped.

mod saved;

use std::collections::BTreeSet;

use foldhash::HashMap;
use futures_util::future::join_all;
pub(super) use saved::{check_unused, save_skipped};

use super::facts::RecordAt;
use super::plan::{Note, Outcome, Plan, Step, some_of};
use crate::client::Client;
use crate::model::waiting::{Record, RecordKind, Waiting};
use crate::model::{EpochMs, Fault, FaultKind, Isolation, Offset, Reading, TopicPartition};
use crate::sample::{log, share_of};

/// Further positions go without the time of their first record: nobody reads so long a table.
const MAX_FIRST_RECORDS: usize = 1000;
const RECORDS_PER_READ: usize = 10_000;
const DISORDER_PARTITIONS: usize = 8;
const DISORDER_RECORDS: usize = 200;

/// Reads a partition's log forward, a stretch at a time.
pub struct Cursor<'a> {
    client: &'a Client,
    partition: &'a TopicPartition,
    next: Offset,
    end: Offset,
}

impl<'a> Cursor<'a> {
    pub fn new(
        client: &'a Client,
        partition: &'a TopicPartition,
        from: Offset,
        end: Offset,
    ) -> Self {
        Self { client, partition, next: from, end }
    }

    /// At most `limit` more records, markers included. `None` at the end.
    pub async fn read(&mut self, limit: usize) -> Reading<Option<Vec<Record>>> {
        if self.next >= self.end {
            return Ok(None);
        }
        let (partition, from, limit) = (self.partition, self.next, limit.min(RECORDS_PER_READ));
        let mut excerpt =
            log::excerpt(self.client, partition, from, limit, self.client.deadline()).await?;
        if excerpt.next <= from {
            let message = format!("cannot read {partition} at {from}: the broker sent nothing");
            return Err(Fault::new(FaultKind::Unavailable, message));
        }
        self.next = excerpt.next;
        excerpt.records.retain(|record| record.offset < self.end);
        Ok(Some(excerpt.records))
    }
}

/// Adds the records up to `at`, and `count` from there on. Those read before a fault stay.
pub async fn around(
    mut cursor: Cursor<'_>,
    at: Offset,
    count: usize,
    records: &mut Vec<Record>,
) -> Reading<()> {
    let wanted = |records: &[Record]| records.partition_point(|record| record.offset < at) + count;
    while records.len() < wanted(records)
        && let Some(more) = cursor.read(count + (at - cursor.next).max(0) as usize).await?
    {
        records.extend(more);
    }
    records.truncate(wanted(records));
    Ok(())
}

/// The offset just after the `count`th record that a consumer would receive from `from` on.
/// `Err` holds how many there are, if fewer.
pub async fn after_records(
    mut cursor: Cursor<'_>,
    count: usize,
    isolation: Isolation,
) -> Reading<Result<Offset, usize>> {
    let mut counted = 0;
    while let Some(records) = cursor.read(RECORDS_PER_READ).await? {
        for record in records {
            match (record.kind, isolation) {
                (RecordKind::Undecided, Isolation::ReadCommitted) => return Ok(Err(counted)),
                (RecordKind::Data, _)
                | (RecordKind::Aborted | RecordKind::Undecided, Isolation::ReadUncommitted) => {
                    counted += 1;
                }
                _ => {}
            }
            if counted == count {
                return Ok(Ok(record.offset + 1));
            }
        }
    }
    Ok(Err(counted))
}

pub(super) async fn add_first_records(client: &Client, plan: &mut Plan) {
    let position = |step: &Step| {
        let wanted = step.first_record.is_none() && step.outcome != Outcome::Left;
        let (log, target) = step.log.zip(step.target()).filter(|_| wanted)?;
        log.holds(target).then(|| (step.partition.clone(), target, target == log.end))
    };
    let mut positions = BTreeSet::new();
    for (partition, target, _) in plan.steps().filter_map(position).filter(|(.., at_end)| !at_end) {
        if positions.len() < MAX_FIRST_RECORDS {
            positions.insert((partition, target));
        }
    }
    let positions: Vec<_> = positions.into_iter().collect();
    let found = log::first_records(client, &positions, share_of(client.deadline(), 0.5)).await;
    let found: HashMap<_, _> = positions.into_iter().zip(found).collect();
    for step in plan.groups.iter_mut().flat_map(|group| &mut group.steps) {
        let Some((partition, target, at_end)) = position(step) else { continue };
        step.first_record = match found.get(&(partition, target)) {
            Some(&Waiting::Record { offset, timestamp, .. }) => {
                Some(Ok(Some(RecordAt { offset, timestamp })))
            }
            Some(Waiting::Unknown(fault)) => Some(Err(fault.clone())),
            Some(Waiting::Drained) => Some(Ok(None)),
            None => at_end.then_some(Ok(None)),
        };
    }
}

/// A warning if, in a sample of the partitions, records older than `time` follow the target.
pub(super) async fn disorder(client: &Client, plan: &Plan, time: EpochMs) -> Option<String> {
    let found = plan
        .steps()
        .filter(|step| step.outcome != Outcome::Left && step.note != Some(Note::NoRecordSince));
    let positions: BTreeSet<_> =
        found.filter_map(|it| Some((&it.partition, it.target()?))).collect();
    let deadline = share_of(client.deadline(), 0.2);
    let check = async |(partition, target): (&TopicPartition, Offset)| {
        let excerpt =
            log::excerpt(client, partition, target, DISORDER_RECORDS, deadline).await.ok()?;
        let is_older =
            |it: &Record| it.kind == RecordKind::Data && it.timestamp.is_some_and(|at| at < time);
        excerpt.records.iter().any(is_older).then(|| partition.to_string())
    };
    let checked = join_all(positions.into_iter().take(DISORDER_PARTITIONS).map(check)).await;
    let disordered = some_of(checked.into_iter().flatten());
    (!disordered.is_empty()).then(|| {
        format!("timestamps are out of order in {disordered}, so some older records are read too")
    })
}
