//! The journal: one file for each write, on disk before anything is sent.
//!
//! A file is JSON lines: a header, then for each attempt what is about to be written and, once
//! known, what was not. An attempt with no outcome may or may not have reached the broker.

mod entry;
mod format;

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub use entry::{Entry, EntryStatus, Fate};
use etcetera::BaseStrategy;
pub use format::Header;
use format::Line;
use jiff::Timestamp;

use super::FileError;
use super::plan::Plan;
use super::request::{Listing, Origin, Target};
use super::stored::from_versioned_json;
use crate::config::read_bytes;
use crate::model::EpochMs;

const EXTENSION: &str = ".jsonl";
/// Room for several million commits.
const MAX_ENTRY_BYTES: u64 = 1 << 30;
const MAX_HEADER_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug)]
pub struct Journal {
    directory: PathBuf,
}

/// An entry that is being written.
pub struct OpenEntry {
    pub id: String,
    file: File,
    path: PathBuf,
}

impl Journal {
    pub fn at(directory: PathBuf) -> Self {
        Self { directory }
    }

    /// `laggard/NAME` in the user's state directory.
    pub fn in_state_directory(name: &str) -> Result<Self, FileError> {
        let state = etcetera::choose_base_strategy().ok().and_then(|base| base.state_dir());
        let homeless = || FileError("there is no home directory; give --journal DIR".into());
        Ok(Self::at(state.ok_or_else(homeless)?.join("laggard").join(name)))
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Returns once the plan is durable. Only then does the file get the name of an entry.
    pub fn begin(&self, plan: &Plan, target: &Target) -> Result<OpenEntry, FileError> {
        let time = Timestamp::now();
        let id = format!("{}-{:04x}", id_prefix(time), fastrand::u16(..));
        let header = Header::new(id.clone(), time, plan, target);
        let (path, draft) = (self.path(&id), self.directory.join(format!("{id}.draft")));
        let create = || -> io::Result<File> {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
            file.write_all(&[json_line(&header), json_line(&Line::intent(plan))].concat())?;
            file.sync_data()?;
            fs::rename(&draft, &path)?;
            File::open(&self.directory)?.sync_all()?;
            Ok(file)
        };
        let file = create().map_err(|error| unwritable(&self.directory, &error))?;
        Ok(OpenEntry { id, file, path })
    }

    /// Newest first.
    pub fn ids(&self) -> Result<Vec<String>, FileError> {
        let files = match fs::read_dir(&self.directory) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed.and_then(Iterator::collect::<io::Result<Vec<_>>>),
        };
        let id = |file: &fs::DirEntry| {
            let id = file.file_name().to_str()?.strip_suffix(EXTENSION)?.to_owned();
            let dated = jiff::civil::DateTime::strptime("%Y%m%d-%H%M%S", id.get(..15)?).is_ok();
            dated.then_some(id)
        };
        let files = files.map_err(|error| unreadable(&self.directory, &error))?;
        let mut ids: Vec<_> = files.iter().filter_map(id).collect();
        ids.sort_unstable_by(|a, b| b.cmp(a));
        Ok(ids)
    }

    pub fn entry(&self, id: &str) -> Result<Entry, FileError> {
        let path = self.path(id);
        let bytes = read_bytes(&path, MAX_ENTRY_BYTES).map_err(|error| FileError(error.0))?;
        Entry::parse(&bytes).map_err(|cause| unreadable(&path, &cause))
    }

