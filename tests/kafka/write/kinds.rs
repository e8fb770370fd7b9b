//! Groups of every kind, and brokers of every supported release.

use rig::{Cluster, ConsumerSpec, Join, Version, now_ms, until};
use serde_json::{Value, json};

use super::{Words, left_at, offsets, side_by_side, timed_topic};
use crate::support::{Laggard, group, items};

#[test]
fn each_kind_of_group_is_guarded_and_reset_through_its_own_api() {
    let kafka = Cluster::start();
    timed_topic(&kafka, "t", 1);
    side_by_side(
        &kafka,
        &[
            |kafka| live_then_stopped(kafka, "classic", ConsumerSpec::new("classic", &["t"])),
            |kafka| {
                live_then_stopped(
                    kafka,
                    "consumer",
                    ConsumerSpec::new("consumer", &["t"]).consumer_protocol(),
                )
            },
            |kafka| live_then_stopped(kafka, "streams", ConsumerSpec::streams("streams", &["t"])),
            |kafka| {
                kafka.set_group_config("share", "share.auto.offset.reset", "earliest");
                live_then_stopped(kafka, "share", ConsumerSpec::share("share", &["t"]));
                share_offsets_are_deleted_and_restored(kafka);
            },
            |kafka| {
                evicts_a_stopped_static_member(kafka, ConsumerSpec::new("static", &["t"]), "static")
            },
            |kafka| {
                let spec = ConsumerSpec::new("static-848", &["t"]).consumer_protocol();
                evicts_a_stopped_static_member(kafka, spec, "static-848");
            },
            a_live_group_drops_only_topics_that_it_does_not_read,
        ],
    );
}

/// Where a group of any kind stands, by partition.
fn positions(laggard: &Laggard, name: &str) -> Value {
    let lag = laggard.run_json(&["lag", name]).json();
    let committed = items(&group(&lag, name)["partitions"]).iter().map(|row| &row["committed"]);
    committed.filter(|offset| !offset.is_null()).cloned().collect()
}

fn wait_until_drained(laggard: &Laggard, name: &str) {
    laggard.json_until(&["lag", name], |lag| lag["groups"][0]["partitions"][0]["lag"] == 0);
}

/// The group is named after its kind.
fn live_then_stopped(kafka: &Cluster, kind: &str, spec: ConsumerSpec) {
    let laggard = Laggard::new(kafka);
    let consumer = kafka.java_consumer(spec.clone());
    consumer.wait_for_records(100);
    wait_until_drained(&laggard, kind);
    let reset = format!("reset-offsets {kind} --all-topics --to-offset 40");
    let preview = laggard.line(&format!("{reset} -o json")).expect_code(0).json();
    assert_eq!((&group(&preview, kind)["type"], &preview["replay"]), (&json!(kind), &json!(60)));
    let member = group(&preview, kind)["members"][0]["member"].as_str().unwrap();
    laggard.line(&format!("{reset} --execute")).expect_code(4).expect_stderr(member);
    laggard.line(&format!("groups delete {kind} --execute")).expect_code(4);

    let armed = laggard.start(&format!("{reset} --wait-empty 2m --execute -o json"));
    armed.wait_for_stderr(member);
    consumer.close();
    let written = armed.finish().expect_code(0).json();
    laggard.line("undo --execute").expect_code(0);
    // A share group's start offset trails what it has acknowledged.
    let before = &group(&written, kind)["partitions"][0]["committed"];
    assert!(kind == "share" || *before == 100);
    assert_eq!(positions(&laggard, kind), json!([before]));
    laggard.line(&format!("{reset} --execute")).expect_code(0);

    let consumer = kafka.java_consumer(spec);
    assert_eq!(consumer.first_offset("t", 0), 40, "{kind}");
    wait_until_drained(&laggard, kind);
    consumer.close();
    kafka.wait_for_state(kind, "Empty");
    let again = laggard.line(&format!("{reset} --execute")).expect_code(0);
    assert!(!again.stderr.contains("watching"), "{kind} simply left: {}", again.stderr);
}

