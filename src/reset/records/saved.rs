//! The file of `seek --save`: a header line, then one JSON line for each skipped record.

use std::fmt;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

use super::Cursor;
use crate::client::Client;
use crate::model::text::plural;
use crate::model::waiting::{Record, RecordKind};
use crate::model::{EpochMs, Offset};
use crate::reset::FileError;
use crate::reset::journal::json_line;
use crate::reset::plan::{Plan, Step};

pub struct Saved {
    path: PathBuf,
    records: usize,
}

#[derive(Serialize)]
struct Header<'a> {
    version: u32,
    cluster_id: Option<&'a str>,
    topic: &'a str,
    partition: i32,
    from: Offset,
    /// The first offset that was not skipped.
    to: Offset,
}

/// Bytes are in base64, and null stays apart from empty.
#[derive(Serialize)]
struct Line {
    offset: Offset,
    timestamp_ms: Option<EpochMs>,
    timestamp_type: &'static str,
    /// `aborted` or `open`, if the record is in such a transaction.
    transaction: Option<&'static str>,
    key: Option<String>,
    value: Option<String>,
    headers: Vec<HeaderLine>,
}

#[derive(Serialize)]
struct HeaderLine {
    key: String,
    value: Option<String>,
}

/// The step that skips, and from where to where.
fn skipped(plan: &Plan) -> Option<(&Step, Offset, Offset)> {
    let step = plan.groups.first()?.planned_steps().next()?;
    let log = step.log?;
    let (from, to) = (log.nearest(step.committed().unwrap_or(log.start)), step.target()?);
    (from < to).then_some((step, from, to))
}

pub fn check_unused(path: &Path, plan: &Plan) -> Result<(), FileError> {
    match skipped(plan).is_some() && path.symlink_metadata().is_ok() {
        true => Err(unsaved(path, &"it exists, and is never overwritten; name another file")),
        false => Ok(()),
    }
}

/// Durable on return. `None` if the plan skips nothing.
pub async fn save_skipped(
    client: &Client,
    plan: &Plan,
    path: &Path,
) -> Result<Option<Saved>, FileError> {
    let Some((step, from, to)) = skipped(plan) else { return Ok(None) };
    let file = File::options().write(true).create_new(true).mode(0o600).open(path);
    let mut file = BufWriter::new(file.map_err(|error| unsaved(path, &error))?);
    let mut saved = Saved { path: path.to_owned(), records: 0 };
    let (topic, partition) = (&*step.partition.topic, step.partition.partition);
    let header =
        Header { version: 1, cluster_id: plan.cluster.id.as_deref(), topic, partition, from, to };
    let copy = async {
        file.write_all(&json_line(&header))?;
        let mut cursor = Cursor::new(client, &step.partition, from, to);
        while let Some(records) = cursor.read(usize::MAX).await? {
            for line in records.iter().filter_map(line) {
                file.write_all(&json_line(&line))?;
                saved.records += 1;
            }
        }
        file.into_inner()?.sync_all()?;
        let folder = std::path::absolute(path)?.with_file_name(".");
        Ok::<_, Box<dyn std::error::Error>>(File::open(folder)?.sync_all()?)
    };
    match copy.await {
        Ok(()) => Ok(Some(saved)),
        Err(error) => {
            saved.discard();
            Err(unsaved(path, &error))
        }
    }
}

/// `None` for the broker's own markers.
fn line(record: &Record) -> Option<Line> {
    let transaction = match record.kind {
        RecordKind::Data => None,
        RecordKind::Aborted => Some("aborted"),
        RecordKind::Undecided => Some("open"),
        _ => return None,
    };
    let encode = |bytes: &Option<Vec<u8>>| bytes.as_ref().map(|bytes| STANDARD.encode(bytes));
    let header = |(key, value): &(Vec<u8>, _)| HeaderLine {
        key: STANDARD.encode(key),
        value: encode(value),
    };
    Some(Line {
        offset: record.offset,
        timestamp_ms: record.timestamp,
        timestamp_type: if record.append_time { "LogAppendTime" } else { "CreateTime" },
        transaction,
        key: encode(&record.key),
        value: encode(&record.value),
        headers: record.headers.iter().map(header).collect(),
    })
}

fn unsaved(path: &Path, cause: &dyn fmt::Display) -> FileError {
    FileError(format!("cannot save the skipped records to {path:?}: {cause}"))
}

impl Saved {
    /// Nothing was skipped after all. If the file stays, the next attempt says so.
    pub fn discard(self) {
        drop(fs::remove_file(self.path));
    }
}

impl fmt::Display for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "saved {} to {:?}", plural(self.records, "record"), self.path)
    }
}
