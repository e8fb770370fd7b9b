//! A gate's verdict as a table, as JSON and as JUnit XML.

pub mod junit;

use schemars::JsonSchema;
use serde::Serialize;

use super::document::{Document, distinct, faults_of};
use super::table::{Cell, Column, Table, Tone};
use crate::analysis::gates::{Ending, Line, Outcome, Verdict};
use crate::model::text::{duration, plural};
use crate::model::{Fault, FaultKind, Name};

#[derive(Serialize, JsonSchema)]
pub struct GateReport<'a> {
    pub result: GateResult,
    pub watched_ms: i64,
    /// Why it ended without having decided.
    pub ended_by: Option<&'static str>,
    pub conditions: Vec<ConditionEntry<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateResult {
    Pass,
    Fail,
    /// Evidence is missing.
    Unknown,
}

#[derive(Serialize, JsonSchema)]
pub struct ConditionEntry<'a> {
    pub result: GateResult,
    /// Null for what concerns the gate as a whole.
    pub group: Option<&'a str>,
    /// The rule's name in a rules file.
    pub rule: Option<&'a str>,
    pub condition: &'static str,
    pub limit: Option<i64>,
    pub value: Option<i64>,
    /// Of `limit` and `value`.
    pub unit: Option<&'static str>,
    pub seen: &'a str,
}

impl From<Outcome> for GateResult {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Pass,
            Outcome::Fail => Self::Fail,
            Outcome::Early | Outcome::Wavering | Outcome::Unknown => Self::Unknown,
        }
    }
}

impl GateResult {
    fn label(self) -> (&'static str, Tone) {
        match self {
            Self::Pass => ("PASS", Tone::Good),
            Self::Fail => ("FAIL", Tone::Bad),
            Self::Unknown => ("UNKNOWN", Tone::Warning),
        }
    }
}

pub fn document(verdict: &Verdict) -> Document<GateReport<'_>> {
    let entry = |line| {
        let Line { rule, group, condition, answer }: &Line = line;
        let (limit, unit) = condition.limit().unzip();
        ConditionEntry {
            result: answer.outcome.into(),
            group: group.as_deref(),
            rule: rule.as_deref(),
            condition: condition.name(),
            limit,
            value: answer.value.filter(|_| limit.is_some()),
            unit,
            seen: &answer.seen,
        }
    };
    let body = GateReport {
        result: verdict.outcome.into(),
        watched_ms: verdict.watched_ms,
        ended_by: verdict.ending.map(ending_name),
        conditions: verdict.lines.iter().map(entry).collect(),
    };
    let snapshot = &verdict.snapshot;
    let time =
        if snapshot.time == 0 { jiff::Timestamp::now().as_millisecond() } else { snapshot.time };
    Document::new(&snapshot.cluster, time, &faults(verdict), body)
}

/// A document is incomplete when evidence is missing, whether or not a request failed.
fn faults(verdict: &Verdict) -> Vec<Fault> {
    let of_lines = verdict.lines.iter().filter_map(|line| line.answer.fault.clone());
    let faults = distinct(faults_of(&verdict.snapshot).into_iter().chain(of_lines));
    if !faults.is_empty() || verdict.outcome != Outcome::Unknown {
        return faults;
    }
    let unknown = verdict.lines.iter().filter(|line| line.answer.outcome == Outcome::Unknown);
    distinct(unknown.map(|line| Fault::new(FaultKind::Unavailable, in_words(line))))
}

fn ending_name(ending: Ending) -> &'static str {
    match ending {
        Ending::Deadline => "deadline",
        Ending::EndOfRecording => "end_of_recording",
        Ending::Interrupted => "interruption",
    }
}

pub fn columns<'a>(lines: &[Line]) -> Table<'a, &'a Line> {
    let name = |name: &'a Option<Name>| name.as_deref().map_or(Cell::NONE, Cell::text);
    let has_rules = lines.iter().any(|line| line.rule.is_some());
    Table(vec![
        Column::left("RESULT", "result", |line: &Line| {
            let (label, tone) = GateResult::from(line.answer.outcome).label();
            Cell::text(label).toned(tone)
        }),
        Column::left(if has_rules { "RULE" } else { "" }, "rule", move |line: &Line| {
            name(&line.rule)
        }),
        Column::left("GROUP", "group", move |line: &Line| name(&line.group)),
        Column::left("CONDITION", "condition", |line: &Line| {
            Cell::text(line.condition.to_string())
        }),
        Column::left("SEEN", "seen", |line: &Line| Cell::text(line.answer.seen.as_str())),
    ])
}

/// `billing caught-up: 120 left on payments:0, ETA 4s`.
pub fn in_words(line: &Line) -> String {
    let group = line.group.as_ref().map(|group| format!("{group} ")).unwrap_or_default();
    format!("{group}{}: {}", line.condition, line.answer.seen)
}

pub fn summary(verdict: &Verdict) -> String {
    let count =
        |outcome| verdict.lines.iter().filter(|line| line.answer.outcome == outcome).count();
    let all = plural(verdict.lines.len(), "condition");
    let result = match verdict.outcome {
        Outcome::Pass => format!("passed: {all} met"),
        Outcome::Fail => format!("failed: {} of {all} not met", count(Outcome::Fail)),
        _ => format!("could not tell: {} of {all} unknown", count(Outcome::Unknown)),
    };
    let ending = match verdict.ending {
        Some(Ending::Deadline) => " at the deadline",
        Some(Ending::EndOfRecording) => " at the end of the recording",
        Some(Ending::Interrupted) => " when interrupted",
        None => "",
    };
    match verdict.watched_ms {
        0 => format!("{result}{ending}"),
        ms => format!("{result}{ending}, after {}", duration(ms)),
    }
}
