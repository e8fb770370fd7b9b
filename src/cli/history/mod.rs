//! `laggard groups history`.

use clap::Subcommand;

use super::{Exit, Session};

#[derive(Subcommand)]
pub enum GroupsCommand {}

impl GroupsCommand {
    pub async fn run(self, _: &mut Session) -> anyhow::Result<Exit> {
        match self {}
    }
}
