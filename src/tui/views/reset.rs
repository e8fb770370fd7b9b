//! The preview of a reset: the targets to choose from, and then the plan and its command.

use std::sync::Arc;

use ratatui::text::Span;

use super::{Listing, Scene, View};
use crate::analysis::history::History;
use crate::model::text::time_of_day;
use crate::model::{Offset, TopicScope};
use crate::report::write::{effect, first_record, note, summary};
use crate::reset::plan::{Plan, Step};
use crate::tui::moment::Moment;
use crate::tui::page::{Answer, Cursor, Key};
use crate::tui::reset::{Choice, Preview, scope_in_words};
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::{ACCENT, BAD, DIM, PLAIN, STRONG, WARNING};
use crate::tui::widgets::table::{Column, List, Row, Table};
use crate::tui::widgets::{Canvas, Value};

struct PlanView {
    /// The totals, and whatever stands in the way.
    verdict: Prose,
    steps: Table<StepRow>,
    empty: &'static str,
    command: String,
    aside: String,
}

/// A plan made here is of one group.
struct StepRow(Arc<Plan>, usize);

impl Row for Choice {
    fn key(&self, _: &Moment) -> Key {
        Key::Choice(*self)
    }
}

impl StepRow {
    fn step(&self) -> &Step {
        &self.0.groups[0].steps[self.1]
    }
}

impl Row for StepRow {
    fn key(&self, _: &Moment) -> Key {
        Key::Partition(self.step().partition.clone())
    }
}

pub fn targets(scene: Scene<'_>, group: &str, topic: Option<&TopicScope>) -> Box<dyn View> {
    let mut intro = Prose::new(scene.width);
    let scope = topic.map_or_else(|| "all its topics".to_owned(), scope_in_words);
    intro.say(&format!("Move {group} on {scope}"), STRONG);
    intro.say("This only shows the plan and its command. Nothing is written from here.", DIM);
    let columns: Vec<Column<Choice>> = vec![
        Column::text("TARGET", 17, |_, choice| Value::text(choice.flag()).styled(ACCENT)),
        Column::rest("MOVES THE COMMITS", 20, |_, choice| Value::text(choice.meaning())),
    ];
    Listing::boxed(intro, scene.table(columns, Choice::ALL.to_vec()), "")
}

pub fn plan(scene: Scene<'_>, preview: &Preview) -> Box<dyn View> {
    let (mut verdict, mut rows, mut aside) = (Prose::new(scene.width), Vec::new(), String::new());
    let label = |word: &str, style| Span::styled(format!("{word:<8} "), style);
    match &scene.screen.answer {
        Some(Answer::Plan(plan)) => {
            let steps = plan.groups.first().map_or(0, |group| group.steps.len());
            rows.extend((0..steps).map(|index| StepRow(plan.clone(), index)));
            summary(plan).iter().for_each(|totals| verdict.say(totals, STRONG));
            for refusal in &plan.refusals {
                verdict.hang(label("refused", BAD), &refusal.message, PLAIN);
            }
            plan.warnings.iter().for_each(|it| verdict.hang(label("warning", WARNING), it, PLAIN));
            let id = plan.cluster.id.as_deref().unwrap_or("with no id");
            aside = format!("cluster {id} at {}", time_of_day(plan.time));
        }
        Some(Answer::Failed(cause)) => verdict.hang(label("no plan", BAD), cause, PLAIN),
        _ => {}
    }
    let empty = if scene.screen.answer.is_none() { "Planning…" } else { "" };
    let (steps, command) = (scene.table(columns(), rows), scene.moment.command(&preview.command()));
    Box::new(PlanView { verdict, steps, empty, command, aside })
}

fn columns() -> Vec<Column<StepRow>> {
    type C = Column<StepRow>;
    fn offset<'a>(offset: Option<Offset>) -> Value<'a> {
        offset.map_or_else(Value::none, Value::exact)
    }
    vec![
        C::text("PARTITION", 14, |_, row| {
            let at = &row.step().partition;
            Value::partition(&at.topic, at.partition)
        }),
        C::exact("COMMITTED", |_, row| offset(row.step().committed())),
        C::exact("TARGET", |_, row| offset(row.step().target())),
        C::text("EFFECT", 16, |_, row| {
            let moved = row.step().effect();
            let style = if moved.skip > 0 { WARNING.bold() } else { PLAIN };
            Value::ranked(effect(row.step()), moved.skip.max(moved.replay) as f64).styled(style)
        }),
        C::text("FIRST RECORD", 24, |_, row| first_record(row.step()).into()).expendable(1),
        C::text("NOTE", 28, |_, row| {
            row.step().note.map_or_else(Value::none, |it| Value::text(note(it)))
        })
        .expendable(2),
    ]
}

impl View for PlanView {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor) {
        let mut command = Prose::new(canvas.width());
        command.say(&self.command, ACCENT.bold());
        let mut panel = canvas.bottom((command.height() + 1).min(canvas.height() / 3));
        let how = Span::styled("y copies it", DIM);
        panel.heading(&[Span::styled("To write this, run", STRONG)], &[how]);
        command.draw(&mut panel, "y copies all of it");
        let spare = canvas.height().saturating_sub(self.steps.total() + 2);
        let rows = (self.verdict.height() + 1).min(spare.max(canvas.height() * 3 / 5));
        let mut panel = canvas.bottom(rows);
        panel.heading(&[Span::styled("Effect", STRONG)], &[]);
        self.verdict.draw(&mut panel, "the command says all, without --execute");
        self.steps.draw(canvas, history, cursor, self.empty);
    }

    fn list(&self) -> Option<&dyn List> {
        Some(&self.steps)
    }

    fn aside(&self) -> Vec<Span<'static>> {
        vec![Span::styled(self.aside.clone(), DIM)]
    }

    fn command(&self) -> Option<String> {
        Some(self.command.clone())
    }
}
