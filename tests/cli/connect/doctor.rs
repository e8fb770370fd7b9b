//! `doctor`'s walk. What it says of ACLs is tested against a real authorizer.

use super::cluster_with;
use crate::support::{Scenario, Sim, Trouble};

#[test]
fn it_names_the_step_and_the_broker_that_fail() {
    let sim = Sim::start(Scenario::new(3));
    sim.run("doctor").exits(0).prints("name lookup").prints("3 brokers");
    sim.inject(Trouble::down(2));
    let checkup =
        sim.home.run(format!("-b {} --timeout 60s doctor -o json", sim.server(1))).exits(3).json();
    let paths = checkup["paths"].as_array().unwrap();
    let verdicts: Vec<_> =
        paths.iter().map(|path| (path["broker"].as_i64(), path["ok"] == true)).collect();
    assert_eq!(verdicts, [(None, true), (Some(1), true), (Some(2), false), (Some(3), true)]);
    assert_eq!(paths[2]["steps"].as_array().unwrap().last().unwrap()["ok"], false);
}

#[test]
fn a_read_only_context_rules_out_writes_and_a_missing_group_is_a_fault() {
    let sim = cluster_with("g");
    sim.run("context add a --read-only").exits(0);
    sim.run("doctor").exits(0).prints("the context is read-only");
    sim.run("doctor gone").exits(3).remarks("does not exist");
}

#[test]
fn an_advertised_address_that_leads_to_another_cluster_is_not_read() {
    let mut elsewhere = Scenario::new(1);
    elsewhere.cluster_id = "elsewhere".into();
    let (sim, elsewhere) = (cluster_with("g"), Sim::start(elsewhere));
    sim.change(|cluster| cluster.advertise(1, elsewhere.bootstrap().remove(0)));
    for command in ["doctor", "lag g"] {
        let run = sim.run(format!("{command} --timeout 60s")).exits(3);
        run.remarks("is in cluster \"elsewhere\"").remarks("add --address-map");
    }
    sim.run(format!("lag g --address-map {}={}", elsewhere.servers(), sim.servers())).exits(0);
}
