//! `lag --watch`.

use rustix::process::Signal;
use serde_json::Value;

use super::cluster;
use crate::support::{ApiKey, Group, Running, Trouble};

fn until_last(watch: &mut Running, what: &str, holds: impl Fn(&Value) -> bool) {
    watch.until(what, |watch| watch.json_lines().last().is_some_and(&holds));
}

#[test]
fn a_missed_sample_is_a_gap_and_the_watch_recovers() {
    let sim = cluster();
    let mut watch = sim.spawn("lag g --watch --interval 50ms -o json");
    until_last(&mut watch, "a first sample", |line| line["groups"][0]["lag"] == 90);
    (1..=3).for_each(|broker| sim.inject(Trouble::down(broker)));
    until_last(&mut watch, "a gap", |line| {
        line["complete"] == false && line["groups"][0]["lag"].is_null()
    });
    sim.heal();
    until_last(&mut watch, "recovery", |line| line["complete"] == true);

    for line in watch.stop(Signal::TERM).exits(3).remarks("127.0.0.1").json_lines() {
        let group = &line["groups"][0];
        assert!(group["lag"] == 90 || group["complete"] == false, "{line}");
        assert_ne!(group["lag"], 0);
    }
}

#[test]
fn rates_are_unknown_at_first_and_then_measured() {
    let sim = cluster();
    sim.change(|cluster| cluster.set_rate("u", 0, 1000.0));
    let mut watch = sim.spawn("lag h --watch --interval 200ms -o json");
    let rate = |line: &Value| line["groups"][0]["partitions"][0]["in_per_s"].as_f64();
    until_last(&mut watch, "the rate", |line| {
        rate(line).is_some_and(|rate| (900.0..1100.0).contains(&rate))
    });
    let first = &watch.stop(Signal::INT).exits(0).json_lines()[0]["groups"][0];
    assert_eq!((&first["in_per_s"], first["catch_up"].as_str()), (&Value::Null, Some("unknown")));
}

#[test]
fn groups_come_and_go() {
    let sim = cluster();
    let mut watch = sim.spawn("lag --watch --interval 50ms -o json");
    let names = |line: &Value| -> Vec<Value> {
        line["groups"].as_array().unwrap().iter().map(|group| group["group"].clone()).collect()
    };
    until_last(&mut watch, "a first sample", |line| names(line) == ["g", "h"]);
    sim.change(|cluster| {
        cluster.put_group(Group::classic("new").commits("u", [1]));
        cluster.delete_group("h");
    });
    until_last(&mut watch, "the change", |line| names(line) == ["g", "new"]);
    watch.stop(Signal::INT).exits(0);
}

#[test]
fn a_refresh_reuses_connections_and_routes() {
    let sim = cluster();
    let csv = sim.run("lag g --watch --interval 10ms --count 10 -o csv").exits(0).stdout;
    assert_eq!((csv.lines().count(), csv.matches("time,group").count()), (31, 1));
    assert_eq!((sim.connections(), sim.requests(ApiKey::FindCoordinator)), (3, 1));
    assert_eq!(sim.requests(ApiKey::OffsetFetch), 10);
}

#[test]
fn a_withdrawn_permission_is_not_progress() {
    let sim = cluster();
    sim.change(|cluster| cluster.commit("h", "t", 0, 99));
    let mut watch = sim.spawn("lag h --watch --interval 20ms -o json");
    until_last(&mut watch, "a first sample", |line| line["groups"][0]["lag"] == 8);
    sim.inject(Trouble::denied_topic("u"));
    let is_denied = |line: &&Value| line["faults"][0]["kind"] == "denied";
    watch
        .until("the denial lasts", |watch| watch.json_lines().iter().filter(is_denied).count() > 3);
    sim.heal();
    until_last(&mut watch, "recovery", |line| line["complete"] == true);
    for line in watch.stop(Signal::INT).exits(3).json_lines() {
        assert_eq!(line["groups"][0]["lag"] == 8, line["complete"] == true, "{line}");
    }
}
