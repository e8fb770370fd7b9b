//! One group on one partition, as a row of a table.

use super::measures::{self, Measured, roughly};
use super::trends::{self, RowName};
use crate::analysis::assessment::{Flow, LastKnown, RowAssessment};
use crate::analysis::lag::{Age, Lag};
use crate::model::text::duration;
use crate::model::{self, Log, Member, TopicPartition};
use crate::report::lag::PartitionLine;
use crate::report::lag::columns::{of_owner, status_in_words};
use crate::tui::moment::Moment;
use crate::tui::page::Key;
use crate::tui::widgets::Value;
use crate::tui::widgets::style::{BAD, DIM, PLAIN, WARNING};
use crate::tui::widgets::table::{Column, Row};

#[derive(Clone, Copy)]
pub struct PartitionRow {
    pub group: usize,
    pub row: usize,
}

pub fn columns() -> Vec<Column<PartitionRow>> {
    type C = Column<PartitionRow>;
    let trend = C::picture("TREND", measures::slope, |moment, history, row, width| {
        trends::of_row(history, row.name(moment), row.flow(moment), width)
    });
    let [rate_in, rate_out, eta] = measures::flow(2);
    vec![
        C::text("PARTITION", 12, |moment, row| row.label(moment)),
        C::exact("COMMIT", |moment, row| row.commit(moment)).expendable(3),
        C::exact("END", |moment, row| row.end(moment)).expendable(6),
        measures::lag(),
        measures::age(),
        trend.expendable(8).yielding(),
        rate_in,
        rate_out,
        eta.expendable(7),
        C::text("OWNER", 10, |moment, row| row.owner(moment, |member| &member.host))
            .expendable(4)
            .yielding(),
        C::text("CLIENT", 12, |moment, row| row.owner(moment, |it| &it.client_id))
            .expendable(9)
            .yielding(),
        C::number("LEADER", 6, |moment, row| row.leader(moment)).expendable(4).yielding(),
        C::rest("STATUS", 9, |moment, row| row.status(moment)).expendable(1),
    ]
}

impl PartitionRow {
    pub fn raw(self, moment: &Moment) -> &model::Row {
        &moment.group(self.group).0.rows[self.row]
    }

    pub fn assessed(self, moment: &Moment) -> &RowAssessment {
        &moment.group(self.group).1.rows[self.row]
    }

    pub fn log(self, moment: &Moment) -> Option<&Log> {
        moment.snapshot().log(self.raw(moment))
    }

    pub fn name(self, moment: &Moment) -> RowName<'_> {
        let row = self.raw(moment);
        (&moment.group(self.group).0.name, &moment.snapshot().topic(row).name, row.partition)
    }

    fn line(self, moment: &Moment) -> PartitionLine<'_> {
        PartitionLine { group: moment.group(self.group).0, row: Some(self.raw(moment)) }
    }

    fn is_stuck(self, moment: &Moment) -> Option<i64> {
        let row = self.assessed(moment);
        row.blocked.filter(|it| it.is_stalled() && !row.abandoned).map(|blocked| blocked.ms)
    }

    fn label(self, moment: &Moment) -> Value<'_> {
        let (_, topic, partition) = self.name(moment);
        let style = match self.is_stuck(moment) {
            Some(_) => BAD,
            None if self.assessed(moment).abandoned => DIM,
            None => PLAIN,
        };
        Value::partition(topic, partition).styled(style)
    }

    pub fn commit(self, moment: &Moment) -> Value<'static> {
        match self.raw(moment).commit {
            Ok(commit) => commit.map_or_else(Value::none, Value::exact),
            Err(_) => Value::unknown(),
        }
    }

    fn end(self, moment: &Moment) -> Value<'static> {
        self.log(moment)
            .and_then(|log| log.end.clone().ok())
            .map_or_else(Value::unknown, Value::exact)
    }

    pub fn owner(self, moment: &Moment, pick: fn(&Member) -> &str) -> Value<'_> {
        of_owner(pick)(self.line(moment)).into()
    }

    pub fn leader(self, moment: &Moment) -> Value<'static> {
        match self.log(moment).map(|log| log.leader) {
            Some(Some(leader)) => Value::exact(leader),
            Some(None) => Value::ranked("none", f64::INFINITY).styled(WARNING),
            None => Value::unknown(),
        }
    }

    pub fn status(self, moment: &Moment) -> Value<'_> {
        match (self.is_stuck(moment), &self.assessed(moment).lag) {
            (Some(ms), Lag::Behind(_)) => {
                Value::ranked(format!("stuck {}", duration(roughly(ms))), ms as f64).styled(BAD)
            }
            _ => status_in_words(moment.snapshot(), self.line(moment)).into(),
        }
    }
}

impl Row for PartitionRow {
    fn key(&self, moment: &Moment) -> Key {
        let row = self.raw(moment);
        Key::Partition(TopicPartition::new(
            moment.snapshot().topic(row).name.clone(),
            row.partition,
        ))
    }

    fn stale(&self, moment: &Moment) -> Option<LastKnown> {
        self.assessed(moment).last_known.as_deref().copied()
    }
}

impl Measured for PartitionRow {
    fn lag<'a>(&self, moment: &Moment) -> Value<'a> {
        let lag = self.assessed(moment).lag.value();
        lag.map_or_else(|| self.absent(moment), |lag| Value::compact(lag as f64))
    }

    fn age<'a>(&self, moment: &Moment) -> Value<'a> {
        match Age::of(moment.snapshot(), self.raw(moment)) {
            Some(Ok(age)) => measures::age_of(age),
            Some(Err(_)) => Value::unknown(),
            None => self.absent(moment),
        }
    }

    fn flow(&self, moment: &Moment) -> Flow {
        self.assessed(moment).flow
    }

    fn absent<'a>(&self, moment: &Moment) -> Value<'a> {
        match self.assessed(moment).lag {
            Lag::Unknown(_) => Value::unknown(),
            Lag::NoCommit { .. } | Lag::PastLogEnd { .. } => Value::none(),
            Lag::Behind(_) | Lag::BeforeLogStart { .. } => Value::too_early(),
        }
    }
}
