//! Records, in a table and in full.

use std::sync::Arc;

use super::{Scene, Text, View};
use crate::model::text::{bytes, instant};
use crate::model::waiting::{Excerpt, Record, RecordKind};
use crate::report::write::records;
use crate::tui::moment::Moment;
use crate::tui::page::Key;
use crate::tui::widgets::Value;
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::{DIM, PLAIN, WARNING};
use crate::tui::widgets::table::{Column, Row};

const BYTES_IN_A_CELL: usize = 256;
const BYTES_IN_FULL: usize = 64 << 10;
const MOST_HEADERS: usize = 100;

pub struct RecordRow(Arc<Excerpt>, usize);

impl RecordRow {
    fn record(&self) -> &Record {
        &self.0.records[self.1]
    }
}

impl Row for RecordRow {
    fn key(&self, _: &Moment) -> Key {
        Key::Record(self.record().offset)
    }
}

pub fn rows(excerpt: &Arc<Excerpt>) -> Vec<RecordRow> {
    (0..excerpt.records.len()).map(|index| RecordRow(excerpt.clone(), index)).collect()
}

pub fn columns(payloads: bool) -> Vec<Column<RecordRow>> {
    type C = Column<RecordRow>;
    let mut columns = vec![
        C::exact("OFFSET", |_, row| Value::exact(row.record().offset)),
        C::text("TIME", 24, |_, row| time(row.record())).expendable(3),
        C::number("SIZE", 8, |_, row| Value::bytes(row.record().size as f64)).expendable(2),
        C::text("KIND", 13, |_, row| kind(row.record())).expendable(1),
    ];
    if payloads {
        columns.push(C::text("KEY", 12, |_, row| cell(row.record().key.as_deref())).at_most(32));
        columns.push(C::rest("VALUE", 30, |_, row| cell(row.record().value.as_deref())));
    }
    columns
}

pub fn in_full(scene: Scene<'_>, record: &Record) -> Box<dyn View> {
    let mut prose = Prose::new(scene.width);
    let stamper = if record.append_time { "broker" } else { "producer" };
    prose.item("offset", &record.offset.to_string());
    prose.item("kind", &kind(record).words());
    prose.item("time", &format!("{}, from the {stamper}", time(record).words()));
    prose.item("size", &bytes(record.size as f64));
    for (name, value) in record.headers.iter().take(MOST_HEADERS) {
        let words = format!("{}: {}", cell(Some(name)).words(), cell(value.as_deref()).words());
        prose.item("header", &words);
    }
    if let more @ 1.. = record.headers.len().saturating_sub(MOST_HEADERS) {
        prose.item("header", &format!("and {more} more"));
    }
    for (label, payload) in [("key", &record.key), ("value", &record.value)] {
        prose.item(label, &payload.as_ref().map_or("null".into(), |it| shown(it, BYTES_IN_FULL)));
    }
    Box::new(Text { prose, command: None })
}

fn time(record: &Record) -> Value<'_> {
    record.timestamp.map_or_else(Value::none, |time| Value::text(instant(time)))
}

fn kind(record: &Record) -> Value<'_> {
    let style = match record.kind {
        RecordKind::Data => PLAIN,
        RecordKind::Aborted | RecordKind::Undecided => WARNING,
        RecordKind::CommitMarker | RecordKind::AbortMarker | RecordKind::Control => DIM,
    };
    Value::text(records::kind(record.kind)).styled(style)
}

fn cell<'a>(payload: Option<&[u8]>) -> Value<'a> {
    payload.map_or_else(
        || Value::text("null").styled(DIM),
        |it| Value::text(shown(it, BYTES_IN_A_CELL)),
    )
}

fn shown(payload: &[u8], most: usize) -> String {
    let text = records::as_text(&payload[..payload.len().min(most)]);
    if payload.len() > most {
        format!("{text}… ({} in all)", bytes(payload.len() as f64))
    } else {
        text
    }
}
