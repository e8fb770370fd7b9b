//! A small world for tests of the analysis: group `g` on topic `t`, stepped a second at a time.

use std::sync::Arc;

use super::History;
use crate::analysis::assessment::{Assessment, GroupAssessment};
use crate::model::waiting::Waiting;
use crate::model::*;

pub const BEGAN: EpochMs = 1_800_000_000_000;

pub struct Timeline {
    /// What the next sample will show.
    pub now: Snapshot,
    pub history: History,
    pub second: i64,
    pub sample_every: i64,
    /// Whether samples read what waits at each commit.
    pub ages: bool,
    /// The consumers' positions, which commits trail.
    pub positions: Vec<Offset>,
    /// For each partition, the end after each second.
    ends: Vec<Vec<Offset>>,
}

pub fn fault() -> Fault {
    Fault::new(FaultKind::Unreachable, "broker 1 is unreachable")
}

impl Timeline {
    /// A drained group, whose members `m0`, `m1`... own the partitions in turn.
    pub fn new(partitions: usize, members: usize) -> Self {
        let log = Log {
            leader: Some(1),
            replicas: 1,
            in_sync: 1,
            start: Ok(0),
            end: Ok(1000),
            stable_end: None,
            read_at: 0,
        };
        let (id, logs) = (TopicId::new([1; 16]), vec![Some(log); partitions]);
        let row = |partition| Row {
            topic: 0,
            partition,
            commit: Ok(Some(1000)),
            owner: None,
            subscribed: Subscribed::Unknown,
            share_lag: None,
            waiting: None,
        };
        let group = Group {
            name: "g".into(),
            kind: Some(GroupKind::Classic),
            coordinator: Some(1),
            membership: Err(fault()),
            generation: None,
            rows: (0..partitions as i32).map(row).collect(),
            fault: None,
            read_at: 0,
        };
        let topics = vec![Topic { name: "t".into(), id, logs, fault: None }];
        let mut timeline = Self {
            now: Snapshot { topics, groups: vec![group], ..Snapshot::default() },
            history: History::default(),
            second: 0,
            sample_every: 1,
            ages: true,
            positions: vec![1000; partitions],
            ends: vec![Vec::new(); partitions],
        };
        timeline.members(&(0..members).map(|n| format!("m{n}")).collect::<Vec<_>>());
        timeline
    }

    pub fn group(&mut self) -> &mut Group {
        &mut self.now.groups[0]
    }

    pub fn roster(&mut self) -> &mut [Member] {
        Arc::make_mut(&mut self.membership().members)
    }

    pub fn membership(&mut self) -> &mut Membership {
        self.group().membership.as_mut().unwrap()
    }

    pub fn log(&mut self, partition: usize) -> &mut Log {
        self.now.topics[0].logs[partition].as_mut().unwrap()
    }

    /// A finished rebalance.
    pub fn members(&mut self, ids: &[impl AsRef<str>]) {
        let (count, group) = (ids.len(), self.group());
        for (index, row) in group.rows.iter_mut().enumerate() {
            row.owner = index.checked_rem(count).map(|owner| owner as u32);
            row.subscribed = if count == 0 { Subscribed::Unknown } else { Subscribed::Yes };
        }
        let members = ids.iter().zip(0..).map(|(id, index)| {
            let owned = group.rows.iter().filter(|row| row.owner == Some(index));
            let partitions = owned.map(|row| row.partition).collect();
            Member {
                id: id.as_ref().into(),
                client_id: "app".into(),
                host: format!("10.0.0.{index}").into(),
                subscription: Some(vec!["t".into()]),
                assignment: Some(vec![TopicPartitions { topic: "t".into(), partitions }]),
                ..Member::default()
            }
        });
        group.membership = Ok(Membership {
            state: if count == 0 { GroupState::Empty } else { GroupState::Stable },
            protocol_type: "consumer".into(),
            assignor: Some("range".into()),
            members: members.collect(),
            assignment_epoch: None,
        });
    }

    pub fn end(&mut self, partition: usize) -> Offset {
        self.log(partition).end.clone().unwrap()
    }

    pub fn produce(&mut self, partition: usize, records: i64) {
        self.log(partition).end = Ok(self.end(partition) + records);
    }

    pub fn consume(&mut self, partition: usize, at_most: i64) {
        self.positions[partition] = self.end(partition).min(self.positions[partition] + at_most);
    }

    pub fn commit(&mut self, partition: usize) {
        self.group().rows[partition].commit = Ok(Some(self.positions[partition]));
    }

    /// Every partition has its rates, and commits come every so many seconds.
    pub fn flow(&mut self, seconds: i64, commit_every: i64, rates: impl Fn(usize) -> (i64, i64)) {
        self.run(seconds, |it| {
            for partition in 0..it.positions.len() {
                let (written, read) = rates(partition);
                it.produce(partition, written);
                it.consume(partition, read);
                if it.second % commit_every == 0 {
                    it.commit(partition);
                }
            }
        });
    }

    pub fn run(&mut self, seconds: i64, mut step: impl FnMut(&mut Self)) {
        for _ in 0..seconds {
            self.second += 1;
            step(self);
            for (ends, log) in self.ends.iter_mut().zip(self.now.topics[0].logs.iter().flatten()) {
                ends.push(log.end.clone().unwrap_or(ends.last().copied().unwrap_or(0)));
            }
            if self.second % self.sample_every == 0 {
                self.history.push(Arc::new(self.sample()));
            }
        }
    }

    pub fn time(&self) -> EpochMs {
        BEGAN + self.second * 1000
    }

    pub fn sample(&self) -> Snapshot {
        let (mut sample, clock) = (self.now.clone(), self.second * 1000);
        (sample.time, sample.clock) = (self.time(), clock);
        let logs = sample.topics.iter_mut().flat_map(|topic| topic.logs.iter_mut().flatten());
        logs.for_each(|log| log.read_at = clock);
        for group in &mut sample.groups {
            group.read_at = clock;
            for (row, ends) in group.rows.iter_mut().zip(&self.ends) {
                if let (Ok(Some(offset)), None, true) = (&row.commit, &row.waiting, self.ages) {
                    let written = ends.partition_point(|end| end <= offset);
                    let timestamp = BEGAN + (written as i64 + 1) * 1000;
                    row.waiting = Some(if written == ends.len() {
                        Waiting::Drained
                    } else {
                        Waiting::record(*offset, timestamp, true, 100.0)
                    });
                }
            }
        }
        sample
    }

    pub fn assess(&self) -> GroupAssessment {
        Assessment::of(&self.history).groups.swap_remove(0)
    }
}
