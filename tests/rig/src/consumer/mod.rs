//! Real consumers, Java's and librdkafka's, behind one handle.

mod java;
mod librdkafka;
mod spec;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use self::java::ConsumerHost;
pub use self::spec::ConsumerSpec;
use crate::eventually;

/// What a consumer owned after one rebalance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assignment {
    /// The generation or member epoch. Only Java's classic and KIP-848 consumers tell it.
    pub generation: Option<i32>,
    pub member_id: String,
    /// Sorted.
    pub partitions: Vec<(String, i32)>,
}

/// All that a consumer has told.
#[derive(Debug, Default)]
struct Report {
    /// The first record of each partition, in order of arrival.
    firsts: Vec<(String, i32, i64)>,
    assignments: Vec<Assignment>,
    consumed: u64,
    errors: Vec<String>,
    closed: bool,
}

enum Order {
    Delay(Duration),
    Paused(bool),
    Close,
}

/// A running consumer. Dropping it closes it, without waiting.
pub struct Consumer {
    report: Arc<Mutex<Report>>,
    order: Box<dyn Fn(Order) + Send + Sync>,
}

impl Consumer {
    /// Waits for its first record: topic, partition and offset.
    #[track_caller]
    pub fn first_record(&self) -> (String, i32, i64) {
        self.wait("a first record", |report| report.firsts.first().cloned())
    }

    /// Waits for its first record of one partition.
    #[track_caller]
    pub fn first_offset(&self, topic: &str, partition: i32) -> i64 {
        self.wait("a partition's first record", |report| {
            let mut firsts = report.firsts.iter();
            firsts.find(|first| first.0 == topic && first.1 == partition).map(|first| first.2)
        })
    }

    /// Waits until it owns exactly `count` partitions. Share and streams consumers do not tell.
    #[track_caller]
    pub fn wait_for_partitions(&self, count: usize) -> Assignment {
        self.wait(&format!("{count} partitions"), |report| {
            report.assignments.last().filter(|last| last.partitions.len() == count).cloned()
        })
    }

    #[track_caller]
    pub fn wait_for_records(&self, count: u64) {
        self.wait(&format!("{count} records"), |report| (report.consumed >= count).then_some(()));
    }

    /// One for each rebalance so far.
    pub fn assignments(&self) -> Vec<Assignment> {
        self.report.lock().unwrap().assignments.clone()
    }

    pub fn generations(&self) -> Vec<i32> {
        self.assignments().iter().filter_map(|assignment| assignment.generation).collect()
    }

    pub fn consumed(&self) -> u64 {
        self.report.lock().unwrap().consumed
    }

    /// What polling and committing have thrown. The consumer carries on.
    pub fn errors(&self) -> Vec<String> {
        self.report.lock().unwrap().errors.clone()
    }

    /// Sets the time that each record takes.
    pub fn set_delay(&self, delay: Duration) {
        (self.order)(Order::Delay(delay));
    }

    /// It stays in its group and polls, but takes no records. Not for share and streams.
    pub fn pause(&self) {
        (self.order)(Order::Paused(true));
    }

    pub fn resume(&self) {
        (self.order)(Order::Paused(false));
    }

    /// Commits if it is set to, leaves the group unless it is static, and waits for both.
    #[track_caller]
    pub fn close(&self) {
        (self.order)(Order::Close);
        self.wait("the consumer to close", |report| report.closed.then_some(()));
    }

    #[track_caller]
    fn wait<T>(&self, what: &str, found: impl Fn(&Report) -> Option<T>) -> T {
        let outcome = eventually(what, || {
            let report = self.report.lock().unwrap();
            match found(&report) {
                Some(value) => Ok(Ok(value)),
                None if report.closed => Ok(Err(format!("{report:?}"))),
                None => Err(format!("{report:?}")),
            }
        });
        match outcome {
            Ok(value) => value,
            Err(report) => panic!("the consumer ended while waiting for {what}: {report}"),
        }
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        (self.order)(Order::Close);
    }
}
