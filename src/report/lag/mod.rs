//! The output of `lag`: which lines it has, and in what order.

pub mod columns;
pub mod flows;
pub mod json;
pub mod metrics;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clap::ValueEnum;

use crate::analysis::lag::{Age, Lag, Total};
use crate::model::{BrokerId, Group, Member, Row, Snapshot, Topic};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum By {
    Partition,
    /// Each group's topics
    Topic,
    Group,
    /// Each group's members, and its partitions that have no owner
    Member,
    /// The leaders of the partitions, across groups
    Broker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Sort {
    Name,
    /// The largest first
    Lag,
    /// The oldest first
    Age,
}

#[derive(Clone, Copy, Debug)]
pub struct Selection {
    pub by: By,
    pub min_lag: Option<i64>,
    pub sort: Sort,
    pub top: Option<usize>,
}

pub enum Lines<'a> {
    Partitions(Vec<PartitionLine<'a>>),
    Sums(Vec<SumLine<'a>>),
}

#[derive(Clone, Copy)]
pub struct PartitionLine<'a> {
    pub group: &'a Group,
    /// A group with no rows still gets a line, which says why.
    pub row: Option<&'a Row>,
}

pub struct SumLine<'a> {
    pub group: Option<&'a Group>,
    pub part: Part<'a>,
    pub total: Total,
    pub rows: Vec<PartitionLine<'a>>,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// The group itself, or under another grouping a group that has no rows.
    Whole,
    Topic(&'a Topic),
    Member(Option<&'a Member>),
    Broker(Option<BrokerId>),
}

/// Where a line stands by lag or by age. What could not be read comes before what is drained.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Nothing,
    Unknown,
    Value(i64),
}

impl Selection {
    pub fn lines<'a>(&self, snapshot: &'a Snapshot) -> Lines<'a> {
        let groups = existing(snapshot);
        if self.by == By::Partition {
            let mut lines =
                Vec::with_capacity(snapshot.groups.iter().map(|g| g.rows.len().max(1)).sum());
            groups.for_each(|group| lines.extend(partition_lines(group)));
            self.arrange(&mut lines, |line| line.standing(snapshot));
            return Lines::Partitions(lines);
        }
        let mut lines: Vec<_> = match self.by {
            By::Broker => by_broker(snapshot),
            By::Topic => groups.flat_map(|group| by_topic(snapshot, group)).collect(),
            By::Member => groups.flat_map(|group| by_member(snapshot, group)).collect(),
            _ => groups.map(|group| whole(snapshot, group)).collect(),
        };
        self.arrange(&mut lines, |line| {
            let total = &line.total;
            let whole = total.is_complete() && total.past_end == 0;
            Standing { lag: total.lag(), whole, age: total.age() }
        });
        Lines::Sums(lines)
    }

    fn arrange<L>(&self, lines: &mut Vec<L>, standing: impl Fn(&L) -> Standing) {
        if let Some(min_lag) = self.min_lag {
            // A line that is not wholly known might be over any threshold.
            let stays = |s: Standing| !s.whole || s.lag.unwrap_or(0) >= min_lag;
            lines.retain(|line| stays(standing(line)));
        }
        if self.sort != Sort::Name {
            lines.sort_by_cached_key(|line| Reverse(standing(line).rank(self.sort)));
        }
        lines.truncate(self.top.unwrap_or(usize::MAX));
    }
}

struct Standing {
    lag: Option<i64>,
    whole: bool,
    age: Option<Age>,
}

impl Standing {
    fn rank(&self, sort: Sort) -> Rank {
        match if sort == Sort::Age { self.age.map(|age| age.ms) } else { self.lag } {
            Some(value @ 1..) => Rank::Value(value),
            None if !self.whole || self.lag > Some(0) => Rank::Unknown,
            _ => Rank::Nothing,
        }
    }
}

