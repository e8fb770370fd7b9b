//! A broker that is down or frozen costs its own rows only.

use rig::{Cluster, until};
use serde_json::{Value, json};

use super::{assert_fault, fields};
use crate::support::{Laggard, group, items, partition};

/// Each broker coordinates one of the groups, and alone holds one partition of `single`.
const GROUPS: [&str; 3] = ["a", "b", "c"];

#[test]
fn a_broken_broker_hides_only_its_own_rows() {
    // The controller does not notice in time, so clients are still sent to the broken broker.
    let kafka = Cluster::builder()
        .brokers(3)
        .property("offsets.topic.replication.factor", 1)
        .property("broker.session.timeout.ms", 600_000)
        .start();
    kafka.create_topic_on("single", &[&[1], &[2], &[3]]);
    kafka.create_topic_on("replicated", &[&[3, 2]]);
    let partitions = [("single", 0), ("single", 1), ("single", 2), ("replicated", 0)];
    partitions.iter().for_each(|&(topic, partition)| _ = kafka.produce(topic, partition, 100));
    for name in GROUPS {
        kafka.commit(name, &partitions.map(|(topic, partition)| (topic, partition, 90)));
    }
    let coordinated_by =
        |id| GROUPS.into_iter().find(|name| kafka.coordinator(name) == id).expect("one each");
    let [seen, hidden] = [1, 2].map(coordinated_by);
    let lost = coordinated_by(3);
    // The broken broker comes first.
    let starting_with = |first| Laggard::at(&[first, 1].map(|id| kafka.address(id)).join(","));

    kafka.freeze(2);
    let laggard = starting_with(2).args(&["--timeout", "3s"]);
    assert_partial(&laggard, seen, hidden, 1, "broker 2");
    kafka.thaw(2);
    laggard.json_until(&["lag"], |lag| lag["complete"] == true && group(lag, hidden)["lag"] == 40);

    kafka.stop(3);
    until("new leaders", || {
        kafka.leader("single", 2).is_none() && kafka.leader("replicated", 0) == Some(2)
    });
    assert_partial(&starting_with(3), seen, lost, 2, "no leader");
    starting_with(3).json(&["lag", seen, "--topic", "single:0,1", "--topic", "replicated"]);

    kafka.kill(2);
    let lag = Laggard::new(&kafka).json_until(&["lag", seen], |lag| group(lag, seen)["lag"] == 10);
    assert_fault(&lag, &["broker 2"]);

    kafka.kill(1);
    let run = Laggard::new(&kafka).run_json(&["lag", seen]).expect_code(3);
    assert_eq!(group(&run.expect_stderr(&kafka.address(1)).json(), seen)["lag"], Value::Null);
}

/// `seen` has a working coordinator and `hidden` has none. One partition of `single` is unread.
fn assert_partial(laggard: &Laggard, seen: &str, hidden: &str, unread: i32, cause: &str) {
    // On a busy machine a healthy broker can miss a short timeout too.
    let shows_the_rest = |lag: &Value| {
        items(&lag["groups"]).iter().any(|group| group["group"] == seen && group["lag"] == 30)
    };
    let lag = laggard.json_until(&["lag"], shows_the_rest);
    assert_fault(&lag, &["groups may be missing", cause]);
    let total = group(&lag, seen);
    assert_eq!((&total["complete"], &total["left_out"]["unknown"]), (&json!(false), &json!(1)));
    let row = fields(partition(total, "single", unread), &["status", "committed", "end", "lag"]);
    assert_eq!(row, json!(["unknown", 90, null, null]));

    let lag = laggard.json_until(&["lag", seen, hidden], shows_the_rest);
    assert_eq!(fields(group(&lag, hidden), &["lag", "complete"]), json!([null, false]));
    let run = laggard.run(&["lag", hidden]).expect_code(3);
    assert!(!run.stderr.contains("does not exist"), "{run:?}");
    laggard.run(&["groups", "list"]).expect_code(3).expect_stderr("groups may be missing");
    let metrics = laggard.run(&["lag", seen, "-o", "prometheus"]).expect_code(3).stdout;
    let mut lags = metrics.lines().filter(|line| line.starts_with("kafka_consumergroup_lag{"));
    assert!(lags.all(|line| line.ends_with(" 10")), "{metrics}");
}
