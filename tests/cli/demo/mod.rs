//! The simulated cluster itself, and the command that serves it.

mod protocol;
mod schedules;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

/// The server, and its bootstrap list.
fn serve(home: &Home, options: &str) -> (Running, String) {
    let mut server = home.spawn(format!("demo {options}"));
    server.until_prints("\n");
    let bootstrap = server.stdout().trim().to_owned();
    (server, bootstrap)
}

#[test]
fn the_embedded_cluster_has_every_kind_of_group_and_no_fault() {
    let output = Home::new().run("--demo lag -o json").exits(0).remarks("simulated");
    let report = output.json();
    assert_eq!((&report["simulated"], &report["complete"]), (&json!(true), &json!(true)));
    let kinds = column(&report["groups"], "type");
    for kind in ["classic", "consumer", "share", "streams"] {
        assert!(items(&kinds).contains(&json!(kind)), "{kind}");
    }
    assert_eq!(group(&report, "connect-cluster")["protocol_type"], "connect");
    assert_eq!(group(&report, "audit-archiver")["partitions"][0]["status"], "before_log_start");
    assert_eq!(group(&report, "tracking-beta")["partitions"][0]["status"], "no_commit");
}

#[test]
fn the_served_cluster_is_labelled_and_moves_until_interrupted() {
    let home = Home::new();
    let (server, bootstrap) = serve(&home, "");
    assert!(bootstrap.split(',').all(|address| address.starts_with("127.0.0.1:")), "{bootstrap}");
    let lag = || {
        let output = home.run(format!("-b {bootstrap} lag warehouse-loader -o json"));
        output.exits(0).remarks("simulated").json()["groups"][0]["lag"].as_i64().unwrap()
    };
    let first = lag();
    until("the stopped group's lag grows", || lag() > first);
    server.stop(Signal::INT).exits(0).remarks("simulated cluster");
}

#[test]
fn a_shape_has_the_rows_that_were_asked_for() {
    let home = Home::new();
    for (options, groups, partitions, members, brokers) in [
        ("--rows 1000", 20, 50, 5, 3),
        ("--groups 1 --partitions 900 --members 100 --brokers 7", 1, 900, 100, 7),
    ] {
        let (_server, bootstrap) = serve(&home, options);
        assert_eq!(bootstrap.split(',').count(), brokers);
        let report = home.run(format!("-b {bootstrap} lag -o json")).exits(0).json();
        assert_eq!(column(&report["groups"], "partition_count"), json!(vec![partitions; groups]));
        assert_eq!(report["groups"][0]["member_count"], members);
    }
}

#[test]
fn a_broker_can_be_served_as_down() {
    let home = Home::new();
    let (_server, bootstrap) = serve(&home, "--down 2");
    home.run(format!("-b {bootstrap} groups list")).exits(3).prints("billing");
}

#[test]
fn impossible_options_are_refused_by_name() {
    let home = Home::new();
    home.run("demo --down 4").exits(2).remarks("there is no broker 4");
    home.run("demo --groups 100000 --partitions 1000").exits(2).remarks("too many");
    home.run("demo --rows 0").exits(2).remarks("--rows");
    let taken = Sim::start(Scenario::new(1));
    home.run(format!("demo --port {}", taken.bootstrap()[0].port))
        .exits(2)
        .remarks("another --port");
}
