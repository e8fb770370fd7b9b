//! The options that say which cluster to reach, and how.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueHint;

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
    #[arg(long, global = true, value_name = "NAME")]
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
