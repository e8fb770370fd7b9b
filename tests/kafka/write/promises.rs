//! After each kind of write, real consumers receive the record that was promised.

use std::thread;
use std::time::Duration;

use rig::{Action, ApiKey, Cluster, ConsumerSpec, now_ms, until};

use super::{MINUTE, Words, instant, left_at, offsets, timed_topic};
use crate::support::{Laggard, group, partition};

/// The commands, with `G` for the group, and the first offset that a consumer must then get.
/// Each group stands at 50, under the leader epoch of before the leader changed.
fn writes(kafka: &Cluster, first: i64, before_any_write: i64) -> Vec<(Vec<String>, i64)> {
    let reset = |target: &str| format!("reset-offsets G --topic t {target} --execute");
    let file = kafka.write_file("offsets.csv", "t,0,33\n");
    let committed_at = format!("reset-offsets G --to-committed-at {before_any_write} --execute");
    let plan = "reset-offsets G --topic t --to-offset 44 --plan p.json".to_owned();
    let undo = || "undo --execute".to_owned();
    vec![
        (vec![reset("--to-earliest")], 20),
        (vec![reset("--to-offset 120")], 120),
        (vec![reset("--shift-by -7")], 43),
        (vec![reset(&format!("--to-datetime {}", instant(first + 30 * MINUTE - 1)))], 30),
        (vec![reset(&format!("--from-file {file}"))], 33),
        (vec![reset("--to-group source")], 77),
        (vec![reset("--to-earliest"), committed_at], 50),
        (vec![plan, "reset-offsets --apply p.json --execute".into()], 44),
        (vec![reset("--to-latest"), undo()], 50),
        (vec!["seek G t:0 --past 50 --execute".into()], 51),
        (vec!["seek G t:0 --skip 60 --expect 50 --execute".into()], 110),
        (vec!["groups delete G --execute".into(), undo()], 50),
        (vec!["groups delete-offsets G --topic t --execute".into(), undo()], 50),
    ]
}

fn consumer(group: &str) -> ConsumerSpec {
    // A consumer that lost its position would go to the end, and so fail the test.
    ConsumerSpec::new(group, &["t"]).set("auto.offset.reset", "latest").never_commit()
}

#[test]
fn consumers_get_the_promised_record_after_leaders_have_changed() {
    let kafka = Cluster::builder().brokers(2).proxied().start();
    let first = timed_topic(&kafka, "t", 1);
    kafka.delete_records("t", 0, 20);
    left_at(&kafka, "source", "t", &[77]);
    let count = writes(&kafka, first, 0).len();
    (0..count).for_each(|n| left_at(&kafka, &format!("g{n}"), "t", &[50]));
    // A Java consumer's commit carries its leader epoch.
    let reader = kafka.java_consumer(ConsumerSpec::new("epoch", &["t"]));
    until("the commit", || kafka.committed("epoch", "t", 0) == Some(100));
    reader.close();
    kafka.wait_for_state("epoch", "Empty");

    let other = 3 - kafka.leader("t", 0).unwrap();
    kafka.move_partition("t", 0, &[other, 3 - other]);
    kafka.produce("t", 0, 50);
    let mut cases: Vec<_> =
        (0..).map(|n| format!("g{n}")).zip(writes(&kafka, first, now_ms())).collect();
    cases.push((
        "epoch".into(),
        (vec!["reset-offsets G --topic t --to-latest --execute".into()], 150),
    ));
    for (name, (commands, expected)) in &cases {
        let laggard = Laggard::new(&kafka);
        let run = |line: &String| laggard.line(&format!("{} -o json", line.replace('G', name)));
        let last = commands
            .iter()
            .map(|line| run(line).expect_code(0))
            .collect::<Vec<_>>()
            .remove(commands.len() - 1)
            .json();
        let promised = partition(group(&last, name), "t", 0);
        assert_eq!(promised["target"], *expected, "{commands:?}");
        assert!(*expected == 150 || promised["first_record_offset"] == *expected, "{promised}");
    }
    kafka.move_partition("t", 0, &[3 - other, other]);
    kafka.produce("t", 0, 10);

    for start in [Cluster::java_consumer, |kafka: &Cluster, spec| kafka.librdkafka_consumer(spec)] {
        let consumers: Vec<_> =
            cases.iter().map(|(name, _)| start(&kafka, consumer(name))).collect();
        for (consumer, (_, (commands, expected))) in consumers.iter().zip(&cases) {
            assert_eq!(consumer.first_offset("t", 0), *expected, "{commands:?}");
        }
        thread::scope(|scope| consumers.iter().for_each(|it| drop(scope.spawn(|| it.close()))));
    }

    round_trips_are_few(&kafka);
    a_coordinator_that_moves_before_the_commit_is_followed(&kafka);
    only_an_offline_partition_in_scope_refuses(&kafka);
}

