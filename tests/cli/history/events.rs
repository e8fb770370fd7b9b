//! `groups history`: its formats, its arguments, recordings and faults.

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

fn member(id: &str) -> Member {
    Member::new(id, ["t"]).client(id).host("10.0.0.1")
}

/// Generation 3 began an hour ago with `a`, and `b` has just joined.
fn rebalanced() -> Sim {
    let group =
        Group::classic("g").member(member("a")).commits("t", [5, 5]).generation(3, -3_600_000);
    let sim = Sim::start(Scenario::new(3).topic(Topic::new("t", 2).records(10)).group(group));
    sim.change(|c| c.join("g", member("b")));
    sim
}

fn numbers(documents: &[Value]) -> Vec<i64> {
    let events = documents.iter().flat_map(|document| document["events"].as_array().unwrap());
    events.filter_map(|event| event["generation"].as_i64()).collect()
}

#[test]
fn each_format_tells_who_joined_and_what_moved() {
    let sim = rebalanced();
    let table = sim.run("groups history g").exits(0).prints("Generation  4").prints("Last commit");
    table
        .prints("joined    b on 10.0.0.1, session 45s, rebalance 5m")
        .prints("moved     t:1 from a to b");

    let json = sim.run("groups history --group g -o json").exits(0).json();
    let last = &json["events"][1];
    assert_eq!((&last["generation"], &last["joined"][0]["member"]), (&4.into(), &"b".into()));
    assert_eq!(
        last["moved"],
        serde_json::json!([{"topic": "t", "partition": 1, "from": "a", "to": "b"}])
    );

    let csv = sim.run("groups history g -o csv").exits(0).prints("time,generation,exact,kind,");
    csv.prints(",4,true,rebalanced,2,range,a,moved,b,,b,10.0.0.1,45000,300000,t,1,a\n");
    sim.run("groups history g -o prometheus").exits(2).remarks("table, json, csv");
}

#[test]
fn since_keeps_later_events_with_their_changes() {
    let sim = rebalanced();
    let json = sim.run("groups history g --since 30m -o json").exits(0).json();
    assert_eq!(json["events"][0]["joined"][0]["member"], "b");
    assert_eq!(numbers(&[json]), [4]);
    sim.run("groups history g --since 2020-01-01")
        .exits(0)
        .prints("Since       2020-01-01T00:00:00");
    sim.run("groups history g --since 2200-01-01").exits(2).remarks("in the future");
    sim.run("groups history g --since lately").exits(2).remarks("neither a duration");
    sim.run("groups history g --count 2").exits(2).remarks("--follow");
}

#[test]
fn following_misses_nothing_across_an_outage_and_a_new_coordinator() {
    let sim = rebalanced();
    let mut follow = sim.spawn("groups history g --follow --interval 20ms -o json");
    follow.until("the past", |follow| numbers(&follow.json_lines()) == [3, 4]);
    let coordinator = sim.change(|c| c.coordinator("g")).unwrap();
    sim.inject(Trouble::down(coordinator));
    follow.until_remarks(&format!("broker {coordinator}"));
    sim.change(|c| {
        c.join("g", member("c"));
        c.leave("g", "a");
        c.fail_over(coordinator);
    });
    follow.until("the later events", |follow| numbers(&follow.json_lines()).len() >= 4);
    assert_eq!(numbers(&follow.stop(Signal::INT).json_lines()), [3, 4, 5, 6]);
}

#[test]
fn a_recording_gives_the_events_that_it_saw() {
    let sim = rebalanced();
    sim.run("record incident.lag --count 2 --interval 10ms").exits(0);
    let live = sim.run("groups history g -o json").exits(0).json();
    let replayed = sim.home.run("groups history g --replay incident.lag -o json").exits(0).json();
    assert_eq!(replayed["events"], live["events"]);
    sim.home.run("groups history other --replay incident.lag").exits(3).remarks("other");
}

#[test]
fn a_deleted_group_has_a_history_and_a_mistyped_one_has_none() {
    let sim = rebalanced();
    sim.run("groups history gg").exits(3).remarks("does not exist").never_says("History");
    sim.change(|c| {
        c.stop("g");
        c.delete_group("g");
    });
    sim.run("groups history g")
        .exits(0)
        .prints("State       deleted")
        .prints("the group was removed");
}

#[test]
fn names_stay_text_and_large_events_are_folded() {
    let group = Group::classic("g").consumers(30, ["t"]).member(member("\u{1b}[2Jevil"));
    let sim = Sim::start(Scenario::new(1).topic(Topic::new("t", 40)).group(group));
    sim.run("groups history g")
        .exits(0)
        .prints("and 23 more; --full shows all")
        .never_says("\u{1b}");
    sim.run("groups history g --full")
        .exits(0)
        .prints("evil")
        .never_says("more;")
        .never_says("\u{1b}");
}

#[test]
fn groups_that_share_a_partition_of_the_log_share_its_fetches() {
    let with = |scenario: Scenario, n| {
        scenario.group(Group::classic(&format!("g{n}")).consumers(1, ["t"]))
    };
    let sim = Sim::start((0..500).fold(Scenario::new(3).topic(Topic::new("t", 1)), with));
    let json = sim.run("groups describe -o json").exits(0).json();
    assert!(
        json["groups"].as_array().unwrap().iter().all(|group| group["generation"]["exact"] == true)
    );
    assert!(sim.requests(ApiKey::Fetch) <= 12, "{}", sim.requests(ApiKey::Fetch));
}
