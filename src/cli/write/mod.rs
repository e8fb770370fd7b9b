//! The commands that write.

mod groups;
mod options;
mod reset;
mod run;
mod seek;
mod undo;

use clap::Subcommand;
pub use groups::GroupsCommand;

use super::{Exit, Session};

#[derive(Subcommand)]
pub enum Command {
    ResetOffsets(Box<reset::ResetArgs>),
    Seek(seek::SeekArgs),
    Undo(undo::UndoArgs),
}

impl Command {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        match self {
            Self::ResetOffsets(args) => args.run(session).await,
            Self::Seek(args) => args.run(session).await,
            Self::Undo(args) => args.run(session).await,
        }
    }
}
