//! The one lag formula, and totals that say what they left out.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::waiting::Waiting;
use crate::model::{Fault, Group, Isolation, Offset, Reading, Row, Snapshot, Subscribed, Topic};

#[derive(Clone, Debug, PartialEq)]
pub enum Lag {
    Behind(i64),
    /// `retained` is what the log holds, which `auto.offset.reset` would replay or skip.
    NoCommit {
        retained: i64,
    },
    BeforeLogStart {
        readable: i64,
        expired: i64,
    },
    PastLogEnd {
        by: i64,
    },
    Unknown(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    NoCommit,
    BeforeLogStart,
    PastEnd,
    Unknown,
}

/// How long the first unread record has waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age {
    pub ms: i64,
    /// Otherwise an estimate; for a total, also when some rows have no age.
    pub exact: bool,
}

impl Lag {
    #[inline]
    pub fn of(snapshot: &Snapshot, row: &Row) -> Self {
        Self::measure(snapshot, row).unwrap_or_else(|fault| Self::Unknown(fault.clone()))
    }

    #[inline]
    fn measure<'a>(snapshot: &'a Snapshot, row: &'a Row) -> Result<Self, &'a Fault> {
        let commit = *row.commit.as_ref()?;
        let Some(log) = snapshot.log(row) else {
            return Ok(Self::without_log(snapshot.topic(row), row.partition));
        };
        let (start, high_watermark) = (*log.start.as_ref()?, *log.end.as_ref()?);
        let end = match (snapshot.isolation, &log.stable_end) {
            (Isolation::ReadCommitted, Some(stable)) => *stable.as_ref()?,
            _ => high_watermark,
        };
        // Retention can pass the end between the two reads, and a commit can pass the stable end.
        let until_end = |from: Offset| end.saturating_sub(from).max(0);
        Ok(match commit {
            None => Self::NoCommit { retained: until_end(start) },
            Some(commit) if commit > high_watermark => {
                Self::PastLogEnd { by: commit.saturating_sub(high_watermark) }
            }
            Some(commit) if commit < start => Self::BeforeLogStart {
                readable: until_end(start),
                expired: start.saturating_sub(commit),
            },
            Some(commit) => Self::Behind(row.share_lag.unwrap_or_else(|| until_end(commit))),
        })
    }

    #[cold]
    fn without_log(topic: &Topic, partition: i32) -> Self {
        let missing = || Fault::no_such_partition(&topic.name, partition);
        Self::Unknown(topic.fault.clone().unwrap_or_else(missing))
    }

    /// Offsets left to read, where that has a meaning.
    pub fn value(&self) -> Option<i64> {
        match *self {
            Self::Behind(lag) | Self::BeforeLogStart { readable: lag, .. } => Some(lag),
            _ => None,
        }
    }

    /// Offsets that retention removed before they were committed.
    pub fn expired(&self) -> Option<i64> {
        match *self {
            Self::BeforeLogStart { expired, .. } => Some(expired),
            Self::Behind(_) => Some(0),
            _ => None,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Behind(_) => Status::Ok,
            Self::NoCommit { .. } => Status::NoCommit,
            Self::BeforeLogStart { .. } => Status::BeforeLogStart,
            Self::PastLogEnd { .. } => Status::PastEnd,
            Self::Unknown(_) => Status::Unknown,
        }
    }
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::NoCommit => "no_commit",
            Self::BeforeLogStart => "before_log_start",
            Self::PastEnd => "past_end",
            Self::Unknown => "unknown",
        }
    }
}

impl Age {
    /// `None` when ages were not asked for, or the row has no lag to speak of.
    pub fn of(snapshot: &Snapshot, row: &Row) -> Option<Reading<Self>> {
        Some(match row.waiting.as_ref()? {
            // A producer's clock may run ahead of ours.
            &Waiting::Record { timestamp, exact, .. } => {
                Ok(Self { ms: snapshot.time.saturating_sub(timestamp).max(0), exact })
            }
            Waiting::Drained => Ok(Self { ms: 0, exact: true }),
            Waiting::Unknown(fault) => Err(fault.clone()),
        })
    }
}

/// A sum over rows, with a count of each kind of row that it could not add.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Total {
    sum: i64,
    worst: i64,
    oldest: Option<Age>,
    /// Every row, added or not.
    pub partitions: usize,
    /// The rows in the sum.
    pub counted: usize,
    pub expired: i64,
    pub no_commit: usize,
    pub past_end: usize,
    pub unknown: usize,
    /// Rows whose age was asked for and could not be read.
    pub unknown_ages: usize,
    /// Rows on topics that the live group has left. Their lag is kept apart.
    pub abandoned: usize,
    pub abandoned_lag: i64,
    /// A fault may hide rows that are not even known.
    pub rows_missing: bool,
}

impl Total {
    pub fn of_group(snapshot: &Snapshot, group: &Group) -> Self {
        let mut total = Self::before_rows(group);
        group.rows.iter().for_each(|row| total.add(snapshot, row));
        total
    }

    pub fn before_rows(group: &Group) -> Self {
        // Unseen members may own partitions that have no commit.
        Self { rows_missing: group.faults().next().is_some(), ..Self::default() }
    }

    pub fn add(&mut self, snapshot: &Snapshot, row: &Row) {
        self.add_measured(snapshot, row, &Lag::of(snapshot, row));
    }

