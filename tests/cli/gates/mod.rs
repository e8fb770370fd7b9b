//! `check` and `wait` against the simulated cluster.

mod check;
mod rules_file;
mod wait;

use crate::support::*;

/// Group `g` has two members, and lags by 60 and 0 on topic `t`.
fn lagging() -> Scenario {
    let group = Group::classic("g").consumers(2, ["t"]).commits("t", [40, 100]);
    Scenario::new(2).topic(Topic::new("t", 2).records(100)).group(group)
}

/// Records two samples of every group as `r.lag`.
fn record(sim: &Sim) {
    sim.run("record r.lag --count 2 --interval 100ms").exits(0);
}
