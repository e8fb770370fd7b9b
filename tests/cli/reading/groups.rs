//! Groups of every kind and in every state, on brokers of every age.

use serde_json::json;

use super::{rows, shop};
use crate::support::*;

fn every_kind() -> Scenario {
    let reading =
        |group: Group| group.consumers(2, ["t"]).commits("t", [90, 80]).generation(7, -1000);
    let worker = Member::new("worker", []).raw(br#"{"url":"x"}"#, b"\xff\xff\xff\xff\xff");
    Scenario::new(3)
        .topic(Topic::new("t", 2).records(100))
        .group(Group::standalone("assigned").commits("t", [90, 80]))
        .group(reading(Group::classic("classic")))
        .group(Group::foreign("connect", "connect").member(worker))
        .group(reading(Group::consumer("consumer")))
        .group(reading(Group::share("share")))
        .group(reading(Group::streams("streams")))
}

#[test]
fn every_kind_is_found_without_a_flag() {
    let sim = Sim::start(every_kind());
    let names = "assigned classic connect consumer share streams";
    for (servers, groups) in [(sim.servers(), ""), (sim.server(1), ""), (sim.server(1), names)] {
        let report = sim.home.run(format!("-b {servers} lag {groups} -o json")).exits(0).json();
        let all = &report["groups"];
        assert_eq!(
            column(all, "type"),
            json!(["classic", "classic", "classic", "consumer", "share", "streams"])
        );
        assert_eq!(
            column(all, "state"),
            json!(["Empty", "Stable", "Stable", "Stable", "Stable", "Stable"])
        );
        assert_eq!(column(all, "lag"), json!([30, 30, null, 30, 30, 30]));
        for name in ["classic", "consumer", "share", "streams"] {
            assert_eq!(
                rows(&report, name, "member"),
                json!([format!("{name}-1"), format!("{name}-2")])
            );
        }
    }
}

#[test]
fn describe_gives_members_and_the_generation() {
    let report = Sim::start(every_kind()).run("groups describe -o json").exits(0).json();
    for name in ["classic", "consumer", "share", "streams"] {
        let described = group(&report, name);
        assert_eq!(described["generation"]["value"], 7, "{name}");
        assert_eq!(column(&described["members"], "host"), json!(["10.0.0.1", "10.0.0.2"]));
        assert_eq!(column(&described["members"], "lag"), json!([10, 20]));
    }
}

#[test]
fn the_list_can_be_narrowed_by_state_type_and_pattern() {
    let sim = Sim::start(every_kind());
    let names = |options| {
        column(
            &sim.run(format!("groups list -o json {options}")).exits(0).json()["groups"],
            "group",
        )
    };
    assert_eq!(names("--state empty"), json!(["assigned"]));
    assert_eq!(names("--type share,STREAMS"), json!(["share", "streams"]));
    assert_eq!(names("--match ^con"), json!(["connect", "consumer"]));
    sim.run("groups list --match nothing").exits(3).remarks("no group matches");
    sim.run("groups list --state sleepy").exits(2).remarks("the states are");
}

#[test]
fn each_release_gives_the_same_answer_and_the_same_refusal() {
    for release in [Release::V2_1, Release::V2_8, Release::V3_9, Release::V4_4] {
        let sim = Sim::start(shop().release(release));
        for command in ["lag", "lag billing mailer search", "groups describe"] {
            let report = sim.run(format!("{command} -o json")).exits(0).json();
            assert_eq!(column(&report["groups"], "lag"), json!([60, 6, 600]), "{release:?}");
            assert_eq!(column(&report["groups"], "member_count"), json!([2, 0, 1]), "{release:?}");
        }
        sim.run("groups list").exits(0).prints("mailer");
        sim.run("lag biling")
            .exits(3)
            .remarks("\"biling\" does not exist")
            .remarks("did you mean billing?");
    }
}

#[test]
fn every_version_of_each_api_from_kafka_2_1_on_works() {
    let apis = [
        (ApiKey::ApiVersions, 2..5),
        (ApiKey::Metadata, 7..13),
        (ApiKey::FindCoordinator, 2..6),
        (ApiKey::ListGroups, 2..5),
        (ApiKey::DescribeGroups, 2..6),
        (ApiKey::OffsetFetch, 5..9),
        (ApiKey::ListOffsets, 4..11),
        (ApiKey::StreamsGroupDescribe, 0..1),
    ];
    for (api, version) in
        apis.into_iter().flat_map(|(api, versions)| versions.map(move |it| (api, it)))
    {
        let sim = Sim::start(every_kind().capped(api, version));
        let report = sim.run("lag classic --match . -o json").exits(0).json();
        assert_eq!(
            column(&report["groups"], "lag"),
            json!([30, 30, null, 30, 30, 30]),
            "{api:?} {version}"
        );
        assert_eq!(group(&report, "consumer")["member_count"], 2, "{api:?} {version}");
    }
}

#[test]
fn a_share_group_whose_broker_reports_no_lag_gets_no_invented_zero() {
    let sim = Sim::start(every_kind().capped(ApiKey::DescribeShareGroupOffsets, 0));
    let report = sim.run("lag share -o json").exits(0).json();
    assert_eq!(rows(&report, "share", "committed"), json!([90, 80]));
    assert_ne!(group(&report, "share")["lag"], 0);
}

#[test]
fn lag_needs_only_the_core_apis() {
    let extras = [
        ApiKey::Fetch,
        ApiKey::DescribeConfigs,
        ApiKey::DescribeClientQuotas,
        ApiKey::ConsumerGroupDescribe,
    ];
    let sim = Sim::start(extras.into_iter().fold(shop(), Scenario::without));
    for command in ["lag", "groups describe"] {
        let report = sim.run(format!("{command} -o json")).exits(0).json();
        assert_eq!(column(&report["groups"], "lag"), json!([60, 6, 600]));
    }
}

#[test]
fn a_missing_core_api_is_named() {
    side_by_side(
        [ApiKey::ListGroups, ApiKey::DescribeGroups, ApiKey::OffsetFetch, ApiKey::ListOffsets],
        |api| {
            Sim::start(shop().without(api))
                .run("lag")
                .exits(3)
                .remarks(&format!("{api:?} is not offered"));
        },
    );
}

#[test]
fn a_named_group_is_read_whatever_the_list_and_describe_say() {
    let sim = Sim::start(shop());
    sim.change(|cluster| cluster.group_mut("mailer").hidden = true);
    sim.inject(
        Trouble::error(ResponseError::GroupIdNotFound).api(ApiKey::DescribeGroups).group("mailer"),
    );
    assert_eq!(group(&sim.run("lag mailer -o json").exits(0).json(), "mailer")["lag"], 6);

    sim.inject(Trouble::error(ResponseError::UnknownServerError).api(ApiKey::DescribeGroups));
    let report = sim.run("lag billing -o json").exits(3).json();
    assert_eq!(rows(&report, "billing", "lag"), json!([10, 20, 30]));
    assert_eq!(group(&report, "billing")["member_count"], json!(null));
}

#[test]
fn a_rebalancing_group_keeps_its_lag_and_an_unknown_state_its_name() {
    let sim = Sim::start(shop());
    for state in ["PreparingRebalance", "CompletingRebalance", "Hibernating"] {
        sim.change(|cluster| cluster.group_mut("billing").state = Some(state.into()));
        let report = sim.run("groups describe billing -o json").exits(0).json();
        let billing = group(&report, "billing");
        assert_eq!((&billing["state"], &billing["lag"]), (&json!(state), &json!(60)));
        assert_eq!(column(&billing["members"], "assignment"), json!([null, null]));
    }
}

#[test]
fn a_group_that_changes_protocol_after_it_was_listed_is_still_alive() {
    let sim = Sim::start(shop());
    sim.before(ApiKey::DescribeGroups, |cluster| {
        cluster.group_mut("billing").kind = laggard::demo::Kind::Consumer
    });
    let report = sim.home.run(format!("-b {} lag -o json", sim.server(1))).exits(0).json();
    let billing = group(&report, "billing");
    assert_eq!([&billing["type"], &billing["member_count"]], [&json!("consumer"), &json!(2)]);
}

#[test]
fn undecodable_member_bytes_cost_one_member_and_are_said_once() {
    let huge_array = b"\0\x03\x7f\xff\xff\xff";
    let broken = |id| Member::new(id, ["t"]).assigned("t", []).raw(huge_array, huge_array);
    let odd = Group::classic("odd")
        .member(broken("a"))
        .member(broken("b"))
        .member(Member::new("c", ["t"]));
    let unassigned = Group::classic("unassigned").member(Member::new("a", ["t"]).raw(b"", b""));
    let sim = Sim::start(shop().group(odd.commits("t", [1000, 1000, 999])).group(unassigned));
    let output = sim.run("lag -o json").exits(3).remarks("odd");
    let report = output.json();
    assert_eq!(column(&report["faults"], "kind"), json!(["malformed"]));
    assert_eq!(rows(&report, "odd", "member"), json!(["c", "c", "c"]));
    assert_eq!([&group(&report, "odd")["lag"], &group(&report, "billing")["lag"]], [1, 60]);
    sim.run("lag unassigned billing").exits(0);
    sim.run("groups list").exits(0);
}

#[test]
fn a_cluster_without_groups_says_so() {
    let sim = Sim::start(Scenario::new(1));
    for command in ["lag", "groups list", "groups describe"] {
        assert_eq!(sim.run(command).exits(0).remarks("no groups").stdout, "");
        assert_eq!(sim.run(format!("{command} -o json")).exits(0).json()["groups"], json!([]));
    }
}
