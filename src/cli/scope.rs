//! The arguments that select groups, topics and the end of a log.

use anyhow::ensure;
use clap::{Args, ValueEnum};
use regex_lite::Regex;

use crate::model::{Isolation, Scope, TopicScope};

#[derive(Args, Clone, Debug, Default)]
pub struct GroupArgs {
    /// Exact group names
    #[arg(value_name = "GROUP", value_parser = group_name)]
    groups: Vec<String>,
    /// An exact group name; repeatable
    #[arg(long, value_name = "GROUP", value_parser = group_name)]
    group: Vec<String>,
    /// Groups whose names hold a match of this pattern; anchor it with ^ and $; repeatable
    #[arg(long = "match", value_name = "REGEX", value_parser = Regex::new)]
    patterns: Vec<Regex>,
    /// Every group
    #[arg(long, conflicts_with_all = ["groups", "group", "patterns"])]
    all_groups: bool,
}

#[derive(Args, Clone, Debug, Default)]
pub struct TopicArgs {
    /// Only this topic, or some of its partitions; repeatable
    #[arg(long = "topic", value_name = "TOPIC[:0,1]")]
    pub topics: Vec<TopicScope>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum IsolationArg {
    /// The high watermark
    #[value(alias = "read_uncommitted")]
    ReadUncommitted,
    /// The last stable offset
    #[value(alias = "read_committed")]
    ReadCommitted,
}

impl From<IsolationArg> for Isolation {
    fn from(arg: IsolationArg) -> Self {
        match arg {
            IsolationArg::ReadUncommitted => Self::ReadUncommitted,
            IsolationArg::ReadCommitted => Self::ReadCommitted,
        }
    }
}

impl GroupArgs {
    /// For commands that read, which default to every group.
    pub fn scope(&self) -> Scope {
        Scope {
            patterns: self.patterns.clone(),
            ..Scope::named(self.groups.iter().chain(&self.group).map(String::as_str))
        }
    }

    /// For gates and writes, which never default.
    pub fn explicit_scope(&self) -> anyhow::Result<Scope> {
        let scope = self.scope();
        ensure!(
            self.all_groups || !scope.is_all_groups(),
            "name a group, or use --match or --all-groups"
        );
        Ok(scope)
    }
}

impl TopicArgs {
    pub fn narrow(&self, scope: Scope) -> Scope {
        Scope { topics: self.topics.clone(), ..scope }
    }
}

/// An empty name is nearly always a shell variable that was not set.
pub fn group_name(text: &str) -> Result<String, &'static str> {
    match text.len() {
        0 => Err("a group name cannot be empty"),
        32_768.. => Err("a group name has at most 32,767 bytes"),
        _ => Ok(text.to_owned()),
    }
}
