//! Judges one sample: a line for each rule, group and condition.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::condition::{Answer, Condition, Line, Outcome, Rule};
use super::goals::Ends;
use super::subject::Subject;
use crate::analysis::assessment::{Assessment, GroupAssessment};
use crate::analysis::history::History;
use crate::analysis::lag::Lag;
use crate::model::{Name, Scope, Snapshot};

/// `snapshot` is the latest in `history`. `scope` is what was sampled. Each of its names and patterns must come to be judged.
pub(super) fn judge(
    snapshot: &Snapshot,
    history: &History,
    ends: &Ends,
    scope: &Scope,
    rules: &[Rule],
) -> Vec<Line> {
    let mut conditions = rules.iter().flat_map(|rule| &rule.conditions);
    let wants_findings = conditions.any(|it| matches!(it, Condition::FailOn(_)));
    let assess = if wants_findings { Assessment::of } else { Assessment::measure };
    let assessment = LazyCell::new(|| assess(history));
    let named: HashSet<&Name> = scope.groups.iter().collect();
    let hidden = |fault| Line::of_gate(Condition::Complete, Answer::hidden("", fault));
    let mut lines: Vec<_> = snapshot.faults.iter().map(hidden).collect();
    let mut judged = vec![false; snapshot.groups.len()];
    for rule in rules {
        let mut unread: Vec<_> = rule.scope.topics.iter().collect();
        let mut is_expected = false;
        for (index, (group, track)) in snapshot.groups.iter().zip(history.tracks()).enumerate() {
            if !rule.scope.has_group(&group.name) {
                continue;
            }
            let lags: Vec<_> = group.rows.iter().map(|row| Lag::of(snapshot, row)).collect();
            let subject = Subject::new(snapshot, (group, &lags), track, rule);
            let is_named = named.contains(&group.name);
            is_expected |= !is_named;
            unread.retain(|topic| !subject.reads(topic));
            if is_named || !subject.is_bystander() {
                judged[index] = true;
                let assessed = || &assessment.groups[index];
                judge_group(&subject, assessed, is_named, ends, history.watched_ms(), &mut lines);
            }
        }
        lines.extend(unread.iter().filter(|_| is_expected).map(|named| {
            let seen =
                format!("no group in scope reads topic {:?}, or that is hidden", named.topic);
            Line { rule: rule.name.clone(), ..gap(seen) }
        }));
    }
    if snapshot.faults.is_empty() {
        lines.extend(unjudged(snapshot, scope, &judged).map(gap));
    }
    if lines.is_empty() {
        lines.push(gap("there is no group to judge".to_owned()));
    }
    lines
}

fn gap(seen: String) -> Line {
    Line::of_gate(Condition::Complete, Answer::unknown(seen))
}

fn unjudged(snapshot: &Snapshot, scope: &Scope, judged: &[bool]) -> impl Iterator<Item = String> {
    let groups = snapshot.groups.iter().zip(judged);
    let judged: HashSet<_> = groups.filter(|it| *it.1).map(|(group, _)| &group.name).collect();
    let names = scope.groups.iter().filter(|name| !judged.contains(name));
    let names: Vec<_> = names.map(|name| format!("no rule covers group {name:?}")).collect();
    let patterns =
        scope.patterns.iter().filter(move |it| !judged.iter().any(|name| it.is_match(name)));
    names
        .into_iter()
        .chain(patterns.map(|it| format!("no group to judge matches {:?}", it.as_str())))
}

fn judge_group<'a>(
    subject: &Subject,
    assessed: impl Fn() -> &'a GroupAssessment,
    is_named: bool,
    ends: &Ends,
    watched_ms: i64,
    lines: &mut Vec<Line>,
) {
    let line = |condition, answer| {
        let (rule, group) = (subject.rule.name.clone(), Some(subject.group.name.clone()));
        Line { rule, group, condition, answer }
    };
    let complete = subject.completeness(is_named);
    let is_partial = complete.outcome >= Outcome::Unknown;
    lines.push(line(Condition::Complete, complete));
    for &condition in &subject.rule.conditions {
        let answer = match condition {
            Condition::MaxLag(most) => subject.max_lag(most),
            Condition::MaxTotalLag(most) => subject.max_total_lag(most),
            Condition::MaxAge { ms } => subject.max_age(ms),
            Condition::MinMembers(least) => subject.min_members(least),
            Condition::Stable => subject.stable(),
            Condition::MaxRebalances(most) => subject.max_rebalances(most, watched_ms),
            Condition::Progress => subject.progress(assessed()),
            Condition::FailOn(severity) => subject.fail_on(severity, assessed()),
            Condition::CaughtUp => subject.caught_up(ends, assessed()),
            Condition::Drained { quiet_ms } => subject.drained(ends, quiet_ms, assessed()),
            Condition::Settled { members } => subject.settled(members, watched_ms),
            Condition::Empty => subject.empty(),
            Condition::Complete | Condition::Window { .. } => continue,
        };
        // Some of the partitions can prove a violation, but never its absence.
        let is_blind =
            is_partial && condition.is_about_partitions() && answer.outcome < Outcome::Wavering;
        let blind = || Answer::unknown("not every partition could be judged");
        lines.push(line(condition, if is_blind { blind() } else { answer }));
    }
}
