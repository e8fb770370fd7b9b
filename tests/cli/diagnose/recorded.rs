//! Recordings of the scenarios in `tests/kafka/diagnose`, made with several seeds.

use std::path::{Path, PathBuf};

use super::replayed::Replayed;
use crate::support::{Home, column};

fn recordings(prefix: &str) -> Vec<PathBuf> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/diagnose/recordings");
    let all = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        all.filter(|it| it.file_name().unwrap().to_string_lossy().starts_with(prefix)).collect();
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

#[test]
fn each_finding_is_raised_within_30_seconds_and_no_other_comes_first() {
    for path in recordings("findings") {
        let replayed = Replayed::open(&path);
        let delays = replayed.delays_ms();
        assert_eq!(delays.len(), 25);
        assert!(
            delays.values().all(|ms| ms.is_some_and(|ms| ms <= 30_000)),
            "{path:?}: {delays:#?}"
        );
        assert!(
            replayed.false_alarms().is_empty(),
            "{path:?}: {}",
            replayed.false_alarms().join("\n")
        );
    }
}

#[test]
fn healthy_workloads_raise_no_warning_at_any_sample() {
    for path in recordings("healthy") {
        let replayed = Replayed::open(&path);
        assert!(replayed.watched_ms >= 30_000);
        assert!(
            replayed.false_alarms().is_empty(),
            "{path:?}: {}",
            replayed.false_alarms().join("\n")
        );
    }
}

#[test]
fn a_replay_can_stop_at_any_moment() {
    let (home, path) = (Home::new(), recordings("findings").remove(0));
    let findings = |options: &[&str]| {
        let command =
            ["diagnose", "stopped.closed", "-o", "json", "--replay", path.to_str().unwrap()];
        column(&home.run(&[&command, options].concat()[..]).exits(0).json()["findings"], "id")
    };
    assert_eq!(findings(&["--for", "5s"]), serde_json::json!([]));
    assert_eq!(findings(&[])[0], "stopped");
}
