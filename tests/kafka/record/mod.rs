//! A recording of real Kafka gives the same answers once the cluster is gone.

use rig::{Cluster, Join, Record};
use serde_json::Value;

use crate::support::{Laggard, group};

const COMMANDS: [&[&str]; 4] = [
    &["lag"],
    &["lag", "billing", "--by", "member"],
    &["groups", "list"],
    &["groups", "describe", "billing"],
];

/// Without what depends on the moment of asking.
fn timeless(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            fields.retain(|name, _| !matches!(name.as_str(), "time" | "age_ms"));
            fields.values_mut().for_each(|field| *field = timeless(field.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = timeless(item.take())),
        _ => {}
    }
    value
}

#[test]
fn a_replay_answers_as_the_cluster_did_and_holds_no_payload() {
    let kafka = Cluster::start();
    kafka.create_topic("orders", 2);
    let records: Vec<_> =
        (0..100).map(|_| Record::new("private-value").key("private-key")).collect();
    kafka.produce_records("orders", 0, &records);
    kafka.commit_with_metadata("stopped", &[("orders", 0, 10)], "private-metadata");
    let member = kafka.join(Join::consumer("billing", &[("orders", &[0, 1])]));
    member.commit(&[("orders", 0, 40)]);

    let laggard = Laggard::new(&kafka);
    let recorded = laggard.json(&["record", "incident.lag", "--count", "2", "--interval", "100ms"]);
    assert_eq!(recorded["samples"], 2);
    let live = COMMANDS.map(|command| timeless(laggard.json(command)));
    assert_eq!(group(&live[0], "billing")["lag"], 60);
    drop((member, kafka));

    let file = laggard.home().join("incident.lag");
    let offline = Laggard::unconnected().args(&["--replay", file.to_str().unwrap()]);
    assert_eq!(COMMANDS.map(|command| timeless(offline.json(command))), live);
    offline.run(&["check", "billing", "--max-lag", "60"]).expect_code(0);
    offline.run(&["check", "billing", "--max-lag", "59"]).expect_code(1);

    let text = zstd::decode_all(std::fs::File::open(file).unwrap()).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains("billing") && !text.contains("private-"));
}
