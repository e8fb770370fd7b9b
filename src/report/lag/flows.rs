//! What `lag --watch` adds to each line: rates, trend and time to catch up.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Part, PartitionLine, SumLine};
use crate::analysis::assessment::{Assessment, CatchUp, Flow, FlowSum, RowAssessment, Trend};
use crate::model::text::{compact, instant, time_of_day};
use crate::model::{EpochMs, Group};
use crate::report::table::{Cell, Column, Tone};

/// Finds the flow of a line that was made from this assessment's snapshot.
#[derive(Clone, Copy)]
pub struct Flows<'a>(pub &'a Assessment);

#[derive(Serialize, JsonSchema)]
pub struct FlowEntry {
    /// Offsets written each second. Null until there are samples enough.
    pub in_per_s: Option<f64>,
    /// Offsets committed each second.
    pub out_per_s: Option<f64>,
    pub trend: Trend,
    /// `caught_up`, `catching_up`, `never` or `unknown`.
    pub catch_up: &'static str,
    /// Null for both `never` and `unknown`.
    pub catch_up_ms: Option<i64>,
}

impl<'a> Flows<'a> {
    pub fn of_group(self, group: &Group) -> Flow {
        let index = self.0.snapshot.groups.element_offset(group);
        index.map_or_else(Flow::default, |index| self.0.groups[index].flow)
    }

    pub fn of_partition(self, line: PartitionLine<'_>) -> Flow {
        self.row(line).map_or_else(Flow::default, |row| row.flow)
    }

    pub fn of_sum(self, line: &SumLine<'_>) -> Flow {
        if let (Part::Whole, Some(group)) = (line.part, line.group) {
            return self.of_group(group);
        }
        let mut sum = FlowSum::default();
        line.rows.iter().filter_map(|&line| self.row(line)).for_each(|row| sum.add(row));
        if line.total.rows_missing {
            sum.rows_missing();
        }
        sum.flow()
    }

    fn row(self, PartitionLine { group, row }: PartitionLine<'_>) -> Option<&'a RowAssessment> {
        let assessed = &self.0.groups[self.0.snapshot.groups.element_offset(group)?];
        assessed.rows.get(group.rows.element_offset(row?)?)
    }
}

impl From<Flow> for FlowEntry {
    fn from(flow: Flow) -> Self {
        Self {
            in_per_s: flow.rate_in.map(rounded),
            out_per_s: flow.rate_out.map(rounded),
            trend: flow.trend,
            catch_up: flow.catch_up.as_str(),
            catch_up_ms: flow.catch_up.ms(),
        }
    }
}

fn rounded(rate: f64) -> f64 {
    (rate * 1000.0).round() / 1000.0
}

/// Puts the time first, and the flow before the last column, which holds remarks.
pub fn add_columns<'a, R>(
    columns: &mut Vec<Column<'a, R>>,
    time: EpochMs,
    flow: impl Fn(R) -> Flow + Copy + 'a,
) {
    let rate = |rate: Option<f64>| {
        rate.map_or(Cell::UNKNOWN, |rate| Cell::worded(compact(rate), rounded(rate)))
    };
    let trend = move |row| match flow(row).trend {
        Trend::Unknown => Cell::UNKNOWN,
        Trend::Rising => Cell::text(Trend::Rising.as_str()).toned(Tone::Warning),
        other => Cell::text(other.as_str()),
    };
    let eta = move |row| match flow(row).catch_up {
        CatchUp::Unknown => Cell::UNKNOWN,
        CatchUp::Never => Cell::missing("never").toned(Tone::Warning),
        known => known.ms().map_or(Cell::UNKNOWN, |ms| Cell::duration(ms, true)),
    };
    let remarks = columns.len() - 1;
    let added = [
        Column::right("IN/s", "in_per_s", move |row| rate(flow(row).rate_in)),
        Column::right("OUT/s", "out_per_s", move |row| rate(flow(row).rate_out)),
        Column::left("TREND", "trend", trend),
        Column::left("", "catch_up", move |row| Cell::text(flow(row).catch_up.as_str())),
        Column::right("ETA", "catch_up_ms", eta),
    ];
    columns.splice(remarks..remarks, added);
    let (short, full) = (time_of_day(time), instant(time));
    let times = [
        Column::left("TIME", "", move |_| Cell::text(short.clone())),
        Column::left("", "time", move |_| Cell::text(full.clone())),
    ];
    columns.splice(..0, times);
}
