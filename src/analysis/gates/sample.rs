//! Judges one sample: a line for each rule, group and condition.

use foldhash::HashSet;

use super::condition::{Answer, Condition, Line, Outcome, Rule};
use super::goals::Ends;
use super::subject::Subject;
use crate::analysis::assessment::Assessment;
use crate::analysis::history::History;
use crate::model::{Name, Scope, Snapshot};

/// `scope` is what was sampled. Each of its names and patterns must come to be judged.
pub(super) fn judge(history: &History, ends: &Ends, scope: &Scope, rules: &[Rule]) -> Vec<Line> {
    let mut conditions = rules.iter().flat_map(|rule| &rule.conditions);
    let assessment = match conditions.any(|it| matches!(it, Condition::FailOn(_))) {
        true => Assessment::of(history),
        false => Assessment::measure(history),
    };
    let snapshot = &*assessment.snapshot;
    let named: HashSet<&Name> = scope.groups.iter().collect();
    let hidden = |fault| Line::of_gate(Condition::Complete, Answer::hidden("", fault));
    let mut lines: Vec<_> = snapshot.faults.iter().map(hidden).collect();
    let mut judged = vec![false; snapshot.groups.len()];
    for rule in rules {
        let mut unread: Vec<_> = rule.scope.topics.iter().collect();
        let mut is_expected = false;
        for ((group, track), judged) in assessment.iter().zip(history.tracks()).zip(&mut judged) {
            if !rule.scope.has_group(&group.0.name) {
                continue;
            }
            let subject = Subject::new(snapshot, group, track, rule);
            let is_named = named.contains(&group.0.name);
            is_expected |= !is_named;
            unread.retain(|topic| !subject.reads(topic));
            if is_named || !subject.is_bystander() {
                *judged = true;
                judge_group(&subject, is_named, ends, assessment.watched_ms, &mut lines);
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

fn judge_group(
    subject: &Subject,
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
            Condition::Progress => subject.progress(),
            Condition::FailOn(severity) => subject.fail_on(severity),
            Condition::CaughtUp => subject.caught_up(ends),
            Condition::Drained { quiet_ms } => subject.drained(ends, quiet_ms),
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
