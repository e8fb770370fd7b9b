//! `seek` on logs that are compressed, transactional or poisoned.

use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rig::{Cluster, ConsumerSpec, Record, now_ms, until};
use serde_json::{Value, json};

use super::{MINUTE, Words, left_at, offsets, side_by_side};
use crate::support::{Laggard, items};

#[test]
fn seek_shows_and_skips_real_records() {
    side_by_side(
        &Cluster::builder().property("log.cleaner.backoff.ms", 100).start(),
        &[
            every_codec_is_read,
            holes_left_by_compaction_show_and_do_not_count,
            markers_and_aborted_records_do_not_count,
            a_poison_pill_is_saved_and_passed,
        ],
    );
}

fn column(document: &Value, field: &str) -> Value {
    items(&document["records"]).iter().map(|record| record[field].clone()).collect()
}

fn every_codec_is_read(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    let records: Vec<_> = (0..20).map(|n| Record::new(format!("secret-{n}")).key("k")).collect();
    for codec in ["uncompressed", "gzip", "snappy", "lz4", "zstd"] {
        kafka.create_topic_with(codec, 1, &[("compression.type", codec)]);
        kafka.produce_records(codec, 0, &records);
        left_at(kafka, codec, codec, &[10]);
        let seek = format!("seek {codec} {codec}:0 --count 2");
        let shown = laggard.line(&format!("{seek} --show-records -o json")).expect_code(0).json();
        assert_eq!(column(&shown, "offset"), json!([7, 8, 9, 10, 11]));
        assert_eq!(shown["records"][3]["value_base64"], STANDARD.encode("secret-10"));
        let plain = laggard.line(&seek).expect_code(0).expect_stdout("commit 10");
        assert!(!plain.stdout.contains("secret"));
    }
}

fn holes_left_by_compaction_show_and_do_not_count(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    let compacted = [
        ("cleanup.policy", "compact"),
        ("segment.ms", "60000"),
        ("min.cleanable.dirty.ratio", "0"),
    ];
    kafka.create_topic_with("state", 1, &compacted);
    let keyed = |key: &str| Record::sized(1).key(key);
    let old = ["a", "b", "b", "b", "c"].map(|key| keyed(key).at(now_ms() - 10 * MINUTE));
    kafka.produce_records("state", 0, &old);
    // Its time rolls the segment, which the cleaner may then compact.
    kafka.produce_records("state", 0, &[keyed("d")]);
    left_at(kafka, "cache", "state", &[1]);
    let gaps = |shown: &Value| column(shown, "gap_before") == json!([0, 2, 0, 0]);
    laggard.json_until(&["seek", "cache", "state:0"], gaps);
    let skip = laggard.line("seek cache state:0 --skip 1 --expect 1 --execute").expect_code(0);
    skip.expect_stdout("commit, SKIP, after a gap of 2");
    assert_eq!(offsets(kafka, "cache"), [4]);
}

fn markers_and_aborted_records_do_not_count(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    kafka.create_topic("tx", 1);
    let mut producer = kafka.transactional_producer("writer");
    for commits in [true, false, true] {
        producer.begin();
        producer.produce("tx", 0, 2);
        if commits { producer.commit() } else { producer.abort() }
    }
    producer.begin();
    producer.produce("tx", 0, 1);
    left_at(kafka, "exact", "tx", &[1]);
    let shown = laggard.json(&["seek", "exact", "tx:0"]);
    let kinds = "record record commit_marker aborted aborted abort_marker record record \
                 commit_marker open_transaction";
    assert_eq!(column(&shown, "kind"), json!(kinds.split(' ').collect::<Vec<_>>()));

    let uncommitted = laggard.line("seek exact tx:0 --skip 2 --isolation read-uncommitted -o json");
    assert_eq!(uncommitted.json()["groups"][0]["partitions"][0]["target"], 4);
    laggard.line("seek exact tx:0 --skip 4").expect_code(4).expect_stderr("only 3 records");
    let skip = "seek exact tx:0 --skip 2 --expect 1 --execute";
    laggard.line(skip).expect_code(0);
    laggard.line(skip).expect_code(4).expect_stderr("tx:0 has commit 7");
    let spec = ConsumerSpec::new("exact", &["tx"]).set("isolation.level", "read_committed");
    assert_eq!(kafka.java_consumer(spec).first_offset("tx", 0), 7);
}

fn a_poison_pill_is_saved_and_passed(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    let bytes: Vec<u8> = (0..=255).cycle().take(900_000).collect();
    let pill = Record::new(bytes.clone()).key("").header("trace", [0xff, 0]).at(1_700_000_000_000);
    kafka.create_topic("orders", 1);
    kafka.produce("orders", 0, 5);
    kafka.produce_records("orders", 0, &[pill]);
    kafka.produce("orders", 0, 4);
    let spec = ConsumerSpec::new("svc", &["orders"]).stall_at(0, 5);
    let stuck = kafka.java_consumer(spec.clone());
    until("the stall", || offsets(kafka, "svc") == [5]);

    let seek = "seek svc orders:0 --past 5 --save pill.jsonl --wait-empty 2m --execute";
    let armed = laggard.start(seek);
    armed.wait_for_stderr("waiting for");
    stuck.close();
    armed.finish().expect_code(0).expect_stderr("saved 1 record");
    let path = laggard.home().join("pill.jsonl");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let text = std::fs::read_to_string(&path).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let header = json!({"version": 1, "cluster_id": kafka.cluster_id(), "topic": "orders",
        "partition": 0, "from": 5, "to": 6});
    let record = json!({"offset": 5, "timestamp_ms": 1_700_000_000_000_i64,
        "timestamp_type": "CreateTime", "transaction": null, "key": "",
        "value": STANDARD.encode(bytes), "headers": [{"key": "dHJhY2U=", "value": "/wA="}]});
    assert!(lines == [header, record], "{text:.400}");

    let freed = kafka.java_consumer(spec);
    assert_eq!(freed.first_offset("orders", 0), 6);
    until("the rest", || offsets(kafka, "svc") == [10]);
    laggard.line(seek).expect_code(0).expect_stdout("already past it");
    assert_eq!((offsets(kafka, "svc"), std::fs::read_to_string(path).unwrap()), (vec![10], text));
}
