//! `laggard doctor`, `context` and `completions`.

use clap::Subcommand;

use super::{Exit, Session};

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _: &mut Session) -> anyhow::Result<Exit> {
        match self {}
    }
}

/// Answers a shell that asks for completions, and exits.
pub fn complete_if_asked() {}
