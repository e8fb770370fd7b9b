//! The age of the first unread record, against the timestamps that were written.

use std::collections::BTreeMap;

use laggard::model::TopicPartition;
use laggard::model::waiting::RecordKind;
use laggard::sample::log::excerpt;
use rig::{ApiKey, Cluster, Operation, Record, Resource, now_ms, until};
use serde_json::Value;

use super::{epoch_ms, with_client};
use crate::support::{Laggard, group, items, partition};

const DAY: i64 = 86_400_000;
const AGES: &[&str] = &["lag", "--age", "--by", "partition", "--timeout", "60s"];

/// Each group reads partition 0 of one topic. The truth is the time of its next record.
struct Cases<'a> {
    kafka: &'a Cluster,
    truths: BTreeMap<String, Option<i64>>,
}

impl Cases<'_> {
    fn add(&mut self, topic: &str, commit: i64, truth: Option<i64>) {
        let name = format!("{topic}@{commit}");
        self.kafka.commit(&name, &[(topic, 0, commit)]);
        self.truths.insert(name, truth);
    }
}

/// A second apart, and large enough to fill several blocks of any codec.
fn stamped(first: i64, count: i64) -> Vec<Record> {
    (0..count).map(|n| Record::new(format!("{n:0400}")).at(first + n * 1000)).collect()
}

/// When the record that a row waits for was written. `None` when it is drained.
#[track_caller]
fn written(document: &Value, row: &Value) -> Option<i64> {
    let age = row["age_ms"].as_i64().unwrap_or_else(|| panic!("no age in {row:#}"));
    assert_eq!(row["age_exact"], true, "{row:#}");
    (age > 0).then(|| epoch_ms(&document["time"]) - age)
}

fn backdated_and_bursty(cases: &mut Cases<'_>, start: i64) {
    let kafka = cases.kafka;
    kafka.create_topic("backdated", 1);
    let mut records = stamped(start, 10);
    records[5].timestamp_ms = start - DAY;
    kafka.produce_records("backdated", 0, &records);
    kafka.delete_records("backdated", 0, 2);
    for (commit, truth) in [(0, 2000), (4, 4000), (5, -DAY), (9, 9000)] {
        cases.add("backdated", commit, Some(start + truth));
    }
    cases.add("backdated", 10, None);

    // Three days of silence, and then 100,000 records at once, in batches of half a megabyte.
    kafka.create_topic("bursty", 1);
    kafka.produce_records("bursty", 0, &stamped(start, 10));
    let burst = now_ms() - 5000;
    kafka.produce_records("bursty", 0, &vec![Record::sized(20).at(burst); 100_000]);
    for (commit, truth) in [(9, start + 9000), (10, burst), (50_000, burst), (100_009, burst)] {
        cases.add("bursty", commit, Some(truth));
    }
}

fn compressed(cases: &mut Cases<'_>, start: i64) {
    let kafka = cases.kafka;
    // The broker compresses with Java's codecs, and librdkafka frames them in its own way.
    for codec in ["gzip", "snappy", "lz4", "zstd"] {
        let topic = format!("java-{codec}");
        kafka.create_topic_with(&topic, 1, &[("compression.type", codec)]);
        kafka.produce_records(&topic, 0, &stamped(start, 500));
        cases.add(&topic, 437, Some(start + 437_000));
    }
    for codec in ["gzip", "snappy", "lz4"] {
        let topic = format!("librdkafka-{codec}");
        kafka.create_topic(&topic, 1);
        let mut producer = kafka.producer(&[("compression.type", codec), ("linger.ms", "100")]);
        producer.send(&topic, 0, &stamped(start, 500));
        cases.add(&topic, 437, Some(start + 437_000));
    }
}