    /// Newest first, each read when it is reached. One that cannot be read is left out.
    pub fn since(&self, time: EpochMs) -> impl Iterator<Item = Entry> + '_ {
        let oldest = id_prefix(Timestamp::from_millisecond(time).unwrap_or_default());
        let ids = self.ids().unwrap_or_default().into_iter();
        ids.take_while(move |id| *id >= oldest).filter_map(|id| self.entry(&id).ok())
    }

    /// The entry with this id, or else the latest write. An undo is not a candidate for the
    /// latter, so that repeating `undo` neither redoes the write nor reaches an older one.
    pub fn to_undo(&self, id: Option<&str>) -> Result<Entry, FileError> {
        let (ids, directory) = (self.ids()?, &self.directory);
        if let Some(id) = id {
            return match ids.iter().any(|known| known == id) {
                true => self.entry(id),
                false => Err(FileError(format!(
                    "the journal {directory:?} has no entry {id:?}; see `laggard undo --list`"
                ))),
            };
        }
        for id in &ids {
            let entry = self.entry(id)?;
            if entry.header.undoes().is_none() && entry.may_have_changed() {
                return Ok(entry);
            }
        }
        Err(FileError(format!(
            "the journal {directory:?} has no write to undo; if it was made with --journal, give that"
        )))
    }

    /// Drops the rows that earlier runs of the same plan or undo applied, and marks those that
    /// they may have applied. Returns the latest such run that applied any.
    pub fn settle(&self, listing: &mut Listing) -> Result<Option<String>, FileError> {
        let headers: Vec<_> =
            self.ids()?.iter().map(|id| self.header(id)).collect::<Result<_, _>>()?;
        // An undo that was itself undone may be made again. A plan stays spent.
        let reverted = match listing.origin {
            Origin::Undo(_) => self.undone(&headers)?,
            _ => BTreeSet::new(),
        };
        let mut latest = None;
        for header in headers.iter().rev() {
            let same = header.origin.as_ref() == Some(&listing.origin);
            if same && !reverted.contains(&header.id) && self.entry(&header.id)?.settle(listing) {
                latest = Some(header.id.clone());
            }
        }
        listing.groups.retain(|_, group| !group.rows.is_empty());
        Ok(latest)
    }

    /// The ids among `headers`, which are newest first, that an undo still in effect reverted.
    pub fn undone(&self, headers: &[Header]) -> Result<BTreeSet<String>, FileError> {
        let mut undone = BTreeSet::new();
        for header in headers {
            if let Some(id) = header.undoes().filter(|_| !undone.contains(&header.id))
                && self.entry(&header.id)?.status() == EntryStatus::Applied
            {
                undone.insert(id.to_owned());
            }
        }
        Ok(undone)
    }

    fn header(&self, id: &str) -> Result<Header, FileError> {
        let (path, mut line) = (self.path(id), String::new());
        let read = File::open(&path)
            .and_then(|file| BufReader::new(file.take(MAX_HEADER_BYTES)).read_line(&mut line));
        read.map_err(|error| unreadable(&path, &error))?;
        from_versioned_json(&line).map_err(|cause| unreadable(&path, &cause))
    }

    fn path(&self, id: &str) -> PathBuf {
        self.directory.join(format!("{id}{EXTENSION}"))
    }
}

impl OpenEntry {
    /// Another attempt, after a member won the race. Durable on return.
    pub fn intend(&mut self, plan: &Plan) -> Result<(), FileError> {
        let written = self.file.write_all(&json_line(&Line::intent(plan)));
        written.and_then(|()| self.file.sync_data()).map_err(|error| unwritable(&self.path, &error))
    }

    /// Not synced: if it is lost, the entry reads as interrupted, which is safe.
    pub fn conclude(&mut self, plan: &Plan) -> Result<(), FileError> {
        let written = self.file.write_all(&json_line(&Line::outcome(plan)));
        written.map_err(|error| unwritable(&self.path, &error))
    }
}

/// Sorts as time does.
fn id_prefix(time: Timestamp) -> String {
    time.strftime("%Y%m%d-%H%M%S-%6f").to_string()
}

pub(super) fn json_line(value: &impl serde::Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("every key is a string");
    line.push(b'\n');
    line
}

fn unwritable(path: &Path, error: &io::Error) -> FileError {
    FileError(format!(
        "cannot write the journal {path:?}: {error}; give another with --journal DIR"
    ))
}

fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> FileError {
    FileError(format!("cannot read the journal {path:?}: {cause}; repair it or move it away"))
}

#[cfg(test)]
mod tests;
