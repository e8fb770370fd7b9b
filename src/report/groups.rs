//! The output of `groups list` and `groups describe`.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::document::Lazy;
use super::lag::json::{Entries, GroupEntry, TotalEntry};
use super::lag::{Part, PartitionLine, SumLine, by_member, columns, existing, partition_lines};
use super::table::{Cell, Column, Layout, Table, Tone};
use crate::analysis::lag::Total;
use crate::model::text::{duration, plural, printable, ranges};
use crate::model::{
    BrokerId, Generation, GenerationSource, Group, GroupKind, Member, Name, Snapshot,
    TopicPartitions,
};

#[derive(Serialize, JsonSchema)]
pub struct ListBody<'a> {
    pub groups: Vec<ListEntry<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct ListEntry<'a> {
    pub group: &'a str,
    #[serde(rename = "type")]
    pub kind: Option<GroupKind>,
    pub protocol_type: Option<&'a str>,
    pub state: Option<&'a str>,
    pub member_count: Option<usize>,
    pub assignor: Option<&'a str>,
    pub coordinator: Option<BrokerId>,
}

#[derive(Serialize, JsonSchema)]
pub struct DescribeBody<'a> {
    pub groups: Lazy<'a, DescribeEntry<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct DescribeEntry<'a> {
    #[serde(flatten)]
    pub lag: GroupEntry<'a>,
    pub coordinator: Option<BrokerId>,
    pub assignor: Option<&'a str>,
    /// The generation, or the group epoch. Null when there is no evidence of it.
    pub generation: Option<GenerationEntry>,
    pub assignment_epoch: Option<i32>,
    /// Null when the group could not be described.
    pub members: Option<Vec<MemberDetail<'a>>>,
}

#[derive(Serialize, JsonSchema)]
pub struct GenerationEntry {
    pub value: i32,
    /// Otherwise a lower bound.
    pub exact: bool,
    pub source: GenerationSource,
}

#[derive(Serialize, JsonSchema)]
pub struct MemberDetail<'a> {
    pub member: &'a str,
    pub instance_id: Option<&'a str>,
    pub client_id: &'a str,
    pub host: &'a str,
    /// The member epoch. Null in a classic group.
    pub epoch: Option<i32>,
    /// Null while it cannot be seen, as during a classic rebalance.
    pub subscription: Option<&'a [Name]>,
    pub pattern: Option<&'a str>,
    pub assignment: Option<Vec<AssignmentEntry<'a>>>,
    /// What the coordinator is moving the member to. Null in classic and share groups.
    pub target_assignment: Option<Vec<AssignmentEntry<'a>>>,
    #[serde(flatten)]
    pub total: TotalEntry,
}

#[derive(Serialize, JsonSchema)]
pub struct AssignmentEntry<'a> {
    pub topic: &'a str,
    pub partitions: &'a [i32],
}

impl From<Generation> for GenerationEntry {
    fn from(Generation { value, exact, source }: Generation) -> Self {
        Self { value, exact, source }
    }
}

fn protocol_type(group: &Group) -> Option<&str> {
    Some(&group.membership.as_ref().ok()?.protocol_type)
}

fn assignor(group: &Group) -> Option<&str> {
    group.membership.as_ref().ok()?.assignor.as_deref()
}

pub fn list_body(snapshot: &Snapshot) -> ListBody<'_> {
    let entries = existing(snapshot).map(|group| ListEntry {
        group: &group.name,
        kind: group.kind,
        protocol_type: protocol_type(group),
        state: group.state().map(|state| state.as_str()),
        member_count: group.state().map(|_| group.members().len()),
        assignor: assignor(group),
        coordinator: group.coordinator,
    });
    ListBody { groups: entries.collect() }
}

