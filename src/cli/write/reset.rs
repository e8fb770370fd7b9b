//! `laggard reset-offsets`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::{Args, ValueHint};

use super::options::{GuardArgs, ModeArgs, WaitArgs};
use super::run::Job;
use crate::cli::{Exit, Format, GroupArgs, Output, Session, TopicArgs, group_name};
use crate::config::read_text;
use crate::config::time::{parse_duration, parse_instant};
use crate::model::text::{instant, shell_word};
use crate::model::{EpochMs, Offset, Scope};
use crate::reset::plan::{Plan, Status, some_of};
use crate::reset::request::{Guards, Request, Target};
use crate::reset::{offsets_file, plan_file};
use crate::sample;

const EXAMPLES: &str = "\
Examples:
  laggard -b kafka-1:9092 reset-offsets billing --topic payments --by-duration 3h
  laggard -b kafka-1:9092 reset-offsets billing --all-topics --to-earliest --wait-empty 5m --execute
  laggard -b kafka-1:9092 reset-offsets billing --all-topics --to-current --export > backup.csv
  laggard -b kafka-1:9092 reset-offsets billing-v2 --to-group billing --create --execute
  laggard -b kafka-1:9092 reset-offsets billing --topic payments --to-datetime 2027-01-02 --plan p.json
  laggard -b kafka-1:9092 reset-offsets --apply p.json --execute";

/// Move a group's offsets by a rule: previewed, guarded, journalled and read back
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct ResetArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
    /// Every partition on which the group has a commit
    #[arg(long, conflicts_with = "topics")]
    all_topics: bool,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    mode: ModeArgs,
    /// Print the new offsets as CSV for --from-file; with --execute they are also written
    #[arg(long, help_heading = "Mode")]
    export: bool,
    /// Save the resolved offsets for review and a later --apply
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Mode")]
    #[arg(conflicts_with_all = ["execute", "apply"])]
    plan: Option<PathBuf>,
    #[command(flatten)]
    guards: GuardArgs,
    /// Only partitions whose commit is before the log start or past the end
    #[arg(long, help_heading = "Guards")]
    only_out_of_range: bool,
    #[command(flatten)]
    wait: WaitArgs,
}

#[derive(Args, Debug)]
#[group(required = true, multiple = false)]
#[command(next_help_heading = "Target")]
struct TargetArgs {
    /// The log start
    #[arg(long)]
    to_earliest: bool,
    /// The end of the log, skipping everything unread
    #[arg(long)]
    to_latest: bool,
    /// The present commit, or the end where there is none
    #[arg(long)]
    to_current: bool,
    /// This offset
    #[arg(long, value_name = "OFFSET", allow_negative_numbers = true)]
    to_offset: Option<Offset>,
    /// The commit plus N, which may be negative
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    shift_by: Option<i64>,
    /// The first record at or after this time; UTC unless it has a zone
    #[arg(long, value_name = "TIME", value_parser = parse_instant)]
    to_datetime: Option<EpochMs>,
    /// The first record at or after this long ago, such as 3h or PT3H
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    by_duration: Option<Duration>,
    /// The offsets in a CSV of [group,]topic,partition,offset
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    from_file: Option<PathBuf>,
    /// The commits of this other group
    #[arg(long, value_name = "SOURCE", value_parser = group_name)]
    to_group: Option<String>,
    /// The group's own commits as they were at this time; needs Read on __consumer_offsets
    #[arg(long, value_name = "TIME", value_parser = parse_instant)]
    to_committed_at: Option<EpochMs>,
    /// The offsets of a plan saved with --plan; it needs --execute too
    #[arg(long, value_name = "PLAN", value_hint = ValueHint::FilePath)]
    apply: Option<PathBuf>,
}

