//! `diagnose`, against the simulated cluster and against recordings of real ones.

mod recorded;
mod replayed;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{ApiKey, Group, Scenario, Sim, Topic, Trouble, column, group};

/// Retention has overtaken `name`, and `fine` is drained.
fn overtaken(name: &str) -> Sim {
    let topic = Scenario::new(2).topic(Topic::new("t", 2).records(100).start(60));
    let lost = Group::classic(name).consumers(1, ["t"]).commits("t", [100, 10]);
    Sim::start(
        topic
            .group(lost)
            .group(Group::classic("fine").consumers(2, ["t"]).commits("t", [100, 100])),
    )
}

#[test]
fn a_finding_has_its_evidence_and_a_command_for_the_same_cluster() {
    let sim = overtaken("g");
    let document = sim.run("diagnose --for 0 -o json").exits(0).json();
    assert_eq!(column(&document["groups"], "verdict"), json!(["data_loss", "ok"]));
    let finding = &document["findings"][0];
    assert_eq!(
        [&finding["id"], &finding["severity"], &finding["group"]],
        ["data-loss", "critical", "g"]
    );
    assert_eq!(finding["subject"]["partitions"], json!([{"topic": "t", "partition": 1}]));
    assert_eq!(finding["evidence"], json!(["t:1 is committed at 10, and its log starts at 60"]));
    let next = finding["next"].as_str().unwrap().strip_prefix("laggard ").unwrap();
    sim.home.run(next).prints("t:1");
}

#[test]
fn a_survey_folds_healthy_groups_away_and_a_named_one_is_shown() {
    let sim = overtaken("g");
    sim.run("diagnose --for 0").exits(0).prints("1 healthy: fine").prints("CRITICAL data-loss");
    sim.run("diagnose fine --for 0").exits(0).prints("2/2 partitions seen").prints("OK no warning");
    sim.run("diagnose --for 0 -o csv").exits(0).prints("g,data-loss,critical,");
    sim.run("diagnose -o prometheus").exits(2).remarks("no prometheus output");
}

#[test]
fn names_stay_text_and_survive_a_shell() {
    let name = "-a b'\x1b[2J;$(x)";
    let sim = overtaken(name);
    sim.run("diagnose --for 0").exits(0).never_says("\x1b");
    let document = sim.run("diagnose --for 0 -o json").json();
    let next = document["findings"][0]["next"].as_str().unwrap();
    let words =
        sim.home.program("bash").args(["-c", &format!("printf '%s\\n' {next}")]).output().unwrap();
    let words = String::from_utf8(words.stdout).unwrap();
    assert_eq!(words.lines().nth(2), Some(&*format!("--group={name}")));
}

#[test]
fn one_sample_is_shown_at_once_and_an_interrupt_gives_the_findings_so_far() {
    let sim = overtaken("g");
    let mut running = sim.spawn("diagnose g --for 1h");
    running.until_remarks("now: g data-loss");
    running.stop(Signal::INT).exits(0).prints("CRITICAL data-loss");
}

#[test]
fn what_cannot_be_seen_is_never_healthy() {
    let sim = overtaken("g");
    sim.run("diagnose fien --for 1h").exits(3).remarks("did you mean fine");
    sim.run("diagnose --match ^x --for 1h").exits(3).remarks("no group matches");
    sim.inject(Trouble::denied_topic("t").api(ApiKey::ListOffsets));
    let document = sim.run("diagnose fine --for 0 -o json").exits(3).json();
    assert_eq!(
        (&document["complete"], &group(&document, "fine")["verdict"]),
        (&json!(false), &json!("unknown"))
    );
}

#[test]
fn settings_are_read_once_and_a_broker_may_lack_them() {
    let sim = overtaken("g");
    sim.run("record r.lag --interval 10ms --count 3").exits(0);
    assert_eq!(sim.requests(ApiKey::DescribeConfigs), 1);

    let bare =
        Scenario::new(1).without(ApiKey::DescribeConfigs).topic(Topic::new("t", 1).records(9));
    let sim = Sim::start(bare.group(Group::classic("g").commits("t", [2])));
    sim.run("diagnose --for 0").exits(0).remarks("no warning of retention by age");
}

#[test]
fn a_group_that_is_deleted_meanwhile_has_vanished() {
    let sim = overtaken("g");
    let mut running = sim.spawn("diagnose g --for 1h --interval 10ms");
    running.until_remarks("now: g");
    sim.change(|cluster| cluster.delete_group("g"));
    sim.reset_counts();
    running.until("more samples", |_| sim.requests(ApiKey::OffsetFetch) > 5);
    running.stop(Signal::INT).exits(3).prints("WARNING vanished");
}
