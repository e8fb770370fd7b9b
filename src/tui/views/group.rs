//! One group: its findings, its lag over time, and its partitions in any grouping.

use ratatui::text::Span;

use super::frame::spread;
use super::groups::{self, GroupRow};
use super::measures::Measured;
use super::partitions::{self, PartitionRow};
use super::{Scene, View, findings, sums, trends};
use crate::analysis::history::History;
use crate::model::GroupKind;
use crate::model::text::plural;
use crate::report::lag::columns;
use crate::tui::moment::Moment;
use crate::tui::page::{By, Cursor, Part};
use crate::tui::widgets::heat::HeatMap;
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::{ACCENT, DIM, PLAIN, STRONG};
use crate::tui::widgets::table::{List, Row, Table};
use crate::tui::widgets::{Canvas, Value};

/// From this width on, the findings and the chart stand side by side.
const WIDE: usize = 110;

struct GroupView<R> {
    group: usize,
    by: By,
    findings: Prose,
    heat: HeatMap,
    table: Table<R>,
    /// Which of the group's rows a row of the table is, if it is just one.
    on_map: fn(&R) -> Option<usize>,
}

pub fn whole(scene: Scene<'_>, group: usize, by: By) -> Box<dyn View> {
    if by == By::Partition {
        return of_rows(scene, group, 0..scene.moment.group(group).0.rows.len());
    }
    let table = scene.table(sums::columns(by), sums::of_group(scene.moment, group, by));
    let (findings, heat) = panels(scene, group);
    Box::new(GroupView { group, by, findings, heat, table, on_map: |_| None })
}

pub fn part(scene: Scene<'_>, group: usize, part: &Part) -> Box<dyn View> {
    of_rows(scene, group, sums::rows_of(scene.moment, group, part).into_iter())
}

/// Those that stand out on the heat map come first.
fn of_rows(scene: Scene<'_>, group: usize, rows: impl Iterator<Item = usize>) -> Box<dyn View> {
    let (findings, heat) = panels(scene, group);
    let (mut rows, others): (Vec<_>, Vec<_>) = (rows.map(|row| PartitionRow { group, row }))
        .partition(|row| heat.stands_out(row.assessed(scene.moment)));
    rows.extend(others);
    let (by, table) = (By::Partition, scene.table(partitions::columns(), rows));
    Box::new(GroupView { group, by, findings, heat, table, on_map: |it| Some(it.row) })
}

fn panels(scene: Scene<'_>, group: usize) -> (Prose, HeatMap) {
    let findings = findings::prose(scene.moment, group, findings_width(scene.width));
    (findings, HeatMap::new(&scene.moment.group(group).1.rows, scene.width, scene.height / 8))
}

fn findings_width(width: usize) -> usize {
    if width >= WIDE { width * 11 / 20 } else { width }
}

impl<R: Row> GroupView<R> {
    fn draw_panels(&self, canvas: &mut Canvas, history: &History) {
        let (group, assessed) = self.table.moment.group(self.group);
        if canvas.width() >= WIDE {
            let mut left = canvas.left(findings_width(canvas.width()));
            left.heading(&[Span::styled("Findings", STRONG)], &[]);
            self.findings.draw(&mut left, findings::MORE);
            canvas.left(1);
        } else {
            let rows = self.findings.height().min(canvas.height() / 2);
            self.findings.draw(&mut canvas.top(rows), findings::MORE);
        }
        if canvas.height() >= 4 {
            trends::group_chart(canvas, history, &group.name, assessed.flow);
        }
    }

    fn tabs(&self) -> Vec<Span<'static>> {
        let names = [
            (By::Partition, "Partitions"),
            (By::Topic, "Topics"),
            (By::Member, "Members"),
            (By::Broker, "Brokers"),
        ];
        let tab = |(by, name)| {
            Span::styled(name, if by == self.by { ACCENT.bold().underlined() } else { DIM })
        };
        names.into_iter().flat_map(|it| [Span::raw(" "), tab(it)]).skip(1).collect()
    }
}

impl<R: Row> View for GroupView<R> {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor) {
        let moment = &self.table.moment;
        draw_identity(&mut canvas.top(1), moment, self.group);
        draw_measures(&mut canvas.top(1), moment, &GroupRow(self.group));
        let height = canvas.height();
        let spare = height.saturating_sub(2 + self.heat.height() + self.table.total().max(1));
        let panels = spare.clamp((height * 9 / 19).min(14), 16);
        if height >= 12 {
            self.draw_panels(&mut canvas.top(panels), history);
        }
        canvas.heading(&self.tabs(), &self.heat.legend());
        let selected = self.table.rows.get(cursor.index).and_then(self.on_map);
        self.heat.draw(&mut canvas.top(self.heat.height().min(height / 4)), selected);
        self.table.draw(
            canvas,
            history,
            cursor,
            "It has no partitions: none committed, assigned or subscribed.",
        );
    }

    fn list(&self) -> Option<&dyn List> {
        Some(&self.table)
    }

    fn aside(&self) -> Vec<Span<'static>> {
        let all = self.table.moment.group(self.group).0.rows.len();
        let is_part = self.by == By::Partition && self.table.total() < all;
        let words = format!("lists {} of the group's {all} partitions", self.table.total());
        is_part.then(|| Span::styled(words, DIM)).into_iter().collect()
    }
}

pub fn draw_identity(canvas: &mut Canvas, moment: &Moment, index: usize) {
    let (group, assessed) = moment.group(index);
    let verdict = GroupRow(index).verdict(moment);
    let badge =
        Span::styled(format!(" {} ", verdict.words()), verdict.style.bold().not_dim().reversed());
    let is_classic = group.kind.is_none_or(|kind| kind == GroupKind::Classic);
    let mut items = vec![
        (0, vec![badge]),
        (3, labelled("", &columns::kind(group).into())),
        (1, labelled("", &columns::state(group).into())),
    ];
    if let Ok(known) = &group.membership {
        items.push((2, vec![Span::raw(plural(known.members.len(), "member"))]));
    }
    let number = if is_classic { "generation " } else { "epoch " };
    items.push((1, labelled(number, &groups::generation(group, assessed))));
    let assignor = group.membership.as_ref().ok().and_then(|known| known.assignor.as_deref());
    items.extend(assignor.map(|name| (5, labelled("assignor ", &Value::text(name)))));
    items.push((
        4,
        labelled("coordinator ", &group.coordinator.map_or_else(Value::unknown, Value::exact)),
    ));
    canvas.left(1);
    spread(canvas, items);
}

pub fn draw_measures(canvas: &mut Canvas, moment: &Moment, it: &impl Measured) {
    let values = [
        ("lag ", it.lag(moment)),
        ("oldest waiting ", it.age(moment)),
        ("in/s ", it.rate_in(moment)),
        ("out/s ", it.rate_out(moment)),
        ("catches up ", it.eta(moment)),
    ];
    let bold =
        |value: Value<'static>| if value.style == PLAIN { value.styled(STRONG) } else { value };
    let items = values
        .into_iter()
        .zip(0..)
        .map(|((label, value), rank)| (rank, labelled(label, &bold(value))));
    canvas.left(1);
    spread(canvas, items.collect());
}

pub fn labelled(label: &'static str, value: &Value<'_>) -> Vec<Span<'static>> {
    vec![Span::styled(label, DIM), Span::styled(value.words().into_owned(), value.style)]
}
