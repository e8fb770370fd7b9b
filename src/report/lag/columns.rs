//! The columns of `lag`, for tables and CSV.

use super::{By, Part, PartitionLine, SumLine};
use crate::analysis::lag::{Age, Lag, Total};
use crate::model::text::duration;
use crate::model::{
    Group, GroupState, Isolation, Log, Member, Offset, Reading, Row, Snapshot, Subscribed,
};
use crate::report::table::{Cell, Column, Tone};

pub fn partitions<'a>(snapshot: &'a Snapshot, ages: bool) -> Vec<Column<'a, PartitionLine<'a>>> {
    let bound = move |pick: fn(&Log) -> Option<&Reading<Offset>>| {
        of_row(move |row| match snapshot.log(row).and_then(pick) {
            Some(&Ok(offset)) => Cell::int(offset),
            _ => Cell::UNKNOWN,
        })
    };
    let topic = of_row(move |row| Cell::text(&*snapshot.topic(row).name));
    let mut columns = vec![
        Column::left("GROUP", "group", |line: PartitionLine<'a>| Cell::text(&*line.group.name)),
        Column::left("TOPIC", "topic", topic),
        Column::right("PARTITION", "partition", of_row(|row| Cell::int(row.partition))),
        Column::right("COMMITTED", "committed", of_row(committed)).expendable(2),
        Column::right("", "log_start", bound(|log| Some(&log.start))),
        Column::right("END", "end", bound(|log| Some(&log.end))).expendable(3),
        Column::right("LAG", "lag", of_row(move |row| lag(&Lag::of(snapshot, row)))),
    ];
    let mut logs = snapshot.topics.iter().flat_map(|topic| topic.logs.iter().flatten());
    let differs = logs.any(|log| log.stable_end.as_ref().is_some_and(|stable| *stable != log.end));
    let always = snapshot.isolation == Isolation::ReadCommitted;
    let title = if differs || always { "STABLE-END" } else { "" };
    let field = if ages || always { "stable_end" } else { "" };
    columns
        .insert(6, Column::right(title, field, bound(|log| log.stable_end.as_ref())).expendable(1));
    if ages {
        columns.push(Column::right(
            "AGE",
            "age_ms",
            of_row(move |row| match Age::of(snapshot, row) {
                Some(Ok(age)) => Cell::duration(age.ms, age.exact),
                Some(Err(_)) => Cell::UNKNOWN,
                None if matches!(Lag::of(snapshot, row), Lag::Unknown(_)) => Cell::UNKNOWN,
                None => Cell::NONE,
            }),
        ));
        let exact = move |row| Age::of(snapshot, row).and_then(Result::ok).map(|age| age.exact);
        columns.push(Column::left("", "age_exact", of_row(move |row| flag(exact(row)))));
    }
    let expired = move |row| Lag::of(snapshot, row).expired().map_or(Cell::NONE, Cell::int);
    let status = move |line: PartitionLine<'a>| match line.row {
        Some(row) => Cell::text(Lag::of(snapshot, row).status().as_str()),
        None => line.group.faults().next().map_or(Cell::NONE, |_| Cell::text("unknown")),
    };
    let abandoned = of_row(|row| flag(Some(row.subscribed == Subscribed::No)));
    columns.extend([
        Column::right("", "expired", of_row(expired)),
        Column::left("", "status", status),
        Column::left("", "abandoned", abandoned),
        Column::left("", "member", of_owner(|member| &member.id)),
        Column::left("CLIENT", "client_id", of_owner(|member| &member.client_id)).expendable(5),
        Column::left("HOST", "host", of_owner(|member| &member.host)).expendable(4),
        Column::left("STATUS", "", move |line| status_in_words(snapshot, line)),
    ]);
    columns
}

