//! Requests and round trips grow with brokers, not with groups or partitions.

use std::time::Duration;

use rig::{ApiKey, Cluster, Counts, eventually};

use crate::support::{Laggard, items};

const PARTITIONS: i32 = 30;
/// A run may end before the proxy has counted a few small exchanges that it did not wait for.
const SLACK: u64 = 4;

#[test]
fn a_large_cluster_takes_no_more_requests_than_a_small_one() {
    let kafka = Cluster::builder().brokers(3).proxied().start();
    kafka.create_topic("t", PARTITIONS);
    let commits: Vec<_> = (0..PARTITIONS).map(|partition| ("t", partition, 0)).collect();
    let add_groups = |numbers: std::ops::Range<usize>| {
        numbers.for_each(|number| kafka.commit(&format!("g{number}"), &commits));
    };
    let proxy = kafka.proxy();
    let cost = |bootstrap: &str, args: &[&str], groups: usize| {
        proxy.take_counts();
        let lag = Laggard::at(bootstrap).args(&["--timeout", "60s"]).json(args);
        assert_eq!(items(&lag["groups"]).len(), groups);
        proxy.take_counts()
    };
    // A busy machine only adds retries and hedges, so one run within the limit is proof.
    let within = |what: &str, run: &dyn Fn() -> Counts, limit: &dyn Fn(&Counts) -> bool| {
        eventually(what, || {
            let counts = run();
            if limit(&counts) { Ok(counts) } else { Err(counts) }
        })
    };
    let each_end_once = |counts: &Counts| counts.of(ApiKey::ListOffsets) == 6;
    let first = proxy.address(1);

    add_groups(0..3);
    let all = within("all of few groups", &|| cost(&first, &["lag"], 3), &each_end_once);
    let one = within("one of few groups", &|| cost(&first, &["lag", "g0"], 1), &each_end_once);
    add_groups(3..300);
    within("all of many groups", &|| cost(&first, &["lag"], 300), &|counts| {
        counts.total() <= all.total() + SLACK
    });
    within("one of many groups", &|| cost(&first, &["lag", "g0"], 1), &|counts| {
        counts.total() <= one.total() + SLACK && counts.reply_bytes <= one.reply_bytes + 200 * SLACK
    });

    proxy.set_round_trip(Duration::from_millis(200));
    let trips = |limit| move |counts: &Counts| (1..=limit).contains(&counts.round_trips);
    within("6 round trips for all", &|| cost(&first, &["lag"], 300), &trips(6));
    within("5 round trips for one", &|| cost(&first, &["lag", "g1"], 1), &trips(5));
    within("4 with every broker named", &|| cost(&proxy.bootstrap(), &["lag"], 300), &trips(4));
}
