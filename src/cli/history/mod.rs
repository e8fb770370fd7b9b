//! `laggard groups history`.

use std::io::Write;
use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use clap::{Args, Subcommand};

use super::{Exit, Format, Output, Session, StreamArgs, group_name, interruption, parse_size};
use crate::analysis::generations::{Event, Tracker, merge_assignments};
use crate::config::time::{parse_duration, parse_instant};
use crate::model::past::Cut;
use crate::model::text::instant;
use crate::model::{EpochMs, Fault, FaultKind, Generation, OFFSETS_TOPIC, Scope, Snapshot};
use crate::report::document::{Document, distinct};
use crate::report::history::text::Printer;
use crate::report::history::{Report, csv, json};
use crate::sample::log::Depth;
use crate::sample::{Source, Wants, now};

const EXAMPLES: &str = "\
The past comes from the topic __consumer_offsets, so nobody need have been watching. Without Read
on that topic, --follow still shows what changes between samples, with lower bounds such as >=41.

Examples:
  laggard -b kafka-1:9092 groups history billing --since 2h
  laggard -b kafka-1:9092 groups history billing --follow
  laggard -b kafka-1:9092 groups history billing -o json | jq -r '.events[].left[]?.host'";

/// A long past takes many fetches, and `--timeout` bounds each of them.
const LONGEST_READ: Duration = Duration::from_secs(600);

#[derive(Subcommand)]
pub enum GroupsCommand {
    History(HistoryArgs),
}

/// Show a group's generations: who joined, who left and what moved
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("interval", |arg| arg.requires("follow")))]
#[command(mut_arg("count", |arg| arg.requires("follow")))]
pub struct HistoryArgs {
    /// The exact group name
    #[arg(value_name = "GROUP", value_parser = group_name, required_unless_present = "group")]
    name: Option<String>,
    /// The exact group name, as an option
    #[arg(long, value_name = "GROUP", value_parser = group_name, conflicts_with = "name")]
    group: Option<String>,
    /// Only events in the last DURATION, or since TIME [default: all that the log still holds]
    #[arg(long, value_name = "DURATION|TIME", value_parser = Since::parse)]
    since: Option<Since>,
    /// Go on, and print each new event as it happens
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    stream: StreamArgs,
    /// List every member and move of large events, and whole member ids
    #[arg(long)]
    full: bool,
    /// The most to read of the group's partition of __consumer_offsets
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = parse_size)]
    budget: usize,
}

#[derive(Clone, Copy, Debug)]
enum Since {
    Ago(Duration),
    Time(EpochMs),
}

/// One group, from sample to sample.
struct Follower {
    name: String,
    tracker: Tracker,
    /// Those not reported yet.
    events: Vec<Event>,
    printer: Printer,
    has_reported: bool,
}

impl GroupsCommand {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let Self::History(args) = self;
        args.run(session).await
    }
}

impl HistoryArgs {
    async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        session.out.require(&[Format::Table, Format::Json, Format::Csv])?;
        let name = self.name.clone().or(self.group.clone()).context("name a group")?;
        let since = self.since.map(|since| since.before(now()));
        if let Some(since) = since.filter(|&since| since > now()) {
            anyhow::bail!(
                "--since {} is in the future; a time with no zone is UTC",
                instant(since)
            );
        }
        let reach = since.map(|since| Duration::from_millis(now().abs_diff(since)));
        let depth =
            Depth { reach, bytes: self.budget, generations: usize::MAX, time: Some(LONGEST_READ) };
        let wants = Wants { pasts: true, depth, ..Wants::default() };
        let source = session.source(Scope::named([&*name]), wants, self.stream.interval)?;
        let printer = Printer::new(session.out.layout, self.full);
        let (tracker, events) = Default::default();
        let follower = Follower { name, tracker, events, printer, has_reported: false };
        match self.follow && !source.is_replay() {
            true => self.keep_following(session, source, follower, since).await,
            false => self.once(session, source, follower).await,
        }
    }

    /// One sample of a cluster, or every sample of a recording.
    async fn once(
        &self,
        session: &mut Session,
        mut source: Source,
        mut follower: Follower,
    ) -> anyhow::Result<Exit> {
        let mut snapshot = source.next().await.context("the recording holds no sample")?;
        follower.observe(&snapshot);
        while source.is_replay()
            && let Some(later) = source.next().await
        {
            follower.observe(&later);
            snapshot = later;
        }
        session.label(&snapshot.cluster);
        let since = self.since.map(|since| since.before(snapshot.time));
        let faults = follower.faults(&snapshot, since);
        follower.report(&mut session.out, &snapshot, since, &faults, self.follow)?;
        if !faults.is_empty() {
            session.explain(&snapshot, &faults).await;
        }
        Ok(Exit::of_faults(&faults))
    }

    async fn keep_following(
        &self,
        session: &mut Session,
        mut source: Source,
        mut follower: Follower,
        since: Option<EpochMs>,
    ) -> anyhow::Result<Exit> {
        let (mut interrupted, mut last_faults) = (pin!(interruption()?), None);
        for _ in 0..self.stream.count.unwrap_or(u64::MAX) {
            let snapshot = tokio::select! {
                Some(snapshot) = source.next() => snapshot,
                () = &mut interrupted => break,
            };
            session.label(&snapshot.cluster);
            follower.observe(&snapshot);
            let faults = follower.faults(&snapshot, since);
            if !follower.events.is_empty() || last_faults.as_ref() != Some(&faults) {
                follower.report(&mut session.out, &snapshot, since, &faults, true)?;
            }
            session.out.remark_new_faults(last_faults.insert(faults));
            if session.out.is_closed() {
                break;
            }
        }
        Ok(last_faults.map_or(Exit::CouldNotTell, |faults| Exit::of_faults(&faults)))
    }
}

