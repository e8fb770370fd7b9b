//! What a rule is given: one group, its history, and what earlier rules have found.

use super::broker::Suspects;
use super::growth::Growth;
use crate::analysis::assessment::{
    Blocked, CatchUp, Doubt, Finding, FindingId, GroupAssessment, RowAssessment, Sentence,
    Severity, Subject, Verdict,
};
use crate::analysis::history::{GroupTrack, History, RowTrack};
use crate::analysis::quotas::{Quotas, Usage};
use crate::model::surroundings::{Retention, Surroundings};
use crate::model::text::group_argument;
use crate::model::waiting::Waiting;
use crate::model::{
    BrokerId, Group, GroupState, Log, Member, Name, Reading, Row, Snapshot, Topic, TopicPartition,
};

/// Without reading the log, a tail this long is taken to hold more than markers and aborts.
const SURELY_RECORDS: i64 = 10_000;

pub(super) struct Case<'a> {
    /// The rule that is running.
    pub id: FindingId,
    pub history: &'a History,
    pub snapshot: &'a Snapshot,
    pub group: &'a Group,
    pub track: &'a GroupTrack,
    pub measured: &'a GroupAssessment,
    pub suspects: &'a Suspects,
    pub usages: &'a [Usage],
    /// Parallel to the snapshot's topics.
    pub retention: &'a [Option<&'a Reading<Retention>>],
    pub growth: Option<Growth>,
    pub findings: Vec<Finding>,
    pub undecided: Vec<(FindingId, Doubt)>,
    /// By row: an earlier rule accounts for its lag.
    explained: &'a mut Vec<bool>,
    unexplained: usize,
}

/// What is looked up once for all groups.
pub(super) struct Setting<'a> {
    quotas: Quotas,
    retention: Vec<Option<&'a Reading<Retention>>>,
}

/// One row, with all that is known of it.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub index: usize,
    pub row: &'a Row,
    pub track: &'a RowTrack,
    pub measured: &'a RowAssessment,
    snapshot: &'a Snapshot,
}

impl<'a> Setting<'a> {
    pub fn of(history: &History, snapshot: &'a Snapshot) -> Self {
        let retention = |topic: &Topic| snapshot.surroundings.as_ref()?.retention.get(&topic.name);
        let retention = snapshot.topics.iter().map(retention).collect();
        Self { quotas: Quotas::of(history, false), retention }
    }
}

impl<'a> Case<'a> {
    pub fn open(
        history: &'a History,
        snapshot: &'a Snapshot,
        (index, measured): (usize, &'a GroupAssessment),
        suspects: &'a Suspects,
        Setting { quotas, retention }: &'a Setting<'a>,
        explained: &'a mut Vec<bool>,
    ) -> Self {
        let (group, track) = (&snapshot.groups[index], &history.tracks()[index]);
        explained.clear();
        explained.resize(group.rows.len(), false);
        Self {
            id: FindingId::Vanished,
            growth: Growth::of(track, measured, history.sample_gap_ms()),
            usages: quotas.of_group(index),
            retention,
            findings: Vec::new(),
            undecided: Vec::new(),
            unexplained: explained.len(),
            history,
            snapshot,
            group,
            track,
            measured,
            suspects,
            explained,
        }
    }

    /// Keeps an answer of the running rule.
    pub fn note(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Clear => {}
            Verdict::Found(mut finding) => {
                if finding.next.is_empty() {
                    finding.next = self.command("groups describe", "");
                }
                self.findings.reserve_exact(1);
                self.findings.push(*finding);
            }
            Verdict::Undecided(doubt) => self.undecided.push((self.id, doubt)),
        }
    }

