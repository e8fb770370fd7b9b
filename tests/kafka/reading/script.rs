//! What Kafka's own scripts say about groups, and laggard's answer in the same shape.

use std::collections::{BTreeMap, BTreeSet};

use rig::{Cluster, Version};
use serde_json::Value;

use crate::support::items;

const SHARE_GROUPS: &str = "org.apache.kafka.tools.consumer.group.ShareGroupCommand";
const STREAMS_GROUPS: &str = "org.apache.kafka.tools.streams.StreamsGroupCommand";

/// Each fact is `group/subject/column`, with its value as the scripts print it.
pub type Facts = BTreeMap<String, String>;

/// The scripts' columns, with the fields of laggard's JSON that must equal them.
const PARTITION_COLUMNS: [(&str, &str); 6] = [
    ("CURRENT-OFFSET", "committed"),
    ("START-OFFSET", "committed"),
    ("LOG-END-OFFSET", "end"),
    ("LAG", "lag"),
    ("OFFSET-LAG", "lag"),
    ("CONSUMER-ID", "member"),
];
const MEMBER_COLUMNS: [(&str, &str); 3] =
    [("CLIENT-ID", "client_id"), ("HOST", "host"), ("GROUP-INSTANCE-ID", "instance_id")];

pub fn according_to_kafka(kafka: &Cluster) -> Facts {
    let mut classes = vec![kafka.version().consumer_groups_class()];
    if kafka.version() >= Version::V4_4 {
        classes.extend([SHARE_GROUPS, STREAMS_GROUPS]);
    }
    let mut facts = Facts::new();
    for class in classes {
        let describe = |view| {
            let args = ["--describe", "--all-groups", "--verbose", "--timeout", "120000", view];
            // Only the streams script needs `--verbose`, to show commits and ends.
            let verbose = class == STREAMS_GROUPS && view == "--offsets";
            let args: Vec<_> =
                args.into_iter().filter(|&arg| verbose || arg != "--verbose").collect();
            rows(&kafka.tool(class, &args).expect_code(0).stdout)
        };
        for row in describe("--offsets").iter().filter(|row| row["TOPIC"] != "-") {
            let subject = format!("{}:{}", row["TOPIC"], row["PARTITION"]);
            note(&mut facts, row, &subject, &PARTITION_COLUMNS);
        }
        for row in &describe("--members") {
            let member = row.get("CONSUMER-ID").unwrap_or_else(|| &row["MEMBER"]);
            note(&mut facts, row, member, &MEMBER_COLUMNS);
        }
        for row in &describe("--state") {
            note(&mut facts, row, "", &[("STATE", "state"), ("#MEMBERS", "member_count")]);
            let coordinator = row["(ID)"].trim_matches(['(', ')']);
            facts.insert(format!("{}//coordinator", row["GROUP"]), coordinator.into());
        }
    }
    facts
}

/// Of a `groups describe` document.
pub fn according_to_laggard(document: &Value) -> Facts {
    let text = |value: &Value| match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let mut facts = Facts::new();
    for group in items(&document["groups"]) {
        let mut note = |subject: &str, object: &Value, fields: &[&str]| {
            for field in fields {
                facts.insert(
                    format!("{}/{subject}/{field}", text(&group["group"])),
                    text(&object[field]),
                );
            }
        };
        note("", group, &["state", "member_count", "coordinator"]);
        for row in items(&group["partitions"]) {
            let subject = format!("{}:{}", text(&row["topic"]), row["partition"]);
            note(&subject, row, &PARTITION_COLUMNS.map(|(_, field)| field));
        }
        for member in items(&group["members"]) {
            note(&text(&member["member"]), member, &MEMBER_COLUMNS.map(|(_, field)| field));
        }
    }
    facts
}

/// Both must have the same groups, partitions and members. Some scripts have fewer columns.
pub fn differences(kafka: &Facts, laggard: &Facts) -> Vec<String> {
    let subjects = |facts: &Facts| -> BTreeSet<String> {
        facts.keys().filter_map(|fact| Some(fact.rsplit_once('/')?.0.to_owned())).collect()
    };
    let (theirs, ours) = (subjects(kafka), subjects(laggard));
    let extra = ours.difference(&theirs).map(|subject| format!("{subject}: only laggard has it"));
    let unequal = kafka.iter().filter(|&(fact, value)| laggard.get(fact) != Some(value));
    let unequal = unequal
        .map(|(fact, value)| format!("{fact}: Kafka {value}, laggard {:?}", laggard.get(fact)));
    extra.chain(unequal).collect()
}

type Row = BTreeMap<String, String>;

fn note(facts: &mut Facts, row: &Row, subject: &str, columns: &[(&str, &str)]) {
    for (column, field) in columns {
        if let Some(value) = row.get(*column) {
            // Java prints a host as `/127.0.0.1`.
            let value = if *field == "host" { value.trim_start_matches('/') } else { value };
            facts.insert(format!("{}/{subject}/{field}", row["GROUP"]), value.into());
        }
    }
}

/// The rows of every table in a script's output.
fn rows(output: &str) -> Vec<Row> {
    let mut header = Vec::new();
    let mut rows = Vec::new();
    for line in output.lines() {
        let cells: Vec<_> = line.split_whitespace().map(String::from).collect();
        if line.starts_with("GROUP ") {
            header = cells;
        } else if cells.is_empty() {
            header.clear();
        } else if !header.is_empty() {
            let mut columns = header.clone();
            if cells.len() < columns.len() {
                // Before Kafka 4, these are left blank where they have no value.
                columns.retain(|name| name != "ASSIGNMENT-STRATEGY" && name != "GROUP-INSTANCE-ID");
            }
            rows.push(columns.into_iter().zip(cells).collect());
        }
    }
    rows
}
