//! The JSON of `lag`. `groups describe` shares its groups and partitions.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::flows::{FlowEntry, Flows};
use super::{By, Lines, Part, PartitionLine, SumLine, existing};
use crate::analysis::lag::{Age, Lag, Status, Total};
use crate::model::text::instant;
use crate::model::{BrokerId, Group, GroupKind, Offset, Row, Snapshot, Subscribed};
use crate::report::document::Lazy;
use crate::report::json::{Object, add_fields};

#[derive(Serialize, JsonSchema)]
pub struct Body<'a> {
    pub groups: Lazy<'a, GroupEntry<'a>>,
    /// With `--by broker`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brokers: Option<Vec<BrokerEntry>>,
}

#[derive(Serialize, JsonSchema)]
pub struct GroupEntry<'a> {
    pub group: &'a str,
    /// Null when no broker would say, or there is no such group.
    #[serde(rename = "type")]
    pub kind: Option<GroupKind>,
    /// `consumer`, `connect` and so on. Empty for a group that never had members.
    pub protocol_type: Option<&'a str>,
    pub state: Option<&'a str>,
    pub member_count: Option<usize>,
    #[serde(flatten)]
    pub total: TotalEntry,
    /// Unless `--by` is coarser.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<Vec<PartitionEntry<'a>>>,
    /// With `--by topic`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topics: Option<Vec<TopicEntry<'a>>>,
    /// With `--by member`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<MemberEntry<'a>>>,
}

#[derive(Serialize, JsonSchema)]
pub struct TotalEntry {
    /// A lower bound unless `complete`. Null when there is nothing known to add.
    pub lag: Option<i64>,
    pub complete: bool,
    /// The lag of the worst partition.
    pub max_lag: Option<i64>,
    /// The age of the oldest unread record.
    pub age_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age_exact: Option<bool>,
    pub expired: Option<i64>,
    pub partition_count: Option<i64>,
    pub left_out: LeftOut,
    /// With `--watch`.
    #[serde(flatten)]
    pub flow: Option<FlowEntry>,
}

/// The partitions that `lag` does not include, counted by cause.
#[derive(Serialize, JsonSchema)]
pub struct LeftOut {
    pub unknown: usize,
    pub no_commit: usize,
    pub past_end: usize,
    /// On topics that the live group no longer subscribes to.
    pub abandoned: usize,
    pub abandoned_lag: i64,
}

#[derive(JsonSchema)]
pub struct PartitionEntry<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub status: Status,
    pub committed: Option<Offset>,
    pub log_start: Option<Offset>,
    /// The high watermark.
    pub end: Option<Offset>,
    /// The last stable offset, where it was read and differs from `end`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stable_end: Option<Offset>,
    pub lag: Option<i64>,
    /// Offsets that retention removed before they were committed.
    pub expired: Option<i64>,
    pub age_ms: Option<i64>,
    /// Present with an age. False for an estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age_exact: Option<bool>,
    /// When the commit was last written. Present in `groups describe`, where the offsets log shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_commit: Option<String>,
    /// The id of the member that owns the partition.
    pub member: Option<&'a str>,
    /// Present when the live group no longer subscribes to the topic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abandoned: Option<bool>,
    /// With `--watch`.
    #[serde(flatten)]
    pub flow: Option<FlowEntry>,
}

impl Serialize for PartitionEntry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = Object::default();
        add_fields!(
            object, self: topic, partition, status, committed, log_start, end, lag, expired, age_ms, member;
            if_some: stable_end, age_exact, last_commit, abandoned
        );
        self.flow.iter().for_each(|flow| object.add_all(flow));
        object.finish(serializer)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct TopicEntry<'a> {
    pub topic: &'a str,
    #[serde(flatten)]
    pub total: TotalEntry,
}

#[derive(Serialize, JsonSchema)]
pub struct MemberEntry<'a> {
    /// Null for the partitions that have no known owner.
    pub member: Option<&'a str>,
    pub client_id: Option<&'a str>,
    pub host: Option<&'a str>,
    #[serde(flatten)]
    pub total: TotalEntry,
}

#[derive(Serialize, JsonSchema)]
pub struct BrokerEntry {
    /// Null for the partitions that have no known leader.
    pub broker: Option<BrokerId>,
    #[serde(flatten)]
    pub total: TotalEntry,
}

/// Makes the entries of one sample.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub snapshot: &'a Snapshot,
    pub flows: Option<Flows<'a>>,
}

