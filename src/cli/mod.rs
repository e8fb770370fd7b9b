//! Arguments and exit codes. Each family of commands has a module of its own.

mod ages;
mod diagnose;
mod exit;
mod gates;
mod groups;
mod history;
mod lag;
mod output;
mod record;
mod scope;
mod session;
mod setup;
mod sink;
mod stream;
mod throttle;
mod top;
mod verify;
mod write;

use std::path::PathBuf;

pub use ages::parse_size;
use clap::{Parser, Subcommand};
pub use exit::Exit;
pub use gates::rules_file::parse as parse_rules;
pub use output::{Format, Output};
pub use scope::{GroupArgs, IsolationArg, TopicArgs, group_name};
pub use session::{Session, unmatched_patterns};
pub use stream::{StreamArgs, interruption, parse_interval};

use crate::config::ConnectionArgs;

const EXAMPLES: &str = "\
Examples:
  laggard --demo lag                           try it on a simulated cluster
  laggard -b kafka-1:9092 diagnose billing     why a group lags
  laggard -b kafka-1:9092 top                  watch every group

Exit codes:
  0 done   1 no   2 wrong usage or input   3 could not tell
  4 write refused   5 write partial or unconfirmed";

/// Kafka consumer lag and consumer-group diagnostics
#[derive(Parser)]
#[command(name = "laggard", version, after_help = EXAMPLES)]
pub struct Cli<C: Subcommand = Command> {
    #[command(subcommand)]
    command: C,
    /// The format of standard output
    #[arg(
        short,
        long,
        global = true,
        default_value = "table",
        value_name = "FORMAT",
        help_heading = "Output"
    )]
    output: Format,
    /// Read from a file made by `laggard record`, and not from a cluster
    #[arg(long, global = true, value_name = "FILE", help_heading = "Connection")]
    replay: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Connection")]
    connection: ConnectionArgs,
    #[command(flatten, next_help_heading = "Ages")]
    ages: ages::AgeArgs,
}

#[derive(Subcommand)]
pub enum Command {
    Lag(lag::LagArgs),
    /// List, describe, trace and delete groups
    #[command(subcommand)]
    Groups(groups::Command),
    #[command(flatten)]
    Write(write::Command),
    #[command(flatten)]
    Throttle(throttle::Command),
    #[command(flatten)]
    Diagnose(diagnose::Command),
    #[command(flatten)]
    Gates(gates::Command),
    #[command(flatten)]
    Top(top::Command),
    Record(record::RecordArgs),
    #[command(flatten)]
    Verify(verify::Command),
    #[command(flatten)]
    Setup(setup::Command),
}

/// Setting up every command's arguments takes a tenth of the time and memory of a small `lag`.
#[derive(Subcommand)]
enum OnlyLag {
    Lag(lag::LagArgs),
}

fn parse() -> Cli {
    match ConnectionArgs::parse_within(|cli: &mut Cli<OnlyLag>| &mut cli.connection) {
        Ok(Cli { command: OnlyLag::Lag(args), output, replay, connection, ages }) => {
            Cli { command: Command::Lag(args), output, replay, connection, ages }
        }
        Err(_) => ConnectionArgs::parse_within(|cli: &mut Cli| &mut cli.connection)
            .unwrap_or_else(|error| error.exit()),
    }
}

pub fn main() -> Exit {
    setup::complete_if_asked();
    let Cli { command, output, replay, connection, ages } = parse();
    let mut session = Session::new(connection, replay, ages.limits(), Output::new(output));
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
            let outcome = runtime.block_on(command.run(&mut session));
            // A name lookup that hangs must not hold up the exit.
            runtime.shutdown_background();
            outcome
        });
    session.label_if_unsaid();
    let exit = outcome.unwrap_or_else(|error| Err(error.into())).unwrap_or_else(|error| {
        format!("laggard: {error:#}").lines().for_each(|line| session.out.remark(line));
        Exit::of_error(&error)
    });
    match session.out.finish() {
        Ok(()) => exit,
        Err(error) => {
            output::remark(format_args!("laggard: cannot write the output: {error}"));
            if exit == Exit::Done { Exit::CouldNotTell } else { exit }
        }
    }
}

impl Command {
    async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        match self {
            Self::Lag(args) => args.run(session).await,
            Self::Groups(command) => command.run(session).await,
            Self::Write(command) => command.run(session).await,
            Self::Throttle(command) => command.run(session).await,
            Self::Diagnose(command) => command.run(session).await,
            Self::Gates(command) => command.run(session).await,
            Self::Top(command) => command.run(session).await,
            Self::Record(args) => args.run(session).await,
            Self::Verify(command) => command.run(session).await,
            Self::Setup(command) => command.run(session).await,
        }
    }
}
