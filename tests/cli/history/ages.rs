//! What reading ages costs, and what they do when the cluster changes or fails.

use laggard::client::Client;
use laggard::config::Settings;
use laggard::model::Scope;
use laggard::model::waiting::Waiting;
use laggard::sample::{Sampler, Wants};
use serde_json::Value;

use crate::support::*;

const WATCH: &str = "lag g --age --watch --interval 10ms -o json";

fn one_group(topic: Topic, commit: i64) -> Sim {
    Sim::start(Scenario::new(1).topic(topic).group(Group::classic("g").commits("t", [commit])))
}

fn rows(document: &Value) -> impl Iterator<Item = &Value> {
    let groups = document["groups"].as_array().unwrap().iter();
    groups.flat_map(|group| group["partitions"].as_array().unwrap())
}

/// Waits for a new sample whose only row is `wanted`.
#[track_caller]
fn until_row(watch: &mut Running, what: &str, wanted: impl Fn(&Value) -> bool) {
    let seen = watch.json_lines().len();
    watch.until(what, |watch| watch.json_lines()[seen..].iter().flat_map(rows).any(&wanted));
}

fn is_older(row: &Value, seconds: i64) -> Option<bool> {
    row["age_ms"].as_i64().map(|age| age > seconds * 1000)
}

#[test]
fn fetches_grow_with_brokers_and_not_with_partitions() {
    let fetches = |partitions| {
        let group = Group::classic("g").commits("t", vec![90; partitions]);
        let sim = Sim::start(
            Scenario::new(3).topic(Topic::new("t", partitions).records(100)).group(group),
        );
        let document = sim.run("lag g --age -o json").exits(0).json();
        assert!(
            rows(&document).all(|row| is_older(row, 8) == Some(true) && row["age_exact"] == true)
        );
        sim.requests(ApiKey::Fetch)
    };
    assert_eq!((fetches(3), fetches(150)), (3, 3));
}

#[test]
fn groups_at_different_commits_of_one_partition_each_get_their_own_age() {
    let at = |scenario: Scenario, n: i64| {
        scenario.group(Group::classic(&format!("g{n:03}")).commits("t", [n * 50]))
    };
    let sim =
        Sim::start((0..200).fold(Scenario::new(1).topic(Topic::new("t", 1).records(10_000)), at));
    let document = sim.run("lag --age --by partition -o json").exits(0).json();
    let now: jiff::Timestamp = document["time"].as_str().unwrap().parse().unwrap();
    assert_eq!(rows(&document).count(), 200);
    for row in rows(&document) {
        let truth =
            sim.change(|c| c.timestamp("t", 0, row["committed"].as_i64().unwrap())).unwrap();
        assert_eq!(row["age_ms"], now.as_millisecond() - truth, "{row}");
    }
}

#[test]
fn a_drained_group_fetches_nothing() {
    let sim = one_group(Topic::new("t", 1).records(100), 100);
    assert_eq!(sim.run("lag g --age -o json").exits(0).json()["groups"][0]["age_ms"], 0);
    assert_eq!(sim.requests(ApiKey::Fetch), 0);
}

#[test]
fn one_real_record_after_a_tail_of_markers_counts() {
    let sim =
        one_group(Topic::new("t", 1).records(11).transaction(0, Transaction::committed(0, 10)), 10);
    let mut watch = sim.spawn(WATCH);
    until_row(&mut watch, "a drained tail", |row| row["lag"] == 1 && row["age_ms"] == 0);
    sim.change(|c| c.produce("t", 0, 1));
    until_row(&mut watch, "a waiting record", |row| {
        row["lag"] == 2 && is_older(row, 0) == Some(true)
    });
}

#[test]
fn a_recreated_topic_is_read_again() {
    let sim = one_group(Topic::new("t", 1).records(5000), 10);
    let mut watch = sim.spawn(WATCH);
    until_row(&mut watch, "the old record", |row| is_older(row, 4000) == Some(true));
    sim.change(|c| c.put_topic(Topic::new("t", 1).flows(|_| Flow::burst(6000, -1000))));
    until_row(&mut watch, "the new record", |row| {
        row["end"] == 6000 && is_older(row, 4000) == Some(false)
    });
}

#[test]
fn a_failed_fetch_is_an_unknown_age_until_it_works() {
    let sim = one_group(Topic::new("t", 1).records(100), 10);
    sim.inject(Trouble::error(ResponseError::CorruptMessage).api(ApiKey::Fetch));
    let mut watch = sim.spawn(WATCH);
    until_row(&mut watch, "lag with no age", |row| row["lag"] == 90 && row["age_ms"].is_null());
    sim.heal();
    until_row(&mut watch, "the age", |row| is_older(row, 80) == Some(true));
}

#[test]
fn a_denial_is_not_provoked_again_in_every_round() {
    let sim = one_group(Topic::new("t", 1).records(100), 10);
    sim.inject(Trouble::denied_topic("t").api(ApiKey::Fetch));
    sim.run("lag g --age --watch --interval 10ms --count 5").remarks("needs Read on the topic");
    assert_eq!(sim.requests(ApiKey::Fetch), 1);
}

#[test]
fn what_the_budget_does_not_reach_is_a_marked_estimate_near_the_truth() {
    let topic = Topic::new("t", 30).flows(|_| Flow::steady(10_000, 200.0));
    let group = Group::classic("g").commits("t", vec![Commit::trailing(1500).every(100); 30]);
    let sim = Sim::start(Scenario::new(1).topic(topic).group(group));
    let mut watch = sim.spawn("lag g --age --watch --interval 100ms --age-budget 64KiB -o json");
    until_row(&mut watch, "an estimate", |row| {
        row["age_exact"] == false
            && row["age_ms"].as_i64().is_some_and(|age| (1400..2500).contains(&age))
    });
}

/// Ages are remembered by the row's place, so groups come and go while commits move at random.
#[test]
fn a_watch_gives_each_commit_its_own_age_and_fetches_none_twice() {
    let group = |n: usize| Group::classic(&format!("g{n}")).commits("t", [n as i64 * 100; 2]);
    let topic = Topic::new("t", 2).records(10_000);
    let sim = Sim::start((0..8).map(group).fold(Scenario::new(1).topic(topic), Scenario::group));
    let client = Client::new(Settings::plaintext(sim.bootstrap())).unwrap();
    let mut sampler =
        Sampler::new(client, Scope::default(), Wants { ages: true, ..Wants::default() });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..150 {
        let (number, change) = (random.usize(..8), random.u8(..6));
        let name = format!("g{number}");
        let exists = sim.change(|it| it.group_names().contains(&name));
        let may_fetch = sim.change(|it| match change {
            0 | 1 if exists => {
                it.commit(&name, "t", random.i32(0..2), random.i64(0..8) * 100);
                true
            }
            2 if exists => {
                it.delete_group(&name);
                false
            }
            _ if exists => false,
            _ => {
                it.put_group(group(number));
                true
            }
        });
        sim.reset_counts();
        let snapshot = runtime.block_on(sampler.sample());
        assert!(round == 0 || may_fetch || sim.requests(ApiKey::Fetch) == 0, "round {round}");
        for row in snapshot.groups.iter().flat_map(|group| &group.rows) {
            let commit = row.commit.clone().unwrap().unwrap();
            let truth = sim.change(|it| it.timestamp("t", row.partition, commit)).unwrap();
            let Some(Waiting::Record { offset, timestamp, .. }) = row.waiting else {
                panic!("{row:?}")
            };
            assert_eq!((offset, timestamp), (commit, truth), "round {round}");
        }
    }
}
