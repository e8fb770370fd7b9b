//! The latest few commits of each of a group's partitions.

use std::collections::BTreeMap;

use crate::model::past::PastCommits;
use crate::model::{EpochMs, Name, Offset, TopicPartition};

const MAX_DELETED: usize = 1000;

pub(super) type Point = (EpochMs, Option<Offset>);

#[derive(Default)]
pub(super) struct Commits(BTreeMap<Name, BTreeMap<i32, Series>>);

#[derive(Default)]
pub(super) struct Series {
    pub points: Vec<Point>,
    /// That of the last point, when a moment is being looked for.
    pub metadata: String,
    /// Where in the offsets log the last point was written.
    pub position: Offset,
}

impl Commits {
    pub fn series(&mut self, topic: &str, partition: i32) -> &mut Series {
        if !self.0.contains_key(topic) {
            self.0.insert(topic.into(), BTreeMap::new());
        }
        self.0.get_mut(topic).expect("just inserted").entry(partition).or_default()
    }

    pub fn get(&self, partition: &TopicPartition) -> Option<&Series> {
        self.0.get(&partition.topic)?.get(&partition.partition)
    }

    pub fn partitions(&self) -> usize {
        self.0.values().map(BTreeMap::len).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = (TopicPartition, &Series)> {
        self.0.iter().flat_map(|(topic, partitions)| {
            partitions
                .iter()
                .map(|(&number, series)| (TopicPartition::new(topic.clone(), number), series))
        })
    }

    pub fn append(&mut self, newer: Self, keep: usize) {
        for (topic, partitions) in newer.0 {
            let known = self.0.entry(topic).or_default();
            if known.is_empty() {
                // Built in one go, a tree takes half the memory.
                *known = partitions.into_iter().collect();
                continue;
            }
            for (partition, newer) in partitions {
                let series = known.entry(partition).or_default();
                if !newer.points.is_empty() {
                    newer.points.iter().for_each(|&point| series.push(point, keep));
                    (series.metadata, series.position) = (newer.metadata, newer.position);
                }
            }
        }
    }

    /// Keeps a group that works through short-lived topics from growing without end.
    pub fn forget_deleted(&mut self) {
        let is_deleted =
            |series: &Series| series.points.last().is_some_and(|last| last.1.is_none());
        if self.0.values().flat_map(BTreeMap::values).filter(|s| is_deleted(s)).count()
            > MAX_DELETED
        {
            self.0.values_mut().for_each(|topic| topic.retain(|_, series| !is_deleted(series)));
            self.0.retain(|_, topic| !topic.is_empty());
        }
    }

    pub fn to_model(&self) -> Vec<PastCommits> {
        let past = |(partition, series): (_, &Series)| PastCommits {
            partition,
            commits: series.points.clone(),
        };
        self.iter().map(past).collect()
    }
}

impl Series {
    /// Keeps at least four points, so that a rewind and the present both fit.
    pub fn push(&mut self, point: Point, keep: usize) {
        let points = &mut self.points;
        if matches!(points[..], [.., (_, before), (_, last)] if before == point.1 && last == point.1)
        {
            points.pop();
        }
        if points.len() >= keep.max(4) {
            let is_rewind = |pair: &[Point]| pair[0].1.zip(pair[1].1).is_some_and(|(a, b)| b < a);
            let is_spared =
                is_rewind(&points[..2]) && points.windows(2).rposition(is_rewind) == Some(0);
            // Dropping a point after a spared pair must not leave the present run without its start.
            points.remove(if is_spared && points[2].1 != point.1 { 2 } else { 0 });
        }
        if points.len() == points.capacity() {
            points.reserve_exact(
                points.len().clamp(1, keep.max(4).saturating_sub(points.len()).max(1)),
            );
        }
        points.push(point);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(offsets: &[Offset], keep: usize) -> Vec<(EpochMs, Offset)> {
        let mut series = Series::default();
        offsets.iter().zip(0..).for_each(|(&offset, time)| series.push((time, Some(offset)), keep));
        series.points.into_iter().map(|(time, offset)| (time, offset.unwrap())).collect()
    }

    #[test]
    fn a_standing_commit_keeps_its_first_and_last_time() {
        assert_eq!(kept(&[1, 5, 5, 5, 5, 5], 4), [(0, 1), (1, 5), (5, 5)]);
    }

    #[test]
    fn the_latest_rewind_outlives_the_commits_after_it() {
        let offsets = [7, 3, 50, 10, 11, 12, 13, 14, 15];
        assert_eq!(kept(&offsets, 4), [(2, 50), (3, 10), (7, 14), (8, 15)]);
    }
}