fn round_trips_are_few(kafka: &Cluster) {
    left_at(kafka, "far", "t", &[50]);
    let proxy = kafka.proxy();
    proxy.set_round_trip(Duration::from_millis(40));
    let laggard = Laggard::at(&proxy.address(1));
    // A loaded machine can only lengthen the chain that the proxy sees.
    let mut targets = ["--to-earliest", "--by-duration 60m --allow-skip"].into_iter().cycle();
    for _ in 0..2 {
        rig::eventually("a reset in 12 round trips", || {
            proxy.take_counts();
            let target = targets.next().unwrap();
            laggard
                .line(&format!("reset-offsets far --all-topics {target} --execute"))
                .expect_code(0);
            let counts = proxy.take_counts();
            assert_eq!((counts.of(ApiKey::OffsetCommit), counts.of(ApiKey::JoinGroup)), (1, 0));
            if counts.round_trips <= 12 { Ok(()) } else { Err(counts) }
        });
    }
    proxy.set_round_trip(Duration::ZERO);
}

fn a_coordinator_that_moves_before_the_commit_is_followed(kafka: &Cluster) {
    left_at(kafka, "moved", "t", &[50]);
    let (admin, old) = (kafka.with_client_id("mover"), kafka.coordinator("moved"));
    let partitions = kafka.partition_count("__consumer_offsets");
    kafka.proxy().intercept(move |seen| {
        if seen.api == ApiKey::OffsetCommit && seen.broker == old {
            (0..partitions)
                .for_each(|at| admin.move_partition("__consumer_offsets", at, &[3 - old, old]));
        }
        Action::Pass
    });
    let laggard = Laggard::at(&kafka.proxy().bootstrap());
    laggard.line("reset-offsets moved --topic t --shift-by -5 --execute").expect_code(0);
    assert_eq!(offsets(kafka, "moved"), [45]);
    kafka.proxy().pass_everything();
}

fn only_an_offline_partition_in_scope_refuses(kafka: &Cluster) {
    kafka.create_topic_on("split", &[&[1], &[2]]);
    for at in 0..kafka.partition_count("__consumer_offsets") {
        kafka.move_partition("__consumer_offsets", at, &[1, 2]);
    }
    (0..2).for_each(|partition| _ = kafka.produce("split", partition, 10));
    left_at(kafka, "halved", "split", &[5, 5]);
    kafka.stop(2);
    until("no leader", || kafka.leader("split", 1).is_none());
    let laggard = Laggard::at(&kafka.address(1));
    let refused = laggard.line("reset-offsets halved --all-topics --to-earliest --execute");
    refused.expect_code(4).expect_stderr("cannot read split:1");
    assert_eq!(offsets(kafka, "halved"), [5, 5]);
    laggard.line("reset-offsets halved --topic split:0 --to-earliest --execute").expect_code(0);
    assert_eq!(offsets(kafka, "halved"), [0, 5]);
}
