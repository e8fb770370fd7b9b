//! Ages on a topic whose older records are only in tiered storage.

use rig::{Cluster, Java, Record, Version, now_ms};
use serde_json::Value;

use super::epoch_ms;
use crate::support::{Laggard, group};

const DAY: i64 = 86_400_000;

fn cluster(remote: &std::path::Path) -> Cluster {
    let java =
        Java::new(Version::V4_4).compile("DirectoryStorage", include_str!("DirectoryStorage.java"));
    let command = java.command("DirectoryStorage", &[]);
    let class_path = command.get_args().skip_while(|&arg| arg != "-cp").nth(1).unwrap();
    let classes = std::env::split_paths(class_path).last().unwrap();
    Cluster::builder()
        .property("remote.log.storage.system.enable", true)
        .property("remote.log.storage.manager.class.name", "DirectoryStorage")
        .property("remote.log.storage.manager.class.path", format!("{}/", classes.display()))
        .property("rsm.config.directory", remote.display())
        .property("remote.log.metadata.manager.listener.name", "PLAINTEXT")
        .property("rlmm.config.remote.log.metadata.topic.replication.factor", 1)
        .property("rlmm.config.remote.log.metadata.topic.min.isr", 1)
        .property("rlmm.config.remote.log.metadata.topic.num.partitions", 1)
        .property("remote.log.manager.task.interval.ms", 200)
        .property("log.initial.task.delay.ms", 100)
        .property("log.retention.check.interval.ms", 200)
        .start()
}

#[test]
fn tiered_storage_is_read_only_on_request() {
    let remote = tempfile::tempdir().unwrap();
    let kafka = cluster(remote.path());
    let tiered = [
        ("remote.storage.enable", "true"),
        ("local.retention.ms", "172800000"),
        ("segment.ms", "1000"),
    ];
    kafka.create_topic_with("t", 1, &tiered);
    let (remote_time, local_time) = (now_ms() - 3 * DAY, now_ms() - DAY);
    for time in [remote_time, local_time] {
        kafka.produce_records("t", 0, &[Record::new("a").at(time), Record::new("b").at(time + 1)]);
    }
    kafka.commit("g", &[("t", 0, 1)]);
    let laggard = Laggard::new(&kafka).args(&["--timeout", "60s"]);
    let waiting = |document: &Value| {
        let row = &group(document, "g")["partitions"][0];
        Some((epoch_ms(&document["time"]) - row["age_ms"].as_i64()?, row["age_exact"].as_bool()?))
    };

    // Once the segment has left the broker, the oldest local record gives a marked lower bound.
    laggard.json_until(&["lag", "g", "--age"], |document| {
        waiting(document) == Some((local_time, false))
    });
    // A run that met the very moment of the move may have read it.
    drop(std::fs::remove_file(remote.path().join("read")));
    assert_eq!(waiting(&laggard.json(&["lag", "g", "--age"])), Some((local_time, false)));
    assert!(!remote.path().join("read").exists());

    let exact = Some((remote_time + 1, true));
    laggard
        .json_until(&["lag", "g", "--age", "--read-tiered"], |document| waiting(document) == exact);
    assert!(remote.path().join("read").exists());
}
