//! What a gate can ask of a group, and the answers that it can get.

use std::fmt;

use crate::analysis::assessment::Severity;
use crate::model::text::duration;
use crate::model::{Fault, Name, Scope};

/// Conditions, and the groups and topics that must meet them.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// No two rules of a gate have the same.
    pub name: Option<Name>,
    pub scope: Scope,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Part of every rule: nothing that the others need is hidden or senseless.
    Complete,
    MaxLag(i64),
    MaxTotalLag(i64),
    MaxAge {
        ms: i64,
    },
    MinMembers(i64),
    Stable,
    MaxRebalances(i64),
    Progress,
    FailOn(Severity),
    /// Part of every gate that has a window.
    Window {
        ms: i64,
    },
    CaughtUp,
    Drained {
        quiet_ms: i64,
    },
    /// Stable, and so in the sample before too.
    Settled {
        members: Option<i64>,
    },
    Empty,
}

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Pass,
    /// More watching will tell. It does not break a window.
    Early,
    /// Not met, but a healthy group is like this for a moment while it restarts.
    Wavering,
    Unknown,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub outcome: Outcome,
    /// What was measured, in the unit of the condition's limit.
    pub value: Option<i64>,
    /// Holds names as the cluster gave them.
    pub seen: String,
    /// What kept it from being known, where a request failed.
    pub fault: Option<Fault>,
    /// It is unknown only until members that are running make their first commit.
    pub awaits_first_commit: bool,
}

/// One condition on one group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub rule: Option<Name>,
    /// `None` for what concerns the gate as a whole.
    pub group: Option<Name>,
    pub condition: Condition,
    pub answer: Answer,
}

impl Condition {
    /// The flag, without its dashes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::MaxLag(_) => "max-lag",
            Self::MaxTotalLag(_) => "max-total-lag",
            Self::MaxAge { .. } => "max-age",
            Self::MinMembers(_) => "min-members",
            Self::Stable | Self::Settled { .. } => "stable",
            Self::MaxRebalances(_) => "max-rebalances",
            Self::Progress => "require-progress",
            Self::FailOn(_) => "fail-on",
            Self::Window { .. } => "for",
            Self::CaughtUp => "caught-up",
            Self::Drained { .. } => "drained",
            Self::Empty => "empty",
        }
    }

    /// The number that `Answer::value` is held against, and the unit of both.
    pub fn limit(self) -> Option<(i64, &'static str)> {
        match self {
            Self::MaxLag(most) | Self::MaxTotalLag(most) => Some((most, "offsets")),
            Self::CaughtUp | Self::Drained { .. } => Some((0, "offsets")),
            Self::MaxAge { ms } | Self::Window { ms } => Some((ms, "ms")),
            Self::MinMembers(count) | Self::Settled { members: Some(count) } => {
                Some((count, "members"))
            }
            Self::Empty => Some((0, "members")),
            Self::MaxRebalances(most) => Some((most, "rebalances")),
            Self::Complete
            | Self::Stable
            | Self::Settled { .. }
            | Self::Progress
            | Self::FailOn(_) => None,
        }
    }

    pub fn is_about_partitions(self) -> bool {
        use Condition::*;
        matches!(
            self,
            MaxLag(_)
                | MaxTotalLag(_)
                | MaxAge { .. }
                | Progress
                | FailOn(_)
                | CaughtUp
                | Drained { .. }
        )
    }

    /// It is judged on an assessment, for which each row must be followed over time.
    pub(super) fn is_assessed(self) -> bool {
        matches!(self, Self::Progress | Self::FailOn(_) | Self::CaughtUp | Self::Drained { .. })
    }

    /// One of those that `wait` waits for.
    pub(super) fn is_goal(self) -> bool {
        matches!(self, Self::CaughtUp | Self::Drained { .. } | Self::Settled { .. } | Self::Empty)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match (*self, self.limit()) {
            (Self::CaughtUp | Self::Drained { .. } | Self::Empty, _) => Ok(()),
            (Self::FailOn(severity), _) => write!(f, " {}", severity.as_str()),
            (Self::Settled { members: Some(count) }, _) => write!(f, " with {count}"),
            (Self::MaxAge { ms } | Self::Window { ms }, _) => write!(f, " {}", duration(ms)),
            (_, Some((limit, _))) => write!(f, " {limit}"),
            (_, None) => Ok(()),
        }
    }
}

impl Answer {
    pub(super) fn new(outcome: Outcome, seen: impl Into<String>) -> Self {
        Self { outcome, value: None, seen: seen.into(), fault: None, awaits_first_commit: false }
    }

    pub(super) fn unknown(why: impl Into<String>) -> Self {
        Self::new(Outcome::Unknown, why)
    }

    pub(super) fn hidden(what: &str, fault: &Fault) -> Self {
        let seen = if what.is_empty() { fault.to_string() } else { format!("{what}: {fault}") };
        Self { fault: Some(fault.clone()), ..Self::unknown(seen) }
    }

    pub(super) fn measured(is_met: bool, value: i64, seen: String) -> Self {
        let outcome = if is_met { Outcome::Pass } else { Outcome::Fail };
        Self { value: Some(value), ..Self::new(outcome, seen) }
    }
}

impl Line {
    pub(super) fn of_gate(condition: Condition, answer: Answer) -> Self {
        Self { rule: None, group: None, condition, answer }
    }
}
