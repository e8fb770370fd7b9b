use quick_xml::events::Event;
use rustix::process::Signal;
use serde_json::json;

use super::*;

#[test]
fn it_judges_the_worst_partition_and_prints_a_line_for_each_condition() {
    let sim = Sim::start(lagging());
    let output =
        sim.run("check g --max-lag 59 --max-total-lag 60 --min-members 2 --stable").exits(1);
    let expected = "\
RESULT  GROUP  CONDITION         SEEN
PASS    g      complete          2 partitions seen
FAIL    g      max-lag 59        worst lag 60 on t:0
PASS    g      max-total-lag 60  total lag 60
PASS    g      min-members 2     Stable with 2 members
PASS    g      stable            Stable with 2 members
";
    assert_eq!(output.stdout, expected);
    sim.run("check g --max-lag 60 --max-age 2m").exits(0);
    for violated in ["--max-total-lag 59", "--min-members 3", "--max-age 30s"] {
        sim.run(format!("check g {violated}")).exits(1);
    }
    sim.run("check g --topic t:1 --max-lag 0").exits(0);

    let report = sim.run("check g --max-lag 59 -o json").exits(1).json();
    assert_eq!((&report["result"], &report["complete"]), (&json!("fail"), &json!(true)));
    let condition = &report["conditions"][1];
    assert_eq!([&condition["limit"], &condition["value"]], [59, 60]);
}

#[test]
fn it_never_passes_on_what_it_cannot_see() {
    let sim = Sim::start(lagging().topic(Topic::new("other", 1)));
    let blind = |selection: &str, why| {
        let command = format!("check {selection} --max-lag 1000");
        sim.run(command.clone()).exits(3).prints(why);
        assert_eq!(sim.run(format!("{command} -o json")).exits(3).json()["complete"], false);
    };
    blind("g nope", "does not exist");
    blind("g --match ^nope", "no group to judge matches");
    blind("g --topic t --topic other", "does not read topic \"other\"");
    blind("--all-groups --topic t --topic other", "no group in scope reads topic \"other\"");
    blind("g --topic t:7", "UNKNOWN");

    sim.inject(Trouble::denied_topic("t"));
    blind("g", "denied");
    sim.change(|cluster| cluster.stop("g"));
    blind("g", "no commits and reads no topic");
    blind("--all-groups", "no group to judge");
    sim.heal();

    sim.inject(Trouble::denied_topic("t").api(ApiKey::Fetch));
    let report = sim.run("check g --max-age 1d -o json").exits(3).prints("needs Read").json();
    assert_eq!(report["faults"][0]["kind"], "denied");
    sim.run("check g --max-lag 1000").exits(0);
    sim.change(|cluster| cluster.partition_mut("t", 1).leader = None);
    blind("g", "t:1");
    // What can be seen still proves a violation.
    sim.run("check g --max-lag 5").exits(1);
}

#[test]
fn a_denied_group_does_not_affect_a_gate_on_another() {
    let sim = Sim::start(lagging().group(Group::classic("b").commits("t", [100, 100])));
    sim.inject(Trouble::denied_group("b"));
    sim.run("check g --max-lag 60").exits(0);
    sim.run("check g b --max-lag 60").exits(3).prints("denied");
}

#[test]
fn odd_offsets_are_judged_by_what_they_mean() {
    let topic = |name| Topic::new(name, 1).records(100);
    let live = |name| Group::classic(name).consumers(1, [name]);
    let scenario = Scenario::new(1)
        .topic(topic("past"))
        .group(live("past").commits("past", [5000]))
        .topic(topic("uncommitted"))
        .group(live("uncommitted"))
        .topic(Topic::new("vacant", 2).ends([0, 0]))
        .group(live("vacant").commits("past", [1]))
        .topic(topic("deleted").start(100))
        .group(live("deleted"))
        .topic(topic("marker").transaction(0, Transaction::committed(90, 99)))
        .group(live("marker").commits("marker", [99]))
        .group(Group::classic("unread").commits("marker", [98]))
        .topic(topic("open").transaction(0, Transaction::open(50)))
        .group(live("open").commits("open", [50]))
        .group(Group::foreign("workers", "connect"));
    let sim = Sim::start(scenario);
    let check = |groups: &str| sim.run(format!("check {groups} --max-lag 0 --max-age 0s"));
    check("past").exits(1).prints("past the end");
    check("uncommitted").exits(3).prints("records but no commit on uncommitted:0");
    // It has also left a topic on which it lags.
    check("vacant").exits(0);
    check("deleted").exits(0);
    check("marker").exits(0).prints("markers");
    check("unread").exits(1);
    check("open").exits(1).prints("an open transaction");
    check("open --isolation read-committed").exits(0);
    check("workers").exits(3);
    check("--match 'workers|marker'").exits(0);
}

