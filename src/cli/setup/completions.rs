//! Shell completion. The scripts only call back into the binary, so they never go out of date,
//! and names come from the cluster that the line so far points at.

use std::io::Write;
use std::time::Duration;

use anyhow::Context;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command, CommandFactory, FromArgMatches};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use crate::cli::{Cli, Format, Output, Session};
use crate::client::Client;
use crate::config::ConnectionArgs;
use crate::config::contexts::Contexts;
use crate::model::Name;
use crate::model::text::shell_word;
use crate::sample::listing;

const VARIABLE: &str = "LAGGARD_COMPLETE";
/// A prompt must not hang on a cluster that is down.
const PATIENCE: Duration = Duration::from_secs(3);

const EXAMPLES: &str = "\
Examples:
  source <(laggard completions bash)                          in ~/.bashrc
  source <(laggard completions zsh)                           in ~/.zshrc
  laggard completions fish > ~/.config/fish/completions/laggard.fish
  laggard completions powershell | Out-String | Invoke-Expression";

/// Print a shell's completion script; groups, topics and contexts complete live
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct CompletionsArgs {
    /// The shell
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

impl CompletionsArgs {
    pub fn write(&self, out: &mut impl Write) -> anyhow::Result<()> {
        let shells = Shells::builtins();
        let shell = shells.completer(&self.shell).context("unknown shell")?;
        Ok(shell.write_registration(VARIABLE, "laggard", "laggard", "laggard", out)?)
    }
}

/// Answers a shell that asks for completions, and exits.
pub fn complete_if_asked() {
    CompleteEnv::with_factory(|| with_live_names(<Cli>::command())).var(VARIABLE).complete();
}

/// An argument's value name tells what it completes to.
fn with_live_names(command: Command) -> Command {
    let attach = |arg: Arg| {
        let value_name =
            arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
        let names: fn() -> Option<Vec<Name>> = match value_name {
            group if group.starts_with("GROUP") => || ask_cluster(groups),
            "CONTEXT" => contexts,
            topic if topic.starts_with("TOPIC") => || ask_cluster(topics),
            _ => return arg,
        };
        // A shell pastes a candidate as it is, so a name that would need quotes is not offered.
        let is_safe = |name: &Name| shell_word(name) == **name && !name.starts_with('-');
        arg.add(ArgValueCandidates::new(move || {
            names()
                .into_iter()
                .flatten()
                .filter(is_safe)
                .map(|name| CompletionCandidate::new(&*name))
                .collect()
        }))
    };
    command.mut_args(attach).mut_subcommands(with_live_names)
}

fn contexts() -> Option<Vec<Name>> {
    Some(Contexts::load().ok()?.contexts.into_keys().map(Name::from).collect())
}

async fn groups(client: &Client) -> Vec<Name> {
    let listing = listing::list(client, listing::EarlyLists::default(), client.deadline()).await;
    listing.groups.into_iter().map(|group| group.name).collect()
}

async fn topics(client: &Client) -> Vec<Name> {
    let mut names =
        client.describe_topics(None, false, client.deadline()).await.unwrap_or_default().to_vec();
    names.sort_unstable();
    names
}

fn ask_cluster(ask: impl AsyncFnOnce(&Client) -> Vec<Name>) -> Option<Vec<Name>> {
    let matches = <Cli>::command().ignore_errors(true).try_get_matches_from(typed_words()).ok()?;
    let typed = ConnectionArgs::from_arg_matches(&matches).ok()?;
    let connection =
        ConnectionArgs { timeout: typed.timeout.or(Some(PATIENCE)), verbose: false, ..typed };
    let mut session =
        Session::new(connection, None, Default::default(), Output::new(Format::Table));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    let names = runtime.block_on(async { Some(ask(&session.client().ok()?).await) });
    runtime.shutdown_background();
    names
}

/// The line being completed. bash passes it unexpanded, and cut apart at each `:` and `=`.
fn typed_words() -> Vec<String> {
    let pieces = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let (mut words, mut joins_previous) = (Vec::<String>::new(), false);
    for piece in pieces.skip_while(|piece| piece != "--").skip(1).filter(|piece| !piece.is_empty())
    {
        let is_separator = piece.chars().all(|c| c == ':' || c == '=');
        let piece =
            match (piece.strip_prefix("~/"), std::env::home_dir(), shlex::split(&piece).as_deref())
            {
                (Some(rest), Some(home), _) => home.join(rest).display().to_string(),
                (.., Some([unquoted])) => unquoted.clone(),
                _ => piece,
            };
        match words.last_mut().filter(|_| is_separator || joins_previous) {
            Some(word) => word.push_str(&piece),
            None => words.push(piece),
        }
        joins_previous = is_separator;
    }
    words
}