fn share_offsets_are_deleted_and_restored(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    timed_topic(kafka, "jobs", 2);
    laggard.line("reset-offsets share --topic jobs:1 --to-offset 7 --execute").expect_code(0);
    assert_eq!(positions(&laggard, "share"), json!([7, 40]));
    laggard.line("undo --execute").expect_code(0);
    assert_eq!(positions(&laggard, "share"), json!([40]));

    for delete in ["delete-offsets share --topic t", "delete share"] {
        laggard.line(&format!("groups {delete} --execute")).expect_code(0);
        let restored = laggard.line("undo --execute -o json").expect_code(0).json();
        assert_eq!(group(&restored, "share")["partitions"][0]["committed"], Value::Null);
        let lag = laggard.json(&["lag", "share"]);
        assert_eq!(
            (&group(&lag, "share")["type"], positions(&laggard, "share")),
            (&json!("share"), json!([40]))
        );
    }
}

fn evicts_a_stopped_static_member(kafka: &Cluster, spec: ConsumerSpec, name: &str) {
    let laggard = Laggard::new(kafka);
    let consumer = kafka.java_consumer(spec.static_member("pod-0"));
    until("the commit", || offsets(kafka, name) == [100]);
    consumer.close();
    let reset = format!("reset-offsets {name} --all-topics --to-earliest --execute");
    laggard
        .line(&reset)
        .expect_code(4)
        .expect_stderr("\"pod-0\" (static)")
        .expect_stderr("groups evict");
    laggard.line(&format!("groups evict {name} pod-9 --execute")).expect_code(4);
    laggard.line(&format!("groups evict {name} pod-0")).expect_code(0);
    laggard.line(&reset).expect_code(4);
    laggard.line(&format!("groups evict {name} pod-0 --execute")).expect_code(0);
    laggard.line("undo --execute").expect_code(4).expect_stderr("changed no commit");
    laggard.line(&reset).expect_code(0);
    assert_eq!(offsets(kafka, name), [0]);
}

fn a_live_group_drops_only_topics_that_it_does_not_read(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    kafka.create_topic("abandoned", 1);
    let member = kafka.join(Join::consumer("moved-on", &[("t", &[0])]));
    member.commit(&[("abandoned", 0, 0), ("t", 0, 9)]);
    laggard.line("groups delete-offsets moved-on --topic t --execute").expect_code(4);
    laggard.line("groups delete-offsets moved-on --topic abandoned --execute").expect_code(0);
    assert_eq!(offsets(kafka, "moved-on"), [9]);
}

#[test]
fn older_brokers_take_every_write() {
    for version in [Version::V2_8, Version::V3_9] {
        let kafka = Cluster::builder().version(version).without_offsets_topic().start();
        let laggard = Laggard::new(&kafka);
        timed_topic(&kafka, "t", 2);
        let create = "reset-offsets new --topic t --to-offset 3";
        laggard.line(&format!("{create} --execute")).expect_code(4).expect_stderr("does not exist");
        laggard.line(&format!("{create} --create")).expect_code(0);
        assert_eq!(kafka.topics(), ["t"]);
        laggard.line(&format!("{create} --create --execute")).expect_code(0);
        assert_eq!(offsets(&kafka, "new"), [3, 3]);

        left_at(&kafka, "g", "t", &[50]);
        let good = now_ms();
        kafka.join(Join {
            instance_id: Some("pod-0".into()),
            ..Join::consumer("g", &[("t", &[0])])
        });
        for (line, code, expected) in [
            ("reset-offsets g --topic t --to-latest", 4, &[50][..]),
            ("groups evict g pod-0", 0, &[50]),
            ("reset-offsets g --topic t --to-latest", 0, &[100, 100]),
            (&format!("reset-offsets g --to-committed-at {good}"), 0, &[50]),
            ("seek g t:0 --past 50", 0, &[51]),
            ("groups delete g", 0, &[]),
            ("undo", 0, &[51]),
        ] {
            laggard.line(&format!("{line} --execute")).expect_code(code);
            assert_eq!(offsets(&kafka, "g"), expected, "{line} on {version:?}");
        }
    }
}
