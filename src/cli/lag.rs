//! `laggard lag`.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use anyhow::ensure;
use clap::Args;

use super::groups::NO_GROUPS;
use super::{
    Exit, Format, GroupArgs, IsolationArg, Output, Session, StreamArgs, TopicArgs, interruption,
    unmatched_patterns,
};
use crate::analysis::assessment::{Assessment, Flow};
use crate::analysis::history::History;
use crate::analysis::lag::Total;
use crate::model::{Fault, FaultKind, Scope, Snapshot};
use crate::report::document::{Document, age_faults_of, distinct, faults_of};
use crate::report::groups::lag_in_words;
use crate::report::lag::flows::{Flows, add_columns};
use crate::report::lag::json::Entries;
use crate::report::lag::{By, Lines, Selection, Sort, columns, existing, metrics};
use crate::report::table::{Column, Table};
use crate::sample::Wants;

const EXAMPLES: &str = "\
Examples:
  laggard -b kafka-1:9092 lag                   every group
  laggard -b kafka-1:9092 lag billing --age     each partition, and how long it has waited
  laggard -b kafka-1:9092 lag --top 10          the ten groups furthest behind
  laggard -b kafka-1:9092 lag billing --watch   rates, trend and time to catch up
  laggard --demo lag -o prometheus";

/// Show how far behind groups are
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("interval", |arg| arg.requires("watch")))]
#[command(mut_arg("count", |arg| arg.requires("watch")))]
pub struct LagArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
    /// What a line is [default: partition when groups are named, else group]
    #[arg(long)]
    by: Option<By>,
    /// Leave out lines known to lag by less
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    min_lag: Option<i64>,
    /// The order of lines [default: lag with --top, else name]
    #[arg(long)]
    sort: Option<Sort>,
    /// Only the first N lines
    #[arg(long, value_name = "N")]
    top: Option<std::num::NonZeroUsize>,
    /// The end that lag is measured to
    #[arg(long, default_value = "read-uncommitted")]
    isolation: IsolationArg,
    /// Also read how long each first unread record has waited; needs Read on the topics
    #[arg(long)]
    age: bool,
    /// Keep sampling, and add rates in and out, the trend and the time to catch up
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    stream: StreamArgs,
}

/// One sample to print.
#[derive(Clone, Copy)]
struct Page<'a> {
    snapshot: &'a Snapshot,
    faults: &'a [Fault],
    /// Under `--watch`.
    flows: Option<Flows<'a>>,
    is_first: bool,
}

