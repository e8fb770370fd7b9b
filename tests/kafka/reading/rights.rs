//! A missing right hides only what it guards, and is named.

use rig::Operation::Describe;
use rig::Resource::{self, Group, Topic};
use rig::{Cluster, ConsumerSpec, Join, Version, until};
use serde_json::{Value, json};

use super::{assert_fault, fields, group_names};
use crate::support::{Laggard, group, partition};

#[test]
fn on_kafka_4_4() {
    let kafka = denials_are_named(Version::V4_4);

    // Kafka refuses to describe a KIP-848 group at all if one of its topics is denied.
    let spec = ConsumerSpec::new("a-modern", &["open", "secret"]).consumer_protocol();
    let _consumer = kafka.librdkafka_consumer(spec);
    until("commits", || kafka.commits("a-modern").into_values().eq([1000, 1000]));
    let lag = Laggard::as_user(&kafka, "ann").run_json(&["lag", "a-modern"]).expect_code(3).json();
    assert_fault(&lag, &["a-modern", "Describe"]);
    assert_eq!(fields(group(&lag, "a-modern"), &["state", "complete"]), json!([null, false]));
    assert_eq!(partition(group(&lag, "a-modern"), "open", 0)["lag"], 0);
}

#[test]
fn on_kafka_2_8() {
    denials_are_named(Version::V2_8);
}

fn denials_are_named(version: Version) -> Cluster {
    let kafka = Cluster::builder().version(version).authorizer().users(&["ann"]).start();
    for topic in ["open", "secret"] {
        kafka.create_topic(topic, 1);
        kafka.produce(topic, 0, 1000);
    }
    for name in ["a-one", "b-one"] {
        kafka.commit(name, &[("open", 0, 900)]);
    }
    for name in ["a-live", "a-stopped"] {
        kafka.commit(name, &[("open", 0, 1000), ("secret", 0, 0)]);
    }
    kafka.join(Join::consumer("a-live", &[("open", &[0]), ("secret", &[0])]));
    let laggard = Laggard::as_user(&kafka, "ann");
    let denied = |args: &[&str]| laggard.run_json(args).expect_code(3).json();

    assert_fault(&denied(&["lag", "a-one"]), &["a-one", "Describe"]);
    kafka.allow("ann", &[(Describe, Group("a*")), (Describe, Topic("open"))]);
    assert_eq!(group(&laggard.json(&["lag", "a-one"]), "a-one")["lag"], 100);
    assert_eq!(group_names(&laggard.json(&["groups", "list"])), ["a-live", "a-one", "a-stopped"]);

    // With one more right, brokers list groups that they then refuse to describe.
    kafka.allow("ann", &[(Describe, Resource::Cluster)]);
    let lag = denied(&["lag"]);
    assert_fault(&lag, &["b-one", "Describe"]);
    assert_eq!(fields(group(&lag, "a-one"), &["lag", "complete"]), json!([100, true]));
    assert_eq!(fields(group(&lag, "b-one"), &["lag", "complete"]), json!([null, false]));
    laggard.json(&["lag", "a-one"]);

    // Brokers leave out the commits of a denied topic without a word. An assignment betrays it.
    for lag in [lag, denied(&["lag", "a-live"])] {
        assert_fault(&lag, &["secret", "Describe"]);
        assert_eq!(group(&lag, "a-live")["complete"], false);
        let row = partition(group(&lag, "a-live"), "secret", 0);
        assert_eq!(fields(row, &["status", "lag"]), json!(["unknown", null]));
    }
    // With no members, only naming the topic does.
    let lag = denied(&["lag", "a-stopped", "--topic", "secret"]);
    assert_fault(&lag, &["secret", "Describe"]);
    assert_eq!(group(&lag, "a-stopped")["lag"], Value::Null);

    for (gate, code) in [("a-one", 0), ("b-one", 3), ("a-live", 3), ("a-stopped --topic secret", 3)]
    {
        let line = format!("check {gate} --max-lag 100");
        laggard.run(&line.split(' ').collect::<Vec<_>>()).expect_code(code);
    }
    kafka
}
