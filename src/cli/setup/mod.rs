//! `laggard doctor`, `context`, and the commands that print completions, the manual and schemas.

mod completions;
mod context;
mod doctor;
mod manual;
mod schema;

use clap::Subcommand;
pub use completions::complete_if_asked;

use super::{Exit, Session};

#[derive(Subcommand)]
pub enum Command {
    Doctor(doctor::DoctorArgs),
    /// List, add, select and remove named clusters
    #[command(subcommand, alias = "contexts", after_help = context::EXAMPLES)]
    Context(context::Command),
    Completions(completions::CompletionsArgs),
    /// Print the manual page
    #[command(after_help = manual::EXAMPLES)]
    Man,
    Schema(schema::SchemaArgs),
}

impl Command {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        match self {
            Self::Doctor(args) => return args.run(session).await,
            Self::Context(command) => command.run(session)?,
            Self::Completions(args) => args.write(&mut session.out.data)?,
            Self::Schema(args) => args.write(&mut session.out.data)?,
            Self::Man => manual::write(&mut session.out.data)?,
        }
        Ok(Exit::Done)
    }
}