pub fn sums<'a>(by: By, ages: bool) -> Vec<Column<'a, &'a SumLine<'a>>> {
    let of_group = |cell: fn(&'a Group) -> Cell<'a>| {
        move |line: &'a SumLine<'a>| line.group.map_or(Cell::NONE, cell)
    };
    let of_member = |pick: fn(&Member) -> &str| {
        move |line: &'a SumLine<'a>| match line.part {
            Part::Member(Some(member)) => Cell::text(pick(member)),
            _ => Cell::NONE,
        }
    };
    let part = |line: &'a SumLine<'a>| match line.part {
        Part::Topic(topic) => Cell::text(&*topic.name),
        Part::Broker(leader) => leader.map_or(Cell::missing("none"), Cell::int),
        _ => Cell::NONE,
    };
    let group = Column::left("GROUP", "group", of_group(|group| Cell::text(&*group.name)));
    let mut columns = match by {
        By::Broker => vec![Column::left("BROKER", "broker", part)],
        By::Topic => vec![group, Column::left("TOPIC", "topic", part)],
        By::Member => vec![
            group,
            Column::left("MEMBER", "member", of_member(|member| &member.id)).expendable(4),
            Column::left("CLIENT", "client_id", of_member(|member| &member.client_id)),
            Column::left("HOST", "host", of_member(|member| &member.host)),
        ],
        By::Group | By::Partition => vec![
            group,
            Column::left("TYPE", "type", of_group(kind)).expendable(3),
            Column::left("STATE", "state", of_group(state)),
            Column::right("MEMBERS", "members", of_group(members)).expendable(1),
        ],
    };
    let of_total = |cell: fn(&Total) -> Cell<'a>| move |line: &'a SumLine<'a>| cell(&line.total);
    columns.extend([
        Column::right(
            "PARTITIONS",
            "partitions",
            of_total(|t| lower_bound(t.rows(), !t.rows_missing)),
        )
        .expendable(2),
        Column::right("LAG", "lag", of_total(|t| total_cell(t, t.lag()))),
        Column::right("MAX-LAG", "max_lag", of_total(|t| total_cell(t, t.worst()))).expendable(3),
    ]);
    if ages {
        columns.push(Column::right("AGE", "age_ms", of_total(total_age)));
        columns.push(Column::left(
            "",
            "age_exact",
            of_total(|t| flag(t.age().map(|age| age.exact))),
        ));
    }
    columns.extend([
        Column::left("", "complete", of_total(|t| flag(Some(t.is_complete())))),
        Column::right("", "expired", of_total(|t| total_cell(t, t.lag().map(|_| t.expired)))),
        Column::right("", "no_commit", of_total(|t| Cell::int(t.no_commit))),
        Column::right("", "past_end", of_total(|t| Cell::int(t.past_end))),
        Column::right("", "unknown", of_total(|t| Cell::int(t.unknown))),
        Column::right("", "abandoned", of_total(|t| Cell::int(t.abandoned))),
        Column::left("NOTE", "", note),
    ]);
    columns
}

fn of_row<'a>(cell: impl Fn(&'a Row) -> Cell<'a>) -> impl Fn(PartitionLine<'a>) -> Cell<'a> {
    move |line| match line.row {
        Some(row) => cell(row),
        None => line.group.faults().next().map_or(Cell::NONE, |_| Cell::UNKNOWN),
    }
}

pub fn of_owner<'a>(pick: fn(&Member) -> &str) -> impl Fn(PartitionLine<'a>) -> Cell<'a> {
    move |PartitionLine { group, row }| match (row.and_then(|row| group.owner(row)), group.state())
    {
        (Some(member), _) => Cell::text(pick(member)),
        (None, None | Some(GroupState::PreparingRebalance | GroupState::CompletingRebalance)) => {
            Cell::UNKNOWN
        }
        (None, Some(_)) => Cell::NONE,
    }
}

fn committed<'a>(row: &Row) -> Cell<'a> {
    row.commit.as_ref().map_or(Cell::UNKNOWN, |commit| commit.map_or(Cell::NONE, Cell::int))
}

fn lag<'a>(lag: &Lag) -> Cell<'a> {
    match lag {
        Lag::Unknown(_) => Cell::UNKNOWN,
        known => known.value().map_or(Cell::NONE, Cell::int),
    }
}

pub fn flag<'a>(value: Option<bool>) -> Cell<'a> {
    value.map_or(Cell::NONE, |value| Cell::text(if value { "true" } else { "false" }))
}

