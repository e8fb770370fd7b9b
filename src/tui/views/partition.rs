//! One group on one partition: where its commit lies in the log, and what waits there.

use ratatui::style::Style;
use ratatui::text::Span;

use super::frame::spread;
use super::group::{draw_measures, labelled};
use super::measures::Measured;
use super::partitions::PartitionRow;
use super::records::{self, RecordRow};
use super::{Scene, View, trends};
use crate::analysis::history::History;
use crate::analysis::lag::Lag;
use crate::model::text::{compact, duration, group_argument, shell_word};
use crate::model::{Log, Offset, TopicPartition};
use crate::tui::moment::Moment;
use crate::tui::page::{Answer, Cursor};
use crate::tui::widgets::style::{ACCENT, BAD, DIM, PLAIN, STRONG, WARNING};
use crate::tui::widgets::table::{List, Table};
use crate::tui::widgets::{Canvas, Value};

struct Partition {
    row: PartitionRow,
    records: Table<RecordRow>,
    payloads: bool,
    /// Why there are no records to show.
    without_records: String,
}

/// A run of offsets on the bar.
struct Stretch {
    offsets: i64,
    glyph: char,
    style: Style,
    meaning: &'static str,
}

pub fn build(scene: Scene<'_>, group: usize, at: &TopicPartition, payloads: bool) -> Box<dyn View> {
    let (listed, _) = scene.moment.group(group);
    let row = scene.moment.snapshot().row(listed, &at.topic, at.partition);
    let Some(row) = row.and_then(|row| listed.rows.element_offset(row)) else {
        return scene.says(&match listed.faults().next() {
            Some(fault) => format!("{at} cannot be seen now: {fault}"),
            None => format!("The group has no commit or assignment on {at} now."),
        });
    };
    let (rows, without_records) = match &scene.screen.answer {
        Some(Answer::Records(excerpt)) => {
            (records::rows(excerpt), "Nothing waited when it was read.")
        }
        Some(Answer::Failed(cause)) => (Vec::new(), cause.as_str()),
        _ => (Vec::new(), "Reading…"),
    };
    let records = scene.table(records::columns(payloads), rows);
    let (row, without_records) = (PartitionRow { group, row }, without_records.to_owned());
    Box::new(Partition { row, records, payloads, without_records })
}

impl View for Partition {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor) {
        let (moment, row) = (&self.records.moment, self.row);
        draw_identity(&mut canvas.top(1), moment, row);
        draw_measures(&mut canvas.top(1), moment, &row);
        canvas.heading(&[Span::styled("Log", STRONG)], &[]);
        draw_log(&mut canvas.top(3), moment, row);
        if canvas.height() >= 10 {
            let mut panel = canvas.top((canvas.height() * 2 / 5).min(14));
            trends::row_chart(&mut panel, history, row.name(moment), row.flow(moment));
        }
        let aside = if self.payloads { "read once" } else { "read once, payloads hidden" };
        canvas
            .heading(&[Span::styled("Records at the commit", STRONG)], &[Span::styled(aside, DIM)]);
        self.records.draw(canvas, history, cursor, &self.without_records);
    }

    fn list(&self) -> Option<&dyn List> {
        Some(&self.records)
    }

    fn command(&self) -> Option<String> {
        let moment = &self.records.moment;
        let (group, topic, partition) = self.row.name(moment);
        let (group, at) = (group_argument(group), format!("{topic}:{partition}"));
        Some(moment.command(&format!("laggard seek {group} {}", shell_word(&at))))
    }
}

fn draw_identity(canvas: &mut Canvas, moment: &Moment, row: PartitionRow) {
    let mut items = vec![
        (0, labelled("status ", &row.status(moment))),
        (1, labelled("owner ", &row.owner(moment, |member| &member.host))),
        (5, labelled("client ", &row.owner(moment, |member| &member.client_id))),
        (2, labelled("leader ", &row.leader(moment))),
    ];
    if let Some(&Log { replicas, in_sync, .. }) = row.log(moment) {
        let style = if in_sync < replicas { WARNING } else { PLAIN };
        items.push((
            3,
            labelled("in sync ", &Value::text(format!("{in_sync}/{replicas}")).styled(style)),
        ));
    }
    canvas.left(1);
    spread(canvas, items);
}

fn draw_log(canvas: &mut Canvas, moment: &Moment, row: PartitionRow) {
    let (assessed, log) = (row.assessed(moment), row.log(moment));
    let start = log.and_then(|log| log.start.clone().ok());
    let end = log.and_then(|log| log.end.clone().ok());
    let stable = log.and_then(|log| log.stable_end.clone()?.ok());
    let offset = |offset: Option<Offset>| offset.map_or_else(Value::unknown, Value::exact);
    let bounds = vec![
        (1, labelled("start ", &offset(start))),
        (0, labelled("commit ", &row.commit(moment))),
        (2, labelled("last stable ", &offset(stable))),
        (0, labelled("end ", &offset(end))),
    ];
    canvas.left(1);
    spread(&mut canvas.top(1), bounds);
    let (Some(start), Some(end), Ok(commit)) = (start, end, &row.raw(moment).commit) else {
        if let Lag::Unknown(fault) = &assessed.lag {
            canvas.put(1, 0, fault.message(), WARNING);
        }
        if let Some(last) = &assessed.last_known {
            let (lag, ago) = (compact(last.lag as f64), duration(last.ago_ms));
            canvas.put(1, 1, &format!("lag was {lag}, {ago} ago"), WARNING);
        }
        return;
    };
    let stretches = stretches(start, *commit, stable.unwrap_or(end), end);
    draw_bar(&mut canvas.top(1), &stretches);
    let legend = stretches.iter().map(|it| {
        let words = format!(" {} {}", compact(it.offsets as f64), it.meaning);
        (0, vec![Span::styled(it.glyph.to_string(), it.style), Span::raw(words)])
    });
    spread(canvas, legend.collect());
}

fn stretches(start: Offset, commit: Option<Offset>, stable: Offset, end: Offset) -> Vec<Stretch> {
    let (end, position) = (end.max(start), commit.unwrap_or(start));
    let read = position.clamp(start, end);
    let stable = stable.clamp(read, end);
    let waiting = if commit.is_some() { "waiting" } else { "with no commit" };
    let all = [
        (position, start, 'x', BAD, "expired unread"),
        (start, read, '░', DIM, "committed"),
        (read, stable, '█', ACCENT, waiting),
        (stable, end, '▒', WARNING, "behind an open transaction"),
        (end, position, '>', BAD, "between the end and the commit"),
    ];
    let held = all.into_iter().filter(|(from, to, ..)| from < to);
    held.map(|(from, to, glyph, style, meaning)| Stretch {
        offsets: to.saturating_sub(from),
        glyph,
        style,
        meaning,
    })
    .collect()
}

/// To scale, but every stretch gets a column, however short it is.
fn draw_bar(canvas: &mut Canvas, stretches: &[Stretch]) {
    if stretches.is_empty() {
        canvas.put(1, 0, "The log is empty.", DIM);
    }
    let all: f64 = stretches.iter().map(|it| it.offsets as f64).sum();
    let shared = canvas.width().saturating_sub(3 + stretches.len()) as f64;
    let (mut x, mut covered) = (1, 0.0);
    for (stretch, own) in stretches.iter().zip(1..) {
        covered += stretch.offsets as f64;
        let until = 1 + own + (covered / all * shared).round() as usize;
        (x..until).for_each(|x| canvas.glyph(x, 0, stretch.glyph, stretch.style));
        x = until;
    }
}