impl PartitionLine<'_> {
    fn standing(&self, snapshot: &Snapshot) -> Standing {
        let Some(row) = self.row else {
            return Standing { lag: None, whole: self.group.faults().next().is_none(), age: None };
        };
        let lag = Lag::of(snapshot, row);
        let whole = lag.value().is_some() || lag == Lag::NoCommit { retained: 0 };
        Standing { lag: lag.value(), whole, age: Age::of(snapshot, row).and_then(Result::ok) }
    }
}

/// The groups that get lines. One that does not exist is only a fault.
pub fn existing(snapshot: &Snapshot) -> impl Iterator<Item = &Group> + Clone {
    snapshot.groups.iter().filter(|group| !group.is_missing())
}

pub fn partition_lines(group: &Group) -> impl Iterator<Item = PartitionLine<'_>> + Clone {
    let rows = group.rows.iter().map(Some).chain(group.rows.is_empty().then_some(None));
    rows.map(move |row| PartitionLine { group, row })
}

fn whole<'a>(snapshot: &Snapshot, group: &'a Group) -> SumLine<'a> {
    let total = Total::of_group(snapshot, group);
    SumLine { group: Some(group), part: Part::Whole, total, rows: Vec::new() }
}

impl<'a> SumLine<'a> {
    fn new(group: Option<&'a Group>, part: Part<'a>, rows_missing: bool) -> Self {
        let mut total = Total::default();
        total.rows_missing = rows_missing;
        Self { group, part, total, rows: Vec::new() }
    }

    fn add(&mut self, snapshot: &Snapshot, group: &'a Group, row: &'a Row) {
        self.total.add(snapshot, row);
        self.rows.push(PartitionLine { group, row: Some(row) });
    }
}

pub fn by_topic<'a>(snapshot: &'a Snapshot, group: &'a Group) -> Vec<SumLine<'a>> {
    if group.rows.is_empty() {
        return vec![whole(snapshot, group)];
    }
    let rows_missing = group.faults().next().is_some();
    let sum = |rows: &'a [Row]| {
        let mut line =
            SumLine::new(Some(group), Part::Topic(snapshot.topic(&rows[0])), rows_missing);
        rows.iter().for_each(|row| line.add(snapshot, group, row));
        line
    };
    group.rows.chunk_by(|a, b| a.topic == b.topic).map(sum).collect()
}

/// One line for each member, in their order, and then one for the rows that have no owner.
pub fn by_member<'a>(snapshot: &'a Snapshot, group: &'a Group) -> Vec<SumLine<'a>> {
    let rows_missing = group.faults().next().is_some();
    let owners = group.members().iter().map(Some).chain([None]);
    let mut lines: Vec<_> =
        owners.map(|owner| SumLine::new(Some(group), Part::Member(owner), rows_missing)).collect();
    for row in &group.rows {
        let owner = row.owner.map_or(lines.len() - 1, |owner| owner as usize);
        lines[owner].add(snapshot, group, row);
    }
    if lines.len() > 1 {
        lines.pop_if(|unowned| unowned.rows.is_empty());
    }
    lines
}

pub fn by_broker(snapshot: &Snapshot) -> Vec<SumLine<'_>> {
    let mut lines = by_leader(snapshot, &snapshot.groups);
    lines.iter_mut().for_each(|line| line.total.rows_missing |= !snapshot.faults.is_empty());
    lines
}

pub fn by_leader<'a>(snapshot: &Snapshot, groups: &'a [Group]) -> Vec<SumLine<'a>> {
    // The rows of a group that was not seen could lie on any broker.
    let unseen = |group: &Group| !group.is_missing() && group.faults().next().is_some();
    let rows_missing = groups.iter().any(unseen);
    let mut lines = BTreeMap::new();
    for group in groups {
        for row in &group.rows {
            let leader = snapshot.log(row).and_then(|log| log.leader);
            let line = || SumLine::new(None, Part::Broker(leader), rows_missing);
            lines.entry((leader.is_none(), leader)).or_insert_with(line).add(snapshot, group, row);
        }
    }
    lines.into_values().collect()
}