impl LagArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let filters = self.by.is_some() || self.min_lag.is_some() || self.top.is_some();
        ensure!(
            !((filters || self.watch) && session.out.format == Format::Prometheus),
            "-o prometheus writes every series once, and cannot take --by, --min-lag, --top or --watch"
        );
        let scope = self.topics.narrow(self.groups.scope());
        if self.watch {
            self.keep_watching(session, &scope).await
        } else {
            self.once(session, &scope).await
        }
    }

    async fn once(&self, session: &mut Session, scope: &Scope) -> anyhow::Result<Exit> {
        let snapshot = without_bystanders(session.snapshot(scope, self.wants()).await?, scope);
        let faults = faults(&snapshot, scope);
        let out = &mut session.out;
        self.print(
            out,
            scope,
            Page { snapshot: &snapshot, faults: &faults, flows: None, is_first: true },
        )?;
        if out.format == Format::Table {
            self.remark_on_totals(out, scope, &snapshot);
        }
        if snapshot.groups.is_empty() && faults.is_empty() {
            out.remark(NO_GROUPS);
        }
        session.explain(&snapshot, &faults).await;
        // Freeing a million rows takes longer than the exit that follows.
        std::mem::forget(snapshot);
        Ok(Exit::of_faults(&faults))
    }

    /// Exits with "could not tell" if any sample had a gap.
    async fn keep_watching(&self, session: &mut Session, scope: &Scope) -> anyhow::Result<Exit> {
        let mut source = session.source(scope.clone(), self.wants(), self.stream.interval)?;
        let mut interrupted = pin!(interruption()?);
        let (mut history, mut exit) = (History::default(), Exit::Done);
        for taken in 0..self.stream.count.unwrap_or(u64::MAX) {
            let next = tokio::select! {
                biased;
                () = &mut interrupted => None,
                next = source.next() => next,
            };
            let Some(snapshot) = next else { break };
            session.label(&snapshot.cluster);
            history.push(Arc::new(without_bystanders(snapshot, scope)));
            let assessment = Assessment::measure(&history);
            let (snapshot, flows) = (&*assessment.snapshot, Some(Flows(&assessment)));
            let faults = faults(snapshot, scope);
            self.print(
                &mut session.out,
                scope,
                Page { snapshot, faults: &faults, flows, is_first: taken == 0 },
            )?;
            session.out.remark_new_faults(&faults);
            if taken == 0 {
                session.suggest_missing(snapshot).await;
            }
            if !faults.is_empty() {
                exit = Exit::CouldNotTell;
            }
            if session.out.is_closed() {
                break;
            }
        }
        Ok(exit)
    }

    fn ages(&self) -> bool {
        self.age || self.sort == Some(Sort::Age)
    }

    fn wants(&self) -> Wants {
        Wants { isolation: self.isolation.into(), ages: self.ages(), ..Wants::default() }
    }

    fn selection(&self, scope: &Scope) -> Selection {
        Selection {
            by: self.by.unwrap_or(if scope.groups.is_empty() { By::Group } else { By::Partition }),
            min_lag: self.min_lag,
            sort: self.sort.unwrap_or(if self.top.is_some() { Sort::Lag } else { Sort::Name }),
            top: self.top.map(Into::into),
        }
    }

    fn print(&self, out: &mut Output, scope: &Scope, page: Page<'_>) -> io::Result<()> {
        let Page { snapshot, faults, flows, .. } = page;
        if out.format == Format::Prometheus {
            return metrics::write(&mut out.data, snapshot, faults.is_empty());
        }
        let selection = self.selection(scope);
        match (out.format, &selection.lines(snapshot)) {
            (Format::Json, lines) => {
                let body = Entries { snapshot, flows }.body(lines, self.by);
                let document = Document::new(&snapshot.cluster, snapshot.time, faults, body);
                if self.watch { out.json_line(&document) } else { out.json(&document) }
            }
            (Format::Table, _) if existing(snapshot).next().is_none() && !self.watch => Ok(()),
            (_, Lines::Partitions(lines)) => {
                let columns = columns::partitions(snapshot, self.ages());
                page.tabulate(out, columns, lines.iter().copied(), Flows::of_partition)
            }
            (_, Lines::Sums(lines)) => page.tabulate(
                out,
                columns::sums(selection.by, self.ages()),
                lines.iter(),
                Flows::of_sum,
            ),
        }
    }

    /// Totals are remarks, so that a script can sum the LAG column.
    fn remark_on_totals(&self, out: &mut Output, scope: &Scope, snapshot: &Snapshot) {
        let shows_partitions = self.selection(scope).by == By::Partition;
        let named = existing(snapshot).filter(|group| scope.groups.contains(&group.name));
        for group in named.filter(|group| shows_partitions && group.consumes()) {
            let state = group.state().map_or("?", |state| state.as_str());
            let lag = lag_in_words(&Total::of_group(snapshot, group));
            out.remark(format_args!("{} ({state}): lag {lag}", group.name));
        }
    }
}

impl<'a> Page<'a> {
    fn tabulate<R: Copy + 'a>(
        self,
        out: &mut Output,
        mut columns: Vec<Column<'a, R>>,
        rows: impl Iterator<Item = R> + Clone,
        flow: fn(Flows<'a>, R) -> Flow,
    ) -> io::Result<()> {
        if let Some(flows) = self.flows {
            add_columns(&mut columns, self.snapshot.time, move |row| flow(flows, row));
        }
        out.next_table(&Table(columns), rows, self.is_first)
    }
}

/// Under `--topic`, a group that was not named and does not read the topic is of no interest.
fn without_bystanders(mut snapshot: Snapshot, scope: &Scope) -> Snapshot {
    if !scope.topics.is_empty() {
        snapshot.groups.retain(|group| {
            !group.rows.is_empty()
                || group.faults().next().is_some()
                || scope.groups.contains(&group.name)
        });
    }
    snapshot
}

fn faults(snapshot: &Snapshot, scope: &Scope) -> Vec<Fault> {
    let mut faults = distinct(
        [faults_of(snapshot), age_faults_of(&snapshot.groups), unmatched_patterns(scope, snapshot)]
            .concat(),
    );
    if faults.is_empty()
        && !scope.topics.is_empty()
        && snapshot.groups.iter().all(|g| g.rows.is_empty())
    {
        faults.push(Fault::new(
            FaultKind::NotFound,
            "no group in scope reads or has committed what --topic names",
        ));
    }
    faults
}
