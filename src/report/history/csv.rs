//! A history as CSV: one row for each member that came or went, and each partition that moved.

use std::io::{self, Write};

use crate::analysis::generations::{Event, EventKind};
use crate::model::past::PastMember;
use crate::model::text::instant;
use crate::model::{Member, TopicPartition};
use crate::report::table::{Cell, Column, Table};

#[derive(Clone, Copy)]
struct Line<'a> {
    event: &'a Event,
    change: &'static str,
    member: Option<&'a Member>,
    /// The former owner of a partition, or the former self of a static member.
    previous: Option<&'a Member>,
    partition: Option<&'a TopicPartition>,
}

pub fn write(out: &mut impl Write, events: &[Event], header: bool) -> io::Result<()> {
    table().write_csv(out, events.iter().flat_map(lines), header)
}

fn lines<'a>(event: &'a Event) -> Vec<Line<'a>> {
    let blank = Line { event, change: "", member: None, previous: None, partition: None };
    let about = |change, member: &'a Member| Line { change, member: Some(member), ..blank };
    let (change, mut lines) = (&event.change, Vec::new());
    if event.kind == EventKind::Earliest {
        lines.extend(event.members.iter().map(|past| about("present", &past.member)));
    }
    lines.extend(change.joined.iter().map(|member| about("joined", member)));
    lines.extend(change.left.iter().map(|member| about("left", member)));
    let restarts = change.restarted.iter();
    lines.extend(
        restarts.map(|r| Line { previous: Some(&r.before), ..about("restarted", &r.after) }),
    );
    lines.extend(change.moves().iter().map(|moved| Line {
        event,
        change: "moved",
        member: moved.to.as_deref(),
        previous: moved.from.as_deref(),
        partition: Some(&moved.partition),
    }));
    if lines.is_empty() { vec![blank] } else { lines }
}

fn table<'a>() -> Table<'a, Line<'a>> {
    let text = |field, value: fn(Line<'a>) -> Option<&'a str>| {
        Column::left("", field, move |line| value(line).map_or(Cell::NONE, Cell::text))
    };
    let int = |field, value: fn(Line<'a>) -> Option<i32>| {
        Column::right("", field, move |line| value(line).map_or(Cell::NONE, Cell::int))
    };
    Table(vec![
        Column::left("", "time", |line: Line<'a>| Cell::text(instant(line.event.time))),
        int("generation", |line| Some(line.event.generation?.value)),
        text("exact", |line| Some(if line.event.generation?.exact { "true" } else { "false" })),
        text("kind", |line| Some(line.event.kind.as_str())),
        int("members", |line| line.event.members.len().try_into().ok()),
        text("assignor", |line| line.event.assignor.as_deref()),
        text("leader", |line| line.event.leader.as_deref()),
        text("change", |line| Some(line.change)),
        text("member", |line| Some(&line.member?.id)),
        text("instance_id", |line| line.member?.instance_id.as_deref()),
        text("client_id", |line| Some(&line.member?.client_id)),
        text("host", |line| Some(&line.member?.host)),
        int("session_timeout_ms", |line| line.timeouts()?.session_timeout_ms),
        int("rebalance_timeout_ms", |line| line.timeouts()?.rebalance_timeout_ms),
        text("topic", |line| Some(&line.partition?.topic)),
        int("partition", |line| Some(line.partition?.partition)),
        text("previous_member", |line| Some(&line.previous?.id)),
    ])
}

impl<'a> Line<'a> {
    fn timeouts(self) -> Option<&'a PastMember> {
        self.event.member(&self.member?.id)
    }
}
