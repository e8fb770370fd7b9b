//! `laggard demo`.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{Args, value_parser};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cli::{Exit, Format, Session, interruption};
use crate::config::time::parse_duration;
use crate::demo::{Demo, Effect, Scenario, Shape, Trouble};
use crate::model::{BrokerId, Cluster};
use crate::report::document::Document;
use crate::sample::now;

const MAX_ROWS: i64 = 5_000_000;

const EXAMPLES: &str = "\
Examples:
  laggard demo --port 19092                    then, elsewhere: laggard -b 127.0.0.1:19092 top
  laggard demo --frozen 2 --latency 40ms       a distant cluster with a hung broker
  laggard demo --rows 1000000                  20,000 groups on 30 brokers
  laggard demo --groups 1 --partitions 50000 --members 1000";

/// Serve the simulated cluster on loopback, until interrupted
///
/// It prints the brokers' addresses, for -b in other terminals. Unlike --demo, it keeps what is
/// written to it from one command to the next. Nothing can produce to it or join its groups.
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct DemoArgs {
    /// The first broker's port; the others follow it [default: any free ports]
    #[arg(long, value_parser = value_parser!(u16).range(1..))]
    port: Option<u16>,
    /// Serve this many rows (group x partition) that stand still, instead of the lively groups
    #[arg(long, value_name = "N", help_heading = "Shape", value_parser = value_parser!(u32).range(1..=MAX_ROWS), conflicts_with_all = ["groups", "partitions"])]
    rows: Option<u32>,
    /// The number of groups [default: 1]
    #[arg(long, value_name = "N", help_heading = "Shape", value_parser = value_parser!(u32).range(1..=100_000))]
    groups: Option<u32>,
    /// The partitions that each group reads [default: 50]
    #[arg(long, value_name = "N", help_heading = "Shape", value_parser = value_parser!(u32).range(1..=1_000_000))]
    partitions: Option<u32>,
    /// The members of every fourth group [default: 5]
    #[arg(long, value_name = "N", help_heading = "Shape", value_parser = value_parser!(u16).range(..=10_000))]
    members: Option<u16>,
    /// The number of brokers [default: 3 to 30, by size]
    #[arg(long, value_name = "N", help_heading = "Shape", value_parser = value_parser!(u16).range(1..=100))]
    brokers: Option<u16>,
    /// Delay every reply by this long
    #[arg(long, value_name = "DURATION", help_heading = "Faults", value_parser = parse_duration)]
    latency: Option<Duration>,
    /// Make this broker close every connection; repeatable
    #[arg(long, value_name = "BROKER", help_heading = "Faults")]
    down: Vec<BrokerId>,
    /// Make this broker accept connections and never answer; repeatable
    #[arg(long, value_name = "BROKER", help_heading = "Faults")]
    frozen: Vec<BrokerId>,
}

#[derive(Serialize, JsonSchema)]
struct Serving {
    /// Every broker's address, as -b takes them.
    bootstrap: String,
}

impl DemoArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        session.out.require(&[Format::Table, Format::Json])?;
        let interrupted = interruption()?;
        let mut scenario = self.shape()?.map_or_else(Scenario::lively, Scenario::shaped);
        let latency = self.latency.map(|latency| Trouble::new(Effect::Latency(latency)));
        let down = self.down.iter().map(|&broker| Trouble::down(broker));
        let frozen = self.frozen.iter().map(|&broker| Trouble::frozen(broker));
        down.chain(frozen).chain(latency).for_each(|trouble| scenario.inject(trouble));
        let cluster = Cluster {
            id: Some(scenario.cluster_id.as_str().into()),
            simulated: true,
            ..Cluster::default()
        };
        let demo = Demo::start_at(scenario, self.port)
            .context("cannot listen on loopback; choose another --port, or leave it out")?;

        let addresses: Vec<_> = demo.bootstrap().iter().map(ToString::to_string).collect();
        let last = addresses.len() as BrokerId;
        for broker in self.down.iter().chain(&self.frozen) {
            ensure!(
                (1..=last).contains(broker),
                "there is no broker {broker}; their ids are 1 to {last}"
            );
        }
        let bootstrap = addresses.join(",");
        let out = &mut session.out;
        match out.format {
            Format::Json => {
                out.json_line(&Document::new(&cluster, now(), &[], Serving { bootstrap }))?
            }
            _ => writeln!(out.data, "{bootstrap}")?,
        }
        out.remark("laggard: serving a simulated cluster until Ctrl-C; in another terminal, try");
        out.remark(format_args!("  laggard -b {} top", addresses[0]));
        interrupted.await;
        Ok(Exit::Done)
    }

    /// `None` when no option asks for a shape.
    fn shape(&self) -> anyhow::Result<Option<Shape>> {
        let sized = self.rows.or(self.groups).or(self.partitions).is_some();
        if !sized && self.members.or(self.brokers).is_none() {
            return Ok(None);
        }
        let groups = self.groups.unwrap_or(1) as usize;
        let partitions_per_group = self.partitions.unwrap_or(50) as usize;
        let rows = groups * partitions_per_group;
        ensure!(rows <= MAX_ROWS as usize, "{rows} rows are too many; the limit is {MAX_ROWS}");
        let shape = match self.rows {
            Some(rows) => Shape::of_rows(rows as usize),
            None => Shape { groups, partitions_per_group, ..Shape::of_rows(rows) },
        };
        Ok(Some(Shape {
            brokers: self.brokers.map_or(shape.brokers, usize::from),
            members: self.members.map_or(shape.members, usize::from),
            ..shape
        }))
    }
}