pub fn list_table<'a>() -> Table<'a, &'a Group> {
    let protocol = |group| protocol_type(group).map_or(Cell::UNKNOWN, Cell::text);
    let assignor = |group: &'a Group| {
        group.state().map_or(Cell::UNKNOWN, |_| Cell::text(assignor(group).unwrap_or("")))
    };
    let coordinator = |group: &Group| group.coordinator.map_or(Cell::UNKNOWN, Cell::int);
    Table(vec![
        Column::left("GROUP", "group", |group: &Group| Cell::text(&*group.name)),
        Column::left("TYPE", "type", columns::kind),
        Column::left("PROTOCOL", "protocol_type", protocol).expendable(1),
        Column::left("STATE", "state", columns::state),
        Column::right("MEMBERS", "members", columns::members),
        Column::left("ASSIGNOR", "assignor", assignor).expendable(2),
        Column::right("COORDINATOR", "coordinator", coordinator).expendable(3),
    ])
}

pub fn describe_body<'a>(snapshot: &'a Snapshot) -> DescribeBody<'a> {
    let entry = move |group: &'a Group| {
        let members =
            by_member(snapshot, group).into_iter().filter_map(|line| member_detail(group, &line));
        DescribeEntry {
            lag: Entries { snapshot, flows: None }.with_partitions(group, group.rows.iter()),
            coordinator: group.coordinator,
            assignor: assignor(group),
            generation: group.generation.map(Into::into),
            assignment_epoch: group
                .membership
                .as_ref()
                .ok()
                .and_then(|known| known.assignment_epoch),
            members: group.state().map(|_| members.collect()),
        }
    };
    DescribeBody { groups: Lazy::new(move || existing(snapshot).map(entry)) }
}

fn member_detail<'a>(group: &Group, line: &SumLine<'a>) -> Option<MemberDetail<'a>> {
    let Part::Member(Some(member)) = line.part else { return None };
    let entries = |assigned: &'a Vec<TopicPartitions>| {
        assigned
            .iter()
            .map(|a| AssignmentEntry { topic: &a.topic, partitions: &a.partitions })
            .collect()
    };
    Some(MemberDetail {
        member: &member.id,
        instance_id: member.instance_id.as_deref(),
        client_id: &member.client_id,
        host: &member.host,
        epoch: member.epoch.filter(|_| group.kind != Some(GroupKind::Classic)),
        subscription: member.subscription.as_deref(),
        pattern: member.pattern.as_deref(),
        assignment: member.assignment.as_ref().map(entries),
        target_assignment: member.target.as_ref().map(entries),
        total: TotalEntry::new(&line.total),
    })
}

pub fn write_descriptions(
    out: &mut impl Write,
    snapshot: &Snapshot,
    layout: Layout,
) -> io::Result<()> {
    let mut partitions = columns::partitions(snapshot, true);
    partitions.remove(0);
    if snapshot.pasts.values().any(Result::is_ok) {
        let last_commit = |PartitionLine { group, row }| {
            let time = row.and_then(|row| snapshot.last_commit(group, row));
            match (time, row.map(|row| &row.commit)) {
                (Some(time), _) => Cell::text(format!("{} ago", duration(snapshot.time - time))),
                (None, Some(Ok(None))) => Cell::NONE,
                (None, _) => Cell::UNKNOWN,
            }
        };
        let column = Column::right("LAST-COMMIT", "", last_commit).expendable(4);
        partitions.insert(partitions.len() - 3, column);
    }
    let partitions = Table(partitions);
    for (index, group) in existing(snapshot).enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        for (label, value) in summary(snapshot, group) {
            writeln!(
                out,
                "{} {}",
                layout.paint(Tone::Strong, &format!("{label:<11}")),
                printable(&value)
            )?;
        }
        let lines = by_member(snapshot, group);
        let members = group.members().iter().zip(lines.iter().map(|line| &line.total));
        if !group.members().is_empty() {
            writeln!(out)?;
            member_table(group).write(out, members, layout)?;
        }
        if !group.rows.is_empty() {
            writeln!(out)?;
            partitions.write(out, partition_lines(group), layout)?;
        }
    }
    Ok(())
}

