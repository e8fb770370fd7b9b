//! The list of the journal's entries.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::Name;
use crate::model::text::instant;
use crate::report::table::{Cell, Column, Table};
use crate::reset::journal::{Entry, EntryStatus};
use crate::reset::plan::some_of;

#[derive(Serialize, JsonSchema)]
pub struct JournalBody {
    /// Newest first.
    pub entries: Vec<JournalEntry>,
}

#[derive(Serialize, JsonSchema)]
pub struct JournalEntry {
    pub id: String,
    pub time: String,
    /// The context or address that was used.
    pub cluster: Name,
    pub cluster_id: Option<Name>,
    pub action: String,
    pub groups: Vec<Name>,
    /// How many commits changed, or may have.
    pub changes: usize,
    pub status: EntryStatus,
    pub undone: bool,
}

impl JournalEntry {
    pub fn new(entry: &Entry) -> Self {
        let header = entry.header.clone();
        Self {
            id: header.id,
            time: instant(header.time.as_millisecond()),
            cluster: header.cluster,
            cluster_id: header.cluster_id,
            action: header.description,
            groups: entry.groups().cloned().collect(),
            changes: entry.change_count(),
            status: entry.status(),
            undone: false,
        }
    }
}

pub fn table<'a>() -> Table<'a, &'a JournalEntry> {
    let status = |entry: &JournalEntry| match entry.status {
        _ if entry.undone => "undone",
        EntryStatus::Applied => "applied",
        EntryStatus::Partial => "partial",
        EntryStatus::Rejected => "rejected",
        EntryStatus::Interrupted => "interrupted",
    };
    Table(vec![
        Column::left("ID", "id", |entry: &JournalEntry| Cell::text(&entry.id)),
        Column::left("", "time", |entry: &JournalEntry| Cell::text(&entry.time)),
        Column::left("CLUSTER", "cluster", |entry: &JournalEntry| Cell::text(&*entry.cluster)),
        Column::left("STATUS", "status", move |entry| Cell::text(status(entry))),
        Column::right("CHANGES", "changes", |entry: &JournalEntry| Cell::int(entry.changes)),
        Column::left("GROUPS", "groups", |entry: &JournalEntry| Cell::text(some_of(&entry.groups))),
        Column::left("ACTION", "action", |entry: &JournalEntry| Cell::text(&entry.action)),
    ])
}
