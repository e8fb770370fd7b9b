//! The TOML rules file of `check`. Whatever is wrong in it is an error with its line.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use regex_lite::Regex;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::limits::{Limits, parse_severity};
use crate::analysis::gates::Rule;
use crate::cli::group_name;
use crate::config::read_text;
use crate::config::time::parse_duration;
use crate::model::Scope;

const VERSION: i64 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct RulesFile {
    pub window: Option<Duration>,
    pub deadline: Option<Duration>,
    /// One that names no group covers every group.
    pub rules: Vec<Rule>,
}

/// Values are checked by hand, so that an error can say what to write instead.
type Field = Option<Spanned<Value>>;

#[derive(Deserialize)]
struct Versioned {
    version: Field,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "version")]
    _version: Field,
    #[serde(rename = "for")]
    window: Field,
    deadline: Field,
    #[serde(default, alias = "rules")]
    rule: Vec<Spanned<WrittenRule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenRule {
    name: Field,
    #[serde(alias = "group")]
    groups: Field,
    #[serde(rename = "match")]
    patterns: Field,
    #[serde(alias = "topic")]
    topics: Field,
    #[serde(alias = "max_lag")]
    max_lag: Field,
    #[serde(alias = "max_total_lag")]
    max_total_lag: Field,
    #[serde(alias = "max_age")]
    max_age: Field,
    #[serde(alias = "min_members")]
    min_members: Field,
    stable: Field,
    #[serde(alias = "max_rebalances")]
    max_rebalances: Field,
    #[serde(alias = "require_progress")]
    require_progress: Field,
    #[serde(alias = "fail_on")]
    fail_on: Field,
}

struct Source<'a> {
    text: &'a str,
}

/// Unless `groups_given` on the command line, each rule must say which groups it is for.
pub fn read(path: &Path, groups_given: bool) -> anyhow::Result<RulesFile> {
    parse(&read_text(path, MAX_BYTES)?, groups_given)
        .with_context(|| format!("cannot use {path:?}"))
}

pub fn parse(text: &str, groups_given: bool) -> anyhow::Result<RulesFile> {
    Source { text }.parse(groups_given)
}

impl Source<'_> {
    fn parse(&self, groups_given: bool) -> anyhow::Result<RulesFile> {
        let wrong =
            |error: toml::de::Error| self.error(error.span().unwrap_or(0..0), error.message());
        // A later version may have keys that this one would call unknown.
        match toml::from_str::<Versioned>(self.text).map_err(wrong)?.version {
            Some(version) if *version.get_ref() == Value::Integer(VERSION) => {}
            Some(version) => {
                let problem = format!(
                    "this laggard reads only version = {VERSION}, not {}",
                    version.get_ref()
                );
                return Err(self.error(version.span(), problem));
            }
            None => {
                return Err(self.error(0..0, format!("begin the file with version = {VERSION}")));
            }
        }
        let written: Written = toml::from_str(self.text).map_err(wrong)?;
        let mut file = RulesFile {
            window: self.one(&written.window, duration)?,
            deadline: self.one(&written.deadline, duration)?,
            rules: Vec::new(),
        };
        let mut names = foldhash::HashSet::default();
        for (written, number) in written.rule.iter().zip(1..) {
            let rule = self.rule(written.get_ref(), number)?;
            let problem = if rule.conditions.is_empty() {
                "this rule has no condition; add one, such as max-lag = 1000"
            } else if rule.scope.is_all_groups() && !groups_given {
                "this rule names no group; add groups or match, or name groups on the command line"
            } else if !names.insert(rule.name.clone()) {
                "an earlier rule has the same name"
            } else {
                file.rules.push(rule);
                continue;
            };
            return Err(self.error(written.span(), problem));
        }
        if file.rules.is_empty() {
            bail!("it has no [[rule]]");
        }
        Ok(file)
    }

    fn rule(&self, written: &WrittenRule, number: u32) -> anyhow::Result<Rule> {
        let name = self.one(&written.name, |value| text(value).map(str::to_owned))?;
        let pattern =
            |it: &str| Regex::new(it).map_err(|cause| format!("{it:?} is not a pattern: {cause}"));
        let scope = Scope {
            groups: self.many(&written.groups, |it| Ok(group_name(it)?.into()))?,
            patterns: self.many(&written.patterns, pattern)?,
            topics: self.many(&written.topics, str::parse)?,
        };
        let limits = Limits {
            max_lag: self.one(&written.max_lag, count)?,
            max_total_lag: self.one(&written.max_total_lag, count)?,
            max_age: self.one(&written.max_age, duration)?,
            min_members: self.one(&written.min_members, count)?,
            stable: self.one(&written.stable, switch)?.unwrap_or(false),
            max_rebalances: self.one(&written.max_rebalances, count)?,
            require_progress: self.one(&written.require_progress, switch)?.unwrap_or(false),
            fail_on: self.one(&written.fail_on, |value| parse_severity(text(value)?))?,
        };
        let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("#{number}"));
        Ok(Rule { name: Some(name.into()), scope, conditions: limits.conditions() })
    }

    fn one<T>(
        &self,
        field: &Field,
        parse: impl Fn(&Value) -> Result<T, String>,
    ) -> anyhow::Result<Option<T>> {
        let parsed =
            |it: &Spanned<Value>| parse(it.get_ref()).map_err(|cause| self.error(it.span(), cause));
        field.as_ref().map(parsed).transpose()
    }

    /// One string, or a list of them.
    fn many<T>(
        &self,
        field: &Field,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> anyhow::Result<Vec<T>> {
        let all = |value: &Value| match value {
            Value::Array(all) if all.is_empty() => Err("this list is empty".to_owned()),
            Value::Array(all) => all.iter().map(|it| parse(text(it)?)).collect(),
            one => Ok(vec![parse(text(one)?)?]),
        };
        Ok(self.one(field, all)?.unwrap_or_default())
    }

    fn error(&self, span: Range<usize>, problem: impl Display) -> anyhow::Error {
        let line = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("line {line}: {problem}")
    }
}

fn text(value: &Value) -> Result<&str, String> {
    value.as_str().ok_or_else(|| format!("{value} is not text; put it in quotes"))
}

fn count(value: &Value) -> Result<i64, String> {
    let count = value.as_integer().filter(|&count| count >= 0);
    count.ok_or_else(|| {
        format!("{value} is not a count; write a whole number with no unit or quotes")
    })
}

fn duration(value: &Value) -> Result<Duration, String> {
    let wrong =
        || format!("{value} is not a duration; write it with a unit and quotes, as \"90s\"");
    parse_duration(value.as_str().ok_or_else(wrong)?)
}

fn switch(value: &Value) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| format!("{value} is not true or false"))
}
