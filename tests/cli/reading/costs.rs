//! Requests grow with brokers, not with groups or partitions. Looking changes nothing.

use serde_json::json;

use super::shop;
use crate::support::*;

fn shaped(groups: usize, partitions_per_group: usize) -> Sim {
    Sim::start(Scenario::shaped(Shape { brokers: 3, groups, partitions_per_group, members: 5 }))
}

/// From a cold start with one bootstrap address: the requests that list groups, describe them,
/// read their commits and read logs. The rest only find the way, and may be sent again to a second
/// broker when the first is slow, so they are bounded and not counted.
fn cost(sim: &Sim, command: &str) -> [usize; 4] {
    sim.reset_counts();
    sim.home.run(format!("-b {} --timeout 100s {command}", sim.server(1))).exits(0);
    assert!(
        sim.all_requests() <= 32 && sim.connections() <= 3,
        "{command}: {}",
        sim.all_requests()
    );
    [ApiKey::ListGroups, ApiKey::DescribeGroups, ApiKey::OffsetFetch, ApiKey::ListOffsets]
        .map(|api| sim.requests(api))
}

#[test]
fn all_groups_cost_the_same_requests_at_any_size() {
    for sim in [shaped(30, 3), shaped(400, 50)] {
        let [lists, rest @ ..] = cost(&sim, "lag");
        assert!(lists <= 4, "{lists}");
        assert_eq!((rest, sim.requests(ApiKey::FindCoordinator)), ([3, 3, 6], 0));
        assert_eq!(cost(&sim, "groups list")[1..], [3, 0, 0]);
    }
}

#[test]
fn one_group_costs_the_same_in_any_cluster_and_lists_nothing() {
    for sim in [shaped(1, 12), shaped(400, 12)] {
        assert_eq!(cost(&sim, "lag group-00000"), [0, 1, 1, 6]);
    }
}

#[test]
fn lopsided_shapes_give_the_right_lag_for_every_row() {
    let shapes = [(1, 5000, 1000), (2000, 1, 1)].map(|(groups, partitions_per_group, members)| {
        Shape { brokers: 30, groups, partitions_per_group, members }
    });
    for shape in shapes {
        let report =
            Sim::start(Scenario::shaped(shape)).run("lag -o json --timeout 100s").exits(0).json();
        assert_eq!(items(&report["groups"]).len(), shape.groups);
        for (number, group) in items(&report["groups"]).iter().enumerate() {
            let expected: Vec<_> =
                (0..shape.partitions_per_group).map(|it| Shape::lag(number, it)).collect();
            assert_eq!(column(&group["partitions"], "lag"), json!(expected));
        }
    }
}

#[test]
fn reading_sends_no_write_and_creates_nothing() {
    let sim = Sim::start(shop());
    let state = || sim.change(|it| (it.group_names(), it.topic_names(), it.generation("billing")));
    let before = state();
    for command in ["lag", "lag --age", "groups list", "groups describe", "cross-check"] {
        sim.run(command).exits(0);
        sim.run(format!("{command} typo")).exits(3);
    }
    sim.run("lag --topic typo").exits(3);
    assert_eq!(state(), before);
    let writes = [
        ApiKey::OffsetCommit,
        ApiKey::JoinGroup,
        ApiKey::Heartbeat,
        ApiKey::LeaveGroup,
        ApiKey::Produce,
    ];
    assert_eq!(writes.map(|api| sim.requests(api)), [0; 5]);
}
