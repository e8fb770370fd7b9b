//! A partial outage or partial rights cost their own rows, show in totals, and give exit code 3.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{rows, shop};
use crate::support::*;

/// Broker 2 coordinates `mailer` and leads `t:1`.
#[track_caller]
fn assert_only_broker_2_is_missed(report: &Value) {
    assert_eq!(report["complete"], false);
    assert_eq!(column(&report["groups"], "group"), json!(["billing", "search"]));
    assert_eq!(rows(report, "billing", "lag"), json!([10, null, 30]));
    assert_eq!(rows(report, "search", "status"), json!(["ok", "unknown", "ok"]));
    assert_eq!(column(&report["groups"], "complete"), json!([false, false]));
    assert!(items(&report["faults"]).iter().all(|fault| fault["broker"] == 2), "{report}");
}

#[test]
fn a_broker_that_is_down_or_frozen_costs_its_own_rows() {
    let cases = [Trouble::down(2), Trouble::frozen(2)]
        .map(|it| [(it.clone(), &[1][..]), (it.clone(), &[2, 3]), (it, &[1, 2, 3])]);
    side_by_side(cases.into_iter().flatten(), |(trouble, seeds)| {
        let sim = Sim::start(shop());
        sim.inject(trouble);
        let seeds: Vec<_> = seeds.iter().map(|&broker| sim.server(broker)).collect();
        let output = sim.home.run(format!("-b {} lag -o json", seeds.join(",")));
        assert_only_broker_2_is_missed(&output.exits(3).remarks("groups may be missing").json());
    });
}

#[test]
fn a_partial_total_is_marked_in_every_format() {
    let sim = Sim::start(shop());
    sim.change(|cluster| cluster.partition_mut("t", 1).leader = None);
    side_by_side(["table", "csv", "prometheus"], |format| {
        let output = sim.run(format!("lag -o {format}")).exits(3).remarks("leader");
        match format {
            "table" => output.prints(">=40").prints("1 unknown"),
            "csv" => output.prints("billing,classic,Stable,2,3,40,30,false"),
            _ => output
                .prints("laggard_complete 0")
                .never_says("kafka_consumergroup_lag_sum{")
                .never_says(
                    r#"kafka_consumergroup_lag{consumergroup="billing",topic="t",partition="1"}"#,
                ),
        };
    });
}

#[test]
fn a_named_group_whose_coordinator_is_gone_is_unknown_and_not_missing() {
    type Break = fn(&mut Scenario);
    let breaks: [Break; 2] =
        [|it| it.inject(Trouble::down(2)), |it| it.move_coordinator("mailer", None)];
    side_by_side(breaks, |damage| {
        let sim = Sim::start(shop());
        sim.change(damage);
        let report =
            sim.run("lag mailer --timeout 3s -o json").exits(3).never_says("does not exist").json();
        let mailer = group(&report, "mailer");
        assert_eq!(
            [&mailer["lag"], &mailer["state"], &mailer["complete"]],
            [&json!(null), &json!(null), &json!(false)]
        );
        sim.run("groups list --timeout 3s").exits(3);
    });
}

#[test]
fn passing_errors_are_ridden_out() {
    use ResponseError::*;
    let cases = [
        (ApiKey::ListGroups, CoordinatorLoadInProgress),
        (ApiKey::FindCoordinator, CoordinatorNotAvailable),
        (ApiKey::DescribeGroups, NotCoordinator),
        (ApiKey::OffsetFetch, CoordinatorLoadInProgress),
        (ApiKey::OffsetFetch, NotCoordinator),
        (ApiKey::ListOffsets, NotLeaderOrFollower),
        (ApiKey::ListOffsets, OffsetNotAvailable),
        (ApiKey::ListOffsets, UnknownLeaderEpoch),
        (ApiKey::ListOffsets, KafkaStorageError),
    ];
    let errors = cases.map(|(api, error)| Trouble::error(error).api(api).times(2));
    let cuts = [ApiKey::ListGroups, ApiKey::OffsetFetch, ApiKey::ListOffsets]
        .map(|api| Trouble::new(Effect::Cut).api(api).times(1));
    side_by_side(errors.into_iter().chain(cuts), |trouble| {
        let sim = Sim::start(shop());
        sim.inject(trouble);
        let report = sim.run("lag billing --match . --timeout 60s -o json").exits(0).json();
        assert_eq!(column(&report["groups"], "lag"), json!([60, 6, 600]));
    });
}

#[test]
fn leaders_and_coordinators_are_followed_when_they_move_mid_command() {
    let sim = Sim::start(shop());
    sim.before(ApiKey::OffsetFetch, |cluster| cluster.move_coordinator("billing", Some(3)));
    sim.before(ApiKey::ListOffsets, |cluster| {
        cluster.fail_over(2);
        cluster.inject(Trouble::down(2));
    });
    let report = sim.run("lag billing -o json").exits(0).json();
    assert_eq!(rows(&report, "billing", "lag"), json!([10, 20, 30]));
}

