//! Lag by leader across groups, and the groups behind one leader's share.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ratatui::text::Span;

use super::sums::{self, Sum};
use super::{Listing, Scene, View};
use crate::analysis::history::History;
use crate::model::text::duration;
use crate::model::{Broker, BrokerId};
use crate::report::lag::by_broker;
use crate::tui::moment::Moment;
use crate::tui::page::{Arrangement, By, Cursor, Key, Part};
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::{BAD, DIM, GOOD, STRONG, WARNING};
use crate::tui::widgets::table::{Column, List, Table};
use crate::tui::widgets::{Canvas, Value};

const UNREAD: &str = "No group is seen to read from it.";

struct Brokers {
    table: Table<Sum>,
    /// Each leader's groups, if there is room to show them under the list.
    shares: BTreeMap<Option<BrokerId>, Table<Sum>>,
}

pub fn all(scene: Scene<'_>) -> Box<dyn View> {
    let (moment, snapshot) = (scene.moment, scene.moment.snapshot());
    let sum = |line| Some(Sum::new(moment, Key::Part(sums::part_of(line)?), line));
    let mut rows: Vec<_> = by_broker(snapshot).iter().filter_map(sum).collect();
    for broker in &snapshot.cluster.brokers {
        let key = Key::Part(Part::Broker(Some(broker.id)));
        if !rows.iter().any(|row| row.key == key) {
            let mut idle = Sum::empty(key);
            idle.total.rows_missing = !moment.faults.is_empty();
            rows.push(idle);
        }
    }
    rows.sort_by_key(|row| id(row).map_or(i64::MAX, i64::from));
    let address: Column<Sum> = Column::text("ADDRESS", 15, |moment, sum| {
        broker(moment, sum).map_or_else(Value::none, |it| Value::text(it.address.to_string()))
    });
    let mut columns = vec![
        Column::text("BROKER", 9, sums::name),
        address.expendable(4),
        Column::text("STATE", 11, state),
    ];
    columns.extend(sums::measure_columns());
    columns.push(Column::rest("NOTE", 16, note).expendable(5));
    let table = scene.table(columns, sums::with_shares(rows));
    let has_room = scene.height > table.total() + 12;
    let shares = if has_room { groups_by_leader(moment) } else { BTreeMap::new() };
    let shares = shares
        .into_iter()
        .map(|(id, rows)| (id, Table::new(moment, group_columns(), rows, &Arrangement::default())));
    Box::new(Brokers { table, shares: shares.collect() })
}

pub fn one(scene: Scene<'_>, leader: Option<BrokerId>) -> Box<dyn View> {
    let rows = groups_by_leader(scene.moment).remove(&leader).unwrap_or_default();
    Listing::boxed(Prose::new(scene.width), scene.table(group_columns(), rows), UNREAD)
}

/// Each leader's groups, the furthest behind first.
fn groups_by_leader(moment: &Moment) -> BTreeMap<Option<BrokerId>, Vec<Sum>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for group in &moment.snapshot().groups {
        for line in sums::lines(moment, group, By::Broker) {
            if let Some(Part::Broker(leader)) = sums::part_of(&line) {
                let sum = Sum::new(moment, Key::Group(group.name.clone()), &line);
                all.entry(leader).or_default().push(sum);
            }
        }
    }
    for rows in all.values_mut() {
        rows.sort_by_key(|row| Reverse(row.total.lag()));
        *rows = sums::with_shares(std::mem::take(rows));
    }
    all
}

fn group_columns() -> Vec<Column<Sum>> {
    let mut columns = vec![Column::text("GROUP", 16, sums::name)];
    columns.extend(sums::measure_columns());
    columns.push(Column::rest("NOTE", 16, sums::note).expendable(4));
    columns
}

impl View for Brokers {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor) {
        let rows = if self.shares.is_empty() { usize::MAX } else { self.table.total() + 2 };
        self.table.draw(&mut canvas.top(rows), history, cursor, "No broker has answered.");
        let Some(leader) = self.table.rows.get(cursor.index).map(id) else { return };
        let title = format!("Groups on {}", Part::Broker(leader).words());
        canvas.heading(&[Span::styled(title, STRONG)], &[]);
        match self.shares.get(&leader) {
            Some(groups) => groups.draw_first(canvas, history),
            None => drop(canvas.put(2, 0, UNREAD, DIM)),
        }
    }

    fn list(&self) -> Option<&dyn List> {
        Some(&self.table)
    }
}

fn id(sum: &Sum) -> Option<BrokerId> {
    if let Key::Part(Part::Broker(id)) = sum.key { id } else { None }
}

fn broker<'a>(moment: &'a Moment, sum: &Sum) -> Option<&'a Broker> {
    moment.snapshot().cluster.brokers.iter().find(|broker| Some(broker.id) == id(sum))
}

fn state<'a>(moment: &'a Moment, sum: &'a Sum) -> Value<'a> {
    match broker(moment, sum).map(|broker| &broker.fault) {
        Some(Some(fault)) => Value::text(fault.kind().as_str()).styled(BAD),
        Some(None) => Value::text("up").styled(GOOD),
        None => Value::none(),
    }
}

fn note<'a>(moment: &'a Moment, sum: &'a Sum) -> Value<'a> {
    match broker(moment, sum) {
        Some(Broker { fault: Some(fault), .. }) => Value::text(fault.message()).styled(WARNING),
        Some(&Broker { own_throttle_ms: ms @ 1.., .. }) => {
            Value::text(format!("it throttled laggard for {}", duration(ms.into()))).styled(WARNING)
        }
        _ => sums::note(moment, sum),
    }
}
