//! A reset as the user puts it together: one value gives both the plan and the command.

use crate::config::time::{parse_duration, parse_instant};
use crate::model::text::{group_argument, instant, shell_word};
use crate::model::{EpochMs, Name, Scope, TopicScope};
use crate::reset::request::{Guards, Request, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Duration,
    Datetime,
    Earliest,
    Latest,
    Shift,
    Offset,
    Group,
    CommittedAt,
}

#[derive(Clone, Debug)]
pub struct Preview {
    pub group: Name,
    /// `None` is every topic that the group has a commit on.
    pub topic: Option<TopicScope>,
    pub guards: Guards,
    target: Target,
    /// The target, as options.
    options: String,
}

impl Choice {
    pub const ALL: [Self; 8] = [
        Self::Duration,
        Self::Datetime,
        Self::Earliest,
        Self::Latest,
        Self::Shift,
        Self::Offset,
        Self::Group,
        Self::CommittedAt,
    ];

    pub fn flag(self) -> &'static str {
        self.facts().0
    }

    pub fn meaning(self) -> &'static str {
        self.facts().1
    }

    /// What to ask for, if it takes a value.
    pub fn prompt(self) -> Option<&'static str> {
        Some(self.facts().2).filter(|prompt| !prompt.is_empty())
    }

    fn facts(self) -> (&'static str, &'static str, &'static str) {
        const TIME: &str = "Time, in UTC unless it has a zone (2027-01-02T10:00)";
        match self {
            Self::Duration => {
                ("--by-duration", "to the first record since some time ago", "How long ago (2h30m)")
            }
            Self::Datetime => ("--to-datetime", "to the first record at or after a time", TIME),
            Self::Earliest => ("--to-earliest", "to the log start, replaying everything", ""),
            Self::Latest => ("--to-latest", "to the end, skipping all that waits", ""),
            Self::Shift => ("--shift-by", "by a number of offsets", "Offsets (-100 goes back)"),
            Self::Offset => ("--to-offset", "to one offset", "Offset"),
            Self::Group => ("--to-group", "to another group's commits", "Group"),
            Self::CommittedAt => ("--to-committed-at", "to its own commits as of a time", TIME),
        }
    }
}

impl Preview {
    /// A duration becomes the instant that it means `now`, so that the command stays the plan's.
    pub fn new(
        group: Name,
        topic: Option<TopicScope>,
        choice: Choice,
        value: &str,
        now: EpochMs,
    ) -> Result<Self, String> {
        let number =
            || value.trim().parse().map_err(|_| format!("{value:?} is not a whole number"));
        let target = match choice {
            Choice::Duration => {
                let ago = parse_duration(value)?.as_millis().try_into().unwrap_or(EpochMs::MAX);
                Target::Time(now.saturating_sub(ago).max(0))
            }
            Choice::Datetime => Target::Time(parse_instant(value)?),
            Choice::Earliest => Target::Earliest,
            Choice::Latest => Target::Latest,
            Choice::Shift => Target::Shift(number()?),
            Choice::Offset if number()? < 0 => return Err("an offset cannot be negative".into()),
            Choice::Offset => Target::Offset(number()?),
            Choice::Group if value.is_empty() => return Err("name the group to copy".into()),
            Choice::Group => Target::Group(value.into()),
            Choice::CommittedAt => Target::CommittedAt(parse_instant(value)?),
        };
        let flag = if choice == Choice::Duration { Choice::Datetime } else { choice }.flag();
        let options = match &target {
            Target::Time(time) | Target::CommittedAt(time) => format!("{flag} {}", instant(*time)),
            Target::Shift(number) | Target::Offset(number) => format!("{flag}={number}"),
            Target::Group(name) => format!("{flag}={}", shell_word(name)),
            _ => flag.to_owned(),
        };
        Ok(Self { group, topic, guards: Guards::default(), target, options })
    }

    pub fn request(&self) -> Request {
        let topics = self.topic.iter().cloned().collect();
        let scope = Scope { topics, ..Scope::named([self.group.clone()]) };
        Request { scope, target: self.target.clone(), guards: self.guards }
    }

    pub fn command(&self) -> String {
        let scope = self.topic.as_ref().map_or_else(
            || "--all-topics".to_owned(),
            |topic| format!("--topic={}", shell_word(&scope_in_words(topic))),
        );
        let Guards { allow_skip, only_backward, clamp, .. } = self.guards;
        let guards = [
            (allow_skip, " --allow-skip"),
            (only_backward, " --only-backward"),
            (clamp, " --clamp"),
        ];
        let guards: String = guards.iter().filter(|guard| guard.0).map(|guard| guard.1).collect();
        let (group, target) = (group_argument(&self.group), &self.options);
        format!("laggard reset-offsets {group} {scope} {target}{guards} --execute")
    }
}

/// `T` or `T:0,1`.
pub fn scope_in_words(scope: &TopicScope) -> String {
    let numbers: Vec<_> = scope.partitions.iter().flatten().map(i32::to_string).collect();
    let colon = if numbers.is_empty() { "" } else { ":" };
    format!("{}{colon}{}", scope.topic, numbers.join(","))
}
