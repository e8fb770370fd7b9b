//! A history as JSON.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::Report;
use crate::analysis::generations::{Event, EventKind, due};
use crate::model::past::{Cut, PastCommits, PastMember};
use crate::model::text::instant;
use crate::model::{GenerationSource, GroupKind, Member, Offset};
use crate::report::document::Lazy;
use crate::report::groups::{AssignmentEntry, GenerationEntry};

#[derive(Serialize, JsonSchema)]
pub struct HistoryBody<'a> {
    pub group: &'a str,
    #[serde(rename = "type")]
    pub kind: Option<GroupKind>,
    pub state: Option<&'a str>,
    /// The present generation or epoch.
    pub generation: Option<GenerationEntry>,
    /// The instant that `--since` was understood as.
    pub since: Option<String>,
    /// The offsets log was read from its beginning, and nothing had been removed from it.
    pub whole: bool,
    /// Otherwise, the time from which no event is missing.
    pub whole_since: Option<String>,
    /// Why earlier events may be missing.
    pub cut: Option<Cut>,
    /// The last commit on each partition that the log shows. Null when it could not be read.
    pub commits: Option<Vec<LastCommit<'a>>>,
    /// Oldest first.
    pub events: Lazy<'a, HistoryEvent<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct LastCommit<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub committed: Offset,
    pub time: String,
}

#[derive(Serialize, JsonSchema)]
pub struct HistoryEvent<'a> {
    pub time: String,
    pub kind: EventKind,
    /// The generation, or the group epoch.
    pub generation: Option<i32>,
    /// Otherwise `generation` is a lower bound, or unknown.
    pub exact: bool,
    pub source: Option<GenerationSource>,
    /// Numbers passed over since the event before.
    pub skipped: u32,
    /// Null in the earliest event, as are `left` and `restarted`.
    pub joined: Option<Vec<Identity<'a>>>,
    pub left: Option<Vec<Identity<'a>>>,
    /// Static members that came back under a new member id.
    pub restarted: Option<Vec<Restarted<'a>>>,
    /// Null when an assignment is unknown.
    pub moved: Option<Vec<Moved<'a>>>,
    pub leader: Option<&'a str>,
    pub assignor: Option<&'a str>,
    /// The members afterwards.
    pub members: Vec<HistoryMember<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Identity<'a> {
    pub member: &'a str,
    pub instance_id: Option<&'a str>,
    /// Null, as is `host`, for a member that joined before the part of the log that was read.
    pub client_id: Option<&'a str>,
    pub host: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
pub struct Restarted<'a> {
    #[serde(flatten)]
    pub identity: Identity<'a>,
    pub previous_member: &'a str,
}

#[derive(Serialize, JsonSchema)]
pub struct Moved<'a> {
    pub topic: &'a str,
    pub partition: i32,
    /// A member id, or null for no owner.
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
pub struct HistoryMember<'a> {
    #[serde(flatten)]
    pub identity: Identity<'a>,
    pub session_timeout_ms: Option<i32>,
    /// For Java and librdkafka consumers, `max.poll.interval.ms`.
    pub rebalance_timeout_ms: Option<i32>,
    /// Under an epoch, the target assignment.
    pub assignment: Option<Vec<AssignmentEntry<'a>>>,
}

pub fn body<'a>(report: &Report<'a>) -> HistoryBody<'a> {
    let Report { group, past, generation, since, events, .. } = *report;
    HistoryBody {
        group: &group.name,
        kind: group.kind,
        state: group.state().map(|state| state.as_str()),
        generation: generation.map(|g| GenerationEntry {
            value: g.value,
            exact: g.exact,
            source: g.source,
        }),
        since: since.map(instant),
        whole: past.is_some_and(|past| past.is_whole()),
        whole_since: past
            .filter(|past| !past.is_whole())
            .and_then(|past| past.whole_since)
            .map(instant),
        cut: past.and_then(|past| past.cut),
        commits: past.map(|past| past.commits.iter().filter_map(last_commit).collect()),
        events: Lazy::new(move || events.iter().map(event)),
    }
}

fn last_commit(past: &PastCommits) -> Option<LastCommit<'_>> {
    let (&(time, offset), at) = (past.commits.last()?, &past.partition);
    Some(LastCommit {
        topic: &at.topic,
        partition: at.partition,
        committed: offset?,
        time: instant(time),
    })
}

fn event<'a>(event: &'a Event) -> HistoryEvent<'a> {
    let (change, is_known) = (&event.change, event.kind != EventKind::Earliest);
    let identities = |members: &'a [Arc<Member>]| members.iter().map(|m| identity(m)).collect();
    let id = |member: &'a Option<Arc<Member>>| member.as_ref().map(|member| &*member.id);
    let restarted = change.restarted.iter().map(|restart| Restarted {
        identity: identity(&restart.after),
        previous_member: &restart.before.id,
    });
    let moved = change.moves().iter().map(|moved| Moved {
        topic: &moved.partition.topic,
        partition: moved.partition.partition,
        from: id(&moved.from),
        to: id(&moved.to),
    });
    HistoryEvent {
        time: instant(event.time),
        kind: event.kind,
        generation: event.generation.map(|generation| generation.value),
        exact: event.generation.is_some_and(|generation| generation.exact),
        source: event.generation.map(|generation| generation.source),
        skipped: event.skipped,
        joined: is_known.then(|| identities(&change.joined)),
        left: is_known.then(|| identities(&change.left)),
        restarted: is_known.then(|| restarted.collect()),
        moved: change.moved.is_some().then(|| moved.collect()),
        leader: event.leader.as_deref(),
        assignor: event.assignor.as_deref(),
        members: event.members.iter().map(member).collect(),
    }
}

fn identity(member: &Member) -> Identity<'_> {
    let is_known = !member.host.is_empty();
    Identity {
        member: &member.id,
        instance_id: member.instance_id.as_deref(),
        client_id: is_known.then_some(&member.client_id),
        host: is_known.then_some(&member.host),
    }
}

fn member(past: &PastMember) -> HistoryMember<'_> {
    let assignment = due(&past.member).map(|topics| {
        topics
            .iter()
            .map(|of| AssignmentEntry { topic: &of.topic, partitions: &of.partitions })
            .collect()
    });
    HistoryMember {
        identity: identity(&past.member),
        session_timeout_ms: past.session_timeout_ms,
        rebalance_timeout_ms: past.rebalance_timeout_ms,
        assignment,
    }
}
