//! `laggard seek`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use clap::{ArgGroup, Args, ValueHint, value_parser};

use super::options::{GuardArgs, ModeArgs, WaitArgs};
use super::run::{FORMATS, Job};
use crate::cli::{Exit, Format, IsolationArg, Output, Session, group_name};
use crate::client::Client;
use crate::config::time::parse_instant;
use crate::model::text::plural;
use crate::model::{Fault, Offset, Scope, TopicPartition, TopicScope};
use crate::report::document::Document;
use crate::report::write::records::{SeekBody, Window};
use crate::reset::plan::{Plan, Reason, Refusal, Step};
use crate::reset::records::{self, Cursor};
use crate::reset::request::{Guards, Request, Target};
use crate::reset::{self, Written};

/// Offsets shown ahead of the commit.
const BEFORE: usize = 3;

const EXAMPLES: &str = "\
Examples:
  laggard -b kafka-1:9092 seek orders-svc orders:7 --show-records
  laggard -b kafka-1:9092 seek orders-svc orders:7 --past 918273 --save pill.jsonl --wait-empty 5m --execute
  laggard -b kafka-1:9092 seek orders-svc orders:7 --skip 2 --expect 918273 --execute
  laggard -b kafka-1:9092 seek orders-svc orders:7 --to 2027-01-02T10:00:00Z";

/// No tool can move a running consumer. See the records at one commit, and move it once the
/// group has stopped
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES, allow_missing_positional = true)]
#[command(group = ArgGroup::new("target").args(["to", "past", "skip"]))]
pub struct SeekArgs {
    /// The group
    #[arg(value_name = "GROUP", value_parser = group_name, required_unless_present = "group")]
    name: Option<String>,
    /// One partition
    #[arg(value_name = "TOPIC:PARTITION", value_parser = one_partition)]
    partition: TopicPartition,
    /// The group, as an option
    #[arg(long, value_name = "GROUP", value_parser = group_name, conflicts_with = "name")]
    group: Option<String>,
    /// How many records to show from the commit on
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u16).range(1..=1000))]
    count: u16,
    /// Show keys and values too
    #[arg(long)]
    show_records: bool,
    /// Move to this offset, or to the first record at or after this time; up to 12 digits is an offset
    #[arg(long, value_name = "OFFSET|TIME", value_parser = offset_or_time, help_heading = "Target")]
    to: Option<Target>,
    /// Move just past this offset, unless the group is already beyond it; safe to repeat
    #[arg(long, value_name = "OFFSET", value_parser = value_parser!(i64).range(0..), help_heading = "Target")]
    past: Option<Offset>,
    /// Skip this many records; markers and gaps do not count
    #[arg(long, value_name = "N", help_heading = "Target")]
    skip: Option<NonZeroUsize>,
    /// Refuse unless this is the commit, so that a retry cannot skip twice; --skip needs it to write
    #[arg(long, value_name = "OFFSET", requires = "target", help_heading = "Target")]
    expect: Option<Offset>,
    /// How the consumer reads; with read-uncommitted, --skip counts aborted records too
    #[arg(long, default_value = "read-committed", help_heading = "Target")]
    isolation: IsolationArg,
    /// Before the write, store the skipped records in this new file, readable by you alone
    #[arg(long, value_name = "FILE", requires = "target", value_hint = ValueHint::FilePath, help_heading = "Target")]
    save: Option<PathBuf>,
    #[command(flatten)]
    mode: ModeArgs,
    #[command(flatten)]
    guards: GuardArgs,
    #[command(flatten)]
    wait: WaitArgs,
}