    pub fn part(&self, index: usize) -> Part<'a> {
        let (row, measured) = (&self.group.rows[index], &self.measured.rows[index]);
        Part { index, row, track: &self.track.rows()[index], measured, snapshot: self.snapshot }
    }

    /// Every row but those on topics that the group has left.
    pub fn parts(&self) -> impl Iterator<Item = Part<'a>> + Clone + use<'a> {
        self.first_parts(self.explained.len())
    }

    fn first_parts(&self, rows: usize) -> impl Iterator<Item = Part<'a>> + Clone + use<'a> {
        let snapshot = self.snapshot;
        let rows = self.group.rows[..rows].iter().zip(self.track.rows()).zip(&self.measured.rows);
        let parts = rows.enumerate().map(move |(index, ((row, track), measured))| Part {
            index,
            row,
            track,
            measured,
            snapshot,
        });
        parts.filter(|part| !part.measured.abandoned)
    }

    /// The rows whose lag no earlier rule accounts for.
    pub fn unexplained(&self) -> impl Iterator<Item = Part<'a>> + Clone {
        let rows = if self.unexplained == 0 { 0 } else { self.explained.len() };
        self.first_parts(rows).filter(|part| !self.explained[part.index])
    }

    /// Collects without growing on the way, for the rules that many groups meet at once.
    pub fn select(&self, mut parts: impl Iterator<Item = Part<'a>>) -> Vec<Part<'a>> {
        let Some(first) = parts.next() else { return Vec::new() };
        let mut selected = Vec::with_capacity(self.explained.len() - first.index);
        selected.push(first);
        parts.for_each(|part| selected.push(part));
        selected
    }

    pub fn explain(&mut self, parts: impl IntoIterator<Item = Part<'a>>) {
        for part in parts {
            self.unexplained -= usize::from(!self.explained[part.index]);
            self.explained[part.index] = true;
        }
    }

    pub fn explain_all(&mut self) {
        self.explained.fill(true);
        self.unexplained = 0;
    }

    /// The growth of the group's lag, unless earlier rules account for most of it.
    pub fn unexplained_growth(&self) -> Option<Growth> {
        let growth = self.growth?;
        let rise = |part: Part| part.measured.flow.slope.max(0.0);
        let (left, all) =
            (self.unexplained().map(rise).sum::<f32>(), self.parts().map(rise).sum::<f32>());
        (self.unexplained().any(|part| part.is_behind()) && left >= all / 2.0).then_some(growth)
    }

    pub fn has_found(&self, id: FindingId) -> bool {
        self.findings.iter().any(|finding| finding.id == id)
    }

    pub fn is_empty(&self) -> bool {
        self.group.state() == Some(&GroupState::Empty)
    }

    pub fn is_stable(&self) -> bool {
        self.group.state() == Some(&GroupState::Stable)
    }

    /// How long ago the state or the members last changed, if that is known.
    pub fn unchanged_ms(&self) -> Option<i64> {
        self.track.changed_at().map(|at| self.snapshot.clock.saturating_sub(at))
    }

    /// Another machine's clock may run ahead of ours.
    pub fn ago(&self, time: i64) -> i64 {
        self.snapshot.time.saturating_sub(time).max(0)
    }

    pub fn owner(&self, part: Part) -> Option<&'a Member> {
        self.group.owner(part.row)
    }

    pub fn surroundings(&self) -> Option<&'a Surroundings> {
        self.snapshot.surroundings.as_deref()
    }

    /// `laggard COMMAND GROUP REST`.
    pub fn command(&self, command: &str, rest: &str) -> String {
        let space = if rest.is_empty() { "" } else { " " };
        ["laggard ", command, " ", &group_argument(&self.group.name), space, rest].concat()
    }

    /// A finding of the running rule, about the group as a whole.
    pub fn finding(
        &self,
        severity: Severity,
        summary: String,
        likely: impl Into<Sentence>,
    ) -> Finding {
        Finding {
            id: self.id,
            severity,
            group: self.group.name.clone(),
            subject: Subject::Group,
            summary,
            seen: Vec::new(),
            likely: likely.into(),
            unseen: Vec::new(),
            advice: None,
            next: String::new(),
        }
    }
}

impl<'a> Part<'a> {
    pub fn topic(&self) -> &'a Name {
        &self.snapshot.topic(self.row).name
    }

    pub fn name(&self) -> TopicPartition {
        TopicPartition::new(self.topic().clone(), self.row.partition)
    }

    pub fn log(&self) -> Option<&'a Log> {
        self.snapshot.log(self.row)
    }

    pub fn leader(&self) -> Option<BrokerId> {
        self.log()?.leader
    }

    pub fn commit(&self) -> Option<i64> {
        *self.row.commit.as_ref().ok()?
    }

    pub fn lag(&self) -> i64 {
        self.measured.lag.value().unwrap_or(0)
    }

    pub fn rate_in(&self) -> f64 {
        self.measured.flow.rate_in.unwrap_or(0.0)
    }

    /// It has a backlog that is not shrinking.
    pub fn is_behind(&self) -> bool {
        self.measured.flow.catch_up == CatchUp::Never
    }

    /// It gets records, and passes them as they come.
    pub fn keeps_up(&self) -> bool {
        self.measured.flow.catch_up == CatchUp::Done && self.measured.flow.rate_out > Some(0.0)
    }

    /// Records wait behind a commit that stands.
    pub fn blocked(&self) -> Option<Blocked> {
        self.measured.blocked.filter(|_| self.commit().is_some())
    }

    /// What waits is more than transaction markers and aborted records.
    pub fn has_records(&self) -> bool {
        let grown = self.track.wait().is_some_and(|wait| self.lag() - wait.lag_then >= 2);
        match self.row.waiting.as_ref() {
            Some(Waiting::Record { .. }) => true,
            Some(Waiting::Drained) => false,
            Some(Waiting::Unknown(_)) | None => grown || self.lag() >= SURELY_RECORDS,
        }
    }
}

/// A line of evidence, or none.
pub(super) trait Line {
    fn sentence(self) -> Option<Sentence>;
}

impl Line for &'static str {
    fn sentence(self) -> Option<Sentence> {
        Some(self.into())
    }
}

impl Line for String {
    fn sentence(self) -> Option<Sentence> {
        Some(self.into())
    }
}

impl<T: Line> Line for Option<T> {
    fn sentence(self) -> Option<Sentence> {
        self?.sentence()
    }
}

/// For building a finding a line at a time.
impl Finding {
    pub(super) fn about(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    pub(super) fn about_parts(self, parts: &[Part]) -> Self {
        self.about(Subject::Partitions(parts.iter().map(Part::name).collect()))
    }

    pub(super) fn seen(mut self, line: impl Line) -> Self {
        self.seen.extend(line.sentence());
        self
    }

    pub(super) fn unseen(mut self, line: impl Line) -> Self {
        self.unseen.extend(line.sentence());
        self
    }

    pub(super) fn advice(self, advice: impl Into<Sentence>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    pub(super) fn next(self, next: String) -> Verdict {
        Self { next, ..self }.found()
    }

    pub(super) fn found(self) -> Verdict {
        Verdict::Found(Box::new(self))
    }
}

/// Too early to say.
pub(super) fn wait(reason: &'static str, ms: i64) -> Verdict {
    Verdict::Undecided(Doubt { reason, wait_ms: Some(ms.max(1000)) })
}

/// Watching will not tell.
pub(super) fn blind(reason: &'static str) -> Verdict {
    Verdict::Undecided(Doubt { reason, wait_ms: None })
}
