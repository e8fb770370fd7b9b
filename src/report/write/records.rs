//! The records around a commit, as `seek` shows them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::text::{instant, plural};
use crate::model::waiting::{Record, RecordKind};
use crate::model::{Cluster, Offset};
use crate::report::table::{Cell, Column, Layout, Table, Tone};
use crate::reset::plan::{GroupPlan, Step};

/// A table shows this much of a key or value. JSON has all of it.
const SHOWN_BYTES: usize = 120;

#[derive(Default)]
pub struct Window {
    pub records: Vec<Record>,
    /// Where the reading began, so that a hole at the start shows too.
    pub from: Offset,
    pub committed: Option<Offset>,
    pub target: Option<Offset>,
    pub payloads: bool,
}

/// What `seek` shows when it has no target.
#[derive(Serialize, JsonSchema)]
pub struct SeekBody<'a> {
    pub group: &'a str,
    pub member_count: usize,
    pub topic: &'a str,
    pub partition: i32,
    /// Null is no commit.
    pub committed: Option<Offset>,
    pub log_start: Option<Offset>,
    pub end: Option<Offset>,
    pub records: Vec<RecordEntry>,
}

#[derive(Serialize, JsonSchema)]
pub struct RecordEntry {
    pub offset: Offset,
    /// `record`, `aborted`, `open_transaction`, `commit_marker`, `abort_marker` or `control`.
    pub kind: &'static str,
    pub time: Option<String>,
    /// Uncompressed, with the key and headers.
    pub size_bytes: usize,
    /// Offsets just before this one that hold nothing, as after compaction.
    pub gap_before: i64,
    /// Only with `--show-records`.
    #[serde(flatten)]
    pub payload: Option<Payload>,
}

#[derive(Serialize, JsonSchema)]
pub struct Payload {
    pub key_base64: Option<String>,
    pub value_base64: Option<String>,
    /// Each is a key and a value.
    pub headers_base64: Vec<(String, Option<String>)>,
}

impl<'a> SeekBody<'a> {
    pub fn new(group: &'a GroupPlan, step: &'a Step, window: &Window) -> Self {
        Self {
            group: &group.group,
            member_count: group.members.len(),
            topic: &step.partition.topic,
            partition: step.partition.partition,
            committed: step.committed(),
            log_start: step.log.map(|log| log.start),
            end: step.log.map(|log| log.end),
            records: window.entries(),
        }
    }

    pub fn heading(&self, cluster: &Cluster, layout: Layout) -> String {
        let Self { group, topic, partition, .. } = self;
        let members = plural(self.member_count, "member");
        let (start, end) = self.log_start.zip(self.end).unwrap_or_default();
        let commit = match self.committed {
            None => "no commit".to_owned(),
            Some(at) if at < start => format!("commit {at}, before the log start"),
            Some(at) if at > end => format!("commit {at}, past the end"),
            Some(at) if at == end => format!("commit {at}, at the end"),
            Some(at) => format!("commit {at}"),
        };
        let place = format!("{topic}:{partition} from {start} to {end}");
        layout.paint(
            Tone::Strong,
            &format!("{}  {group} ({members})  {place}  {commit}", cluster.label),
        )
    }
}

impl Window {
    pub fn entries(&self) -> Vec<RecordEntry> {
        let encode = |bytes: &Option<Vec<u8>>| bytes.as_ref().map(|bytes| STANDARD.encode(bytes));
        let payload = |record: &Record| Payload {
            key_base64: encode(&record.key),
            value_base64: encode(&record.value),
            headers_base64: record
                .headers
                .iter()
                .map(|(k, v)| (STANDARD.encode(k), encode(v)))
                .collect(),
        };
        let entry = |(index, record): (usize, &Record)| RecordEntry {
            offset: record.offset,
            kind: kind(record.kind),
            time: record.timestamp.map(instant),
            size_bytes: record.size,
            gap_before: record.offset - self.follows(index),
            payload: self.payloads.then(|| payload(record)),
        };
        self.records.iter().enumerate().map(entry).collect()
    }

    /// Its rows are indexes into `records`.
    pub fn table(&self) -> Table<'_, usize> {
        let record = |index: usize| &self.records[index];
        let mut columns = vec![
            Column::right("OFFSET", "offset", move |at| Cell::int(record(at).offset)),
            Column::left("TIME", "time", move |at| {
                record(at).timestamp.map_or(Cell::NONE, |time| Cell::text(instant(time)))
            }),
            Column::right("BYTES", "size_bytes", move |at| Cell::int(record(at).size)),
            Column::left("KIND", "kind", move |at| Cell::text(kind(record(at).kind))),
            Column::left("NOTE", "note", move |at| Cell::text(self.note(at)).toned(Tone::Strong)),
        ];
        if self.payloads {
            columns.push(Column::left("KEY", "key", move |at| shown(&record(at).key)));
            columns.push(Column::left("VALUE", "value", move |at| shown(&record(at).value)));
        }
        Table(columns)
    }

    /// The offset that this record would have if there were no hole before it.
    fn follows(&self, index: usize) -> Offset {
        index.checked_sub(1).map_or(self.from, |previous| self.records[previous].offset + 1)
    }

    fn note(&self, index: usize) -> String {
        let (follows, offset) = (self.follows(index), self.records[index].offset);
        let lands_here = |at: Option<Offset>| at.is_some_and(|at| (follows..=offset).contains(&at));
        let skipped =
            self.committed.zip(self.target).is_some_and(|(a, b)| (a..b).contains(&offset));
        let notes = [
            lands_here(self.committed).then(|| "commit".to_owned()),
            skipped.then(|| "SKIP".to_owned()),
            lands_here(self.target).then(|| "target".to_owned()),
            (offset > follows).then(|| format!("after a gap of {}", offset - follows)),
        ];
        notes.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

pub fn kind(kind: RecordKind) -> &'static str {
    match kind {
        RecordKind::Data => "record",
        RecordKind::Aborted => "aborted",
        RecordKind::Undecided => "open_transaction",
        RecordKind::CommitMarker => "commit_marker",
        RecordKind::AbortMarker => "abort_marker",
        RecordKind::Control => "control",
    }
}

fn shown(bytes: &Option<Vec<u8>>) -> Cell<'static> {
    let Some(bytes) = bytes else { return Cell::missing("(null)") };
    if bytes.is_empty() {
        return Cell::missing("(empty)");
    }
    let text = as_text(&bytes[..bytes.len().min(SHOWN_BYTES)]);
    Cell::text(text + if bytes.len() > SHOWN_BYTES { "..." } else { "" })
}

/// Bytes that are not UTF-8 become escapes. Control characters are left to `printable`.
pub fn as_text(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}
