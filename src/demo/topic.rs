//! Simulated topics: who leads each partition, and what its log holds.

use super::flow::{DAY, Flow, MINUTE, Ms};
use crate::model::{BrokerId, Offset};

const RETENTION_CHECK: Ms = 5 * MINUTE;

#[derive(Clone, Debug)]
pub struct Topic {
    pub(super) name: String,
    /// Given when the topic is added, so that a namesake gets another.
    pub(super) id: u128,
    pub(super) partitions: Vec<Partition>,
    pub(super) retention: Option<Ms>,
    pub(super) record_bytes: usize,
}

#[derive(Clone, Debug)]
pub struct Partition {
    /// Partition 0 of the first topic is on broker 1, and each next one on the next broker.
    pub leader: Option<BrokerId>,
    /// How many followers have dropped out of sync.
    pub out_of_sync: usize,
    /// Records below it were deleted. Retention may have deleted more.
    pub start: Offset,
    pub flow: Flow,
    pub transactions: Vec<Transaction>,
}

/// The records from `first` up to the marker, or up to the end while there is none.
#[derive(Clone, Copy, Debug)]
pub struct Transaction {
    pub first: Offset,
    pub marker: Option<Offset>,
    pub aborted: bool,
}

impl Topic {
    /// Empty partitions that keep their records for ever.
    pub fn new(name: &str, partitions: usize) -> Self {
        let empty = Partition {
            leader: None,
            out_of_sync: 0,
            start: 0,
            flow: Flow::still(0),
            transactions: Vec::new(),
        };
        let partitions = vec![empty; partitions];
        Self { name: name.to_owned(), id: 0, partitions, retention: None, record_bytes: 100 }
    }

    /// Every partition ends at `end`.
    #[must_use]
    pub fn records(self, end: Offset) -> Self {
        self.flows(|_| Flow::still(end))
    }

    /// The ends of the first partitions, in order.
    #[must_use]
    pub fn ends(mut self, ends: impl IntoIterator<Item = Offset>) -> Self {
        for (partition, end) in self.partitions.iter_mut().zip(ends) {
            partition.flow = Flow::still(end);
        }
        self
    }

    /// How each partition grows, by its number.
    #[must_use]
    pub fn flows(mut self, mut flow: impl FnMut(i32) -> Flow) -> Self {
        (0..).zip(&mut self.partitions).for_each(|(number, it)| it.flow = flow(number));
        self
    }

    /// Every partition starts at `start`.
    #[must_use]
    pub fn start(mut self, start: Offset) -> Self {
        self.partitions.iter_mut().for_each(|partition| partition.start = start);
        self
    }

    #[must_use]
    pub fn transaction(mut self, partition: usize, transaction: Transaction) -> Self {
        self.partitions[partition].transactions.push(transaction);
        self
    }

    /// Every five minutes, deletes the records that have reached this age.
    #[must_use]
    pub fn retention(mut self, retention: Ms) -> Self {
        self.retention = Some(retention);
        self
    }

    /// The size of each record's value.
    #[must_use]
    pub fn record_bytes(mut self, bytes: usize) -> Self {
        self.record_bytes = bytes;
        self
    }

    pub(super) fn partition(&self, number: i32) -> Option<&Partition> {
        self.partitions.get(usize::try_from(number).ok()?)
    }

    pub(super) fn log_start(&self, partition: &Partition, now: Ms) -> Offset {
        // A broker checks retention now and then, and deletes whole segments.
        let now = now - now % RETENTION_CHECK;
        let expired = self.retention.map_or(0, |age| partition.flow.at(now - age.min(3650 * DAY)));
        partition.start.max(expired)
    }
}

impl Partition {
    pub(super) fn open_transaction(&self) -> Option<&Transaction> {
        self.transactions.iter().find(|transaction| transaction.marker.is_none())
    }

    pub(super) fn transaction_at(&self, offset: Offset) -> Option<&Transaction> {
        let holds =
            |it: &&Transaction| (it.first..=it.marker.unwrap_or(i64::MAX)).contains(&offset);
        self.transactions.iter().find(holds)
    }
}

impl Transaction {
    pub fn open(first: Offset) -> Self {
        Self { first, marker: None, aborted: false }
    }

    pub fn committed(first: Offset, marker: Offset) -> Self {
        Self { first, marker: Some(marker), aborted: false }
    }

    pub fn aborted(first: Offset, marker: Offset) -> Self {
        Self { first, marker: Some(marker), aborted: true }
    }

    pub(super) fn producer_id(&self) -> i64 {
        7000 + self.first % 1000
    }
}