fn transactional(cases: &mut Cases<'_>, start: i64) {
    let kafka = cases.kafka;
    let mut producer = kafka.transactional_producer("ages");
    let mut write = |topic, records: &[Record], end: fn(&mut rig::Producer)| {
        producer.begin();
        producer.send(topic, 0, records);
        end(&mut producer);
    };
    for topic in ["markers", "aborted", "open"] {
        kafka.create_topic(topic, 1);
        write(topic, &stamped(start, 10), rig::Producer::commit);
    }
    // A tail of aborted records that no single fetch holds.
    write("markers", &stamped(start, 3000), rig::Producer::abort);
    cases.add("markers", 9, Some(start + 9000));
    cases.add("markers", 10, None);
    cases.add("markers", 1500, None);
    write("aborted", &stamped(start, 5), rig::Producer::abort);
    write("aborted", &stamped(start + DAY, 1), rig::Producer::commit);
    cases.add("aborted", 10, Some(start + DAY));
    write("open", &stamped(start + DAY, 5), |_| {});
    cases.add("open", 10, Some(start + DAY));
    cases.add("open", 13, Some(start + DAY + 2000));
}

/// Offsets 0 to 8 are removed, and 9 survives in what is left of their batch.
fn compacted(cases: &mut Cases<'_>, start: i64) {
    let kafka = cases.kafka;
    let eager =
        [("cleanup.policy", "compact"), ("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0")];
    kafka.create_topic_with("compacted", 1, &eager);
    let keyed: Vec<_> = stamped(start, 10).into_iter().map(|record| record.key("k")).collect();
    kafka.produce_records("compacted", 0, &keyed);
    kafka.produce_records("compacted", 0, &[Record::new("next segment").key("other")]);
    cases.add("compacted", 3, Some(start + 9000));
    until("the cleaner to run", || first_offsets(kafka, "compacted", 0)[0].0 == 9);
}

fn first_offsets(kafka: &Cluster, topic: &str, from: i64) -> Vec<(i64, RecordKind)> {
    let read = with_client(&kafka.bootstrap(), async |client| {
        excerpt(client, &TopicPartition::new(topic, 0), from, 3, client.deadline()).await.unwrap()
    });
    read.records.iter().map(|record| (record.offset, record.kind)).collect()
}

#[test]
fn the_age_is_that_of_the_first_unread_record_on_every_kind_of_topic() {
    let kafka = Cluster::builder().proxied().property("log.cleaner.backoff.ms", 100).start();
    let (mut cases, start) = (Cases { kafka: &kafka, truths: BTreeMap::new() }, now_ms() - 3 * DAY);
    for build in [backdated_and_bursty, compressed, transactional, compacted] {
        build(&mut cases, start);
    }
    kafka.create_topic_with("appended", 1, &[("message.timestamp.type", "LogAppendTime")]);
    let before = now_ms();
    kafka.produce_records("appended", 0, &stamped(start, 10));
    let appended = before..=now_ms();
    kafka.commit("appended", &[("appended", 0, 4)]);

    let laggard = Laggard::at(&kafka.proxy().bootstrap());
    let age =
        |document: &Value, name: &str| written(document, &group(document, name)["partitions"][0]);
    let document = laggard.json(AGES);
    let seen = cases.truths.keys().map(|name| (name.clone(), age(&document, name)));
    assert_eq!(seen.collect::<BTreeMap<_, _>>(), cases.truths);
    assert!(appended.contains(&age(&document, "appended").unwrap()));
    assert_eq!(group(&document, "markers@10")["lag"], 3002, "the raw lag is still shown");
    assert_eq!(group(&document, "open@10")["partitions"][0]["stable_end"], 11);

    let committed = laggard.json(&[AGES, &["--isolation", "read-committed"]].concat());
    assert_eq!(age(&committed, "open@10"), None);
    assert_eq!(age(&committed, "aborted@10"), Some(start + DAY));

    // Later rounds fetch nothing while no commit moves.
    let mut watch =
        laggard.spawn(&[AGES, &["--watch", "--interval", "10ms", "-o", "json"]].concat());
    watch.next_json();
    kafka.proxy().take_counts();
    let mut round_ends = 0;
    until("several more rounds", || {
        let counts = kafka.proxy().take_counts();
        assert_eq!(counts.of(ApiKey::Fetch), 0);
        round_ends += counts.of(ApiKey::ListOffsets);
        round_ends > 12
    });
    drop(watch);

    use RecordKind::*;
    assert_eq!(first_offsets(&kafka, "aborted", 9), [(9, Data), (10, CommitMarker), (11, Aborted)]);
    assert_eq!(
        first_offsets(&kafka, "aborted", 16),
        [(16, AbortMarker), (17, Data), (18, CommitMarker)]
    );
    assert_eq!(
        first_offsets(&kafka, "open", 10),
        [(10, CommitMarker), (11, Undecided), (12, Undecided)]
    );
}

