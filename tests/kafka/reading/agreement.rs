//! On each release, three brokers and every kind of group: laggard says what Kafka's scripts say,
//! and reading changes nothing.

use std::time::Duration;

use rig::{Cluster, Consumer, ConsumerSpec, Version, eventually, until};
use serde_json::Value;

use super::no_trace;
use super::script::{according_to_kafka, according_to_laggard, differences};
use crate::support::{Laggard, group, items};

const TOPICS: [(&str, i32); 2] = [("orders", 4), ("payments", 2)];

#[test]
fn on_kafka_4_4() {
    agrees_and_leaves_no_trace(Version::V4_4);
}

#[test]
fn on_kafka_3_9() {
    agrees_and_leaves_no_trace(Version::V3_9);
}

#[test]
fn on_kafka_2_8() {
    agrees_and_leaves_no_trace(Version::V2_8);
}

fn agrees_and_leaves_no_trace(version: Version) {
    let kafka =
        Cluster::builder().version(version).brokers(3).proxied().without_offsets_topic().start();
    for (topic, partitions) in TOPICS {
        kafka.create_topic(topic, partitions);
    }
    produce_more(&kafka);
    no_trace::on_a_new_cluster(&kafka);

    let laggard = Laggard::new(&kafka);
    let teams = start_teams(&kafka);
    settle(&kafka, &laggard, &teams);
    let (document, theirs) = eventually("the groups to stand still", || {
        let before = laggard.json(&["groups", "describe", "--all-groups"]);
        let theirs = according_to_kafka(&kafka);
        let after = laggard.json(&["groups", "describe", "--all-groups"]);
        let moved = differences(&according_to_laggard(&before), &according_to_laggard(&after));
        if moved.is_empty() { Ok((after, theirs)) } else { Err(moved) }
    });
    assert_eq!(differences(&theirs, &according_to_laggard(&document)), [""; 0]);

    laggard.run(&["cross-check", "--all-groups"]).expect_code(0);

    let (all, listed) = (laggard.json(&["lag"]), laggard.json(&["groups", "list"]));
    for team in &teams {
        let described = group(&document, team.group);
        assert_eq!(described["type"], team.kind, "{}", team.group);
        assert_eq!(group(&listed, team.group)["type"], team.kind, "{}", team.group);
        // A named group is found without the list, so it takes another path.
        for lag in [&all, &laggard.json(&["lag", team.group])] {
            assert_eq!(offsets(group(lag, team.group)), offsets(described), "{}", team.group);
        }
    }
    let consumers: Vec<_> = teams.iter().flat_map(|team| &team.consumers).collect();
    no_trace::on_a_busy_cluster(&kafka, &consumers);
}

struct Team {
    group: &'static str,
    kind: &'static str,
    members: usize,
    consumers: Vec<Consumer>,
}

fn start_teams(kafka: &Cluster) -> Vec<Team> {
    let both = TOPICS.map(|(topic, _)| topic);
    let of = |group| ConsumerSpec::new(group, &both);
    let java = |spec| kafka.java_consumer(spec);
    let native = |spec| kafka.librdkafka_consumer(spec);
    let team = |group, kind, members, consumers| Team { group, kind, members, consumers };
    let pair = |spec: ConsumerSpec| vec![java(spec.clone()), native(spec)];
    let statics =
        vec![java(of("static").static_member("one")), native(of("static").static_member("two"))];
    let mut teams = vec![
        team("eager", "classic", 2, pair(of("eager"))),
        team("cooperative", "classic", 2, pair(of("cooperative").cooperative())),
        team("static", "classic", 2, statics),
        team(
            "assigned",
            "classic",
            0,
            vec![java(ConsumerSpec::assigned("assigned", "orders", &[0, 3]))],
        ),
        team("stopped", "classic", 0, vec![java(of("stopped"))]),
    ];
    if kafka.version() >= Version::V4_4 {
        kafka.set_group_config("share", "share.auto.offset.reset", "earliest");
        // These two are held back by blocking, which must not cost them their membership.
        let patient = |spec: ConsumerSpec| java(spec.set("max.poll.interval.ms", 3_600_000));
        teams.extend([
            team("modern", "consumer", 2, pair(of("modern").consumer_protocol())),
            team("share", "share", 1, vec![patient(ConsumerSpec::share("share", &both))]),
            team(
                "streams",
                "streams",
                1,
                vec![patient(ConsumerSpec::streams("streams", &["orders"]))],
            ),
        ]);
    }
    teams
}

/// Lets every group commit on every partition, and then fall behind and stay there.
fn settle(kafka: &Cluster, laggard: &Laggard, teams: &[Team]) {
    let stopped = teams.iter().find(|team| team.group == "stopped").expect("a stopped group");
    let has_read_everything = |group: &Value| {
        let read = |row: &Value| row["status"] == "ok" && row["lag"] == 0;
        !items(&group["partitions"]).is_empty() && items(&group["partitions"]).iter().all(read)
    };
    until("every group to exist", || kafka.groups().len() == teams.len());
    laggard.json_until(&["lag"], |lag| {
        let settled = |team: &Team| {
            let group = group(lag, team.group);
            let joined = group["member_count"] == team.members && group["state"] == "Stable";
            has_read_everything(group) && (joined || team.members == 0)
        };
        lag["complete"] == true && teams.iter().all(settled)
    });
    stopped.consumers[0].close();
    for team in teams {
        for consumer in &team.consumers {
            match team.kind {
                "share" | "streams" => consumer.set_delay(Duration::from_secs(3600)),
                _ => consumer.pause(),
            }
        }
    }
    until("every group to lag", || {
        produce_more(kafka);
        let lag = laggard.run_json(&["lag"]).json();
        items(&lag["groups"]).iter().all(|group| group["lag"].as_i64() > Some(0))
    });
}

fn produce_more(kafka: &Cluster) {
    for (topic, partitions) in TOPICS {
        for partition in 0..partitions {
            kafka.produce(topic, partition, topic.len() + 7 * partition as usize);
        }
    }
}

fn offsets(group: &Value) -> Vec<Value> {
    let row = |row| super::fields(row, &["topic", "partition", "end", "lag"]);
    items(&group["partitions"]).iter().map(row).collect()
}