impl Since {
    fn parse(text: &str) -> Result<Self, String> {
        let wrong = |_| {
            format!(
                "{text:?} is neither a duration, such as 90m, nor a time, such as 2027-01-02T10:00:00Z"
            )
        };
        parse_instant(text)
            .map(Self::Time)
            .or_else(|_| parse_duration(text).map(Self::Ago))
            .map_err(wrong)
    }

    fn before(self, now: EpochMs) -> EpochMs {
        match self {
            Self::Ago(ago) => now.saturating_sub(ago.as_millis() as i64),
            Self::Time(time) => time,
        }
    }
}

impl Follower {
    fn observe(&mut self, snapshot: &Snapshot) {
        if let Some(group) = snapshot.group(&self.name) {
            let past = snapshot.pasts.get(&group.name);
            self.events.extend(self.tracker.observe(snapshot.time, group, past));
        }
    }

    fn faults(&self, snapshot: &Snapshot, since: Option<EpochMs>) -> Vec<Fault> {
        let mut faults = snapshot.faults.clone();
        let past = snapshot.pasts.get(&*self.name);
        // A group that is gone still has its history.
        let has_events = self.has_reported || !self.events.is_empty();
        match snapshot.group(&self.name) {
            Some(group) if group.is_missing() && has_events => {}
            Some(group) => faults.extend(group.membership.as_ref().err().cloned()),
            None => faults.push(Fault::no_such_group(&self.name)),
        }
        faults.extend(past.and_then(|past| match past {
            Err(fault) => Some(fault.clone()),
            Ok(past) => {
                let is_short = since.map_or(past.generations.is_empty(), |since| {
                    past.whole_since.is_none_or(|whole| whole > since)
                });
                let remedy = match past.cut? {
                    Cut::Budget if is_short => "the budget ran out; raise --budget",
                    Cut::Interrupted if is_short || since.is_none() => {
                        "a fetch failed or was too slow; raise --timeout"
                    }
                    _ => return None,
                };
                let message = format!("{OFFSETS_TOPIC} was not read far enough back: {remedy}");
                Some(Fault::new(FaultKind::Unavailable, message))
            }
        }));
        distinct(faults)
    }

    fn report(
        &mut self,
        out: &mut Output,
        snapshot: &Snapshot,
        since: Option<EpochMs>,
        faults: &[Fault],
        is_stream: bool,
    ) -> anyhow::Result<()> {
        let group = snapshot.group(&self.name).ok_or_else(|| Fault::no_such_group(&self.name))?;
        let mut events = std::mem::take(&mut self.events);
        let is_known = self.has_reported || !events.is_empty() || group.state().is_some();
        let is_first = !self.has_reported;
        merge_assignments(&mut events);
        events.retain(|event| since.is_none_or(|since| event.time >= since));
        let is_better = |counted: &Generation| {
            group.generation.is_none_or(|g| !g.exact && g.value < counted.value)
        };
        let report = Report {
            group,
            past: snapshot.pasts.get(&group.name).and_then(|past| past.as_deref().ok()),
            generation: self.tracker.generation().filter(is_better).or(group.generation),
            now: snapshot.time,
            since,
            events: &events,
        };
        let document =
            || Document::new(&snapshot.cluster, snapshot.time, faults, json::body(&report));
        match out.format {
            Format::Json if is_stream => out.json_line(&document())?,
            Format::Json => out.json(&document())?,
            _ if !is_known => {}
            Format::Csv => csv::write(&mut out.data, &events, is_first)?,
            _ => {
                if is_first {
                    self.printer.summary(&mut out.data, &report)?;
                }
                self.printer.events(&mut out.data, &report)?;
            }
        }
        if is_first && is_known && events.is_empty() && !is_stream && out.format == Format::Table {
            out.remark("laggard: no generation was found");
        }
        self.has_reported = is_known;
        Ok(out.data.flush()?)
    }
}
