//! The commands that write.

use clap::Subcommand;

use super::{Exit, Session};

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _: &mut Session) -> anyhow::Result<Exit> {
        match self {}
    }
}

#[derive(Subcommand)]
pub enum GroupsCommand {}

impl GroupsCommand {
    pub async fn run(self, _: &mut Session) -> anyhow::Result<Exit> {
        match self {}
    }
}
