//! Bytes that are not a proper reply get a message that names the cause, and never a number.

use serde_json::json;

use super::{rows, shop};
use crate::support::*;

#[test]
fn a_port_that_speaks_something_else_is_recognised() {
    let cases = [
        (Effect::Raw(b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec()), "HTTP"),
        (Effect::Raw(b"\x15\x03\x03\x00\x02\x02\x50".to_vec()), "security.protocol"),
        (Effect::Raw(b"SSH-2.0-OpenSSH_9.6\r\n".to_vec()), "is it a Kafka listener?"),
        (Effect::Raw(vec![0xff; 4]), "is it a Kafka listener?"),
        (Effect::Raw(vec![0; 4]), "is it a Kafka listener?"),
        (Effect::Down, "closed the connection"),
        (Effect::Frozen, "--timeout"),
    ];
    side_by_side(cases, |(effect, cause)| {
        let timeout = if effect == Effect::Frozen { "1s" } else { "60s" };
        let sim = Sim::start(Scenario::new(1));
        sim.inject(Trouble::new(effect));
        let output = sim
            .run(format!("lag --timeout {timeout}"))
            .exits(3)
            .remarks(cause)
            .remarks(&sim.server(1));
        assert_eq!(output.never_says("no groups").stdout, "");
    });
}

#[test]
fn an_unreachable_cluster_still_gives_a_document_that_says_so() {
    let sim = Sim::start(shop());
    sim.inject(Trouble::new(Effect::Down));
    for command in ["lag", "lag billing", "groups list", "groups describe billing"] {
        let report = sim.run(format!("{command} -o json")).exits(3).json();
        assert_eq!(
            (&report["complete"], &report["faults"][0]["kind"]),
            (&json!(false), &json!("unreachable"))
        );
        sim.run(format!("{command} -o prometheus")).exits(3).prints("laggard_complete 0");
    }
}

#[test]
fn a_damaged_reply_of_any_api_is_a_fault_with_its_cause() {
    let huge_array = vec![0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x07];
    let effects = [
        (Effect::Truncated, "cannot decode"),
        (Effect::Garbage(Vec::new()), "cannot decode"),
        (Effect::Garbage(huge_array), ""),
        (Effect::Oversized, "over the limit"),
        (Effect::Cut, "closed the connection"),
    ];
    let apis = [
        ApiKey::ApiVersions,
        ApiKey::Metadata,
        ApiKey::ListGroups,
        ApiKey::DescribeGroups,
        ApiKey::OffsetFetch,
        ApiKey::ListOffsets,
    ];
    for (effect, cause) in effects {
        side_by_side(apis, |api| {
            let sim = Sim::start(shop());
            sim.inject(Trouble::new(effect.clone()).api(api));
            let report = sim.run("lag -o json").exits(3).remarks(cause).json();
            assert!(
                !items(&column(&report["groups"], "complete")).contains(&json!(true)),
                "{api:?}: {report}"
            );
        });
    }
}

#[test]
fn damage_from_one_broker_spares_the_rows_of_the_others() {
    side_by_side([Effect::Truncated, Effect::Oversized, Effect::Cut], |effect| {
        let sim = Sim::start(shop());
        sim.inject(Trouble::new(effect).api(ApiKey::ListOffsets).broker(2));
        assert_eq!(
            rows(&sim.run("lag -o json").exits(3).json(), "search", "lag"),
            json!([100, null, 300])
        );
    });
}

#[test]
fn a_well_formed_reply_that_leaves_everything_out_is_not_an_empty_answer() {
    // No throttle time, an empty array and no tagged fields.
    let nothing = vec![0, 0, 0, 0, 1, 0];
    side_by_side(
        [ApiKey::FindCoordinator, ApiKey::DescribeGroups, ApiKey::OffsetFetch, ApiKey::ListOffsets],
        |api| {
            let sim = Sim::start(shop());
            sim.inject(Trouble::new(Effect::Garbage(nothing.clone())).api(api));
            let report =
                sim.run("lag billing -o json").exits(3).never_says("does not exist").json();
            assert_eq!(group(&report, "billing")["complete"], false, "{api:?}");
        },
    );
}
