//! `laggard top`.

use clap::Subcommand;

use super::{Exit, Session};

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _: &mut Session) -> anyhow::Result<Exit> {
        match self {}
    }
}
