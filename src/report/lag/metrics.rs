//! Lag as Prometheus text, under kafka_exporter's names so that its dashboards work.
//!
//! What is unknown has no sample, where kafka_exporter reports -1.

use std::io::{self, Write};

use crate::analysis::lag::{Age, Lag, Total};
use crate::model::{Group, Log, Offset, Reading, Row, Snapshot};
use crate::report::prometheus::{completeness, family, labels, sample};

/// One group's rows on one topic.
struct Series<'a> {
    group: &'a Group,
    rows: &'a [Row],
    labels: String,
}

pub fn write(out: &mut impl Write, snapshot: &Snapshot, complete: bool) -> io::Result<()> {
    completeness(out, &snapshot.cluster, complete)?;
    if !snapshot.cluster.brokers.is_empty() {
        family(out, "kafka_brokers", "Brokers in the cluster.")?;
        sample(out, "kafka_brokers", "", snapshot.cluster.brokers.len())?;
    }
    write_groups(out, snapshot)?;
    write_topics(out, snapshot)?;
    write_rows(out, snapshot)?;
    write_ages(out, snapshot)
}

pub fn write_groups(out: &mut impl Write, snapshot: &Snapshot) -> io::Result<()> {
    let mut each = |name, help, value: &dyn Fn(&Group) -> Option<usize>| {
        family(out, name, help)?;
        let mut known = snapshot.groups.iter().filter_map(|group| Some((group, value(group)?)));
        known.try_for_each(|(group, value)| {
            sample(out, name, &labels(&[("consumergroup", &group.name)]), value)
        })
    };
    let members = |group: &Group| Some(group.membership.as_ref().ok()?.members.len());
    each("kafka_consumergroup_members", "Members of the group.", &members)?;
    let complete = |group: &Group| Some(Total::of_group(snapshot, group).is_complete().into());
    each("laggard_consumergroup_complete", "1 if no fault hid any part of the group.", &complete)
}

fn write_topics(out: &mut impl Write, snapshot: &Snapshot) -> io::Result<()> {
    let topics = snapshot.topics.iter().filter(|topic| topic.fault.is_none());
    let topics: Vec<_> = topics.map(|topic| (topic, labels(&[("topic", &topic.name)]))).collect();
    family(out, "kafka_topic_partitions", "Partitions of the topic.")?;
    for (topic, labels) in &topics {
        sample(out, "kafka_topic_partitions", labels, topic.logs.len())?;
    }
    let mut each = |name, help, bound: fn(&Log) -> &Reading<Offset>| {
        family(out, name, help)?;
        topics.iter().try_for_each(|(topic, labels)| {
            let logs = topic.logs.iter().zip(0..);
            let known =
                logs.filter_map(|(log, index)| Some((index, *bound(log.as_ref()?).as_ref().ok()?)));
            partition_samples(out, name, labels, known)
        })
    };
    each("kafka_topic_partition_current_offset", "The high watermark.", |log| &log.end)?;
    each("kafka_topic_partition_oldest_offset", "The log start.", |log| &log.start)
}

fn write_rows(out: &mut impl Write, snapshot: &Snapshot) -> io::Result<()> {
    let series: Vec<_> = all_series(snapshot, "consumergroup", None).collect();
    let commit = |row: &Row| row.commit.clone().ok().flatten();
    let lag = |row: &Row| Lag::of(snapshot, row).value();
    let offsets = ("kafka_consumergroup_current_offset", "The committed offset.");
    write_with_sums(out, snapshot, &series, offsets, commit)?;
    write_with_sums(
        out,
        snapshot,
        &series,
        ("kafka_consumergroup_lag", "Offsets left to read."),
        lag,
    )
}

fn write_with_sums(
    out: &mut impl Write,
    snapshot: &Snapshot,
    series: &[Series<'_>],
    (name, help): (&str, &str),
    value: impl Fn(&Row) -> Option<i64>,
) -> io::Result<()> {
    family(out, name, help)?;
    for Series { rows, labels, .. } in series {
        partition_samples(
            out,
            name,
            labels,
            rows.iter().filter_map(|row| Some((row.partition, value(row)?))),
        )?;
    }
    let name = format!("{name}_sum");
    family(out, &name, "The sum over the topic. Absent if a fault hid a part of it.")?;
    for Series { group, rows, labels } in series {
        let hidden = |row: &Row| matches!(Lag::of(snapshot, row), Lag::Unknown(_));
        let whole = group.fault.is_none() && !rows.iter().any(hidden);
        if let Some(sum) =
            rows.iter().filter_map(&value).reduce(i64::saturating_add).filter(|_| whole)
        {
            sample(out, &name, labels, sum)?;
        }
    }
    Ok(())
}

/// Under kafka-lag-exporter's names, which are the usual ones for lag in time.
fn write_ages(out: &mut impl Write, snapshot: &Snapshot) -> io::Result<()> {
    if snapshot.groups.iter().flat_map(|group| &group.rows).all(|row| row.waiting.is_none()) {
        return Ok(());
    }
    let (seconds, cluster) =
        (|age: Age| age.ms as f64 / 1000.0, ("cluster_name", &*snapshot.cluster.label));
    let name = "kafka_consumergroup_group_lag_seconds";
    family(out, name, "The age of the first unread record.")?;
    for Series { rows, labels, .. } in all_series(snapshot, "group", Some(cluster)) {
        for (row, age) in rows.iter().filter_map(|row| Some((row, Age::of(snapshot, row)?.ok()?))) {
            sample(out, name, &format!("{labels},partition=\"{}\"", row.partition), seconds(age))?;
        }
    }
    let name = "kafka_consumergroup_group_max_lag_seconds";
    family(out, name, "The age of the group's oldest unread record.")?;
    for group in &snapshot.groups {
        if let Some(age) = Total::of_group(snapshot, group).age() {
            sample(out, name, &labels(&[("group", &group.name), cluster]), seconds(age))?;
        }
    }
    Ok(())
}

fn all_series<'a>(
    snapshot: &'a Snapshot,
    group_label: &'a str,
    extra: Option<(&'a str, &'a str)>,
) -> impl Iterator<Item = Series<'a>> {
    snapshot.groups.iter().flat_map(move |group| {
        group.rows.chunk_by(|a, b| a.topic == b.topic).map(move |rows| {
            let pairs = [(group_label, &*group.name), ("topic", &*snapshot.topic(&rows[0]).name)];
            Series { group, rows, labels: labels(&[&pairs, extra.as_slice()].concat()) }
        })
    })
}

/// Written piece by piece, since there can be millions.
fn partition_samples(
    out: &mut impl Write,
    name: &str,
    labels: &str,
    values: impl Iterator<Item = (i32, i64)>,
) -> io::Result<()> {
    let opening = [name, "{", labels, ",partition=\""].concat();
    let mut digits = itoa::Buffer::new();
    for (partition, value) in values {
        out.write_all(opening.as_bytes())?;
        out.write_all(digits.format(partition).as_bytes())?;
        out.write_all(b"\"} ")?;
        out.write_all(digits.format(value).as_bytes())?;
        out.write_all(b"\n")?;
    }
    Ok(())
}
