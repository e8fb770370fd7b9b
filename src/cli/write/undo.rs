//! `laggard undo`.

use clap::Args;

use super::options::{LimitArgs, ModeArgs, WaitArgs};
use super::run::{FORMATS, Job};
use crate::cli::{Exit, Format, Session, TopicArgs};
use crate::model::text::instant;
use crate::model::{Cluster, Fault, FaultKind, Scope};
use crate::report::document::Document;
use crate::report::write::journal::{JournalBody, JournalEntry, table};
use crate::reset::journal::Journal;
use crate::reset::request::{Request, Target};
use crate::sample;

const EXAMPLES: &str = "\
Examples:
  laggard undo --list
  laggard -b kafka-1:9092 undo
  laggard -b kafka-1:9092 undo 20270102-100000-000000-4f2a --execute";

/// Put back what a write changed, the last one by default
///
/// Repeating it changes nothing more. To reach an earlier write, or to undo an undo, give its id.
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct UndoArgs {
    /// The journal entry
    id: Option<String>,
    /// List the journal's entries, newest first; needs no cluster
    #[arg(long, conflicts_with_all = ["id", "execute"])]
    list: bool,
    #[command(flatten)]
    topics: TopicArgs,
    #[command(flatten)]
    mode: ModeArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    wait: WaitArgs,
}

impl UndoArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        session.out.require(&FORMATS)?;
        let journal = self.mode.journal(session)?;
        if self.list {
            return list(session, &journal);
        }
        let entry = journal.to_undo(self.id.as_deref())?;
        let (header, listing) = (&entry.header, entry.reversal());
        let (id, time) = (&header.id, instant(header.time.as_millisecond()));
        session.out.remark(format_args!("laggard: {id} is \"{}\" of {time}", header.description));
        if listing.groups.is_empty() {
            session.out.remark(
                "Refused: it changed no commit, so there is none to put back; choose another from \
                 `laggard undo --list`",
            );
            return Ok(Exit::Refused);
        }
        let mut guards = self.limits.guards();
        guards.create |= entry.deleted_commits();
        let scope = self.topics.narrow(Scope::named(listing.groups.keys().cloned()));
        let request = Request { scope, target: Target::Listed(listing), guards };
        Job { request, mode: &self.mode, wait: &self.wait, save: None }.run(session).await
    }
}

/// A file that cannot be read costs its own row.
fn list(session: &mut Session, journal: &Journal) -> anyhow::Result<Exit> {
    let (mut entries, mut headers, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    for id in journal.ids()? {
        match journal.entry(&id) {
            Ok(entry) => {
                entries.push(JournalEntry::new(&entry));
                headers.push(entry.header);
            }
            Err(error) => faults.push(Fault::new(FaultKind::Malformed, error.0)),
        }
    }
    let undone = journal.undone(&headers)?;
    entries.iter_mut().for_each(|entry| entry.undone = undone.contains(&entry.id));
    let out = &mut session.out;
    match out.format {
        Format::Json => {
            let body = JournalBody { entries };
            out.json(&Document::new(&Cluster::default(), sample::now(), &faults, body))?;
        }
        Format::Table if entries.is_empty() => {
            out.remark(format_args!(
                "laggard: the journal {:?} has no entries",
                journal.directory()
            ));
        }
        _ => out.table(&table(), entries.iter())?,
    }
    out.remark_faults(&faults);
    Ok(Exit::of_faults(&faults))
}
