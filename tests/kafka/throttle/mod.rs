//! `throttle-watch` on brokers that really throttle, with the exporter rules that the docs give.

mod scene;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use rig::{Process, Version};
use serde_json::{Value, json};

use self::scene::{CLIENT_LIMIT, ODD_ID, Scene, THROTTLED};
use crate::support::{Laggard, items};

fn rows<'a>(report: &'a Value, group: &'a str) -> impl Iterator<Item = &'a Value> {
    items(&report["rows"]).iter().filter(move |row| row["group"] == group)
}

fn watch(laggard: &Laggard, args: &[&str]) -> Process {
    laggard.spawn(&[&["throttle-watch", "-o", "json"], args].concat())
}

/// Reads until each group has been named with this evidence, and says after how long. Only
/// broker 2 has a backlog, and only the groups in `THROTTLED` may ever be named.
fn until_named(watch: &mut Process, evidence: &str, groups: &[&str]) -> (Duration, Value) {
    let (mut unnamed, mut began) = (BTreeSet::from_iter(groups.iter().copied()), None);
    let time =
        |report: &Value| report["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let report = watch.json_until(&format!("{groups:?} to be {evidence}"), |report| {
        began.get_or_insert(time(report));
        for row in items(&report["rows"]).iter().filter(|row| row["kind"] == "fetch") {
            assert!(row["throttled"] != false || row["evidence"] == "measured", "{row}");
            if let (Some(group), Some(true)) = (row["group"].as_str(), row["throttled"].as_bool()) {
                assert!(THROTTLED.contains(&group) && row["broker"] != 1, "wrongly named: {row}");
                if row["evidence"] == evidence && unnamed.remove(group) {
                    let after = time(report).duration_since(began.unwrap());
                    println!("{group}: {} after {after:#}", row["basis"]);
                }
            }
        }
        unnamed.is_empty()
    });
    let took = time(&report).duration_since(began.unwrap()).unsigned_abs();

    (took, report)
}

#[test]
fn the_throttled_consumers_are_named_and_no_other() {
    let scene = Scene::start(Version::LATEST);
    let laggard = Laggard::new(&scene.kafka);
    let topics_before = scene.kafka.topics();
    let mut unmeasured = watch(&laggard, &[]);
    let mut by_brokers = watch(&laggard, &scene.metrics_args());
    let mut by_clients = watch(&laggard, &["java", "twin", "--metrics-url", &scene.client_metrics]);

    until_named(&mut by_brokers, "measured", &["java", "java-small", "rd", "rd-small"]);
    let report = by_brokers.json_until("every bucket to be measured", |report| {
        let is_named = |kind: &str, field: &str, name: &str| {
            let is_it = |row: &Value| row["kind"] == kind && row[field] == name;
            items(&report["rows"]).iter().any(|row| is_it(row) && row["throttled"] == true)
        };
        rows(report, "slow").any(|row| row["broker"] == 2 && row["throttled"] == false)
            && is_named("fetch", "client_id", ODD_ID)
            && is_named("produce", "client_id", "importer")
            && is_named("request", "group", "chatty")
    });
    let row = rows(&report, "java").next().unwrap();
    assert_eq!((&row["broker"], &row["limit"]), (&json!(2), &json!(CLIENT_LIMIT)));
    assert_eq!(row["quota"], format!("client-id={ODD_ID}"));

    let as_alice = [&["of-alice", "--user", "alice"][..], &scene.metrics_args()].concat();
    let (_, report) = until_named(&mut watch(&laggard, &as_alice), "measured", &["of-alice"]);
    assert_eq!(report["rows"][0]["quota"], "user=alice");

    until_named(&mut by_clients, "measured", &["java"]);
    by_clients.json_until("the twin to be cleared", |report| {
        rows(report, "twin")
            .any(|row| row["basis"] == "client_metrics" && row["throttled"] == false)
    });

    let mut probing = watch(&laggard, &["--client-id", "importer", "--probe"]);
    probing.json_until("a probe to be throttled", |report| {
        let row = &report["rows"][0];
        row["kind"] == "produce" && row["basis"] == "probe" && row["throttled"] == true
    });

    let (_, report) = until_named(&mut unmeasured, "suspected", &THROTTLED);
    assert_eq!(report["candidates"][0]["quota"], "user=alice");
    unmeasured.json_until("the slow consumer to be judged", |report| {
        rows(report, "slow").any(|row| row["broker"] == 2 && row["basis"] == "below_limit")
    });

    // Without the right to list quotas, the measurements remain.
    let viewer = Laggard::as_user(&scene.kafka, "viewer");
    let mut denied = watch(&viewer, &[&["java"][..], &scene.metrics_args()].concat());
    let (_, report) = until_named(&mut denied, "measured", &["java"]);
    assert_eq!((&report["complete"], &report["rows"][0]["limit"]), (&json!(false), &Value::Null));
    assert_eq!(report["faults"][0]["kind"], "denied");
    assert_eq!(scene.kafka.topics(), topics_before);
}

#[test]
#[ignore = "measures time for some minutes, and needs an idle machine"]
fn they_are_named_within_30_seconds_on_every_release() {
    for version in Version::ALL {
        let scene = Scene::start(version);
        let laggard = Laggard::new(&scene.kafka);
        let mut measured = watch(&laggard, &scene.metrics_args());
        let mut watches = Vec::new();
        // Watches that begin at different points of the cycle of burst and stand.
        for _ in 0..4 {
            watches.push(watch(&laggard, &[]));
            std::thread::sleep(Duration::from_secs(5));
        }
        let limit = Duration::from_secs(30);
        assert!(until_named(&mut measured, "measured", &THROTTLED[..4]).0 < limit);
        let times = watches.iter_mut().map(|watch| until_named(watch, "suspected", &THROTTLED).0);
        let slowest = times.max().unwrap();
        let args = ["throttle-watch", "--count", "1", "--client-id", "importer", "--probe"];
        assert_eq!(laggard.json(&args)["rows"][0]["basis"], "probe");
        let table = [&["throttle-watch", "--count", "1"][..], &scene.metrics_args()].concat();
        println!("{version:?}\n{}", laggard.run(&table).stdout);
        assert!(slowest < limit, "{slowest:?} on {version:?}");
    }
}

/// Prints the figures of `docs/throttling.md`.
#[test]
#[ignore = "measures for two minutes"]
fn how_often_a_probe_detects_a_throttled_client() {
    let scene = Scene::start(Version::LATEST);
    let laggard = Laggard::new(&scene.kafka);
    let ids = [ODD_ID, "java-small", "rd", "rd-small", "slow", "importer", "chatty"];
    // A run of its own for each probe, since a watch remembers a positive answer.
    let mut args = vec!["throttle-watch", "--count", "1", "--probe"];
    args.extend(ids.iter().flat_map(|id| ["--client-id", id]));
    let mut positives: BTreeMap<_, u32> = ids.map(|id| (id, 0)).into();
    for _ in 0..120 {
        let began = Instant::now();
        let report = laggard.run_json(&args).json();
        for (id, count) in &mut positives {
            let is_hit = |row: &Value| row["client_id"] == *id && row["basis"] == "probe";
            *count += u32::from(items(&report["rows"]).iter().any(is_hit));
        }
        std::thread::sleep(Duration::from_secs(1).saturating_sub(began.elapsed()));
    }
    println!("positive probes of 120: {positives:#?}");
    assert!(positives["importer"] > 0 && positives["chatty"] > 0 && positives["slow"] == 0);
}
