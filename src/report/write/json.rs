//! The JSON of every command that writes, and of its preview.

use schemars::JsonSchema;
use serde::Serialize;

use super::records::RecordEntry;
use super::{Report, note};
use crate::model::text::instant;
use crate::model::{Fault, GroupKind, Member, Name, Offset};
use crate::report::document::distinct;
use crate::reset::plan::{GroupPlan, Outcome, Plan, Reason, Status, Step};

#[derive(Serialize, JsonSchema)]
pub struct WriteBody<'a> {
    /// What was asked for, in words.
    pub action: String,
    /// The instant that was understood, for a target that is a time.
    pub target_time: Option<String>,
    /// `--execute` was given.
    pub executed: bool,
    pub status: Status,
    /// The entry to give to `undo`.
    pub journal_id: Option<&'a str>,
    /// Offsets to be read again, over the whole plan.
    pub replay: i64,
    /// Offsets to be passed over unread, over the whole plan.
    pub skip: i64,
    /// In a preview, `has_members` is listed here and does not make the status `refused`.
    pub refusals: Vec<RefusalEntry<'a>>,
    pub warnings: &'a [String],
    pub groups: Vec<GroupEntry<'a>>,
    /// From `seek`: the records around the commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records: Option<Vec<RecordEntry>>,
}

#[derive(Serialize, JsonSchema)]
pub struct RefusalEntry<'a> {
    pub reason: Reason,
    pub group: Option<&'a str>,
    pub message: &'a str,
}

#[derive(Serialize, JsonSchema)]
pub struct GroupEntry<'a> {
    pub group: &'a str,
    #[serde(rename = "type")]
    pub kind: Option<GroupKind>,
    /// Before the write.
    pub exists: bool,
    pub members: Vec<MemberEntry<'a>>,
    /// Null unless the group itself is to be deleted.
    pub deletion: Option<WriteResult>,
    pub partitions: Vec<PartitionEntry<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct MemberEntry<'a> {
    pub member: &'a str,
    pub instance_id: Option<&'a Name>,
    pub client_id: &'a str,
    pub host: &'a str,
    /// Null unless it is to be evicted.
    pub eviction: Option<WriteResult>,
}

#[derive(Serialize, JsonSchema)]
pub struct PartitionEntry<'a> {
    pub topic: &'a str,
    pub partition: i32,
    /// Before the write. Null is no commit.
    pub committed: Option<Offset>,
    /// Null is no commit.
    pub target: Option<Offset>,
    pub log_start: Option<Offset>,
    pub end: Option<Offset>,
    /// Null where either side has no commit.
    pub replay: Option<i64>,
    pub skip: Option<i64>,
    /// The first record that a `read_committed` consumer receives; for a time target, the record
    /// that matched. Null when there is none yet, or it was not read.
    pub first_record_offset: Option<Offset>,
    pub first_record_time: Option<String>,
    pub note: Option<String>,
    pub result: WriteResult,
    /// Why it was not written or not confirmed.
    pub error: Option<&'a str>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WriteResult {
    Planned,
    Unchanged,
    /// Shown, but not selected.
    Left,
    /// Written and read back.
    Applied,
    NotWritten,
    /// It may have been written.
    Unconfirmed,
}

impl WriteResult {
    pub fn of(outcome: &Outcome, executed: bool) -> Self {
        match outcome {
            Outcome::Planned if !executed => Self::Planned,
            Outcome::Planned | Outcome::Rejected(_) | Outcome::Outrun => Self::NotWritten,
            Outcome::Unchanged => Self::Unchanged,
            Outcome::Left => Self::Left,
            Outcome::Applied => Self::Applied,
            Outcome::Unconfirmed(_) => Self::Unconfirmed,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Planned => "planned",
            Self::Unchanged => "unchanged",
            Self::Left => "left",
            Self::Applied => "applied",
            Self::NotWritten => "not_written",
            Self::Unconfirmed => "unconfirmed",
        }
    }
}

/// What could not be read or confirmed.
pub fn faults(plan: &Plan) -> Vec<Fault> {
    let of_refusals = plan.refusals.iter().filter_map(|refusal| refusal.fault.as_ref());
    let of_writes = plan.outcomes().filter_map(Outcome::fault);
    distinct(of_refusals.chain(of_writes).chain(plan.first_record_faults()).cloned())
}

pub fn body<'a>(report: Report<'a>, journal_id: Option<&'a str>) -> WriteBody<'a> {
    let Report { plan, target, executed } = report;
    let refusals = plan.refusals.iter().map(|refusal| RefusalEntry {
        reason: refusal.reason,
        group: refusal.group.as_deref(),
        message: &refusal.message,
    });
    let effect = plan.effect();
    WriteBody {
        action: target.to_string(),
        target_time: target.time().map(instant),
        executed,
        status: report.status(),
        journal_id,
        replay: effect.replay,
        skip: effect.skip,
        refusals: refusals.collect(),
        warnings: &plan.warnings,
        groups: plan.groups.iter().map(|plan| group(plan, executed)).collect(),
        records: None,
    }
}

fn group<'a>(plan: &'a GroupPlan, executed: bool) -> GroupEntry<'a> {
    let member = |member: &'a Member| {
        let evicted = plan.evictions.iter().find(|(evicted, _)| evicted.id == member.id);
        MemberEntry {
            member: &member.id,
            instance_id: member.instance_id.as_ref(),
            client_id: &member.client_id,
            host: &member.host,
            eviction: evicted.map(|(_, outcome)| WriteResult::of(outcome, executed)),
        }
    };
    GroupEntry {
        group: &plan.group,
        kind: plan.kind,
        exists: !plan.missing,
        members: plan.members.iter().map(member).collect(),
        deletion: plan.deletion.as_ref().map(|outcome| WriteResult::of(outcome, executed)),
        partitions: plan.steps.iter().map(|step| partition(step, executed)).collect(),
    }
}

fn partition(step: &Step, executed: bool) -> PartitionEntry<'_> {
    let first = step.first_record.as_ref().and_then(|first| *first.as_ref().ok()?);
    PartitionEntry {
        topic: &step.partition.topic,
        partition: step.partition.partition,
        committed: step.committed(),
        target: step.target(),
        log_start: step.log.map(|log| log.start),
        end: step.log.map(|log| log.end),
        replay: step.known_effect().map(|effect| effect.replay),
        skip: step.known_effect().map(|effect| effect.skip),
        first_record_offset: first.map(|first| first.offset),
        first_record_time: first.map(|first| instant(first.timestamp)),
        note: step.note.map(note),
        result: WriteResult::of(&step.outcome, executed),
        error: match &step.outcome {
            Outcome::Outrun => Some("a member joined"),
            outcome => outcome.fault().map(Fault::message),
        },
    }
}
