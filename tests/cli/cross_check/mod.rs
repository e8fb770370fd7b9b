//! `cross-check` against simulated brokers, which can be made to tell librdkafka something else.

use serde_json::{Value, json};

use crate::support::*;

fn cluster() -> Scenario {
    let group = Group::classic("g").consumers(2, ["t"]).commits("t", [40, 50]);
    Scenario::new(3).topic(Topic::new("t", 2).records(100)).group(group)
}

/// Shows librdkafka the cluster as `lie` leaves it, and everyone else the cluster as it is.
fn two_faced(lie: fn(&mut Scenario)) -> Sim {
    let sim = Sim::start(cluster());
    let truth = sim.change(|cluster| cluster.clone());
    sim.on_request(move |call, cluster| {
        *cluster = truth.clone();
        if call.software == "librdkafka" {
            lie(cluster);
        }
    });
    sim
}

fn total(report: &Value, outcome: &str) -> u64 {
    items(&report["facts"]).iter().map(|fact| fact[outcome].as_u64().unwrap()).sum()
}

#[test]
fn a_lively_cluster_raises_no_alarm_and_blind_spots_are_named() {
    let sim = Sim::start(Scenario::lively());
    let report = sim.run("cross-check -o json").exits(0).json();
    assert_eq!((&report["agree"], total(&report, "unchecked")), (&json!(true), 0));
    assert!(total(&report, "equal") + total(&report, "moving") > 300, "{report}");
    assert_eq!(
        column(&report["blind_spots"], "reason"),
        json!(["not_consumers", "streams", "share"])
    );
    sim.run("cross-check thumbnailer").exits(0).prints("cannot describe share groups");
    sim.run("cross-check connect-cluster").exits(3).remarks("nothing that both clients can see");
}

#[test]
fn the_clients_agree_on_each_release() {
    side_by_side([Release::V2_1, Release::V2_8, Release::V3_9], |release| {
        Sim::start(cluster().release(release))
            .run("cross-check")
            .exits(0)
            .prints("agree on 15 facts");
    });
}

#[test]
fn a_wrong_commit_is_shown_with_all_three_readings() {
    let sim = two_faced(|cluster| cluster.commit("g", "t", 1, 51));
    let report = sim.run("cross-check g -o json").exits(1).json();
    let difference = json!({"fact": "commit", "group": "g", "member": null, "topic": "t", "partition": 1,
        "laggard_before": 50, "librdkafka": 51, "laggard_after": 50});
    assert_eq!((&report["agree"], &report["differences"]), (&json!(false), &json!([difference])));
    sim.run("cross-check").exits(1).prints("t:1").prints("DIFFER on 1 fact");
}

#[test]
fn every_kind_of_wrong_value_is_caught() {
    type Lie = fn(&mut Scenario);
    let lies: [(Lie, &str); 9] = [
        (|it| it.produce("t", 0, 1), "end"),
        (|it| it.partition_mut("t", 0).start = 1, "log_start"),
        (|it| it.partition_mut("t", 0).transactions.push(Transaction::open(99)), "stable_end"),
        (|it| it.leave("g", "g-2"), "member"),
        (|it| it.leave("g", "g-2"), "assignment"),
        (|it| it.group_mut("g").assignor = "sticky".into(), "assignor"),
        (|it| it.group_mut("g").state = Some("CompletingRebalance".into()), "state"),
        (|it| it.put_group(Group::classic("unseen")), "type"),
        (|it| it.delete_group("g"), "commit"),
    ];
    side_by_side(lies, |(lie, fact)| {
        let report = two_faced(lie).run("cross-check -o json").exits(1).json();
        assert!(
            items(&column(&report["differences"], "fact")).contains(&json!(fact)),
            "{fact}: {report}"
        );
    });
}

#[test]
fn a_commit_that_goes_back_and_forth_once_is_no_difference() {
    let sim = Sim::start(cluster());
    let mut rewinds = 1;
    sim.on_request(move |call, cluster| {
        let rewind =
            call.api == ApiKey::OffsetFetch && call.software == "librdkafka" && rewinds > 0;
        rewinds -= i32::from(rewind);
        cluster.commit("g", "t", 0, if rewind { 7 } else { 40 });
    });
    sim.run("cross-check").exits(0);
}

#[test]
fn what_could_not_be_read_is_unchecked_and_not_agreed() {
    let sim = Sim::start(cluster());
    sim.change(|cluster| cluster.partition_mut("t", 1).leader = None);
    let report = sim.run("cross-check -o json").exits(3).remarks("leader").json();
    assert_eq!((&report["agree"], total(&report, "unchecked")), (&Value::Null, 3));

    let denied = two_faced(|cluster| cluster.inject(Trouble::denied_group("g")));
    denied.run("cross-check g").exits(3).prints("INCOMPLETE").remarks("librdkafka cannot");
}

#[test]
fn a_missing_group_or_cluster_cannot_be_checked() {
    let sim = Sim::start(cluster());
    sim.run("cross-check gg").exits(3).remarks("does not exist");
    assert_eq!(sim.change(|cluster| cluster.group_names()), ["g"]);
    sim.inject(Trouble::new(Effect::Down));
    sim.run("cross-check").exits(3).never_says("agree");
}

#[test]
fn librdkafka_follows_the_address_map() {
    let sim = Sim::start(cluster());
    // Another cluster holds the advertised port, so a client that ignores the map would show there.
    let decoy = Sim::start(Scenario::new(1));
    sim.change(|cluster| cluster.advertise(2, decoy.bootstrap()[0].clone()));
    let map = format!("{}={}", decoy.server(1), sim.server(2));
    sim.home.run(format!("-b {} --address-map {map} cross-check", sim.server(1))).exits(0);
    assert_eq!(decoy.connections(), 0);
}

#[test]
fn no_coordinator_is_looked_for_through_librdkafka_while_no_group_is_known() {
    let sim = Sim::start(Scenario::new(2));
    let (calls, seen) = std::sync::mpsc::channel();
    sim.on_request(move |call, _| calls.send(call.clone()).unwrap());
    sim.run("cross-check nobody").exits(3).remarks("does not exist");
    let theirs: Vec<_> =
        seen.try_iter().filter(|it| it.software == "librdkafka").map(|it| it.api).collect();
    assert!(theirs.contains(&ApiKey::ListGroups) && !theirs.contains(&ApiKey::FindCoordinator));
}

#[test]
fn a_coordinator_that_fails_under_librdkafka_leaves_facts_unchecked() {
    let failures: [fn(&mut Scenario); 4] = [
        |it| it.inject(Trouble::error(ResponseError::NotCoordinator).api(ApiKey::OffsetFetch)),
        |it| {
            it.inject(
                Trouble::error(ResponseError::CoordinatorNotAvailable).api(ApiKey::OffsetFetch),
            )
        },
        |it| it.move_coordinator("g", None),
        |it| it.inject(Trouble::down(it.coordinator("g").unwrap())),
    ];
    side_by_side(failures, |failure| {
        two_faced(failure).run("cross-check g --timeout 2s").exits(3);
    });
}