    #[inline]
    pub fn add_measured(&mut self, snapshot: &Snapshot, row: &Row, lag: &Lag) {
        self.partitions += 1;
        if row.subscribed == Subscribed::No {
            self.abandoned += 1;
            self.abandoned_lag = self.abandoned_lag.saturating_add(lag.value().unwrap_or(0));
            return;
        }
        match *lag {
            Lag::NoCommit { .. } => self.no_commit += 1,
            Lag::PastLogEnd { .. } => self.past_end += 1,
            Lag::Unknown(_) => self.unknown += 1,
            Lag::Behind(value) | Lag::BeforeLogStart { readable: value, .. } => {
                self.counted += 1;
                self.sum = self.sum.saturating_add(value);
                self.worst = self.worst.max(value);
                self.expired = self.expired.saturating_add(lag.expired().unwrap_or(0));
            }
        }
        match Age::of(snapshot, row) {
            Some(Ok(age)) => self.oldest = self.oldest.max(Some(age)),
            Some(Err(_)) => self.unknown_ages += 1,
            None => {}
        }
    }

    /// A lower bound unless `is_complete`. `None` when no row could be added, and when a fault
    /// leaves only zeros: an outage must never read as "drained".
    pub fn lag(&self) -> Option<i64> {
        (self.counted > 0 && (self.sum > 0 || self.is_complete())).then_some(self.sum)
    }

    /// The number of rows. `None` when a fault may hide them all.
    pub fn rows(&self) -> Option<i64> {
        (self.partitions > 0 || !self.rows_missing).then_some(self.partitions as i64)
    }

    /// The lag of the worst partition, under the same rule as `lag`.
    pub fn worst(&self) -> Option<i64> {
        self.lag().map(|_| self.worst)
    }

    /// The oldest waiting record. `None` when unseen rows could hide behind an age of zero.
    pub fn age(&self) -> Option<Age> {
        let whole = self.has_every_age();
        let age = self.oldest.filter(|age| whole || age.ms > 0)?;
        Some(Age { exact: age.exact && whole, ..age })
    }

    /// Otherwise `age` is only a lower bound.
    pub fn has_every_age(&self) -> bool {
        self.is_complete() && self.unknown_ages == 0
    }

    /// No fault hid anything. Rows with no commit, or a commit past the end, are known facts.
    pub fn is_complete(&self) -> bool {
        self.unknown == 0 && !self.rows_missing
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::model::{FaultKind, Log};

    fn sample(start: Offset, end: Reading<Offset>, commit: Option<Offset>) -> (Snapshot, Row) {
        let (start, stable_end) = (Ok(start), Some(Ok(60)));
        let log =
            Log { leader: Some(1), replicas: 1, in_sync: 1, start, end, stable_end, read_at: 0 };
        let topic = Topic { name: "t".into(), id: None, logs: vec![Some(log)], fault: None };
        let (commit, subscribed) = (Ok(commit), Subscribed::Yes);
        let row = Row {
            topic: 0,
            partition: 0,
            commit,
            owner: None,
            subscribed,
            share_lag: None,
            waiting: None,
        };
        (Snapshot { topics: vec![topic], ..Snapshot::default() }, row)
    }

    fn down() -> Fault {
        Fault::new(FaultKind::Unreachable, "down")
    }

    #[test]
    fn each_odd_state_has_its_name() {
        let lag = |start, end, commit| {
            let (snapshot, row) = sample(start, end, commit);
            Lag::of(&snapshot, &row)
        };
        assert_eq!(lag(20, Ok(100), Some(20)), Lag::Behind(80));
        assert_eq!(lag(20, Ok(100), Some(100)), Lag::Behind(0));
        assert_eq!(lag(20, Ok(100), Some(101)), Lag::PastLogEnd { by: 1 });
        assert_eq!(lag(20, Ok(100), Some(19)), Lag::BeforeLogStart { readable: 80, expired: 1 });
        assert_eq!(lag(20, Ok(100), None), Lag::NoCommit { retained: 80 });
        assert_eq!(lag(20, Err(down()), Some(50)), Lag::Unknown(down()));
    }

    #[test]
    fn a_commit_between_the_stable_end_and_the_end_is_drained_for_read_committed() {
        for (commit, behind) in [(50, 10), (80, 0)] {
            let (snapshot, row) = sample(0, Ok(100), Some(commit));
            let snapshot = Snapshot { isolation: Isolation::ReadCommitted, ..snapshot };
            assert_eq!(Lag::of(&snapshot, &row), Lag::Behind(behind));
        }
    }

    #[test]
    fn a_total_accounts_for_every_row_and_never_hides_a_fault_behind_zero() {
        let mut rng = Rng::with_seed(3);
        for _ in 0..2000 {
            let (mut total, mut sum, mut hidden) = (Total::default(), 0, false);
            for _ in 0..rng.usize(..5) {
                let end = if rng.u8(..4) == 0 { Err(down()) } else { Ok(rng.i64(0..4)) };
                hidden |= end.is_err();
                let commit = (rng.u8(..4) > 0).then(|| rng.i64(0..4));
                let (snapshot, row) = sample(rng.i64(0..3), end, commit);
                sum += Lag::of(&snapshot, &row).value().unwrap_or(0);
                total.add(&snapshot, &row);
            }
            let Total { counted, no_commit, past_end, unknown, .. } = total;
            assert_eq!(counted + no_commit + past_end + unknown, total.partitions);
            assert_eq!(total.is_complete(), !hidden);
            assert!(total.lag().is_none_or(|lag| lag == sum && (lag > 0 || (lag == 0 && !hidden))));
        }
    }
}
