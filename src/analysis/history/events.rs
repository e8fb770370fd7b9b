//! What happened to groups, in bounded lists.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use crate::analysis::generations;
use crate::model::past::Past;
use crate::model::{EpochMs, GroupState, Name, Offset, TopicPartition};

/// Commits that go backward within this time of each other are one rewind.
const ONE_REWIND_MS: i64 = 5_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// When it happened, or when a sample first showed it.
    pub time: EpochMs,
    pub group: Name,
    pub what: What,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    Generation(Box<generations::Event>),
    State {
        from: GroupState,
        to: GroupState,
    },
    Rewind(Rewind),
    /// A topic that it reads was made again, or truncated.
    LogRestarted {
        topic: Name,
    },
    Vanished,
}

/// Commits that went backward together. The partition is the one that went furthest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewind {
    pub partition: TopicPartition,
    pub from: Offset,
    pub to: Offset,
    pub partitions: usize,
    /// Over all the partitions.
    pub offsets: i64,
}

impl Rewind {
    pub(super) fn one(partition: TopicPartition, from: Offset, to: Offset) -> Self {
        Self { partition, from, to, partitions: 1, offsets: from.saturating_sub(to) }
    }

    pub(super) fn and(self, other: Self) -> Self {
        let partitions = self.partitions + other.partitions;
        let offsets = self.offsets.saturating_add(other.offsets);
        let furthest = std::cmp::max_by_key(other, self, |it| it.from.saturating_sub(it.to));
        Self { partitions, offsets, ..furthest }
    }

    /// Those that the offsets log shows before a time, oldest first.
    pub(super) fn recall(past: &Past, before: EpochMs) -> Vec<(EpochMs, Self)> {
        let mut steps = Vec::new();
        for of in &past.commits {
            for pair in of.commits.windows(2) {
                if let [(_, Some(from)), (time, Some(to))] = *pair
                    && to < from
                    && time < before
                {
                    steps.push((time, Self::one(of.partition.clone(), from, to)));
                }
            }
        }
        steps.sort_by_key(|step| step.0);
        let together = steps.chunk_by(|a, b| b.0.saturating_sub(a.0) <= ONE_REWIND_MS);
        let merge = |a: (_, Self), b: (_, Self)| (b.0, a.1.and(b.1));
        let merged = together.filter_map(|steps| {
            let (time, all) = steps.iter().cloned().reduce(merge)?;
            let partitions: BTreeSet<_> = steps.iter().map(|step| &step.1.partition).collect();
            Some((time, Self { partitions: partitions.len(), ..all }))
        });
        merged.collect()
    }
}

impl Event {
    pub fn generation(&self) -> Option<&generations::Event> {
        match &self.what {
            What::Generation(event) => Some(event),
            _ => None,
        }
    }

    /// Roughly in proportion to its memory: one rebalance can move 50,000 partitions.
    fn weight(&self) -> usize {
        1 + self.generation().map_or(0, |event| event.members.len() + event.change.moves().len())
    }
}

/// Oldest first. The latest always stays.
#[derive(Clone, Debug, Default)]
pub(super) struct Events {
    list: VecDeque<Arc<Event>>,
    weight: usize,
}

impl Events {
    pub fn insert(&mut self, event: Arc<Event>, most: usize, most_weight: usize) {
        self.weight += event.weight();
        self.list.insert(self.list.partition_point(|other| other.time <= event.time), event);
        while self.list.len() > most || (self.weight > most_weight && self.list.len() > 1) {
            self.weight -= self.list.pop_front().map_or(0, |old| old.weight());
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Event> + Clone {
        self.list.iter().map(|event| &**event)
    }
}
