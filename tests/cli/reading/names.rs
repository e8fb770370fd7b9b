//! Names from the cluster stay text, whatever they hold.

use serde_json::json;

use crate::support::*;

const NAMES: [&str; 10] = [
    "\x1b]0;owned\x07\x1b[2J",
    "two\nlines\r",
    "=cmd|' /C calc'!A0",
    "a,b \"quoted\"",
    "back\\slash\"} 1",
    "-starts-with-a-dash",
    "$(touch x); `y`",
    "\u{202e}desrever\u{9b}",
    "注文 😀",
    " ",
];

fn cluster() -> Sim {
    let cluster = Scenario::new(2).topic(Topic::new("t", 1).records(10));
    Sim::start(NAMES.into_iter().fold(cluster, |cluster, name| {
        let member = Member::new(name, ["t"]).host(name).instance(name);
        cluster.group(Group::classic(name).assignor(name).member(member).commits("t", [3]))
    }))
}

#[track_caller]
fn assert_harmless(output: &Output) {
    let obeyed = |c: char| c != '\n' && (c.is_control() || c == '\u{202e}');
    assert!(!output.stdout.contains(obeyed) && !output.stderr.contains(obeyed), "{output}");
}

#[test]
fn no_control_character_reaches_a_table_csv_or_metrics() {
    let sim = cluster();
    for command in
        ["lag", "lag --by partition", "lag --by member", "groups list", "groups describe"]
    {
        for format in ["table", "csv"] {
            assert_harmless(&sim.run(format!("{command} -o {format}")).exits(0));
        }
    }
    assert_harmless(&sim.run("lag -o prometheus").exits(0));
    assert_eq!(sim.run("lag").stdout.lines().count(), NAMES.len() + 1);
}

#[test]
fn no_control_character_reaches_a_fault_or_a_suggestion() {
    let sim = cluster();
    assert_harmless(&sim.run(["lag", "two\nlinez\r"]).exits(3).remarks("did you mean"));
    sim.inject(Trouble::error(ResponseError::GroupAuthorizationFailed).api(ApiKey::OffsetFetch));
    assert_harmless(&sim.run("lag").exits(3));
}

#[test]
fn json_keeps_each_name_exactly_and_each_can_be_asked_for() {
    let sim = cluster();
    for name in NAMES {
        let report = sim
            .run(["groups", "describe", &format!("--group={name}"), "-o", "json"])
            .exits(0)
            .json();
        assert_eq!(group(&report, name)["lag"], 7);
        assert_eq!(column(&group(&report, name)["members"], "client_id"), json!([name]));
    }
}

#[test]
fn csv_has_one_record_for_each_row_and_no_formula() {
    let output = cluster().run("lag --by partition -o csv").exits(0);
    let records: Vec<_> =
        csv::Reader::from_reader(output.stdout.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!(records.len(), NAMES.len());
    assert!(
        records.iter().flatten().all(|field| !field.starts_with(['=', '+', '-', '@'])),
        "{output}"
    );
    assert!(records.iter().any(|record| &record[0] == "a,b \"quoted\""), "{output}");
}

#[test]
fn metrics_have_one_series_for_each_row() {
    let output = cluster().run("lag -o prometheus").exits(0);
    let series = regex_lite::Regex::new(r#"^kafka_consumergroup_lag\{consumergroup="(?:[^"\\]|\\["\\n])*",topic="t",partition="0"\} 7$"#).unwrap();
    let matching: std::collections::BTreeSet<_> =
        output.stdout.lines().filter(|line| series.is_match(line)).collect();
    assert_eq!(matching.len(), NAMES.len(), "{output}");
}

#[test]
fn the_longest_and_the_empty_group_name_are_read() {
    let longest = "n".repeat(32_767);
    let group_ = |name| Group::classic(name).commits("t", [3]);
    let sim = Sim::start(
        Scenario::new(1)
            .topic(Topic::new("t", 1).records(10))
            .group(group_(""))
            .group(group_(&longest)),
    );
    assert_eq!(column(&sim.run("lag -o json").exits(0).json()["groups"], "lag"), json!([7, 7]));
    sim.run(["lag", &longest]).exits(0);
    sim.run(["lag", &format!("{longest}n")]).exits(2).remarks("32,767");
}