#[test]
fn many_commits_in_small_batches_cost_one_reading_of_the_log() {
    const PARTITIONS: i32 = 40;
    const RECORDS: i64 = 60;
    let kafka = Cluster::builder().proxied().start();
    kafka.create_topic("dense", PARTITIONS);
    for _ in 0..RECORDS / 15 {
        let batch = vec![rig::Record::sized(100).at(now_ms() - DAY); 15];
        kafka.produce_batches("dense", &vec![batch; PARTITIONS as usize]);
    }
    for offset in (0..RECORDS).step_by(3) {
        let commits: Vec<_> = (0..PARTITIONS).map(|number| ("dense", number, offset)).collect();
        kafka.commit(&format!("g{offset}"), &commits);
    }
    let proxied = Laggard::at(&kafka.proxy().bootstrap());
    // The log holds 270 kB.
    let document = proxied.json(&[AGES, &["--all-groups", "--age-budget", "320KiB"]].concat());
    assert!(items(&document["groups"]).iter().all(|group| group["age_exact"] == true));

    let fetches = |limit: &str, code| {
        kafka.proxy().take_counts();
        proxied.run_json(&["check", "--all-groups", "--max-lag", limit]).expect_code(code);
        kafka.proxy().take_counts().of(ApiKey::Fetch)
    };
    assert_eq!(fetches("60", 0), 0, "no tail is worth reading within the limit");
    assert!(fetches("59", 1) > 0);
}

#[test]
fn a_missing_permission_a_budget_or_a_quota_costs_only_ages() {
    let kafka = Cluster::builder().users(&["viewer"]).authorizer().proxied().start();
    let start = now_ms() - DAY;
    kafka.create_topic("wide", 40);
    kafka.create_topic("secret", 1);
    kafka.produce("secret", 0, 5);
    for number in 0..40 {
        kafka.produce_records("wide", number, &stamped(start, 20 + i64::from(number)));
    }
    let commits: Vec<_> = (0..40).map(|number| ("wide", number, 1)).collect();
    kafka.commit("wide", &commits);
    kafka.commit("mixed", &[("wide", 0, 2), ("secret", 0, 1)]);

    let proxied = Laggard::at(&kafka.proxy().bootstrap());
    proxied.json(&[AGES, &["wide"]].concat());
    let fetches = kafka.proxy().take_counts().of(ApiKey::Fetch);
    assert!(fetches < 20, "40 partitions took {fetches} fetches");

    let scarce = proxied.run_json(&[AGES, &["wide", "--age-budget", "64KiB"]].concat());
    let document = scarce.expect_stderr("--age-budget").json();
    let wide = group(&document, "wide");
    assert_eq!(written(&document, partition(wide, "wide", 39)), Some(start + 1000), "worst first");
    assert!(items(&wide["partitions"]).iter().any(|row| row["age_ms"].is_null()));
    assert!(kafka.proxy().take_counts().reply_bytes < 150_000);

    let rights = [
        (Operation::Describe, Resource::Group("*")),
        (Operation::Describe, Resource::Topic("secret")),
        (Operation::Read, Resource::Topic("wide")),
    ];
    kafka.allow("viewer", &rights);
    let denied = Laggard::as_user(&kafka, "viewer").run_json(&["groups", "describe", "mixed"]);
    let document = denied.expect_code(0).expect_stderr("needs Read on the topic").json();
    let mixed = group(&document, "mixed");
    assert_eq!(written(&document, partition(mixed, "wide", 0)), Some(start + 2000));
    let secret = partition(mixed, "secret", 0);
    assert_eq!((&secret["lag"], &secret["age_ms"]), (&4.into(), &Value::Null));

    kafka.set_quota(&[("client-id", Some("rationed"))], "consumer_byte_rate", Some(50_000.0));
    let rationed = [AGES, &["wide", "-X", "client.id=rationed"]].concat();
    let throttled =
        |document: &Value| document["faults"].to_string().contains("throttles laggard itself");
    let document = proxied.json_until(&rationed, throttled);
    assert_eq!(group(&document, "wide")["lag"], (19..59).sum::<i64>());
}
