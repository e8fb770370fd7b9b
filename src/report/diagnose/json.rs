//! `diagnose -o json`.

use schemars::JsonSchema;
use serde::Serialize;

use super::Diagnosis;
use crate::analysis::assessment::{
    Finding, FindingId, GroupAssessment, Health, Sentence, Severity, Subject,
};
use crate::model::{BrokerId, Group, Name};
use crate::report::groups::GenerationEntry;
use crate::report::lag::flows::FlowEntry;

#[derive(Serialize, JsonSchema)]
pub struct DiagnoseBody<'a> {
    pub watched_ms: i64,
    /// Worst first.
    pub findings: Vec<FindingEntry<'a>>,
    /// Worst first.
    pub groups: Vec<VerdictEntry<'a>>,
    /// Evidence that could not be read, and what that costs.
    pub unseen: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct FindingEntry<'a> {
    pub id: FindingId,
    pub severity: Severity,
    pub group: &'a str,
    pub subject: SubjectEntry<'a>,
    pub summary: &'a str,
    /// What was seen.
    pub evidence: &'a [Sentence],
    pub likely: &'a str,
    /// What could have confirmed or refuted it.
    pub unseen: &'a [Sentence],
    pub advice: Option<&'a str>,
    /// A command, quoted for a shell.
    pub next: String,
}

/// All empty for a finding about the group as a whole.
#[derive(Default, Serialize, JsonSchema)]
pub struct SubjectEntry<'a> {
    pub partitions: Vec<SubjectPartition<'a>>,
    /// Member ids.
    pub members: &'a [Name],
    pub topics: &'a [Name],
    pub broker: Option<BrokerId>,
}

#[derive(Serialize, JsonSchema)]
pub struct SubjectPartition<'a> {
    pub topic: &'a str,
    pub partition: i32,
}

#[derive(Serialize, JsonSchema)]
pub struct VerdictEntry<'a> {
    pub group: &'a str,
    pub verdict: Health,
    pub state: Option<&'a str>,
    pub member_count: Option<usize>,
    pub generation: Option<GenerationEntry>,
    /// A lower bound unless `complete`.
    pub lag: Option<i64>,
    pub complete: bool,
    pub age_ms: Option<i64>,
    #[serde(flatten)]
    pub flow: FlowEntry,
    /// It has had no members and no commits for a day.
    pub long_abandoned: bool,
    /// The rules that can say neither yes nor no.
    pub undecided: Vec<UndecidedEntry>,
}

#[derive(Serialize, JsonSchema)]
pub struct UndecidedEntry {
    pub id: FindingId,
    pub reason: &'static str,
    /// How much more watching should settle it. Null when watching will not.
    pub wait_ms: Option<i64>,
}

impl<'a> Diagnosis<'a> {
    pub fn body(&self) -> DiagnoseBody<'a> {
        DiagnoseBody {
            watched_ms: self.assessment.watched_ms,
            findings: self.findings().into_iter().map(|it| self.finding_entry(it)).collect(),
            groups: self.ranked.iter().map(|&(group, it)| verdict_entry(group, it)).collect(),
            unseen: self.unseen(),
        }
    }

    fn finding_entry(&self, finding: &'a Finding) -> FindingEntry<'a> {
        let mut subject = SubjectEntry::default();
        match &finding.subject {
            Subject::Group => {}
            Subject::Partitions(all) => subject.partitions.extend(
                all.iter().map(|it| SubjectPartition { topic: &it.topic, partition: it.partition }),
            ),
            Subject::Members(members) => subject.members = members,
            Subject::Topics(topics) => subject.topics = topics,
            Subject::Broker(broker) => subject.broker = Some(*broker),
        }
        FindingEntry {
            id: finding.id,
            severity: finding.severity,
            group: &finding.group,
            subject,
            summary: &finding.summary,
            evidence: &finding.seen,
            likely: &finding.likely,
            unseen: &finding.unseen,
            advice: finding.advice.as_deref(),
            next: self.pasteable(&finding.next),
        }
    }
}

fn verdict_entry<'a>(group: &'a Group, assessed: &GroupAssessment) -> VerdictEntry<'a> {
    let undecided = assessed.undecided.iter();
    VerdictEntry {
        group: &group.name,
        verdict: assessed.health,
        state: group.state().map(|state| state.as_str()),
        member_count: group.membership.as_ref().ok().map(|known| known.members.len()),
        generation: assessed.generation.map(Into::into),
        lag: assessed.total.lag(),
        complete: assessed.total.is_complete(),
        age_ms: assessed.total.age().map(|age| age.ms),
        flow: assessed.flow.into(),
        long_abandoned: assessed.long_abandoned,
        undecided: undecided
            .map(|&(id, doubt)| UndecidedEntry { id, reason: doubt.reason, wait_ms: doubt.wait_ms })
            .collect(),
    }
}
