//! The conditions of `check`, as its flags give them.

use std::time::Duration;

use clap::{Args, value_parser};

use super::millis;
use crate::analysis::assessment::Severity;
use crate::analysis::gates::Condition;
use crate::config::time::parse_duration;

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Conditions")]
pub struct Limits {
    /// No partition lags by more than N offsets
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(0..))]
    pub max_lag: Option<i64>,
    /// Each group's partitions together lag by at most N offsets
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(0..))]
    pub max_total_lag: Option<i64>,
    /// No unread record is older; needs Read on the topics
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub max_age: Option<Duration>,
    /// The group has at least N members
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(0..))]
    pub min_members: Option<i64>,
    /// The group's state is Stable
    #[arg(long)]
    pub stable: bool,
    /// At most N generations begin during --for
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(0..))]
    pub max_rebalances: Option<i64>,
    /// Commits move wherever records wait
    #[arg(long)]
    pub require_progress: bool,
    /// `diagnose` finds nothing this severe: info, warning or critical
    #[arg(long, value_name = "SEVERITY", value_parser = parse_severity)]
    pub fail_on: Option<Severity>,
}

impl Limits {
    pub fn conditions(&self) -> Vec<Condition> {
        let conditions = [
            self.max_lag.map(Condition::MaxLag),
            self.max_total_lag.map(Condition::MaxTotalLag),
            self.max_age.map(|age| Condition::MaxAge { ms: millis(age) }),
            self.min_members.map(Condition::MinMembers),
            self.stable.then_some(Condition::Stable),
            self.max_rebalances.map(Condition::MaxRebalances),
            self.require_progress.then_some(Condition::Progress),
            self.fail_on.map(Condition::FailOn),
        ];
        conditions.into_iter().flatten().collect()
    }
}

pub fn parse_severity(text: &str) -> Result<Severity, String> {
    let mut all = [Severity::Info, Severity::Warning, Severity::Critical].into_iter();
    all.find(|severity| severity.as_str().eq_ignore_ascii_case(text.trim()))
        .ok_or_else(|| format!("{text:?} is not a severity; write info, warning or critical"))
}
