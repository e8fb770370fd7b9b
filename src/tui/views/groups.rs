//! The first page: every group, the worst first.

use ratatui::text::Span;

use super::measures::{self, Measured, verdict_style};
use super::{Scene, View, findings, timeline, trends};
use crate::analysis::assessment::{Flow, GroupAssessment, Health, LastKnown};
use crate::analysis::history::History;
use crate::model::text::plural;
use crate::model::{Group, Name};
use crate::report::lag::columns::{self, left_out};
use crate::tui::moment::Moment;
use crate::tui::page::{Cursor, Key};
use crate::tui::widgets::style::{BAD, DIM, PLAIN, STRONG, WARNING};
use crate::tui::widgets::table::{Column, List, Row, Table};
use crate::tui::widgets::{Canvas, Value};

/// From this size on there is room for the selected group's findings and chart.
const ROOMY: (usize, usize) = (110, 30);
const MOST_TOPICS: usize = 8;

/// An index into the assessment's groups, and past those into the ones that a fault hides.
#[derive(Clone, Copy)]
pub struct GroupRow(pub usize);

struct Groups(Table<GroupRow>);

pub fn build(scene: Scene<'_>) -> Box<dyn View> {
    let assessment = &scene.moment.assessment;
    let (listed, hidden) = (assessment.groups.len(), assessment.hidden.len());
    let mut rows: Vec<_> = (0..listed).map(GroupRow).collect();
    // Among groups that are well, an order by lag would only shuffle them at every sample.
    rows.sort_by_cached_key(|row| {
        let group = &assessment.groups[row.0];
        let fine = group.health.is_fine().then_some(group.health);
        (group.long_abandoned, fine, fine.is_none().then(|| group.rank()))
    });
    let alarming = rows.partition_point(|row| {
        let group = &assessment.groups[row.0];
        group.health < Health::Unknown && !group.long_abandoned
    });
    rows.splice(alarming..alarming, (listed..listed + hidden).map(GroupRow));
    Box::new(Groups(scene.table(all_columns(), rows)))
}

fn all_columns() -> Vec<Column<GroupRow>> {
    type C = Column<GroupRow>;
    let trend = C::picture("TREND", measures::slope, |moment, history, row, width| {
        trends::of_group(history, row.name(moment), row.flow(moment), width)
    });
    let mut all = vec![
        C::text("VERDICT", 11, |moment, row| row.verdict(moment)),
        C::text("GROUP", 12, |moment, row| Value::text(&**row.name(moment))),
        measures::age(),
        measures::lag(),
        trend.expendable(2).yielding(),
    ];
    all.extend(measures::flow(1));
    all.extend([
        C::number("MEM", 3, |moment, row| row.of(moment, members)).expendable(3),
        C::exact("GEN", |moment, row| row.of(moment, generation)).expendable(3),
        C::text("STATE", 7, |moment, row| row.of(moment, |it, _| columns::state(it).into()))
            .expendable(6),
        C::text("TYPE", 8, |moment, row| row.of(moment, |it, _| columns::kind(it).into()))
            .expendable(8),
        C::text("TOPICS", 12, |moment, row| row.of(moment, |it, _| topics(moment, it)))
            .fitted_to(100)
            .expendable(7),
        C::rest("FINDING", 28, |moment, row| row.of(moment, remark)).expendable(5),
    ]);
    all
}

fn members<'a>(group: &'a Group, _: &'a GroupAssessment) -> Value<'a> {
    group.state().map_or_else(Value::unknown, |_| Value::exact(group.members().len()))
}

/// With how many began while watching. That count is what it sorts by.
pub fn generation<'a>(group: &'a Group, assessed: &'a GroupAssessment) -> Value<'a> {
    let never_joined = group.membership.as_ref().is_ok_and(|it| it.protocol_type.is_empty());
    match (assessed.generation, assessed.new_generations) {
        (None, 0) if never_joined => Value::none(),
        (None, 0) => Value::too_early(),
        (Some(number), 0) => Value::ranked(number.to_string(), number.value.into()),
        (number, new) => {
            let number = number.map_or_else(|| "?".to_owned(), |number| number.to_string());
            Value::ranked(format!("{number} +{new}"), f64::from(new) * 1e10).styled(WARNING)
        }
    }
}

fn topics<'a>(moment: &Moment, group: &Group) -> Value<'a> {
    let (mut names, mut rows) = (Vec::new(), &group.rows[..]);
    while let Some(first) = rows.first().filter(|_| names.len() < MOST_TOPICS) {
        names.push(&*moment.snapshot().topic(first).name);
        rows = &rows[rows.partition_point(|row| row.topic == first.topic)..];
    }
    names.extend((!rows.is_empty()).then_some("…"));
    if names.is_empty() { Value::none() } else { Value::text(names.join(" ")) }
}

