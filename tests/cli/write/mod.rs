//! The writing commands: their output, their files, and faults that a real broker will not stage.

mod faults;
mod files;
mod output;

use crate::support::{Group, Scenario, Sim, Topic};

/// Topic `t` has two partitions from 20 to 100. The consumers of `g` left at 50 and 60.
fn scenario() -> Scenario {
    let topic = Topic::new("t", 2).records(100).start(20);
    Scenario::new(3).topic(topic).group(Group::classic("g").commits("t", [50, 60]))
}

fn commits(sim: &Sim, group: &str) -> [Option<i64>; 2] {
    sim.change(|cluster| [0, 1].map(|partition| cluster.committed(group, "t", partition)))
}
