//! `cross-check` on each Kafka release, under live traffic.

use rig::{Cluster, ConsumerSpec, Join, Version, until};
use serde_json::{Value, json};

use crate::support::{Laggard, items};

const RUNS: usize = 10;

fn count(report: &Value, fact: &str, outcome: &str) -> u64 {
    let found = items(&report["facts"]).iter().find(|entry| entry["fact"] == fact);
    found.map_or(0, |entry| entry[outcome].as_u64().unwrap())
}

fn agrees_under_traffic(version: Version) {
    let kafka = Cluster::builder().version(version).start();
    kafka.create_topic("live", 4);
    kafka.create_topic("still", 2);
    kafka.produce("still", 0, 100);
    kafka.delete_records("still", 0, 30);
    kafka.commit("expired", &[("still", 0, 10)]);
    let mut open = kafka.transactional_producer("open");
    open.begin();
    open.produce("still", 1, 5);
    let _connect =
        kafka.join(Join { protocol_type: "connect".into(), ..Join::consumer("workers", &[]) });
    let _traffic = kafka.produce_steadily("live", 1000);

    let live = |group| ConsumerSpec::new(group, &["live"]).commit_each_poll();
    let mut consumers = vec![
        kafka.java_consumer(live("static").static_member("one")),
        kafka.java_consumer(ConsumerSpec::assigned("assigned", "live", &[0, 1])),
        kafka.librdkafka_consumer(live("cooperative").cooperative()),
    ];
    let mut blind_spots = vec![json!({"group": "workers", "reason": "not_consumers"})];
    if version == Version::LATEST {
        consumers.push(kafka.java_consumer(live("modern").consumer_protocol()));
        consumers.push(kafka.java_consumer(ConsumerSpec::share("share", &["live"])));
        consumers.push(kafka.java_consumer(ConsumerSpec::streams("streams", &["live"])));
        let newer = ["share", "streams"].map(|kind| json!({"group": kind, "reason": kind}));
        blind_spots.splice(0..0, newer);
    }
    consumers.iter().for_each(|consumer| consumer.wait_for_records(1));

    let laggard = Laggard::new(&kafka).args(&["--timeout", "60s"]);
    let check_and_see_an_end_move = || {
        let report = laggard.json(&["cross-check"]);
        assert_eq!((&report["agree"], &report["blind_spots"]), (&json!(true), &json!(blind_spots)));
        let agreed = |fact| count(&report, fact, "equal") + count(&report, fact, "moving");
        assert_eq!(agreed("type"), if version == Version::LATEST { 5 } else { 4 }, "{report}");
        assert!(agreed("member") >= 2 && agreed("commit") >= 1 && agreed("end") >= 5, "{report}");
        count(&report, "end", "moving") > 0
    };
    let mut moved = false;
    for run in 0..RUNS {
        // Members join while the check runs.
        if run % 4 == 1 {
            consumers.push(kafka.librdkafka_consumer(live("cooperative").cooperative()));
        }
        if run == 2 && version == Version::LATEST {
            consumers.push(kafka.java_consumer(live("modern").consumer_protocol()));
        }
        moved |= check_and_see_an_end_move();
    }
    // The traffic comes in bursts, and a quick check can fall between two.
    until("an end moves during a check", || moved || check_and_see_an_end_move());
}

#[test]
fn agrees_under_traffic_on_kafka_4() {
    agrees_under_traffic(Version::V4_4);
}

#[test]
fn agrees_under_traffic_on_kafka_3() {
    agrees_under_traffic(Version::V3_9);
}

#[test]
fn agrees_under_traffic_on_kafka_2() {
    agrees_under_traffic(Version::V2_8);
}