impl<'a> Entries<'a> {
    /// `by` is what the user asked for. With no `--by`, each selected group holds its partitions.
    pub fn body(self, lines: &'a Lines<'a>, by: Option<By>) -> Body<'a> {
        let mut brokers = None;
        let groups = match lines {
            Lines::Partitions(lines) => Lazy::new(move || {
                gather(lines, |line| Some(line.group)).map(move |(group, lines)| {
                    self.with_partitions(group, lines.into_iter().filter_map(|line| line.row))
                })
            }),
            Lines::Sums(lines) if by == Some(By::Broker) => {
                brokers = Some(lines.iter().filter_map(|line| self.broker(line)).collect());
                Lazy::new(move || existing(self.snapshot).map(move |group| self.group(group)))
            }
            Lines::Sums(lines) => Lazy::new(move || {
                gather(lines, |line| line.group).map(move |(group, lines)| match by {
                    None => self.with_partitions(group, group.rows.iter()),
                    Some(by) => self.with_parts(group, &lines, by),
                })
            }),
        };
        Body { groups, brokers }
    }

    pub fn with_partitions(
        self,
        group: &'a Group,
        rows: impl Iterator<Item = &'a Row>,
    ) -> GroupEntry<'a> {
        let partitions = Some(rows.map(|row| self.partition(group, row)).collect());
        GroupEntry { partitions, ..self.group(group) }
    }

    fn with_parts(self, group: &'a Group, lines: &[&SumLine<'a>], by: By) -> GroupEntry<'a> {
        let topics = lines.iter().filter_map(|line| self.topic(line));
        let members = lines.iter().filter_map(|line| self.member(line));
        GroupEntry {
            topics: (by == By::Topic).then(|| topics.collect()),
            members: (by == By::Member).then(|| members.collect()),
            ..self.group(group)
        }
    }

    fn group(self, group: &'a Group) -> GroupEntry<'a> {
        let membership = group.membership.as_ref().ok();
        let flow = self.flows.map(|flows| flows.of_group(group).into());
        GroupEntry {
            group: &group.name,
            kind: group.kind,
            protocol_type: membership.map(|known| &*known.protocol_type),
            state: membership.map(|known| known.state.as_str()),
            member_count: membership.map(|known| known.members.len()),
            total: TotalEntry { flow, ..TotalEntry::new(&Total::of_group(self.snapshot, group)) },
            partitions: None,
            topics: None,
            members: None,
        }
    }

    fn partition(self, group: &'a Group, row: &'a Row) -> PartitionEntry<'a> {
        let Self { snapshot, flows } = self;
        let (lag, log) = (Lag::of(snapshot, row), snapshot.log(row));
        let age = Age::of(snapshot, row).and_then(Result::ok);
        let end = log.and_then(|log| log.end.clone().ok());
        let stable_end = log.and_then(|log| log.stable_end.clone()?.ok());
        PartitionEntry {
            topic: &snapshot.topic(row).name,
            partition: row.partition,
            status: lag.status(),
            committed: row.commit.clone().ok().flatten(),
            log_start: log.and_then(|log| log.start.clone().ok()),
            end,
            stable_end: stable_end.filter(|_| stable_end != end),
            lag: lag.value(),
            expired: lag.expired(),
            age_ms: age.map(|age| age.ms),
            age_exact: age.map(|age| age.exact),
            last_commit: snapshot.last_commit(group, row).map(instant),
            member: group.owner(row).map(|member| &*member.id),
            abandoned: (row.subscribed == Subscribed::No).then_some(true),
            flow: flows
                .map(|flows| flows.of_partition(PartitionLine { group, row: Some(row) }).into()),
        }
    }

    fn topic(self, line: &SumLine<'a>) -> Option<TopicEntry<'a>> {
        let Part::Topic(topic) = line.part else { return None };
        Some(TopicEntry { topic: &topic.name, total: self.total(line) })
    }

    fn member(self, line: &SumLine<'a>) -> Option<MemberEntry<'a>> {
        let Part::Member(member) = line.part else { return None };
        Some(MemberEntry {
            member: member.map(|member| &*member.id),
            client_id: member.map(|member| &*member.client_id),
            host: member.map(|member| &*member.host),
            total: self.total(line),
        })
    }

    fn broker(self, line: &SumLine<'_>) -> Option<BrokerEntry> {
        let Part::Broker(broker) = line.part else { return None };
        Some(BrokerEntry { broker, total: self.total(line) })
    }

    fn total(self, line: &SumLine<'_>) -> TotalEntry {
        let flow = self.flows.map(|flows| flows.of_sum(line).into());
        TotalEntry { flow, ..TotalEntry::new(&line.total) }
    }
}

/// Each group with its lines, in the order in which the groups first appear.
fn gather<'a, L>(
    lines: &'a [L],
    group: fn(&L) -> Option<&'a Group>,
) -> impl Iterator<Item = (&'a Group, Vec<&'a L>)> {
    let mut places: HashMap<&str, usize> = HashMap::default();
    let mut groups: Vec<(&Group, Vec<&[L]>)> = Vec::new();
    let same = |a: &L, b: &L| group(a).map(std::ptr::from_ref) == group(b).map(std::ptr::from_ref);
    for run in lines.chunk_by(same) {
        let Some(group) = group(&run[0]) else { continue };
        let place = *places.entry(&group.name).or_insert(groups.len());
        if place == groups.len() {
            groups.push((group, Vec::new()));
        }
        groups[place].1.push(run);
    }
    groups.into_iter().map(|(group, runs)| (group, runs.into_iter().flatten().collect()))
}

impl TotalEntry {
    pub fn new(total: &Total) -> Self {
        let Total { unknown, no_commit, past_end, abandoned, abandoned_lag, .. } = *total;
        Self {
            lag: total.lag(),
            complete: total.is_complete(),
            max_lag: total.worst(),
            age_ms: total.age().map(|age| age.ms),
            age_exact: total.age().map(|age| age.exact),
            expired: total.lag().map(|_| total.expired),
            partition_count: total.rows(),
            left_out: LeftOut { unknown, no_commit, past_end, abandoned, abandoned_lag },
            flow: None,
        }
    }
}
