//! `laggard lag`.

use std::io::Write;

use anyhow::ensure;
use clap::{Args, ValueEnum};

use super::{Exit, Format, GroupArgs, Session, TopicArgs, unmatched_patterns};
use crate::analysis::lag::Total;
use crate::model::{Fault, FaultKind, Isolation, Scope, Snapshot};
use crate::report::document::{Document, age_faults_of, distinct, faults_of};
use crate::report::groups::{existing, lag_in_words};
use crate::report::lag::{By, Lines, Selection, Sort, columns, json, metrics};
use crate::report::table::Table;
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
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum IsolationArg {
    /// The high watermark
    #[value(alias = "read_uncommitted")]
    ReadUncommitted,
    /// The last stable offset
    #[value(alias = "read_committed")]
    ReadCommitted,
}

impl LagArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let filters = self.by.is_some() || self.min_lag.is_some() || self.top.is_some();
        ensure!(
            !(filters && session.out.format == Format::Prometheus),
            "-o prometheus writes every series, and cannot take --by, --min-lag or --top"
        );
        let scope = self.topics.narrow(self.groups.scope());
        let snapshot = session.snapshot(&scope, self.wants()).await?;
        let snapshot = without_bystanders(snapshot, &scope);
        let faults = faults(&snapshot, &scope);
        self.print(session, &snapshot, &scope, &faults)?;
        session.explain(&snapshot, &faults).await;
        // Freeing a million rows takes longer than the exit that follows.
        std::mem::forget(snapshot);
        Ok(Exit::of_faults(&faults))
    }

    fn ages(&self) -> bool {
        self.age || self.sort == Some(Sort::Age)
    }

    fn wants(&self) -> Wants {
        let isolation = match self.isolation {
            IsolationArg::ReadUncommitted => Isolation::ReadUncommitted,
            IsolationArg::ReadCommitted => Isolation::ReadCommitted,
        };
        Wants { isolation, ages: self.ages(), ..Wants::default() }
    }

    fn selection(&self, scope: &Scope) -> Selection {
        Selection {
            by: self.by.unwrap_or(if scope.groups.is_empty() { By::Group } else { By::Partition }),
            min_lag: self.min_lag,
            sort: self.sort.unwrap_or(if self.top.is_some() { Sort::Lag } else { Sort::Name }),
            top: self.top.map(Into::into),
        }
    }

    fn print(
        &self,
        session: &mut Session,
        snapshot: &Snapshot,
        scope: &Scope,
        faults: &[Fault],
    ) -> anyhow::Result<()> {
        let out = &mut session.out;
        if out.format == Format::Prometheus {
            return Ok(metrics::write(&mut out.data, snapshot, faults.is_empty())?);
        }
        let selection = self.selection(scope);
        let lines = selection.lines(snapshot);
        match (out.format, &lines) {
            (Format::Json, _) => {
                let body = json::body(snapshot, &lines, self.by);
                out.json(&Document::new(&snapshot.cluster, snapshot.time, faults, body))?;
            }
            (Format::Table, _) if existing(snapshot).next().is_none() => {
                if faults.is_empty() {
                    out.remark(super::groups::NO_GROUPS);
                }
            }
            (_, Lines::Partitions(lines)) => {
                out.table(
                    &Table(columns::partitions(snapshot, self.ages())),
                    lines.iter().copied(),
                )?;
                // Totals are remarks, so that a script can sum the LAG column.
                let named = existing(snapshot).filter(|group| scope.groups.contains(&group.name));
                for group in named
                    .filter(|group| out.format == Format::Table && group.consumes())
                    .collect::<Vec<_>>()
                {
                    let state = group.state().map_or("?", |state| state.as_str());
                    let lag = lag_in_words(&Total::of_group(snapshot, group));
                    out.remark(format_args!("{} ({state}): lag {lag}", group.name));
                }
            }
            (_, Lines::Sums(lines)) => {
                out.table(&Table(columns::sums(selection.by, self.ages())), lines.iter())?
            }
        }
        Ok(out.data.flush()?)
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
        [faults_of(snapshot), age_faults_of(snapshot), unmatched_patterns(scope, snapshot)]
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