#[test]
fn an_error_on_one_commit_hides_only_that_commit() {
    let sim = Sim::start(shop());
    sim.inject(
        Trouble::error(ResponseError::UnknownServerError)
            .api(ApiKey::OffsetFetch)
            .group("billing")
            .partition("t", 1),
    );
    let report = sim.run("lag -o json").exits(3).json();
    assert_eq!(rows(&report, "billing", "status"), json!(["ok", "unknown", "ok"]));
    assert_eq!(column(&report["groups"], "complete"), json!([false, true, true]));
}

#[test]
fn a_lasting_error_is_retried_with_backoff_and_reported_as_itself() {
    let sim = Sim::start(shop());
    sim.inject(Trouble::error(ResponseError::CoordinatorLoadInProgress).api(ApiKey::OffsetFetch));
    sim.run("lag billing").exits(3).remarks("COORDINATOR_LOAD_IN_PROGRESS");
    assert!(sim.all_requests() < 60, "{} requests", sim.all_requests());
}

#[test]
fn a_denied_group_names_the_right_and_spares_the_others() {
    let sim = Sim::start(shop());
    sim.inject(Trouble::denied_group("mailer"));
    let report = sim.run("lag -o json").exits(3).remarks("Describe").remarks("mailer").json();
    assert_eq!(column(&report["groups"], "lag"), json!([60, null, 600]));
    assert_eq!(column(&report["faults"], "kind")[0], "denied");
    sim.run("groups list").exits(3).prints("mailer").prints("billing");
    sim.run("lag billing").exits(0);
}

#[test]
fn a_denied_topic_that_members_read_is_not_silently_left_out() {
    for kind in [Group::classic, Group::consumer] {
        let both = kind("both")
            .consumers(1, ["t", "secret"])
            .commits("t", [1000; 3])
            .commits("secret", [0]);
        let sim = Sim::start(shop().topic(Topic::new("secret", 1).records(1000)).group(both));
        sim.inject(Trouble::denied_topic("secret"));
        let report = sim.run("lag -o json").exits(3).remarks("Describe").json();
        assert_eq!(column(&report["groups"], "complete"), json!([true, false, true, true]));
        assert_eq!(
            rows(&report, "both", "lag").as_array().unwrap().iter().filter(|&lag| lag == 0).count(),
            3
        );
    }
}

#[test]
fn an_address_that_leads_to_another_cluster_is_not_believed() {
    let (sim, other) = (Sim::start(shop()), Sim::start(shop()));
    other.change(|cluster| cluster.cluster_id = "simulated-other".into());
    sim.change(|cluster| cluster.advertise(2, other.bootstrap()[1].clone()));
    let output = sim.home.run(format!("-b {} lag -o json", sim.server(1)));
    assert_only_broker_2_is_missed(&output.exits(3).remarks("simulated-other").json());
}

#[test]
fn a_throttle_time_is_waited_out() {
    const THROTTLE: Duration = Duration::from_millis(300);
    let sim = Sim::start(shop());
    sim.inject(
        Trouble::new(Effect::Throttle(THROTTLE.as_millis() as i32)).api(ApiKey::OffsetFetch),
    );
    let (arrivals, arrived) = std::sync::mpsc::channel();
    sim.on_request(move |call, _| arrivals.send((call.api, call.broker, Instant::now())).unwrap());
    sim.run("lag billing").exits(0);
    let arrived: Vec<_> = arrived.try_iter().collect();
    let at = |api| arrived.iter().find(|it| (it.0, it.1) == (api, 1)).unwrap().2;
    assert!(at(ApiKey::ListOffsets) - at(ApiKey::OffsetFetch) >= THROTTLE);
}

#[test]
fn a_group_that_moves_between_two_lists_is_not_lost() {
    let sim = Sim::start(shop());
    let mut first_has_listed = false;
    sim.on_request(move |call, cluster| match (call.api, call.broker) {
        (ApiKey::ListGroups, 1) => first_has_listed = true,
        (ApiKey::ListGroups, 3) if first_has_listed => cluster.move_coordinator("search", Some(1)),
        (ApiKey::ListGroups, 3) => {
            let loading = Trouble::error(ResponseError::CoordinatorLoadInProgress);
            cluster.inject(loading.api(ApiKey::ListGroups).broker(3).times(1));
        }
        _ => {}
    });
    let report = sim.run("lag -o json").exits(0).json();
    assert_eq!(column(&report["groups"], "lag"), json!([60, 6, 600]));
}
