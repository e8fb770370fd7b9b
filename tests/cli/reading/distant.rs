//! Over a slow link, every broker of a small cluster is asked for ends before leaders are known.

use std::time::Duration;

use serde_json::json;

use super::{rows, shop};
use crate::support::*;

/// `solo` reads one partition, which broker 1 leads. It also coordinates the group.
fn distant(cluster: Scenario) -> Sim {
    let solo = Group::classic("solo").commits("u", [95]);
    let mut cluster = cluster.topic(Topic::new("u", 1).records(100)).group(solo);
    cluster.move_coordinator("solo", Some(1));
    cluster.partition_mut("u", 0).leader = Some(1);
    cluster
        .inject(Trouble::new(Effect::Latency(Duration::from_millis(70))).api(ApiKey::OffsetFetch));
    Sim::start(cluster)
}

#[test]
fn only_the_leader_is_believed_or_waited_for() {
    let sim = distant(shop());
    sim.inject(Trouble::frozen(2).api(ApiKey::ListOffsets));
    sim.inject(Trouble::new(Effect::Garbage(vec![7; 40])).broker(3).api(ApiKey::ListOffsets));
    let report = sim.run("lag solo -o json --timeout 1h").exits(0).json();
    assert_eq!(rows(&report, "solo", "lag"), json!([5]));
    until("an early request to each broker", || sim.requests(ApiKey::ListOffsets) >= 4);
}

#[test]
fn a_refused_early_request_is_made_again() {
    let sim = distant(shop());
    let moved = Trouble::error(ResponseError::NotLeaderOrFollower);
    sim.inject(moved.api(ApiKey::ListOffsets).broker(2).times(2));
    let report = sim.run("lag billing -o json").exits(0).json();
    assert_eq!(rows(&report, "billing", "lag"), json!([10, 20, 30]));
}

#[test]
fn a_partition_that_only_the_metadata_names_is_read_too() {
    let sim = distant(shop());
    sim.change(|it| it.add_partitions("t", 1));
    let report = sim.run("lag billing -o json").exits(0).json();
    assert_eq!(rows(&report, "billing", "end"), json!([1000, 1000, 1000, 0]));
}

#[test]
fn a_larger_cluster_is_asked_only_where_it_leads() {
    let sim = distant(Scenario::new(7));
    sim.run("lag solo").exits(0);
    assert_eq!(sim.requests(ApiKey::ListOffsets), 2);
}
