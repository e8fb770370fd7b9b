//! `laggard groups`, with `list` and `describe`.

use std::time::Duration;

use clap::{Args, Subcommand};

use super::{Exit, Format, GroupArgs, Session, TopicArgs, history, unmatched_patterns, write};
use crate::model::{Fault, GroupKind, GroupState};
use crate::report::document::{Document, age_faults_of, distinct, faults_of};
use crate::report::groups::{describe_body, list_body, list_table, write_descriptions};
use crate::report::lag::{columns, existing, metrics, partition_lines};
use crate::report::prometheus;
use crate::report::table::Table;
use crate::sample::Wants;
use crate::sample::log::Depth;

pub(super) const NO_GROUPS: &str =
    "laggard: the cluster has no groups, or none that these credentials may describe";

const LIST_EXAMPLES: &str = "\
Examples:
  laggard -b kafka-1:9092 groups list
  laggard -b kafka-1:9092 groups list --state empty --match '^ci-' -o csv";

const DESCRIBE_EXAMPLES: &str = "\
Examples:
  laggard -b kafka-1:9092 groups describe billing
  laggard -b kafka-1:9092 groups describe billing -o json | jq '.groups[0].generation'";

#[derive(Subcommand)]
pub enum Command {
    List(ListArgs),
    Describe(DescribeArgs),
    #[command(flatten)]
    History(history::GroupsCommand),
    #[command(flatten)]
    Write(write::GroupsCommand),
}

/// List groups of every kind
#[derive(Args, Debug)]
#[command(after_help = LIST_EXAMPLES)]
pub struct ListArgs {
    #[command(flatten)]
    groups: GroupArgs,
    /// Only groups in these states, such as stable,empty
    #[arg(long, value_name = "STATE", value_delimiter = ',', value_parser = state)]
    state: Vec<GroupState>,
    /// Only groups of these types: classic, consumer, share, streams
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = kind)]
    kinds: Vec<GroupKind>,
}

/// Show groups in full: state, generation, members, partitions and age
#[derive(Args, Debug)]
#[command(after_help = DESCRIBE_EXAMPLES)]
pub struct DescribeArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
}

impl Command {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        match self {
            Self::List(args) => args.run(session).await,
            Self::Describe(args) => args.run(session).await,
            Self::History(command) => command.run(session).await,
            Self::Write(command) => command.run(session).await,
        }
    }
}

impl ListArgs {
    async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let scope = self.groups.scope();
        let mut snapshot =
            session.snapshot(&scope, Wants { members_only: true, ..Wants::default() }).await?;
        // Undecodable member bytes spoil nothing that a list shows.
        let undescribed =
            snapshot.groups.iter().filter_map(|group| group.membership.as_ref().err());
        let faults = snapshot.faults.iter().chain(undescribed).cloned();
        let faults: Vec<Fault> = distinct(faults.chain(unmatched_patterns(&scope, &snapshot)));
        let is_empty = snapshot.groups.is_empty();
        // A group whose state or type is unknown might be one of those asked for.
        snapshot.groups.retain(|group| {
            (self.state.is_empty() || group.state().is_none_or(|state| self.state.contains(state)))
                && (self.kinds.is_empty()
                    || group.kind.is_none_or(|kind| self.kinds.contains(&kind)))
        });
        let out = &mut session.out;
        match out.format {
            Format::Json => out.json(&Document::new(
                &snapshot.cluster,
                snapshot.time,
                &faults,
                list_body(&snapshot),
            ))?,
            Format::Prometheus => {
                prometheus::completeness(&mut out.data, &snapshot.cluster, faults.is_empty())?;
                metrics::write_groups(&mut out.data, &snapshot)?;
            }
            Format::Table if is_empty && faults.is_empty() => out.remark(NO_GROUPS),
            Format::Table if is_empty => {}
            Format::Table | Format::Csv => out.table(&list_table(), existing(&snapshot))?,
        }
        session.explain(&snapshot, &faults).await;
        Ok(Exit::of_faults(&faults))
    }
}

impl DescribeArgs {
    async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let scope = self.topics.narrow(self.groups.scope());
        // No further back than the present generation and the last commits.
        let depth = Depth { reach: Some(Duration::ZERO), ..Depth::default() };
        let wants = Wants { ages: true, pasts: true, depth, ..Wants::default() };
        let snapshot = session.snapshot(&scope, wants).await?;
        let faults = [faults_of(&snapshot), unmatched_patterns(&scope, &snapshot)].concat();
        let out = &mut session.out;
        match out.format {
            Format::Json => out.json(&Document::new(
                &snapshot.cluster,
                snapshot.time,
                &faults,
                describe_body(&snapshot),
            ))?,
            Format::Prometheus => metrics::write(&mut out.data, &snapshot, faults.is_empty())?,
            Format::Csv => {
                let lines = existing(&snapshot).flat_map(partition_lines);
                out.table(&Table(columns::partitions(&snapshot, true)), lines)?;
            }
            Format::Table if snapshot.groups.is_empty() && faults.is_empty() => {
                out.remark(NO_GROUPS)
            }
            Format::Table => write_descriptions(&mut out.data, &snapshot, out.layout)?,
        }
        // Ages and exact generations are extras here: a fault costs those values, not the answer.
        let unread_pasts = snapshot.pasts.values().filter_map(|past| past.as_ref().err()).cloned();
        let extras = age_faults_of(&snapshot.groups).into_iter().chain(unread_pasts);
        session.explain(&snapshot, &distinct(faults.iter().cloned().chain(extras))).await;
        Ok(Exit::of_faults(&faults))
    }
}

fn kind(text: &str) -> Result<GroupKind, &'static str> {
    GroupKind::parse(text).ok_or("the types are classic, consumer, share and streams")
}

fn state(text: &str) -> Result<GroupState, &'static str> {
    match GroupState::parse(text) {
        GroupState::Other(_) => Err(
            "the states are Empty, Stable, PreparingRebalance, CompletingRebalance, Assigning, Reconciling, NotReady and Dead",
        ),
        state => Ok(state),
    }
}
