//! What happened to groups, the newest first.

use std::mem::discriminant;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Span;

use super::measures::roughly;
use super::{Scene, View};
use crate::analysis::generations::{self, EventKind};
use crate::analysis::history::{Event, History, Rewind, What};
use crate::model::text::{compact, duration, instant, plural, time_of_day};
use crate::model::{EpochMs, Member};
use crate::report::history::text::Printer;
use crate::report::table::Layout;
use crate::tui::moment::Moment;
use crate::tui::page::{Cursor, Key};
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::{BAD, DIM, PLAIN, STRONG, WARNING};
use crate::tui::widgets::table::{Column, List, Row, Table};
use crate::tui::widgets::{Canvas, Value, width};

struct Timeline(Table<Event>);

pub fn build(scene: Scene<'_>, group: Option<&str>) -> Box<dyn View> {
    type C = Column<Event>;
    let rows = scene.moment.history.read(|history| match group.and_then(|it| history.group(it)) {
        Some(track) => track.events().rev().cloned().collect(),
        None => {
            let is_wanted = |event: &&Event| group.is_none_or(|group| *event.group == *group);
            history.events().rev().filter(is_wanted).cloned().collect()
        }
    });
    let mut columns = vec![
        C::text("TIME", 9, |_, event| Value::ranked(time_of_day(event.time), event.time as f64)),
        C::number("AGO", 6, |moment, event| Value::duration(ago(moment, event.time)).styled(DIM))
            .expendable(1),
    ];
    if group.is_none() {
        columns.push(
            C::text("GROUP", 14, |_, event| Value::text(&*event.group))
                .at_most((scene.width / 5).max(14)),
        );
    }
    columns
        .push(C::rest("EVENT", 30, |_, event| Value::text(headline(event)).styled(style(event))));
    Box::new(Timeline(scene.table(columns, rows)))
}

/// The latest events, under a heading. Changes of state would crowd out the rest.
pub fn latest(canvas: &mut Canvas, moment: &Moment, history: &History) {
    canvas.heading(&[Span::styled("Events", STRONG)], &[]);
    let is_news = |event: &&Event| match &event.what {
        What::Generation(change) => change.kind != EventKind::Earliest,
        other => !matches!(other, What::State { .. }),
    };
    let events: Vec<_> = history.events().rev().filter(is_news).take(canvas.height()).collect();
    if events.is_empty() {
        canvas.put(2, 0, "None so far.", DIM);
    }
    let names = events.iter().map(|event| width(&event.group)).max().unwrap_or(0).min(24);
    for (y, event) in events.into_iter().enumerate() {
        let time = match ago(moment, event.time) {
            ms @ 43_200_000.. => format!("{:>9}", duration(ms - ms % 3_600_000) + " ago"),
            _ => time_of_day(event.time),
        };
        let x = canvas.put(2, y, &time, DIM) + 2;
        canvas.put_within(x, y, names, &event.group, PLAIN);
        canvas.put(x + names + 2, y, &headline(event), style(event));
    }
}

fn ago(moment: &Moment, time: EpochMs) -> i64 {
    roughly(moment.snapshot().time.saturating_sub(time).max(0) / 1000 * 1000)
}

fn style(event: &Event) -> Style {
    match &event.what {
        What::Generation(it) if it.kind == EventKind::Earliest => DIM,
        What::Generation(it) if it.members.is_empty() => WARNING,
        What::Generation(_) => PLAIN,
        What::State { .. } => DIM,
        What::Rewind(_) => WARNING,
        What::LogRestarted { .. } | What::Vanished => BAD,
    }
}

fn headline(event: &Event) -> String {
    match &event.what {
        What::Generation(event) => generation_in_words(event),
        What::State { from, to } => format!("{} → {}", from.as_str(), to.as_str()),
        What::Rewind(Rewind { partition, from, to, partitions: 1, .. }) => {
            format!("rewind of {partition} from {from} to {to}")
        }
        What::Rewind(Rewind { partitions, offsets, .. }) => {
            format!("rewind of {partitions} partitions by {} offsets", compact(*offsets as f64))
        }
        What::LogRestarted { topic } => format!("topic {topic} was made again, or truncated"),
        What::Vanished => "the group is gone".to_owned(),
    }
}

fn generation_in_words(event: &generations::Event) -> String {
    let change = &event.change;
    let members = |members: &[Arc<Member>], verb: &str| match members {
        [] => None,
        [one] => Some(format!("{} {verb}", place(one))),
        many => Some(format!("{} members {verb}", many.len())),
    };
    let restarted: Vec<_> = change.restarted.iter().map(|it| it.after.clone()).collect();
    let moved = match change.moves() {
        _ if event.members.is_empty() => None,
        [] => None,
        [one] => Some(format!(
            "{} moved to {}",
            one.partition,
            one.to.as_deref().map_or("nobody", place)
        )),
        many => Some(format!("{} partitions moved", many.len())),
    };
    let remark = match event.kind {
        EventKind::Deleted => return "the group was deleted".to_owned(),
        EventKind::Earliest => {
            Some(format!("the earliest known, {}", plural(event.members.len(), "member")))
        }
        EventKind::Emptied => Some("now empty".to_owned()),
        _ => change.is_empty().then(|| "same members".to_owned()),
    };
    let number = event.generation.map_or("new generation".into(), |it| format!("generation {it}"));
    let parts = [
        Some(number),
        members(&change.joined, "joined"),
        members(&change.left, "left"),
        members(&restarted, "restarted"),
        moved,
        remark,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn place(member: &Member) -> &str {
    member.instance_id.as_deref().unwrap_or(if member.host.is_empty() {
        &member.id
    } else {
        &member.host
    })
}

impl Row for Event {
    fn key(&self, _: &Moment) -> Key {
        let generation = self.generation().and_then(|it| it.generation).map(|it| it.value);
        Key::Event {
            group: self.group.clone(),
            time: self.time,
            kind: discriminant(&self.what),
            generation,
        }
    }
}

impl View for Timeline {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor) {
        if let Some(event) = self.0.rows.get(cursor.index) {
            let mut panel = canvas.bottom((canvas.height() * 2 / 5).min(14));
            let time = Span::styled(instant(event.time), DIM);
            panel.heading(&[Span::styled(&*event.group, STRONG)], &[time]);
            let mut details = Prose::new(panel.width());
            match event.generation() {
                Some(event) => {
                    let lines = Printer::new(Layout::default(), false).lines(event);
                    lines.iter().for_each(|(label, words)| details.item(label, words));
                }
                None => details.say(&headline(event), PLAIN),
            }
            details.draw(&mut panel, "laggard groups history shows all");
        }
        self.0.draw(canvas, history, cursor, "No events so far.");
    }

    fn list(&self) -> Option<&dyn List> {
        Some(&self.0)
    }

    fn aside(&self) -> Vec<Span<'static>> {
        let moment = &self.0.moment;
        let pasts = moment.snapshot().pasts.values();
        let words = match pasts.clone().any(Result::is_ok) {
            true => "from the offsets log and samples",
            false => "from samples only",
        };
        vec![Span::styled(words, DIM)]
    }
}