impl ResetArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        ensure!(
            !self.export || session.out.format != Format::Json,
            "--export prints CSV, and cannot take -o json"
        );
        let job = Job {
            request: self.request(&mut session.out)?,
            mode: &self.mode,
            wait: &self.wait,
            save: None,
        };
        let written = job.perform(session, !self.export).await?;
        let (plan, request) = (&written.plan, &job.request);
        let accepted = !matches!(job.report(plan).status(), Status::Refused | Status::Partial);
        let out = &mut session.out;
        if self.export && accepted {
            let named = self.groups.scope();
            let one_group = named.groups.len() == 1 && !named.needs_listing();
            out.data.write_all(offsets_file::export(plan, !one_group).as_bytes())?;
        } else if self.export {
            job.report(plan).write_text(&mut std::io::stderr(), Default::default()).ok();
        } else {
            job.print(out, &written, None)?;
        }
        let exit = job.conclude(session, &written).await;
        if let Some(path) = self.plan.as_deref().filter(|_| accepted) {
            save_plan(path, plan, request)?;
            let apply = format!("reset-offsets --apply {}", shell_word(&path.to_string_lossy()));
            let apply = self.mode.command(&session.connection, &apply);
            session.out.remark(format_args!("The plan is saved. To apply it: {apply}"));
        }
        Ok(exit)
    }

    fn request(&self, out: &mut Output) -> anyhow::Result<Request> {
        let guards = Guards { only_out_of_range: self.only_out_of_range, ..self.guards.guards() };
        if let Some(path) = &self.target.apply {
            return self.saved_plan(path, guards);
        }
        let mut scope = self.topics.narrow(self.groups.explicit_scope()?);
        let mut target = self.target.target(&scope)?;
        match &mut target {
            Target::Listed(listing) => {
                let others = listing.groups.extract_if(.., |group, _| !scope.has_group(group));
                let others = some_of(others.map(|(group, _)| format!("{group:?}")));
                if !others.is_empty() {
                    out.remark(format_args!("Warning: the file's rows for {others} are left out"));
                }
                (scope.groups, scope.patterns) = (listing.groups.keys().cloned().collect(), vec![]);
            }
            Target::Group(source) => ensure!(
                !scope.groups.contains(source),
                "--to-group names the group to copy from, so it must differ from the one to reset"
            ),
            Target::CommittedAt(time) => {
                ensure!(
                    *time <= sample::now(),
                    "--to-committed-at {} is in the future",
                    instant(*time)
                );
            }
            _ => ensure!(
                self.all_topics || !scope.topics.is_empty(),
                "name the topics with --topic, or give --all-topics"
            ),
        }
        Ok(Request { scope, target, guards })
    }

    fn saved_plan(&self, path: &Path, given: Guards) -> anyhow::Result<Request> {
        let text = read_text(path, offsets_file::MAX_BYTES)?;
        let (mut listing, guards) = plan_file::parse(&path.to_string_lossy(), &text)?;
        let named = self.groups.scope();
        if let Some(absent) = named.groups.iter().find(|it| !listing.groups.contains_key(*it)) {
            bail!("the plan {path:?} has nothing for group {absent:?}");
        }
        listing.groups.retain(|group, _| named.has_group(group));
        ensure!(!listing.groups.is_empty(), "no group in the plan {path:?} matches");
        let scope = self.topics.narrow(Scope::named(listing.groups.keys().cloned()));
        Ok(Request { scope, target: Target::Listed(listing), guards: guards.with(given) })
    }
}

impl TargetArgs {
    fn target(&self, scope: &Scope) -> anyhow::Result<Target> {
        if let Some(path) = &self.from_file {
            let text = read_text(path, offsets_file::MAX_BYTES)?;
            return Ok(Target::Listed(offsets_file::parse(&path.to_string_lossy(), &text, scope)?));
        }
        let ago = |ago: Duration| Target::Time((sample::now() - ago.as_millis() as EpochMs).max(0));
        let targets = [
            self.to_earliest.then_some(Target::Earliest),
            self.to_latest.then_some(Target::Latest),
            self.to_current.then_some(Target::Current),
            self.to_offset.map(Target::Offset),
            self.shift_by.map(Target::Shift),
            self.to_datetime.map(Target::Time),
            self.by_duration.map(ago),
            self.to_group.as_deref().map(|source| Target::Group(source.into())),
            self.to_committed_at.map(Target::CommittedAt),
        ];
        targets.into_iter().flatten().next().context("give a target, such as --to-earliest")
    }
}

fn save_plan(path: &Path, plan: &Plan, request: &Request) -> anyhow::Result<()> {
    let text = plan_file::to_text(plan, request.guards, request.target.to_string())?;
    std::fs::write(path, text).with_context(|| format!("cannot save the plan to {path:?}"))
}
