//! The options that say which cluster to reach, and how.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, Command, Parser, ValueHint};

use super::key::Key;
use crate::model::text::shell_word;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionArgs {
    /// Brokers to ask first [env: LAGGARD_BOOTSTRAP_SERVER]
    #[arg(short, long, global = true, value_name = "HOST:PORT,...", alias = "bootstrap-servers")]
    pub bootstrap_server: Option<String>,

    /// Client properties, in Java's or librdkafka's names [env: LAGGARD_COMMAND_CONFIG]
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub command_config: Option<PathBuf>,

    /// One client property, over those of the file; repeatable
    #[arg(short = 'X', global = true, value_name = "KEY=VALUE")]
    pub properties: Vec<String>,

    /// A named cluster from the config file [env: LAGGARD_CONTEXT]
    #[arg(long, global = true, value_name = "CONTEXT")]
    pub context: Option<String>,

    /// Use a simulated cluster, started inside this process
    #[arg(long, global = true)]
    pub demo: bool,

    /// Bounds one round of requests; a bare number is milliseconds [default: 10s] [env: LAGGARD_TIMEOUT]
    #[arg(long, global = true, value_name = "DURATION", value_parser = super::time::parse_timeout)]
    pub timeout: Option<Duration>,

    /// Reach an advertised address through another, as in kafka-1:9092=localhost:19092; repeatable [env: LAGGARD_ADDRESS_MAP]
    #[arg(long, global = true, value_name = "FROM=TO")]
    pub address_map: Vec<String>,

    /// Log each step of each connection to stderr
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

const REPEATABLE: [&str; 2] = ["properties", "address_map"];

impl ConnectionArgs {
    /// Parses the command line. Of a global option given before and after a command's name, clap
    /// keeps only the latter, which would silently drop an `-X security.protocol=SSL`.
    pub fn parse_within<P: Parser>(
        field: impl FnOnce(&mut P) -> &mut Self,
    ) -> Result<P, clap::Error> {
        fn add_at_every_level(command: Command, args: &[Arg]) -> Command {
            command.mut_subcommands(|command| add_at_every_level(command.args(args), args))
        }
        let command = REPEATABLE
            .iter()
            .fold(P::command(), |command, id| command.mut_arg(id, |arg| arg.global(false)));
        let args =
            command.get_arguments().filter(|arg| REPEATABLE.contains(&arg.get_id().as_str()));
        let args: Vec<_> = args.cloned().collect();
        let matches = add_at_every_level(command, &args).try_get_matches()?;
        let mut parsed = P::from_arg_matches(&matches)?;
        let connection = field(&mut parsed);
        [connection.properties, connection.address_map] = REPEATABLE.map(|id| {
            let levels = std::iter::successors(Some(&matches), |level| Some(level.subcommand()?.1));
            levels.filter_map(|level| level.get_many::<String>(id)).flatten().cloned().collect()
        });
        Ok(parsed)
    }

    /// The options that chose this cluster, quoted for a suggested command, each after a space.
    /// A secret is left as `...` for the user to fill in.
    pub fn for_shell(&self) -> String {
        let path = self.command_config.as_ref().map(|path| path.display().to_string());
        let single = [
            ("--context", self.context.clone()),
            ("-b", self.bootstrap_server.clone()),
            ("--command-config", path),
        ];
        let properties = self.properties.iter().filter_map(|assignment| {
            let (name, value) = assignment.split_once('=')?;
            let key = Key::named(name)?;
            Some((
                "-X",
                format!(
                    "{name}={}",
                    if key.printable(name, value) == value { value } else { "..." }
                ),
            ))
        });
        let options = (single.into_iter().filter_map(|(flag, value)| Some((flag, value?))))
            .chain(properties)
            .chain(self.address_map.iter().map(|rules| ("--address-map", rules.clone())))
            .map(|(flag, value)| format!(" {flag} {}", shell_word(&value)));
        self.demo.then(|| " --demo".to_owned()).into_iter().chain(options).collect()
    }
}
