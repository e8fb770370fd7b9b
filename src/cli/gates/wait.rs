//! `laggard wait`.

use std::time::Duration;

use clap::{ArgGroup, Args, value_parser};

use super::{decide, millis, report};
use crate::analysis::gates::{Condition, Gate, Rule, Timing};
use crate::cli::{Exit, GroupArgs, Session, TopicArgs, parse_interval};
use crate::config::time::parse_duration;
use crate::sample::Wants;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(600);
const DEFAULT_QUIET: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Exits 0 when every goal is met, 1 when the deadline comes first, and 3 when evidence is missing.

Examples:
  laggard -b kafka-1:9092 wait billing --stable --members 12 --caught-up --deadline 5m
  laggard -b kafka-1:9092 wait billing --drained --quiet-for 30s
  laggard -b kafka-1:9092 wait billing --empty";

/// Block until groups are caught up, drained, stable or empty
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("goal").required(true).multiple(true))]
pub struct WaitArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
    /// Until commits pass the ends as they are now; works under traffic
    #[arg(long, group = "goal")]
    caught_up: bool,
    /// Until nothing is left to read, producers are quiet and no transaction is open
    #[arg(long, group = "goal")]
    drained: bool,
    /// How long nothing may have been written, for --drained [default: 5s]
    #[arg(long, value_name = "DURATION", requires = "drained", value_parser = parse_duration)]
    quiet_for: Option<Duration>,
    /// Until the state is Stable
    #[arg(long, group = "goal")]
    stable: bool,
    /// With exactly N members, for --stable
    #[arg(long, value_name = "N", requires = "stable", value_parser = value_parser!(i64).range(1..))]
    members: Option<i64>,
    /// Until there are no members
    #[arg(long, group = "goal", conflicts_with_all = ["stable", "members"])]
    empty: bool,
    /// Ride out faults until then, and give up then [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    deadline: Option<Duration>,
    /// The time between samples
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_interval)]
    interval: Duration,
}

impl WaitArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let scope = self.topics.narrow(self.groups.explicit_scope()?);
        let quiet_ms = millis(self.quiet_for.unwrap_or(DEFAULT_QUIET));
        let goals = [
            self.stable.then_some(Condition::Settled { members: self.members }),
            self.empty.then_some(Condition::Empty),
            self.caught_up.then_some(Condition::CaughtUp),
            self.drained.then_some(Condition::Drained { quiet_ms }),
        ];
        let conditions = goals.into_iter().flatten().collect();
        let timing = Timing {
            window_ms: 0,
            deadline_ms: millis(self.deadline.unwrap_or(DEFAULT_DEADLINE)),
            is_patient: self.deadline.is_some(),
            retries: true,
        };
        anyhow::ensure!(
            !self.drained || quiet_ms == 0 || quiet_ms < timing.deadline_ms,
            "the wait could never end well; make --deadline longer than --quiet-for, which is 5s unless given"
        );
        let ages = self.caught_up || self.drained;
        let members_only = !ages && scope.topics.is_empty();
        let wants = Wants { ages, members_only, ..Wants::default() };
        let source = session.source(scope.clone(), wants, self.interval)?;
        let rule = Rule { name: None, scope: scope.clone(), conditions };
        let verdict = decide(session, source, Gate::new(scope, vec![rule], timing), timing).await?;
        report(session, &verdict).await
    }
}
