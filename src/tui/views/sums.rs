//! Partitions added up by topic, member, leader or group, as `lag --by` adds them.

use super::measures::{self, Measured};
use crate::analysis::assessment::Flow;
use crate::analysis::lag::Total;
use crate::model::{Group, Member};
use crate::report::lag::columns::left_out;
use crate::report::lag::flows::Flows;
use crate::report::lag::{self, SumLine, by_leader, by_member, by_topic};
use crate::tui::moment::Moment;
use crate::tui::page::{By, Key, Part};
use crate::tui::widgets::Value;
use crate::tui::widgets::chart::bar;
use crate::tui::widgets::style::{ACCENT, WARNING};
use crate::tui::widgets::table::{Column, Row};

pub struct Sum {
    pub key: Key,
    pub total: Total,
    pub flow: Flow,
    /// Its share of the lag of all the rows in its table.
    share: f64,
    /// Indexes of the group, and of the member in it.
    member: Option<(usize, usize)>,
}

pub fn of_group(moment: &Moment, index: usize, by: By) -> Vec<Sum> {
    let (group, _) = moment.group(index);
    let sums = lines(moment, group, by).into_iter().filter_map(|line| {
        let member = match line.part {
            lag::Part::Member(Some(member)) => group.members().element_offset(member),
            _ => None,
        };
        let mut sum = Sum::new(moment, Key::Part(part_of(&line)?), &line);
        // While a classic group rebalances, a member's partitions are hidden, not absent.
        sum.total.rows_missing |= member.is_some_and(|it| group.members()[it].assignment.is_none());
        Some(Sum { member: member.map(|member| (index, member)), ..sum })
    });
    with_shares(sums.collect())
}

/// The indexes of the group's rows that make up one part.
pub fn rows_of(moment: &Moment, group: usize, part: &Part) -> Vec<usize> {
    let (group, _) = moment.group(group);
    let mut lines = lines(moment, group, part.by()).into_iter();
    let rows = lines.find(|line| part_of(line).as_ref() == Some(part)).map(|line| line.rows);
    rows.iter().flatten().filter_map(|line| group.rows.element_offset(line.row?)).collect()
}

pub fn lines<'a>(moment: &'a Moment, group: &'a Group, by: By) -> Vec<SumLine<'a>> {
    match by {
        By::Member => by_member(moment.snapshot(), group),
        By::Broker => by_leader(moment.snapshot(), std::slice::from_ref(group)),
        By::Topic | By::Partition => by_topic(moment.snapshot(), group),
    }
}

pub fn part_of(line: &SumLine<'_>) -> Option<Part> {
    match line.part {
        lag::Part::Whole => None,
        lag::Part::Topic(topic) => Some(Part::Topic(topic.name.clone())),
        lag::Part::Member(member) => Some(Part::Member(member.map(|member| member.id.clone()))),
        lag::Part::Broker(broker) => Some(Part::Broker(broker)),
    }
}

pub fn with_shares(mut sums: Vec<Sum>) -> Vec<Sum> {
    let lag = |sum: &Sum| sum.total.lag().unwrap_or(0) as f64;
    let all = sums.iter().map(lag).sum::<f64>().max(1.0);
    sums.iter_mut().for_each(|sum| sum.share = lag(sum) / all);
    sums
}

pub fn columns(by: By) -> Vec<Column<Sum>> {
    let mut columns = match by {
        By::Member => vec![host(), Column::text("MEMBER", 14, name)],
        By::Broker => vec![Column::text("BROKER", 9, name)],
        By::Topic | By::Partition => vec![Column::text("TOPIC", 16, name)],
    };
    columns.extend(measure_columns());
    columns.push(Column::rest("NOTE", 16, note).expendable(4));
    columns
}

pub fn host() -> Column<Sum> {
    Column::text("HOST", 15, |moment, sum| sum.of_member(moment, |it| Value::text(&*it.host)))
}

pub fn partitions() -> Column<Sum> {
    Column::number("PARTS", 5, |_, sum| {
        let count = sum.total.rows().map_or_else(Value::unknown, Value::exact);
        count.marked_if(sum.total.rows_missing && sum.total.partitions > 0, ">=")
    })
}

pub fn measure_columns() -> impl Iterator<Item = Column<Sum>> {
    let share: Column<Sum> = Column::picture(
        "OF LAG",
        |_, sum| Value::compact(sum.share),
        |_, _, sum, width| (bar(sum.share, width), ACCENT),
    );
    let sizes = [partitions().expendable(2), measures::lag(), share.expendable(3), measures::age()];
    sizes.into_iter().chain(measures::flow(1))
}

pub fn name<'a>(_: &'a Moment, sum: &'a Sum) -> Value<'a> {
    match &sum.key {
        Key::Part(Part::Broker(Some(id))) => Value::ranked(id.to_string(), -f64::from(*id)),
        Key::Part(Part::Broker(None) | Part::Member(None)) => {
            Value::text(sum.key.words()).styled(WARNING)
        }
        key => Value::text(key.words()),
    }
}

pub fn note<'a>(_: &'a Moment, sum: &'a Sum) -> Value<'a> {
    Value::text(left_out(&sum.total)).styled(WARNING)
}

impl Sum {
    pub fn new(moment: &Moment, key: Key, line: &SumLine<'_>) -> Self {
        let flow = Flows(&moment.assessment).of_sum(line);
        Self { flow, total: line.total.clone(), ..Self::empty(key) }
    }

    pub fn empty(key: Key) -> Self {
        Self { key, total: Total::default(), flow: Flow::default(), share: 0.0, member: None }
    }

    pub fn member<'a>(&self, moment: &'a Moment) -> Option<&'a Member> {
        self.member.map(|(group, member)| &moment.group(group).0.members()[member])
    }

    /// Its share of what is written to the group's partitions.
    pub fn traffic(&self, moment: &Moment) -> Option<f64> {
        let all = moment.group(self.member?.0).1.flow.rate_in?;
        let own = if self.total.rows() == Some(0) { Some(0.0) } else { self.flow.rate_in };
        Some(own? / all.max(f64::MIN_POSITIVE))
    }

    pub fn of_member<'a>(
        &self,
        moment: &'a Moment,
        read: impl FnOnce(&'a Member) -> Value<'a>,
    ) -> Value<'a> {
        self.member(moment).map_or_else(Value::none, read)
    }
}

impl Row for Sum {
    fn key(&self, _: &Moment) -> Key {
        self.key.clone()
    }
}

impl Measured for Sum {
    fn lag<'a>(&self, _: &Moment) -> Value<'a> {
        measures::total_lag(&self.total)
    }

    fn age<'a>(&self, _: &Moment) -> Value<'a> {
        measures::total_age(&self.total)
    }

    fn flow(&self, _: &Moment) -> Flow {
        self.flow
    }

    fn absent<'a>(&self, _: &Moment) -> Value<'a> {
        measures::absent_from(&self.total)
    }
}
