//! Seeded topics and groups on real Kafka. The large shape grows out of the medium one.

use std::collections::BTreeMap;

use fastrand::Rng;
use rig::{Client, Join, Record, now_ms};

/// By group, topic and partition.
pub type Lags = BTreeMap<(String, String, i32), i64>;

const ROWS_PER_GROUP: usize = 50;
const BATCHES_PER_PARTITION: i64 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    /// One group of the large shape.
    One,
    Medium,
    Large,
}

impl Size {
    pub fn name(self) -> &'static str {
        match self {
            Self::One => "one",
            Self::Medium => "medium",
            Self::Large => "large",
        }
    }
}

/// What a command is asked for.
pub struct Subject {
    /// `None` for all groups.
    pub group: Option<String>,
    pub lags: Lags,
}

impl Subject {
    /// The options that select it, in laggard and in Kafka's script alike.
    pub fn options(&self) -> String {
        self.group.as_ref().map_or("--all-groups".into(), |group| format!("--group {group}"))
    }
}

pub struct Shape {
    random: Rng,
    /// With the end of each partition.
    topics: Vec<(String, Vec<i64>)>,
    groups: usize,
    lags: Lags,
    one: Option<String>,
}

impl Shape {
    pub fn new(seed: u64) -> Self {
        let (topics, groups, lags, one) = Default::default();
        Self { random: Rng::with_seed(seed), topics, groups, lags, one }
    }

    /// Returns whether there was anything to add.
    pub fn grow(&mut self, kafka: &Client, size: Size) -> bool {
        let before = self.groups;
        // Always in both steps, so that a seed gives the same large shape whichever cases run.
        let steps: &[_] =
            if size == Size::Medium { &[(200, 1000)] } else { &[(200, 1000), (2000, 5000)] };
        for &(groups, partitions) in steps {
            while self.topics.iter().map(|(_, ends)| ends.len()).sum::<usize>() < partitions {
                self.add_topic(kafka);
            }
            while self.groups < groups {
                self.add_group(kafka);
            }
        }
        self.groups > before
    }

    pub fn subject(&self, size: Size) -> Subject {
        let group = self.one.clone().filter(|_| size == Size::One);
        let asked = self.lags.iter().filter(|(row, _)| group.as_ref().is_none_or(|g| *g == row.0));
        Subject { lags: asked.map(|(row, lag)| (row.clone(), *lag)).collect(), group }
    }

    /// Gives every partition a record, and moves each commit of the groups that have no members.
    pub fn advance(&mut self, kafka: &Client) {
        for (topic, ends) in &mut self.topics {
            ends.iter_mut().for_each(|end| *end += 1);
            kafka.produce_batches(topic, &vec![vec![Record::sized(100)]; ends.len()]);
        }
        let ends: BTreeMap<_, _> = self.topics.iter().map(|(name, ends)| (name, ends)).collect();
        let mut rows: Vec<_> = self.lags.iter_mut().collect();
        for (number, rows) in rows.chunk_by_mut(|a, b| a.0.0 == b.0.0).enumerate() {
            if has_members(number) {
                rows.iter_mut().for_each(|(_, lag)| **lag += 1);
                continue;
            }
            let commits = rows.iter().map(|((_, topic, partition), lag)| {
                (topic.as_str(), *partition, ends[topic][*partition as usize] - **lag)
            });
            kafka.commit(&rows[0].0.0, &commits.collect::<Vec<_>>());
        }
    }

    fn add_topic(&mut self, kafka: &Client) {
        let name = format!("topic-{:03}", self.topics.len());
        let partitions = self.random.choice([6, 12, 12, 24, 24, 48, 96]).expect("not empty");
        kafka.create_topic(&name, partitions);
        let mut ends = vec![0; partitions as usize];
        for hours_ago in (1..=BATCHES_PER_PARTITION).rev() {
            let record = Record::sized(100).at(now_ms() - hours_ago * 3_600_000);
            let batch = |end: &mut i64| {
                let count = self.random.usize(5..30);
                *end += count as i64;
                vec![record.clone(); count]
            };
            kafka.produce_batches(&name, &ends.iter_mut().map(batch).collect::<Vec<_>>());
        }
        self.topics.push((name, ends));
    }

    fn add_group(&mut self, kafka: &Client) {
        let name = format!("group-{:04}", self.groups);
        self.groups += 1;
        // One topic, and up to three more while the shape is short of rows.
        let mut read = BTreeMap::new();
        let rows = |read: &BTreeMap<&str, &Vec<i64>>| read.values().map(|e| e.len()).sum::<usize>();
        while read.is_empty()
            || (read.len() < 4 && self.lags.len() + rows(&read) < self.groups * ROWS_PER_GROUP)
        {
            let (topic, ends) = self.random.choice(&self.topics).expect("not empty");
            read.insert(topic.as_str(), ends);
        }
        let mut commits = Vec::new();
        for (&topic, ends) in &read {
            for (&end, partition) in ends.iter().zip(0..) {
                let lag = self.random.i64(0..=end);
                commits.push((topic, partition, end - lag));
                self.lags.insert((name.clone(), topic.into(), partition), lag);
            }
        }
        kafka.commit(&name, &commits);
        if has_members(self.groups - 1) {
            let sizes: Vec<_> = read.iter().map(|(&topic, ends)| (topic, ends.len())).collect();
            kafka.join_together(&members(&name, &sizes, self.random.usize(1..=6)));
            if (12..=50).contains(&commits.len()) {
                self.one.get_or_insert(name);
            }
        }
    }
}

fn has_members(group: usize) -> bool {
    group.is_multiple_of(4)
}

/// `count` members that share these topics' partitions in turn.
pub fn members(group: &str, topics: &[(&str, usize)], count: usize) -> Vec<Join> {
    let member = |index: usize| {
        let share = |&(_, size): &(_, usize)| (index as i32..size as i32).step_by(count).collect();
        let shares: Vec<Vec<i32>> = topics.iter().map(share).collect();
        let owned: Vec<_> =
            topics.iter().zip(&shares).map(|(t, share)| (t.0, &share[..])).collect();
        Join { session_timeout_ms: 7_200_000, ..Join::consumer(group, &owned) }
    };
    (0..count).map(member).collect()
}
