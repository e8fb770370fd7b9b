//! Long, compacted and forbidden offsets logs.

use std::ops::Range;

use laggard::model::TopicPartition;
use laggard::sample::log::commits_at;
use rig::{ApiKey, Cluster, ConsumerSpec, Join, Operation, Resource, Version, now_ms, until};
use serde_json::Value;

use super::{epoch_ms, outline, with_client};
use crate::support::{Laggard, group, items};

const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// One partition of the offsets log, so that every group's records are in the way.
fn cluster(version: Version) -> Cluster {
    let builder =
        Cluster::builder().version(version).proxied().property("offsets.topic.num.partitions", 1);
    let kafka = builder.property("log.cleaner.backoff.ms", 100).start();
    kafka.create_topic("t", 100);
    kafka
}

/// A moment that no record shares.
fn moment() -> i64 {
    let tick = || {
        let before = now_ms();
        until("the clock to move", || now_ms() > before + 1);
        now_ms()
    };
    let moment = tick();
    tick();
    moment
}

/// About 100 kB of another group's commits for each round.
fn noise(kafka: &Cluster, rounds: Range<i64>) {
    for round in rounds {
        let commits: Vec<_> = (0..100).map(|partition| ("t", partition, round)).collect();
        kafka.commit_with_metadata("noisy", &commits, &"x".repeat(1000));
    }
}

/// The commit of `t:0` and `t:1` at a moment, or why it cannot be shown.
fn at(kafka: &Cluster, group: &str, moment: i64) -> Vec<String> {
    let current = [0, 1].map(|partition| TopicPartition::new("t", partition));
    let commits = with_client(&kafka.bootstrap(), async |client| {
        commits_at(client, group, &current, moment).await
    });
    let words = |commit| match commit {
        Ok(Some((offset, metadata))) => format!("{offset}{metadata}"),
        Ok(None) => "none".to_owned(),
        Err(fault) => format!("{fault}").rsplit(": ").next().unwrap().to_owned(),
    };
    commits.unwrap().into_iter().map(|(_, commit)| words(commit)).collect()
}

fn numbers(history: &Value) -> Vec<i64> {
    items(&history["events"]).iter().filter_map(|event| event["generation"].as_i64()).collect()
}

/// The history of `g`, once the cleaner has left only generation `last` of it.
fn compact_until(kafka: &Cluster, laggard: &Laggard, last: i64) -> Value {
    kafka.set_topic_config(OFFSETS_TOPIC, "min.cleanable.dirty.ratio", "0");
    kafka.set_topic_config(OFFSETS_TOPIC, "segment.ms", "100");
    rig::eventually("compaction", || {
        kafka.commit("noisy", &[("t", 0, 0)]);
        let history = laggard.json(&["groups", "history", "g"]);
        if numbers(&history) == [last] { Ok(history) } else { Err(history) }
    })
}

fn reads_back_within_a_budget_and_says_what_compaction_removed(version: Version) {
    let kafka = cluster(version);
    let laggard = Laggard::at(&kafka.proxy().bootstrap()).args(&["--timeout", "60s"]);
    let come_and_go = |offset| {
        let member = kafka.join(Join::consumer("g", &[("t", &[0])]));
        member.commit(&[("t", 0, offset)]);
        member.leave();
        kafka.wait_for_state("g", "Empty");
    };
    let unborn = moment();
    come_and_go(10);
    let first = moment();
    noise(&kafka, 0..30);
    come_and_go(20);
    kafka.commit_with_metadata("g", &[("t", 1, 5)], " noted");
    let mut producer = kafka.transactional_producer("offsets");
    for (offset, end) in [(30, rig::Producer::commit as fn(&mut _)), (99, rig::Producer::abort)] {
        producer.begin();
        producer.commit_offsets("g", &[("t", 0, offset)]);
        end(&mut producer);
    }
    until("the transactional commit", || kafka.committed("g", "t", 0) == Some(30));
    let second = moment();
    noise(&kafka, 30..40);

    kafka.proxy().take_counts();
    let whole = laggard.json(&["groups", "history", "g"]);
    let counts = kafka.proxy().take_counts();
    assert_eq!((numbers(&whole), &whole["whole"]), (vec![1, 2, 3, 4], &true.into()));
    assert!(counts.of(ApiKey::Fetch) < 20 && counts.reply_bytes < 9 << 20, "{counts:?}");
    assert_eq!(whole["commits"][0]["committed"], 30);
    assert!((first..second).contains(&epoch_ms(&whole["commits"][0]["time"])));

    let short = laggard.json(&["groups", "history", "g", "--budget", "2500KiB"]);
    assert_eq!((numbers(&short), &short["cut"]), (vec![3, 4], &"budget".into()));
    assert!(kafka.proxy().take_counts().reply_bytes < 3 << 20);
    let too_short = ["groups", "history", "g", "--budget", "2500KiB", "--since", "1h"];
    laggard.run(&too_short).expect_code(3).expect_stderr("raise --budget");

    assert_eq!(at(&kafka, "g", unborn), ["none", "none"]);
    assert_eq!(at(&kafka, "g", first), ["10", "none"]);
    assert_eq!(at(&kafka, "g", second), ["30", "5 noted"]);

    // A transaction that hangs does not hide what is written after it.
    producer.begin();
    producer.commit_offsets("other", &[("t", 0, 1)]);
    come_and_go(40);
    assert_eq!(numbers(&laggard.json(&["groups", "history", "g"])), [1, 2, 3, 4, 5, 6]);
    producer.abort();

    let compacted = compact_until(&kafka, &laggard, 6);
    assert_eq!(
        (&compacted["cut"], &compacted["events"][0]["kind"]),
        (&"compaction".into(), &"earliest".into())
    );
    laggard
        .run(&["groups", "history", "g"])
        .expect_stdout("compaction has removed any earlier ones");
    let removed = "compaction has removed any commit from before it";
    assert_eq!(at(&kafka, "g", second), [removed, "5 noted"]);
}

