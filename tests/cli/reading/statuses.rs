//! Each odd state of an offset has a name, and none is folded into a bare number.

use serde_json::json;

use super::{rows, shop};
use crate::support::*;

#[test]
fn every_status_has_its_own_lag_and_the_total_says_what_it_left_out() {
    let group_ = Group::classic("g").consumers(1, ["t"]).commits("t", [950, 1000, 100, 5000]);
    let sim = Sim::start(
        Scenario::new(2).topic(Topic::new("t", 5).records(1000).start(900)).group(group_),
    );
    let report = sim.run("lag g -o json").exits(0).json();
    assert_eq!(
        rows(&report, "g", "status"),
        json!(["ok", "ok", "before_log_start", "past_end", "no_commit"])
    );
    assert_eq!(rows(&report, "g", "lag"), json!([50, 0, 100, null, null]));
    assert_eq!(rows(&report, "g", "committed"), json!([950, 1000, 100, 5000, null]));
    let total = group(&report, "g");
    assert_eq!([&total["lag"], &total["expired"]], [150, 800]);
    assert_eq!([&total["left_out"]["past_end"], &total["left_out"]["no_commit"]], [1, 1]);
    sim.run("lag g").prints("800 expired").prints("log holds 100").never_says("-4000");
}

#[test]
fn a_consumer_that_commits_between_any_two_requests_is_never_past_the_end() {
    let sim = Sim::start(shop());
    sim.on_request(|_, cluster| {
        cluster.produce("t", 0, 10);
        cluster.commit("billing", "t", 0, cluster.end("t", 0).unwrap());
    });
    sim.inject(
        Trouble::new(Effect::Latency(std::time::Duration::from_millis(200)))
            .api(ApiKey::OffsetFetch),
    );
    let report = sim.run("lag billing -o json").exits(0).json();
    assert_eq!(rows(&report, "billing", "status"), json!(["ok", "ok", "ok"]));
}

#[test]
fn an_end_that_trails_the_commit_is_read_again() {
    let group_ = Group::classic("g").commits("t", [105]);
    let sim = Sim::start(Scenario::new(1).topic(Topic::new("t", 1).records(100)).group(group_));
    let mut asked = 0;
    sim.on_request(move |call, cluster| {
        asked += i32::from(call.api == ApiKey::ListOffsets);
        if asked == 3 {
            cluster.produce("t", 0, 10);
        }
    });
    assert_eq!(rows(&sim.run("lag g -o json").exits(0).json(), "g", "lag"), json!([5]));
}

#[test]
fn a_topic_that_the_group_left_is_totalled_apart() {
    let moved_on =
        Group::classic("g").consumers(1, ["new"]).commits("new", [90]).commits("old", [0]);
    let topics = Scenario::new(1)
        .topic(Topic::new("new", 1).records(100))
        .topic(Topic::new("old", 1).records(5000));
    let report = Sim::start(topics.group(moved_on)).run("lag g -o json").exits(0).json();
    let total = group(&report, "g");
    assert_eq!([&total["lag"], &total["left_out"]["abandoned_lag"]], [10, 5000]);
}

#[test]
fn read_committed_lag_stops_at_an_open_transaction() {
    let topic = Topic::new("t", 1).records(1100).transaction(0, Transaction::open(100));
    let sim =
        Sim::start(Scenario::new(1).topic(topic).group(Group::classic("g").commits("t", [100])));
    let lag = |options| {
        sim.run(format!("lag g -o json {options}")).exits(0).json()["groups"][0]["lag"].clone()
    };
    assert_eq!([lag(""), lag("--isolation read-committed")], [1000, 0]);
}

#[test]
fn a_commit_beyond_the_stable_end_is_not_past_the_end() {
    let topic = Topic::new("t", 1).records(1100).transaction(0, Transaction::open(100));
    let sim =
        Sim::start(Scenario::new(1).topic(topic).group(Group::classic("g").commits("t", [600])));
    let report = sim.run("lag g -o json --isolation read-committed").exits(0).json();
    assert_eq!(
        (rows(&report, "g", "status"), rows(&report, "g", "lag")),
        (json!(["ok"]), json!([0]))
    );
}

#[test]
fn commits_on_a_deleted_topic_are_unknown_and_do_not_bring_it_back() {
    let sim = Sim::start(shop());
    sim.change(|cluster| cluster.delete_topic("t"));
    let report = sim.run("lag mailer -o json").exits(3).json();
    assert_eq!(rows(&report, "mailer", "lag"), json!([null, null, null]));
    assert_eq!(group(&report, "mailer")["lag"], json!(null));
    sim.run("groups describe billing --topic typo").exits(3).remarks("typo");
    assert_eq!(sim.change(|cluster| cluster.topic_names()), ["__consumer_offsets"]);
}

#[test]
fn a_recreated_topic_with_fewer_partitions_costs_only_the_lost_ones() {
    let sim = Sim::start(shop());
    sim.change(|cluster| cluster.put_topic(Topic::new("t", 2).ends([2000, 10])));
    let report = sim.run("lag mailer -o json").exits(3).json();
    assert_eq!(rows(&report, "mailer", "status"), json!(["ok", "past_end", "unknown"]));
}

#[test]
fn offsets_near_the_largest_integer_do_not_overflow_a_total() {
    let topic = Topic::new("t", 3).records(i64::MAX - 1);
    let groups = Scenario::new(1).topic(topic).group(Group::classic("g").commits("t", [0, 0, 0]));
    let sim = Sim::start(groups);
    for format in ["table", "csv", "prometheus"] {
        sim.run(format!("lag -o {format}")).exits(0).never_says("-922");
    }
    assert_eq!(sim.run("lag -o json").exits(0).json()["groups"][0]["lag"], i64::MAX);
}
