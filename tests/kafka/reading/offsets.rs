//! Where the end minus the commit is not the backlog.

use std::time::Duration;

use rig::{Action, ApiKey, Cluster, ConsumerSpec, Join, until};
use serde_json::{Value, json};

use super::fields;
use crate::support::{Laggard, group, items, partition};

#[test]
fn each_odd_offset_has_its_own_status() {
    let kafka = Cluster::builder().proxied().start();
    let laggard = Laggard::new(&kafka);
    commit_past_the_end(&kafka, &laggard);
    retention_overtakes_the_group(&kafka, &laggard);
    no_commit_is_not_zero(&kafka, &laggard);
    a_stopped_group_is_measured_to_the_present_end(&kafka, &laggard);
    an_abandoned_topic_is_totalled_apart(&kafka, &laggard);
    an_open_transaction_holds_the_stable_end(&kafka, &laggard);
    a_fast_consumer_is_never_past_the_end(&kafka, &laggard);
}

/// Status, commit, log start, end, lag and expired offsets of one partition. In these scenes a
/// group has the name of its topic.
fn row(document: &Value, name: &str, number: i32) -> Value {
    let row = partition(group(document, name), name, number);
    fields(row, &["status", "committed", "log_start", "end", "lag", "expired"])
}

fn commit_past_the_end(kafka: &Cluster, laggard: &Laggard) {
    kafka.create_topic("mirrored", 2);
    (0..2).for_each(|partition| _ = kafka.produce("mirrored", partition, 100));
    kafka.commit("mirrored", &[("mirrored", 0, 5000), ("mirrored", 1, 70)]);
    let lag = laggard.run_json(&["lag", "mirrored"]).json();
    assert_eq!(row(&lag, "mirrored", 0), json!(["past_end", 5000, 0, 100, null, null]));
    let total = group(&lag, "mirrored");
    assert_eq!((&total["lag"], &total["left_out"]["past_end"]), (&json!(30), &json!(1)));
}

fn retention_overtakes_the_group(kafka: &Cluster, laggard: &Laggard) {
    kafka.create_topic("expired", 1);
    kafka.produce("expired", 0, 1000);
    kafka.commit("expired", &[("expired", 0, 100)]);
    for (start, readable, expired) in [(900, 100, 800), (1000, 0, 900)] {
        kafka.delete_records("expired", 0, start);
        let expected = json!(["before_log_start", 100, start, 1000, readable, expired]);
        assert_eq!(row(&laggard.json(&["lag", "expired"]), "expired", 0), expected);
    }
}

fn no_commit_is_not_zero(kafka: &Cluster, laggard: &Laggard) {
    kafka.create_topic("silent", 3);
    kafka.produce("silent", 1, 100);
    kafka.produce("silent", 2, 100);
    kafka.delete_records("silent", 2, 100);
    let consumer = kafka.java_consumer(ConsumerSpec::new("silent", &["silent"]).never_commit());
    consumer.wait_for_records(100);
    let lag = laggard.json(&["lag", "silent"]);
    for (number, start, end) in [(0, 0, 0), (1, 0, 100), (2, 100, 100)] {
        assert_eq!(row(&lag, "silent", number), json!(["no_commit", null, start, end, null, null]));
    }
    assert_eq!(group(&lag, "silent")["lag"], Value::Null);
}

fn a_stopped_group_is_measured_to_the_present_end(kafka: &Cluster, laggard: &Laggard) {
    kafka.create_topic("dead", 1);
    kafka.produce("dead", 0, 10);
    let consumer = kafka.librdkafka_consumer(ConsumerSpec::new("dead", &["dead"]));
    until("the commit", || kafka.committed("dead", "dead", 0) == Some(10));
    consumer.close();
    kafka.wait_for_state("dead", "Empty");
    assert_eq!(group(&laggard.json(&["lag", "dead"]), "dead")["lag"], 0);
    kafka.produce("dead", 0, 1000);
    assert_eq!(
        row(&laggard.json(&["lag", "dead"]), "dead", 0),
        json!(["ok", 10, 0, 1010, 1000, 0])
    );
}

fn an_abandoned_topic_is_totalled_apart(kafka: &Cluster, laggard: &Laggard) {
    for topic in ["former", "moved"] {
        kafka.create_topic(topic, 2);
        (0..2).for_each(|partition| _ = kafka.produce(topic, partition, 100));
    }
    kafka.commit("moved", &[("former", 0, 10), ("moved", 0, 95), ("moved", 1, 93)]);
    kafka.join(Join::consumer("moved", &[("moved", &[0])]));
    let lag = laggard.json(&["lag", "moved"]);
    let moved = group(&lag, "moved");
    assert_eq!((&moved["lag"], &moved["left_out"]["abandoned_lag"]), (&json!(12), &json!(90)));
    let ownership =
        |topic, number| fields(partition(moved, topic, number), &["member", "abandoned"]);
    assert_eq!(ownership("former", 0), json!([null, true]));
    assert_eq!(ownership("moved", 1), json!([null, null]), "subscribed, with no owner");
}

fn an_open_transaction_holds_the_stable_end(kafka: &Cluster, laggard: &Laggard) {
    kafka.create_topic("ledger", 1);
    let mut producer = kafka.transactional_producer("ledger");
    producer.begin();
    producer.produce("ledger", 0, 10);
    producer.commit();
    kafka.commit("ledger", &[("ledger", 0, 10)]);
    assert_eq!(row(&laggard.json(&["lag", "ledger"]), "ledger", 0), json!(["ok", 10, 0, 11, 1, 0]));

    kafka.commit("ledger", &[("ledger", 0, 11)]);
    producer.begin();
    producer.produce("ledger", 0, 1000);
    // A commit that is pending in the transaction neither counts nor holds the answer up.
    producer.commit_offsets("ledger", &[("ledger", 0, 500)]);
    for (isolation, lag) in [("read-uncommitted", 1000), ("read-committed", 0)] {
        let document = laggard.json(&["lag", "ledger", "--isolation", isolation]);
        assert_eq!(row(&document, "ledger", 0), json!(["ok", 11, 0, 1011, lag, 0]));
    }
}

fn a_fast_consumer_is_never_past_the_end(kafka: &Cluster, laggard: &Laggard) {
    kafka.create_topic("fast", 2);
    let _traffic = kafka.produce_steadily("fast", 200);
    let _consumer = kafka.java_consumer(ConsumerSpec::new("fast", &["fast"]).commit_each_poll());
    until("commits", || kafka.commits("fast").len() == 2);
    let assert_within_the_log = |laggard: &Laggard| {
        let lag = laggard.json(&["lag", "fast"]);
        let rows = items(&group(&lag, "fast")["partitions"]);
        assert!(rows.iter().all(|row| row["status"] == "ok" && row["lag"].is_u64()), "{lag:#}");
    };
    (0..200).for_each(|_| assert_within_the_log(laggard));

    // Read before this delayed commit, the end would surely be behind it.
    kafka.proxy().intercept(|request| match request.api {
        ApiKey::OffsetFetch => Action::Delay(Duration::from_secs(1)),
        _ => Action::Pass,
    });
    assert_within_the_log(&Laggard::at(&kafka.proxy().bootstrap()).args(&["--timeout", "60s"]));
    assert_eq!(kafka.proxy().take_counts().of(ApiKey::ListOffsets), 2, "no end was read twice");
}