impl SeekArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        session.out.require(&FORMATS)?;
        let moves = self.to.is_some() || self.past.is_some() || self.skip.is_some();
        ensure!(moves || !self.mode.execute, "--execute needs a target: --to, --past or --skip");
        ensure!(
            self.skip.is_none() || self.expect.is_some() || !self.mode.execute,
            "--skip needs --expect with the present commit, so that a retry cannot skip twice; \
             the preview shows it"
        );
        let client = session.client()?;
        let standing = reset::preview(&client, &self.request(Target::Current), None).await?;
        match moves {
            true => self.change(session, &client, standing).await,
            false => self.look(session, &client, &standing).await,
        }
    }

    fn group(&self) -> &str {
        self.name.as_deref().or(self.group.as_deref()).unwrap_or_default()
    }

    fn request(&self, target: Target) -> Request {
        let TopicPartition { topic, partition } = self.partition.clone();
        let topics = vec![TopicScope { topic, partitions: Some(vec![partition]) }];
        let guards = match target {
            Target::Current => Guards { create: self.guards.guards().create, ..Guards::default() },
            _ => self.guards.guards(),
        };
        let scope = Scope { topics, ..Scope::named([self.group()]) };
        Request { scope, target, guards: Guards { expect: self.expect, ..guards } }
    }

    async fn look(
        &self,
        session: &mut Session,
        client: &Client,
        plan: &Plan,
    ) -> anyhow::Result<Exit> {
        let (group, partition) = (self.group(), &self.partition);
        if plan.groups.iter().any(|group| group.missing) {
            let fault = Fault::no_such_group(group);
            session.out.remark_faults(&[fault]);
            session.suggest_groups([group]).await;
            return Ok(Exit::CouldNotTell);
        }
        let Some(step) = plan.steps().next() else {
            let cause = plan.refusals.iter().find_map(|refusal| refusal.fault.clone());
            bail!(cause.unwrap_or_else(|| Fault::no_such_partition(
                &partition.topic,
                partition.partition
            )));
        };
        let (window, fault) = self.window(client, step).await;
        let faults = Vec::from_iter(fault);
        let body = SeekBody::new(&plan.groups[0], step, &window);
        let out = &mut session.out;
        match out.format {
            Format::Json => out.json(&Document::new(&plan.cluster, plan.time, &faults, body))?,
            Format::Csv => print_records(out, &window)?,
            _ => {
                writeln!(out.data, "{}", body.heading(&plan.cluster, out.layout))?;
                print_records(out, &window)?;
            }
        }
        out.remark_faults(&faults);
        Ok(Exit::of_faults(&faults))
    }

    async fn change(
        &self,
        session: &mut Session,
        client: &Client,
        mut standing: Plan,
    ) -> anyhow::Result<Exit> {
        let mut job = Job {
            request: self.request(Target::Current),
            mode: &self.mode,
            wait: &self.wait,
            save: self.save.clone(),
        };
        let target = match (self.to.clone().or(self.past.map(Target::Past)), self.skip) {
            (Some(target), _) => Some(target),
            (None, count) => {
                after_skip(client, &mut standing, count.map_or(0, Into::into), self).await
            }
        };
        // Read first: a poison pill is worth seeing even if the write then fails.
        let shown = match standing.steps().next() {
            Some(step) => Some(self.window(client, step).await),
            None => None,
        };
        let written = match target {
            Some(target) => {
                job.request = self.request(target);
                job.perform(session, true).await?
            }
            None => Written { plan: standing, journal_id: None },
        };
        let (window, fault) = shown.unzip();
        let target = written.plan.steps().next().and_then(Step::target);
        let window = window.map(|window| Window { target, ..window });
        let out = &mut session.out;
        job.print(out, &written, window.as_ref().map(Window::entries))?;
        if let Some(window) = window.as_ref().filter(|_| out.format == Format::Table) {
            writeln!(out.data)?;
            print_records(out, window)?;
        }
        out.remark_faults(fault.flatten().as_slice());
        let exit = job.conclude(session, &written).await;
        let committed = window.and_then(|window| window.committed);
        if let (Some(_), Some(at), None, Exit::Done) = (self.skip, committed, self.expect, exit) {
            session.out.remark(format_args!("With --execute, also give --expect {at}."));
        }
        Ok(exit)
    }

    /// With no commit, it shows the start of the log.
    async fn window(&self, client: &Client, step: &Step) -> (Window, Option<Fault>) {
        let mut window = Window {
            committed: step.committed(),
            payloads: self.show_records,
            ..Window::default()
        };
        let Some(log) = step.log else { return (window, None) };
        let at = log.nearest(step.committed().unwrap_or(log.start));
        window.from = log.nearest(at - BEFORE as Offset);
        let cursor = Cursor::new(client, &self.partition, window.from, log.end);
        let fault = records::around(cursor, at, self.count.into(), &mut window.records).await.err();
        (window, fault)
    }
}

/// The target of `--skip`. If there is none, `standing` says why.
async fn after_skip(
    client: &Client,
    standing: &mut Plan,
    count: usize,
    args: &SeekArgs,
) -> Option<Target> {
    let partition = &args.partition;
    let step = standing.steps().next().filter(|_| standing.lasting_refusals().next().is_none())?;
    let refusal = match step.committed().zip(step.log) {
        Some((committed, log)) => {
            let cursor = Cursor::new(client, partition, log.nearest(committed), log.end);
            let counted = records::after_records(cursor, count, args.isolation.into()).await;
            match counted {
                Ok(Ok(offset)) => return Some(Target::Offset(offset)),
                Ok(Err(fewer)) => Refusal::new(
                    Reason::OutsideLog,
                    format!(
                        "{partition} has only {} to skip; give a lower --skip",
                        plural(fewer, "record")
                    ),
                ),
                Err(fault) => {
                    Refusal::unreadable(format!("cannot count the records: {fault}"), &fault)
                }
            }
        }
        None => Refusal::new(
            Reason::NoCommit,
            format!("{partition} has no commit to skip from; use --to or --past"),
        ),
    };
    standing.refusals.push(refusal);
    None
}

fn print_records(out: &mut Output, window: &Window) -> std::io::Result<()> {
    if window.records.is_empty() && out.format == Format::Table {
        return Ok(());
    }
    out.table(&window.table(), 0..window.records.len())
}

fn one_partition(text: &str) -> Result<TopicPartition, String> {
    let TopicScope { topic, partitions } = text.parse()?;
    match partitions.as_deref() {
        Some(&[partition]) => Ok(TopicPartition::new(topic, partition)),
        _ => Err(format!("name one partition, as {topic}:0; reset-offsets moves several")),
    }
}

/// A large log has offsets as long as epoch seconds, but none as long as epoch milliseconds.
fn offset_or_time(text: &str) -> Result<Target, String> {
    match text.trim().parse() {
        Ok(offset @ ..1_000_000_000_000) => Ok(Target::Offset(offset)),
        _ => parse_instant(text).map(Target::Time),
    }
}
