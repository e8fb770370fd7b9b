//! `laggard cross-check` and `laggard demo`.

mod cross_check;
mod demo;

use clap::Subcommand;

use super::{Exit, Session};

#[derive(Subcommand)]
pub enum Command {
    CrossCheck(cross_check::CrossCheckArgs),
    Demo(demo::DemoArgs),
}

impl Command {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        match self {
            Self::CrossCheck(args) => args.run(session).await,
            Self::Demo(args) => args.run(session).await,
        }
    }
}