pub fn status_in_words<'a>(
    snapshot: &Snapshot,
    PartitionLine { group, row }: PartitionLine<'a>,
) -> Cell<'a> {
    let Some(row) = row else { return without_rows(group) };
    let (words, tone) = match Lag::of(snapshot, row) {
        Lag::Behind(_) if row.subscribed == Subscribed::No => {
            return Cell::text("not subscribed").toned(Tone::Dim);
        }
        Lag::Behind(1..) if row.is_drained() => {
            return Cell::text("ok: only markers or aborted records");
        }
        Lag::Behind(_) => return Cell::text("ok"),
        Lag::NoCommit { retained: 0 } => return Cell::text("no_commit: log is empty"),
        Lag::NoCommit { retained } => (format!("no_commit: log holds {retained}"), Tone::Warning),
        Lag::BeforeLogStart { expired, .. } => {
            (format!("before_log_start: {expired} expired"), Tone::Bad)
        }
        Lag::PastLogEnd { by } => (format!("past_end: by {by}"), Tone::Bad),
        Lag::Unknown(fault) => (format!("unknown: {}", fault.kind().as_str()), Tone::Warning),
    };
    Cell::text(words).toned(tone)
}

fn without_rows(group: &Group) -> Cell<'_> {
    match (group.faults().next(), &group.membership) {
        (Some(fault), _) => {
            Cell::text(format!("unknown: {}", fault.kind().as_str())).toned(Tone::Warning)
        }
        (None, Ok(known)) if !known.consumes() => {
            Cell::text(format!("not a consumer: {}", known.protocol_type))
        }
        (None, _) => Cell::text("no partitions"),
    }
}

pub fn kind(group: &Group) -> Cell<'_> {
    group.kind.map_or(Cell::UNKNOWN, |kind| Cell::text(kind.as_str()))
}

pub fn state(group: &Group) -> Cell<'_> {
    group.state().map_or(Cell::UNKNOWN, |state| {
        Cell::text(state.as_str()).toned(if state.is_rebalancing() {
            Tone::Warning
        } else {
            Tone::Plain
        })
    })
}

pub fn members(group: &Group) -> Cell<'_> {
    group.membership.as_ref().map_or(Cell::UNKNOWN, |known| Cell::int(known.members.len()))
}

fn lower_bound<'a>(value: Option<i64>, exact: bool) -> Cell<'a> {
    match (value, exact) {
        (Some(value), true) => Cell::int(value),
        (Some(value), false) => {
            Cell::worded(format!(">={value}"), value as f64).toned(Tone::Warning)
        }
        (None, true) => Cell::NONE,
        (None, false) => Cell::UNKNOWN,
    }
}

pub fn total_cell<'a>(total: &Total, value: Option<i64>) -> Cell<'a> {
    lower_bound(value, total.is_complete())
}

pub fn total_age<'a>(total: &Total) -> Cell<'a> {
    match total.age() {
        Some(age) if total.has_every_age() => Cell::duration(age.ms, age.exact),
        Some(age) => {
            Cell::worded(format!(">={}", duration(age.ms)), age.ms as f64).toned(Tone::Warning)
        }
        None => lower_bound(None, total.has_every_age()),
    }
}

fn note<'a>(line: &'a SumLine<'a>) -> Cell<'a> {
    let Total { unknown, past_end, expired, rows_missing, .. } = line.total;
    let tone = match (past_end > 0 || expired > 0, unknown > 0 || rows_missing) {
        (true, _) => Tone::Bad,
        (false, true) => Tone::Warning,
        (false, false) => Tone::Plain,
    };
    match line.group {
        Some(group) if group.rows.is_empty() => without_rows(group),
        _ => Cell::text(left_out(&line.total)).toned(tone),
    }
}

/// What a total does not include, in a few words. Empty if it includes everything.
pub fn left_out(total: &Total) -> String {
    let Total { unknown, no_commit, past_end, expired, abandoned, abandoned_lag, .. } = *total;
    let notes = [
        (unknown > 0).then(|| format!("{unknown} unknown")),
        (total.rows_missing && unknown == 0).then(|| "rows may be missing".to_owned()),
        (no_commit > 0).then(|| format!("{no_commit} no_commit")),
        (past_end > 0).then(|| format!("{past_end} past_end")),
        (expired > 0).then(|| format!("{expired} offsets expired")),
        (abandoned > 0).then(|| format!("{abandoned} not subscribed (lag {abandoned_lag})")),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