fn remark<'a>(group: &'a Group, assessed: &'a GroupAssessment) -> Value<'a> {
    match (assessed.findings.first(), group.faults().next()) {
        _ if assessed.long_abandoned => Value::text("abandoned for over a day").styled(DIM),
        (Some(finding), _) => Value::text(&*finding.summary),
        (None, Some(fault)) => Value::text(fault.message()).styled(WARNING),
        (None, None) => Value::text(left_out(&assessed.total)).styled(DIM),
    }
}

impl GroupRow {
    fn listed(self, moment: &Moment) -> Option<(&Group, &GroupAssessment)> {
        (self.0 < moment.assessment.groups.len()).then(|| moment.group(self.0))
    }

    fn hidden(self, moment: &Moment) -> &(Name, Option<LastKnown>) {
        &moment.assessment.hidden[self.0 - moment.assessment.groups.len()]
    }

    fn name(self, moment: &Moment) -> &Name {
        self.listed(moment).map_or_else(|| &self.hidden(moment).0, |(group, _)| &group.name)
    }

    fn of<'m, 'a>(
        self,
        moment: &'m Moment,
        read: impl FnOnce(&'m Group, &'m GroupAssessment) -> Value<'a>,
    ) -> Value<'a> {
        self.listed(moment).map_or_else(Value::unknown, |(group, assessed)| read(group, assessed))
    }

    pub fn verdict<'a>(self, moment: &Moment) -> Value<'a> {
        let (health, style) = (self.listed(moment))
            .map_or((Health::Unknown, WARNING), |(_, it)| (it.health, verdict_style(it)));
        Value::ranked(health.label(), -f64::from(health as u8)).styled(style)
    }
}

impl Row for GroupRow {
    fn key(&self, moment: &Moment) -> Key {
        Key::Group(self.name(moment).clone())
    }

    fn stale(&self, moment: &Moment) -> Option<LastKnown> {
        match self.listed(moment) {
            Some((_, group)) => group.last_known.filter(|_| group.total.lag().is_none()),
            None => self.hidden(moment).1,
        }
    }
}

impl Measured for GroupRow {
    fn lag<'a>(&self, moment: &Moment) -> Value<'a> {
        self.of(moment, |_, group| measures::total_lag(&group.total))
    }

    fn age<'a>(&self, moment: &Moment) -> Value<'a> {
        self.of(moment, |_, group| measures::total_age(&group.total))
    }

    fn flow(&self, moment: &Moment) -> Flow {
        self.listed(moment).map(|(_, group)| group.flow).unwrap_or_default()
    }

    fn absent<'a>(&self, moment: &Moment) -> Value<'a> {
        self.of(moment, |_, group| measures::absent_from(&group.total))
    }
}

impl View for Groups {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor) {
        let (table, height) = (&self.0, canvas.height());
        let moment = &table.moment;
        let is_roomy = canvas.width() >= ROOMY.0 && height >= ROOMY.1;
        let detail = if is_roomy { (height / 3).min(14) } else { 0 };
        // The events take what the list leaves.
        let spare = height.saturating_sub(detail + 1 + table.total().max(1));
        if height >= 12 && moment.samples > 0 {
            timeline::latest(&mut canvas.bottom(spare.max((height / 5).min(8))), moment, history);
        }
        let mut panel = canvas.bottom(detail);
        if let Some(&row) = table.rows.get(cursor.index).filter(|_| is_roomy) {
            let mut left = panel.left(panel.width() * 11 / 20);
            left.heading(&[Span::styled(&**row.name(moment), STRONG)], &[]);
            if row.listed(moment).is_some() {
                findings::prose(moment, row.0, left.width()).draw(&mut left, findings::MORE);
            }
            panel.left(1);
            trends::group_chart(&mut panel, history, row.name(moment), row.flow(moment));
        }
        let empty = match (moment.samples, moment.faults.is_empty()) {
            (0, _) => "Waiting for the first sample…",
            (_, true) => "There are no groups that match, or that this user may describe.",
            (_, false) => "No group could be read. Trying again at every interval.",
        };
        table.draw(canvas, history, cursor, empty);
    }

    fn list(&self) -> Option<&dyn List> {
        Some(&self.0)
    }

    fn aside(&self) -> Vec<Span<'static>> {
        let tally = self.0.moment.tally;
        let counts = [
            (tally.critical, format!("{} critical", tally.critical), BAD),
            (tally.warning, plural(tally.warning, "warning"), WARNING),
            (
                tally.known - tally.seen,
                format!("{} not fully seen", tally.known - tally.seen),
                WARNING,
            ),
        ];
        let counts = counts.into_iter().filter(|count| count.0 > 0);
        let spans = counts
            .flat_map(|(_, words, style)| [Span::styled("  ", PLAIN), Span::styled(words, style)]);
        spans.skip(1).collect()
    }
}