#[test]
fn a_window_rides_out_a_fault_until_the_deadline() {
    let sim = Sim::start(lagging());
    sim.inject(Trouble::denied_group("g"));
    sim.run("check g --max-lag 60 --for 100ms --deadline 1d").exits(3);
    sim.heal();
    sim.inject(Trouble::down(1));
    sim.run("check g --max-lag 60 --for 100ms --deadline 500ms --interval 50ms")
        .exits(3)
        .remarks("deadline");

    let mut running = sim.spawn("check g --max-lag 60 --for 300ms --deadline 10m --interval 50ms");
    running.until_remarks("waiting");
    sim.heal();
    running.wait().exits(0).prints("for 300ms");

    let mut running = sim.spawn("check g --max-lag 60 --for 10m --interval 50ms");
    running.until_remarks("held for");
    sim.change(|cluster| cluster.produce("t", 0, 1));
    running.wait().exits(1);
}

#[test]
fn rebalances_are_counted_while_watching() {
    let sim = Sim::start(lagging());
    sim.run("check g --max-rebalances 0 --for 200ms --interval 50ms").exits(0);
    let mut running = sim.spawn("check g --max-rebalances 1 --for 10m --interval 50ms");
    running.until_remarks("held for");
    sim.change(|cluster| (0..2).for_each(|_| _ = cluster.rebalance("g")));
    running.wait().exits(1).prints("2 rebalances");
}

#[test]
fn findings_fail_it_by_severity() {
    let scenario = Scenario::new(1)
        .topic(Topic::new("t", 1).records(100).start(50))
        .group(Group::classic("lost").commits("t", [10]))
        .group(Group::classic("spare").consumers(3, ["t"]).commits("t", [100]));
    let sim = Sim::start(scenario);
    sim.run("check lost --fail-on critical").exits(1).prints("data-loss");
    sim.run("check spare").exits(0).prints("fail-on warning");
    sim.run("check spare --fail-on info").exits(1).prints("idle-members");
}

#[test]
fn an_interrupted_gate_does_not_pass_and_still_reports() {
    let sim = Sim::start(lagging());
    let mut running = sim.spawn("check g --max-lag 60 --for 10m --junit report.xml");
    running.until_remarks("held for");
    running.stop(Signal::TERM).exits(3).remarks("interrupted");
    assert!(sim.home.read("report.xml").contains(r#"failures="0" errors="1""#));
}

#[test]
fn junit_keeps_names_as_text() {
    let name = "a<b>&\"]]>\u{1}\u{ffff}";
    let sim = Sim::start(lagging().group(Group::classic(name).commits("t", [0, 0])));
    sim.run(["check", name, "nope", "--max-lag", "60", "--junit", "report.xml"]).exits(1);
    let xml = sim.home.read("report.xml");
    assert!(!xml.contains(['\u{1}', '\u{ffff}']));
    let mut reader = quick_xml::Reader::from_str(&xml);
    let mut elements = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(element) => elements.push(element.name().into_inner().to_owned()),
            Event::Eof => break,
            _ => {}
        }
    }
    let cases = "testcase system-out testcase failure testcase error testcase error";
    assert_eq!(elements.join(" "), format!("testsuites testsuite {cases}"));
}

#[test]
fn wrong_usage_is_refused_before_any_request() {
    let sim = Sim::start(lagging());
    for (args, remedy) in [
        ("--max-lag 1", "name a group"),
        ("g --max-rebalances 1", "add --for"),
        ("g --for 1m --deadline 30s", "longer than --for"),
        ("g --max-age 30", "no unit"),
        ("g --fail-on bad", "not a severity"),
        ("g --junit no/such/report.xml", "cannot write"),
        ("g -o prometheus", "no prometheus output"),
    ] {
        sim.run(format!("check {args}")).exits(2).remarks(remedy);
    }
    assert_eq!(sim.all_requests(), 0);
}

#[test]
fn a_replay_gives_the_same_answers() {
    let sim = Sim::start(lagging());
    record(&sim);
    for args in ["g --max-lag 59 --stable", "g --max-lag 60", "nope --max-lag 60"] {
        let live = sim.run(format!("check {args}"));
        let replayed = sim.home.run(format!("check {args} --replay r.lag"));
        assert_eq!(live.code, replayed.code);
        assert!(live.code == Some(3) || live.stdout == replayed.stdout);
    }
    sim.home.run("check g --max-lag 60 --for 1ms --replay r.lag").exits(0);
    sim.home
        .run("check g --max-lag 60 --for 1h --replay r.lag")
        .exits(3)
        .remarks("end of the recording");
}