fn summary(snapshot: &Snapshot, group: &Group) -> Vec<(&'static str, String)> {
    let unknown = || "?".to_owned();
    let kind = group.kind.map_or_else(unknown, |kind| {
        let protocol =
            protocol_type(group).filter(|_| !group.consumes()).map(|p| format!(", protocol {p}"));
        let assignor = assignor(group).map(|assignor| format!(", assignor {assignor}"));
        [Some(kind.as_str().to_owned()), protocol, assignor].into_iter().flatten().collect()
    });
    let state = |state: &str| format!("{state}, {}", plural(group.members().len(), "member"));
    let broker =
        snapshot.cluster.brokers.iter().find(|broker| Some(broker.id) == group.coordinator);
    let generation =
        group.generation.map_or_else(unknown, |g| format!("{g} ({})", g.source.as_str()));
    let is_classic = group.kind.is_none_or(|kind| kind == GroupKind::Classic);
    let mut lines = vec![
        ("Group", group.name.to_string()),
        ("Type", kind),
        ("State", group.state().map_or_else(unknown, |known| state(known.as_str()))),
        (if is_classic { "Generation" } else { "Epoch" }, generation),
        (
            "Coordinator",
            broker.map_or_else(unknown, |b| format!("broker {} at {}", b.id, b.address)),
        ),
    ];
    if group.consumes() {
        lines.push(("Lag", lag_in_words(&Total::of_group(snapshot, group))));
    }
    lines
}

/// `120 over 12 partitions; oldest record 3m; 1 no_commit`.
pub fn lag_in_words(total: &Total) -> String {
    let mut words = match (total.lag(), total.is_complete()) {
        (Some(lag), whole) => {
            format!(
                "{}{lag} over {}",
                if whole { "" } else { "at least " },
                plural(total.counted, "partition")
            )
        }
        (None, true) => "-".to_owned(),
        (None, false) => "unknown".to_owned(),
    };
    if total.age().is_some_and(|age| age.ms > 0) {
        words += &format!("; oldest unread record {}", columns::total_age(total).into_words().0);
    }
    match columns::left_out(total).as_str() {
        "" => words,
        left_out => format!("{words}; {left_out}"),
    }
}

fn member_table<'a>(group: &'a Group) -> Table<'a, (&'a Member, &'a Total)> {
    type Line<'a> = (&'a Member, &'a Total);
    let members = group.members();
    let when = |shown: bool, title| if shown { title } else { "" };
    let is_static = members.iter().any(|member| member.instance_id.is_some());
    let is_moving = members.iter().any(|m| m.target.is_some() && m.target != m.assignment);
    let has_epochs = group.kind != Some(GroupKind::Classic);
    let instance = |(m, _): Line<'a>| Cell::text(m.instance_id.as_deref().unwrap_or(""));
    let epoch = |(m, _): Line<'a>| m.epoch.map_or(Cell::UNKNOWN, Cell::int);
    let lag = |(_, total): Line<'a>| columns::total_cell(total, total.lag());
    Table(vec![
        Column::left("MEMBER", "", |(m, _): Line<'a>| Cell::text(&*m.id)).expendable(2),
        Column::left(when(is_static, "INSTANCE"), "", instance),
        Column::left("CLIENT", "", |(m, _): Line<'a>| Cell::text(&*m.client_id)),
        Column::left("HOST", "", |(m, _): Line<'a>| Cell::text(&*m.host)),
        Column::right(when(has_epochs, "EPOCH"), "", epoch).expendable(1),
        Column::right(when(group.consumes(), "LAG"), "", lag),
        Column::left(when(group.consumes(), "ASSIGNMENT"), "", |(m, _): Line<'a>| {
            assigned(m.assignment.as_deref())
        }),
        Column::left(when(is_moving, "TARGET"), "", |(m, _): Line<'a>| {
            assigned(m.target.as_deref())
        }),
    ])
}

fn assigned<'a>(assignment: Option<&[TopicPartitions]>) -> Cell<'a> {
    assignment.map_or(Cell::UNKNOWN, |assignment| Cell::text(assignment_in_words(assignment)))
}

/// `orders:0-3 refunds:1`.
pub fn assignment_in_words(assignment: &[TopicPartitions]) -> String {
    let topics = assignment.iter().map(|a| format!("{}:{}", a.topic, ranges(&a.partitions)));
    topics.collect::<Vec<_>>().join(" ")
}
