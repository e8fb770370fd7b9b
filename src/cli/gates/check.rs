//! `laggard check`.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{Args, ValueHint};

use super::limits::Limits;
use super::rules_file::{self, RulesFile};
use super::{decide, millis, report};
use crate::analysis::assessment::Severity;
use crate::analysis::gates::{Condition, Ending, Gate, Rule, Timing, Verdict};
use crate::cli::{Exit, GroupArgs, IsolationArg, Session, TopicArgs, parse_interval};
use crate::config::time::parse_duration;
use crate::model::{Scope, TopicScope};
use crate::report::gates::junit;
use crate::sample::{Source, Wants};

/// Added to two windows, for the default deadline. A stall can take over a minute to prove.
const TIME_TO_DECIDE: Duration = Duration::from_secs(120);

const EXAMPLES: &str = "\
With no condition, it is --fail-on warning.
Exits 0 when every condition is met, 1 on a proven violation, and 3 when evidence is missing.

Examples:
  laggard -b kafka-1:9092 check billing --max-lag 1000 --max-age 2m
  laggard -b kafka-1:9092 check billing --stable --require-progress --for 1m --deadline 5m
  laggard -b kafka-1:9092 check --rules gates.toml --junit report.xml";

/// Pass or fail a pipeline on the health of groups
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct CheckArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
    /// Conditions for each group, from a TOML file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    rules: Option<PathBuf>,
    /// Pass only after the conditions have held this long without a break
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    window: Option<Duration>,
    /// Ride out faults until then, and give up then [default: twice --for, plus 2m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    deadline: Option<Duration>,
    /// After a violation, start --for again and go on until --deadline
    #[arg(long)]
    retry: bool,
    /// The time between samples
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_interval)]
    interval: Duration,
    /// The end that lag is measured to
    #[arg(long, default_value = "read-uncommitted")]
    isolation: IsolationArg,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    junit: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
}

impl CheckArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let given = self.groups.explicit_scope();
        let file = self.rules.as_ref().map(|path| rules_file::read(path, given.is_ok()));
        let file = file.transpose()?.unwrap_or_default();
        let timing = self.timing(&file)?;
        let scope = if self.rules.is_some() {
            given.unwrap_or_else(|_| union(&file.rules))
        } else {
            given?
        };
        let rules = self.with_flags(file.rules);
        let scope = Scope { topics: topics_of(&rules), ..scope };
        let conditions: Vec<_> = rules.iter().flat_map(|rule| rule.conditions.clone()).collect();
        ensure!(
            timing.window_ms > 0
                || session.replay.is_some()
                || !conditions.iter().any(counts_rebalances),
            "max-rebalances counts while watching; add --for, such as --for 2m"
        );

        let wants = self.wants(session, &conditions)?;
        let source = session.source(scope.clone(), wants, self.interval)?;
        // Made first, so that a wrong path is found at once and no earlier report outlives a crash.
        let junit = self.junit.as_ref().map(|path| {
            let failure = format!("cannot write {path:?}");
            File::create(path).map(|file| (file, failure.clone())).context(failure)
        });
        let junit = junit.transpose()?;
        let gate = Gate::new(scope, rules, timing);
        let verdict = match source.is_replay() && timing.window_ms == 0 && !self.retry {
            true => judge_last(session, source, gate).await,
            false => decide(session, source, gate, timing).await?,
        };
        let exit = report(session, &verdict).await?;
        if let Some((file, failure)) = junit {
            junit::write(BufWriter::new(file), &verdict).context(failure)?;
        }
        Ok(exit)
    }

    fn timing(&self, file: &RulesFile) -> anyhow::Result<Timing> {
        let window = self.window.or(file.window).unwrap_or_default();
        let chosen = self.deadline.or(file.deadline);
        let deadline = chosen.unwrap_or(2 * window + TIME_TO_DECIDE.max(2 * self.interval));
        ensure!(
            window.is_zero() || deadline > window,
            "the gate could never pass; make --deadline longer than --for"
        );
        Ok(Timing {
            window_ms: millis(window),
            deadline_ms: millis(deadline),
            is_patient: chosen.is_some(),
            retries: self.retry,
        })
    }

    /// The flags are one more rule, for every group in scope.
    fn with_flags(&self, mut rules: Vec<Rule>) -> Vec<Rule> {
        let mut conditions = self.limits.conditions();
        if conditions.is_empty() && rules.is_empty() {
            conditions.push(Condition::FailOn(Severity::Warning));
        }
        rules.extend((!conditions.is_empty()).then(|| Rule { conditions, ..Rule::default() }));
        for rule in rules.iter_mut().filter(|rule| rule.scope.topics.is_empty()) {
            rule.scope.topics.clone_from(&self.topics.topics);
        }
        rules
    }

    fn wants(&self, session: &mut Session, conditions: &[Condition]) -> anyhow::Result<Wants> {
        let wants = if conditions.iter().any(|it| matches!(it, Condition::FailOn(_))) {
            session.wants_everything()?
        } else {
            let tolerated =
                |it: &Condition| if let Condition::MaxLag(most) = *it { most } else { 0 };
            let of_partitions = conditions.iter().filter(|it| it.is_about_partitions());
            let tolerated = of_partitions.map(tolerated).min();
            Wants {
                // Also for lag alone: only reading the log shows that a tail holds no record.
                ages: tolerated.is_some(),
                ages_above_lag: tolerated.unwrap_or(0),
                pasts: conditions
                    .iter()
                    .any(|it| counts_rebalances(it) || *it == Condition::Progress),
                ..Wants::default()
            }
        };
        Ok(Wants { isolation: self.isolation.into(), ..wants })
    }
}

fn counts_rebalances(condition: &Condition) -> bool {
    matches!(condition, Condition::MaxRebalances(_))
}

fn union(rules: &[Rule]) -> Scope {
    Scope {
        patterns: rules.iter().flat_map(|rule| rule.scope.patterns.clone()).collect(),
        ..Scope::named(rules.iter().flat_map(|rule| rule.scope.groups.clone()))
    }
}

/// None, which is every topic, unless each rule names some.
fn topics_of(rules: &[Rule]) -> Vec<TopicScope> {
    let topics = rules.iter().map(|rule| &rule.scope.topics);
    if topics.clone().any(Vec::is_empty) { Vec::new() } else { topics.flatten().cloned().collect() }
}

/// As `lag` does, it answers for the end of the recording. All before that is evidence.
async fn judge_last(session: &mut Session, mut source: Source, mut gate: Gate) -> Verdict {
    let mut last = None;
    while let Some(snapshot) = source.next().await {
        session.label(&snapshot.cluster);
        last.replace(snapshot).into_iter().for_each(|earlier| gate.learn(earlier));
    }
    last.and_then(|last| gate.observe(last))
        .unwrap_or_else(|| gate.conclude(Ending::EndOfRecording))
}
