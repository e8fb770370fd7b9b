use serde_json::json;

use super::{commits, scenario};
use crate::support::{ApiKey, Group, ResponseError, Sim, Trouble};

const RESET: &str = "reset-offsets g --all-topics --to-earliest --execute";

fn failing_commit(error: ResponseError) -> Trouble {
    Trouble::error(error).api(ApiKey::OffsetCommit)
}

#[test]
fn a_partial_write_names_its_partitions_and_undoes_only_those() {
    let sim = Sim::start(scenario());
    sim.inject(failing_commit(ResponseError::OffsetMetadataTooLarge).partition("t", 1));
    let partial = sim.run(format!("{RESET} -o json")).exits(5).remarks("Not written: t:1").json();
    let rows = &partial["groups"][0]["partitions"];
    assert_eq!(json!([rows[0]["result"], rows[1]["result"]]), json!(["applied", "not_written"]));
    sim.run("undo --execute").exits(0).never_says("t:1");
    assert_eq!(commits(&sim, "g"), [Some(50), Some(60)]);
}

#[test]
fn a_partly_applied_plan_finishes_only_the_rest() {
    let sim = Sim::start(scenario());
    sim.run("reset-offsets g --all-topics --to-earliest --plan p").exits(0);
    sim.inject(failing_commit(ResponseError::OffsetMetadataTooLarge).partition("t", 1).times(1));
    sim.run("reset-offsets --apply p --execute").exits(5).prints("not_written");
    sim.change(|cluster| {
        cluster.commit("g", "t", 0, 35);
        cluster.rebalance("g");
    });
    sim.run("reset-offsets --apply p --execute").exits(0).remarks("part of it is left out");
    assert_eq!(commits(&sim, "g"), [Some(35), Some(20)]);
}

#[test]
fn a_write_that_is_wholly_rejected_is_a_refusal_and_a_loading_coordinator_is_waited_for() {
    let sim = Sim::start(scenario());
    sim.inject(failing_commit(ResponseError::InvalidCommitOffsetSize).times(1));
    sim.run(RESET).exits(4).remarks("INVALID_COMMIT_OFFSET_SIZE");
    sim.inject(failing_commit(ResponseError::CoordinatorLoadInProgress).times(2));
    sim.run(RESET).exits(0);
    assert_eq!(commits(&sim, "g"), [Some(20); 2]);
}

#[test]
fn a_commit_just_before_ours_stops_it_and_one_just_after_is_reported() {
    let sim = Sim::start(scenario());
    sim.before(ApiKey::ListOffsets, |cluster| cluster.commit("g", "t", 0, 51));
    sim.run(RESET).exits(4).remarks("something is committing");
    assert_eq!(sim.requests(ApiKey::OffsetCommit), 0);

    let sim = Sim::start(scenario());
    let mut written = false;
    sim.on_request(move |call, cluster| {
        if std::mem::replace(&mut written, call.api == ApiKey::OffsetCommit) {
            cluster.commit("g", "t", 0, 52);
        }
    });
    sim.run(RESET).exits(5).remarks("t:0 of group \"g\": accepted, but it reads back as 52");
}

#[test]
fn what_cannot_be_seen_is_not_written() {
    let sim = Sim::start(scenario());
    let coordinator = sim.change(|cluster| cluster.coordinator("g")).unwrap();
    sim.inject(Trouble::down(coordinator % 3 + 1).api(ApiKey::ListGroups));
    let all = sim.run("reset-offsets --all-groups --all-topics --to-latest --execute");
    all.exits(4).remarks("cannot list every group");
    sim.inject(Trouble::denied_group("g").api(ApiKey::DescribeGroups));
    sim.run(RESET).exits(4).remarks("cannot read group");
    (1..=3).for_each(|broker| sim.inject(Trouble::down(broker)));
    sim.run(RESET).exits(3);
    assert_eq!(commits(&sim, "g"), [Some(50), Some(60)]);
}

#[test]
fn a_wait_that_runs_out_names_who_remains() {
    let sim = Sim::start(
        scenario().group(Group::consumer("live").consumers(1, ["t"]).commits("t", [50, 60])),
    );
    let member = sim.change(|cluster| cluster.member_ids("live")).remove(0);
    let reset = "reset-offsets live --all-topics --execute --wait-empty";
    sim.run(format!("{reset} 200ms --to-earliest")).exits(4).remarks(&member);
    // What waiting cannot cure is refused at once, while the consumers still run.
    sim.run(format!("{reset} 1h --to-offset 999")).exits(4).never_says("armed");
}

#[test]
fn reads_are_batched_however_many_groups_are_reset() {
    let requests = |groups: usize| {
        let group = |n| Group::classic(&format!("g{n}")).commits("t", [50, 60]);
        let sim = Sim::start((0..groups).map(group).fold(scenario(), |all, it| all.group(it)));
        sim.run("reset-offsets --all-groups --all-topics --to-latest --execute").exits(0);
        assert_eq!(sim.requests(ApiKey::OffsetCommit), groups + 1);
        assert_eq!(std::fs::read_dir(sim.home.path("state/laggard/journal")).unwrap().count(), 1);
        sim.all_requests() - groups
    };
    let (some, many) = (requests(240), requests(480));
    assert!(many <= some + 6, "{some} requests for 240 groups, and {many} for 480");
}
