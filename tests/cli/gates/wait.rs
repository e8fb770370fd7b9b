use super::*;

/// Starts a wait, sees it report what is `unmet`, makes the change, and sees it end well.
fn wait_for(sim: &Sim, goal: &str, unmet: &str, change: impl FnOnce(&mut Scenario)) {
    let mut running = sim.spawn(format!("wait {goal} --interval 50ms --deadline 10m"));
    running.until_remarks(unmet);
    sim.change(change);
    running.wait().exits(0);
}

#[test]
fn each_goal_blocks_until_it_is_met() {
    let sim = Sim::start(lagging());
    wait_for(&sim, "g --caught-up", "60 left on t:0", |cluster| {
        cluster.produce("t", 0, 500);
        cluster.commit("g", "t", 0, 100);
    });
    wait_for(&sim, "g --drained --quiet-for 200ms", "500 left", |cluster| {
        cluster.commit("g", "t", 0, 600)
    });
    wait_for(&sim, "g --stable --members 3", "Stable with 2 members", |cluster| {
        cluster.join("g", Member::new("third", ["t"]));
    });
    wait_for(&sim, "g --empty", "with 3 members", |cluster| cluster.stop("g"));
    wait_for(&sim, "new --stable", "does not exist", |cluster| {
        cluster.put_group(Group::classic("new").consumers(1, ["t"]));
    });
}

#[test]
fn running_out_is_a_no_and_missing_evidence_is_not() {
    let sim = Sim::start(lagging().group(Group::classic("fresh").consumers(1, ["t"])));
    let wait = |args: &str| sim.run(format!("wait {args} --deadline 300ms --interval 50ms"));
    wait("g --caught-up").exits(1).remarks("at the deadline");
    wait("fresh --caught-up").exits(1).prints("with no commit");
    wait("nope --empty").exits(3);
    wait("g --topic t:1 --caught-up").exits(0);
    sim.change(|cluster| cluster.partition_mut("t", 0).leader = None);
    wait("g --caught-up").exits(3);
    wait("g --drained --quiet-for 0s").exits(3);
}

#[test]
fn it_needs_a_goal_that_can_be_met() {
    let sim = Sim::start(lagging());
    for args in
        ["g", "--empty", "g --stable --empty", "g --empty --members 2", "g --drained --deadline 2s"]
    {
        sim.run(format!("wait {args}")).exits(2);
    }
}

#[test]
fn a_recording_that_ends_first_is_a_wait_that_ran_out() {
    let sim = Sim::start(lagging());
    record(&sim);
    sim.home.run("wait g --caught-up --replay r.lag").exits(1).remarks("end of the recording");
    sim.home.run("wait g --topic t:1 --caught-up --replay r.lag").exits(0);
}
