//! The options that the writing commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint, value_parser};

use crate::cli::Session;
use crate::config::ConnectionArgs;
use crate::config::time::parse_duration;
use crate::model::text::shell_word;
use crate::reset::journal::Journal;
use crate::reset::request::Guards;
use crate::reset::{FileError, MIN_WATCH};

#[derive(Args, Debug)]
#[command(next_help_heading = "Mode")]
pub struct ModeArgs {
    /// Write; without this, only preview
    #[arg(long)]
    pub execute: bool,
    /// Only preview, which is the default
    #[arg(long, conflicts_with = "execute")]
    pub dry_run: bool,
    /// The journal's directory [default: ~/.local/state/laggard/journal]
    #[arg(long, value_name = "DIR", env = "LAGGARD_JOURNAL", value_hint = ValueHint::DirPath)]
    journal: Option<PathBuf>,
}

#[derive(Args, Debug, Default)]
#[command(next_help_heading = "Guards")]
pub struct WaitArgs {
    /// Wait this long for the members to leave, and write as soon as they have
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub wait_empty: Option<Duration>,
    /// First see the commits stand this long; for jobs that use assign() and commit seldom
    #[arg(long, value_name = "DURATION", value_parser = quiet_period)]
    pub quiet_for: Option<Duration>,
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Guards")]
pub struct LimitArgs {
    /// Create the group if it does not exist
    #[arg(long)]
    create: bool,
    /// Move a target outside the log to the nearest offset inside it
    #[arg(long)]
    clamp: bool,
    /// Refuse to skip more offsets than this in all
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(0..))]
    max_skip: Option<i64>,
    /// Leave alone every partition that would move forward
    #[arg(long)]
    only_backward: bool,
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Guards")]
pub struct GuardArgs {
    #[command(flatten)]
    limits: LimitArgs,
    /// Let a time target, or a plan whose commits have moved, skip unread records
    #[arg(long, conflicts_with = "only_backward")]
    allow_skip: bool,
}

impl ModeArgs {
    /// A write to paste, with the same cluster and journal as this one.
    pub fn command(&self, connection: &ConnectionArgs, words: &str) -> String {
        let journal = self.journal.iter().map(|path| path.to_string_lossy());
        let journal: String = journal.map(|it| format!(" --journal {}", shell_word(&it))).collect();
        format!("laggard {words}{}{journal} --execute", connection.for_shell())
    }

    /// Under `--demo` it is apart, so that trying things out does not bury a real write.
    pub fn journal(&self, session: &Session) -> Result<Journal, FileError> {
        match &self.journal {
            Some(directory) => Ok(Journal::at(directory.clone())),
            None if session.connection.demo => Journal::in_state_directory("demo-journal"),
            None => Journal::in_state_directory("journal"),
        }
    }
}

impl LimitArgs {
    pub fn guards(&self) -> Guards {
        let Self { create, clamp, max_skip, only_backward } = *self;
        Guards { create, clamp, max_skip, only_backward, ..Guards::default() }
    }
}

impl GuardArgs {
    pub fn guards(&self) -> Guards {
        Guards { allow_skip: self.allow_skip, ..self.limits.guards() }
    }
}

fn quiet_period(text: &str) -> Result<Duration, String> {
    let period = parse_duration(text)?;
    if period < MIN_WATCH {
        return Err(format!("under {MIN_WATCH:?} it would miss a consumer with default settings"));
    }
    Ok(period)
}
