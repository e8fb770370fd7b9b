//! `laggard diagnose`.

mod watch;

use std::io::Write;
use std::time::Duration;

use clap::{Args, Subcommand};

use self::watch::Watch;
use super::{Exit, Format, GroupArgs, Session, TopicArgs, parse_interval, unmatched_patterns};
use crate::config::time::parse_duration;
use crate::model::text::shell_word;
use crate::report::diagnose::Diagnosis;
use crate::report::document::{Document, faults_of};

const EXAMPLES: &str = "\
Findings do not change the exit code; `laggard check --fail-on` is the gate.

Examples:
  laggard -b kafka-1:9092 diagnose billing            why one group lags
  laggard -b kafka-1:9092 diagnose                    rank every group, worst first
  laggard -b kafka-1:9092 diagnose billing --for 5m   for rare commits or slow growth
  laggard diagnose --replay incident.lag --for 2m     two minutes into a recording";

#[derive(Subcommand)]
pub enum Command {
    Diagnose(DiagnoseArgs),
}

/// Say why groups lag, with the evidence and the next command
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct DiagnoseArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
    /// How long to watch; 0 takes one sample [default: until the rules can decide, at most 30s]
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// The time between samples [default: 1s, or 2s above 10,000 rows]
    #[arg(long, value_name = "DURATION", value_parser = parse_interval)]
    interval: Option<Duration>,
}

impl Command {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let Self::Diagnose(args) = self;
        session.out.require(&[Format::Table, Format::Json, Format::Csv])?;
        let scope = args.topics.narrow(args.groups.scope());
        let watch = Watch { scope: &scope, duration: args.duration, interval: args.interval };
        let assessment = watch.run(session).await?;
        let snapshot = &assessment.snapshot;
        let faults = [faults_of(snapshot), unmatched_patterns(&scope, snapshot)].concat();

        let diagnosis = Diagnosis::new(&assessment, &scope, cluster_options(session));
        let out = &mut session.out;
        match out.format {
            Format::Json => {
                out.json(&Document::new(
                    &snapshot.cluster,
                    snapshot.time,
                    &faults,
                    diagnosis.body(),
                ))?;
            }
            Format::Csv => out.table(&diagnosis.csv(), diagnosis.findings().into_iter())?,
            _ if snapshot.groups.is_empty() && faults.is_empty() => {
                out.remark(super::groups::NO_GROUPS)
            }
            _ => diagnosis.write(&mut out.data, out.layout)?,
        }
        out.data.flush()?;
        for line in diagnosis.unseen() {
            out.remark(format_args!("laggard: {line}"));
        }
        session.explain(snapshot, &faults).await;
        Ok(Exit::of_faults(&faults))
    }
}

/// The options that make a suggested command reach the same cluster. `-X` may hold a secret.
fn cluster_options(session: &Session) -> String {
    let given = &session.connection;
    let config = given.command_config.as_ref().map(|path| path.to_string_lossy().into_owned());
    let single = [
        ("--context", &given.context),
        ("-b", &given.bootstrap_server),
        ("--command-config", &config),
    ];
    let single = single.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let valued = single.chain(given.address_map.iter().map(|map| ("--address-map", map)));
    let options = valued.map(|(name, value)| format!(" {name} {}", shell_word(value)));
    options.chain(given.demo.then(|| " --demo".to_owned())).collect()
}
