//! The columns that groups, partitions and sums of partitions have in common.

use ratatui::style::Style;

use crate::analysis::assessment::{CatchUp, Flow, GroupAssessment, Health, Trend};
use crate::analysis::lag::{Age, Total};
use crate::tui::moment::Moment;
use crate::tui::widgets::table::Column;
use crate::tui::widgets::{Value, style};

pub trait Measured: Sized {
    fn lag<'a>(&self, moment: &Moment) -> Value<'a>;
    fn age<'a>(&self, moment: &Moment) -> Value<'a>;
    fn flow(&self, moment: &Moment) -> Flow;
    /// What stands for a rate or an ETA that there is none of.
    fn absent<'a>(&self, moment: &Moment) -> Value<'a>;

    fn rate_in<'a>(&self, moment: &Moment) -> Value<'a> {
        self.flow(moment).rate_in.map_or_else(|| self.absent(moment), Value::compact)
    }

    fn rate_out<'a>(&self, moment: &Moment) -> Value<'a> {
        self.flow(moment).rate_out.map_or_else(|| self.absent(moment), Value::compact)
    }

    fn eta<'a>(&self, moment: &Moment) -> Value<'a> {
        match self.flow(moment).catch_up {
            CatchUp::Done => Value::duration(0).styled(style::DIM),
            CatchUp::In { ms } => Value::duration(roughly(ms)).styled(style::GOOD),
            CatchUp::Never => Value::ranked("never", f64::INFINITY).styled(style::WARNING),
            CatchUp::Unknown => self.absent(moment),
        }
    }
}

pub fn age<R: Measured>() -> Column<R> {
    Column::number("AGE", 6, |moment, row| row.age(moment))
}

pub fn lag<R: Measured>() -> Column<R> {
    Column::number("LAG", 6, |moment, row| row.lag(moment))
}

/// `rank` says how soon a narrow screen drops them.
pub fn flow<R: Measured>(rank: u8) -> [Column<R>; 3] {
    let columns: [Column<R>; 3] = [
        Column::number("IN/s", 4, |moment, row| row.rate_in(moment)),
        Column::number("OUT/s", 5, |moment, row| row.rate_out(moment)),
        Column::number("ETA", 5, |moment, row| row.eta(moment)),
    ];
    columns.map(|column| column.expendable(rank).yielding())
}

pub fn slope<'a, R: Measured>(moment: &'a Moment, row: &'a R) -> Value<'a> {
    Value::compact(row.flow(moment).slope.into())
}

pub fn total_lag<'a>(total: &Total) -> Value<'a> {
    match total.lag().map(|lag| Value::compact(lag as f64)) {
        Some(lag) if total.is_complete() => lag,
        Some(lag) => lag.marked_if(true, ">=").styled(style::WARNING),
        None => absent_from(total),
    }
}

pub fn total_age<'a>(total: &Total) -> Value<'a> {
    match total.age() {
        Some(age) if total.is_complete() => age_of(age),
        // A hidden partition may hold a far older record, so this is no estimate.
        Some(Age { ms, .. }) => {
            let unit = [86_400_000, 3_600_000, 60_000, 1000].into_iter().find(|&unit| ms >= unit);
            let bound = unit.map(|unit| Value::duration(ms - ms % unit).marked_if(true, ">="));
            bound.unwrap_or_else(Value::unknown).styled(style::WARNING)
        }
        None if total.has_every_age() => Value::none(),
        None => Value::unknown(),
    }
}

pub fn age_of<'a>(age: Age) -> Value<'a> {
    Value::duration(roughly(age.ms)).marked_if(!age.exact, "~")
}

pub fn absent_from<'a>(total: &Total) -> Value<'a> {
    match total {
        _ if !total.is_complete() => Value::unknown(),
        Total { counted: 0, .. } => Value::none(),
        _ => Value::too_early(),
    }
}

/// From ten of a unit on, the smaller unit would only flicker.
pub fn roughly(ms: i64) -> i64 {
    match ms {
        600_000..3_600_000 => ms - ms % 60_000,
        36_000_000..86_400_000 => ms - ms % 3_600_000,
        864_000_000.. => ms - ms % 86_400_000,
        _ => ms,
    }
}

pub fn trend_style(trend: Trend) -> Style {
    match trend {
        Trend::Rising => style::WARNING,
        Trend::Falling => style::GOOD,
        Trend::Steady | Trend::Unknown => style::ACCENT,
    }
}

pub fn verdict_style(group: &GroupAssessment) -> Style {
    match group.health {
        _ if group.long_abandoned => style::DIM,
        Health::Unknown => style::WARNING,
        Health::CatchingUp | Health::Ok => style::GOOD,
        Health::Watching | Health::Idle => style::DIM,
        _ => group.severity().map_or(style::WARNING, style::of_severity),
    }
}