#[test]
fn the_log_of_the_newest_kafka() {
    reads_back_within_a_budget_and_says_what_compaction_removed(Version::V4_4);
}

#[test]
fn the_log_of_kafka_3_9() {
    reads_back_within_a_budget_and_says_what_compaction_removed(Version::V3_9);
}

#[test]
fn the_log_of_kafka_2_8() {
    reads_back_within_a_budget_and_says_what_compaction_removed(Version::V2_8);
}

#[test]
fn a_cut_log_of_epochs_still_has_the_members_that_joined_before_it() {
    let kafka = cluster(Version::V4_4);
    kafka.create_topic("small", 6);
    let laggard = Laggard::new(&kafka).args(&["--timeout", "60s"]);
    let start = |share| {
        let consumer = kafka
            .java_consumer(ConsumerSpec::new("g", &["small"]).consumer_protocol().never_commit());
        let id = consumer.wait_for_partitions(share).member_id;
        (consumer, id)
    };
    let ((stays, old), (leaves, gone)) = (start(6), start(3));
    noise(&kafka, 0..30);
    let (_joins, new) = start(2);
    leaves.close();
    stays.wait_for_partitions(3);
    let whole = laggard.json_until(&["groups", "history", "g"], |history| {
        history["state"] == "Stable" && history["events"][3]["moved"].is_array()
    });
    let epochs = numbers(&whole);
    let members = |event: &Value| {
        let members = items(&event["members"]).iter();
        members
            .map(|m| (m["member"].as_str().unwrap().to_owned(), m["assignment"].clone()))
            .collect::<Vec<_>>()
    };

    let cut = laggard.json(&["groups", "history", "g", "--budget", "1MiB"]);
    assert_eq!(
        outline(items(&cut["events"])),
        [format!("{}", epochs[2]), format!("{} -{gone}", epochs[3])]
    );
    assert_eq!(members(&cut["events"][0]), members(&whole["events"][2]));
    assert_eq!(cut["events"][1]["moved"], whole["events"][3]["moved"]);

    let left = members(&compact_until(&kafka, &laggard, epochs[3])["events"][0]);
    assert_eq!(left, members(&whole["events"][3]));
    assert!(left.len() == 2 && left.iter().all(|(id, _)| [&old, &new].contains(&id)));
}

#[test]
fn without_the_log_generations_are_labelled_lower_bounds() {
    let kafka = Cluster::builder().users(&["viewer"]).authorizer().start();
    kafka.create_topic("t", 2);
    kafka.allow(
        "viewer",
        &[(Operation::Describe, Resource::Group("g")), (Operation::Read, Resource::Topic("t"))],
    );
    let laggard = Laggard::as_user(&kafka, "viewer").args(&["--timeout", "60s"]);
    let spec = ConsumerSpec::new("g", &["t"]).set("heartbeat.interval.ms", 100);
    let first = kafka.java_consumer(spec.clone());
    first.wait_for_partitions(2);
    let second = kafka.java_consumer(spec);
    let joined = second.wait_for_partitions(1);
    first.wait_for_partitions(1);

    let described = laggard.json(&["groups", "describe", "g"]);
    let bound = serde_json::json!({"value": joined.generation, "exact": false, "source": "member_metadata"});
    assert_eq!(group(&described, "g")["generation"], bound);
    let once = laggard.run(&["groups", "history", "g"]).expect_code(3);
    once.expect_stdout(">=").expect_stderr("needs Read on topic __consumer_offsets");

    let mut follow =
        laggard.spawn(&["groups", "history", "g", "-f", "--interval", "100ms", "-o", "json"]);
    assert_eq!(follow.next_json()["events"][0]["kind"], "earliest");
    second.close();
    let event = &follow.next_json()["events"][0];
    assert_eq!(
        (&event["left"][0]["member"], &event["exact"]),
        (&joined.member_id.into(), &false.into())
    );
    assert_eq!(event["generation"], first.wait_for_partitions(2).generation.unwrap());
}
