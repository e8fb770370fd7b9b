//! `check --for`, again and again. Under a fault it may not be able to tell, but it is never wrong.

use std::time::{Duration, Instant};

use super::ledger::Ledger;
use super::scene::{STILL_GROUPS, WORST_LAG};
use crate::support::Laggard;

pub fn run(laggard: &Laggard, ledger: &Ledger) {
    let window = ["--for", "400ms", "--interval", "200ms", "--deadline", "5s"];
    // One partition alone breaks the lower limit, so losing sight of it must not pass the gate.
    let limits = [(WORST_LAG - 1, 1), (WORST_LAG, 0)];
    let gates = STILL_GROUPS.into_iter().flat_map(|group| limits.map(|limit| (group, limit)));
    for (group, (limit, verdict)) in gates.cycle().take_while(|_| ledger.is_open()) {
        let (started, limit) = (Instant::now(), limit.to_string());
        let run = laggard.run(&[&["check", group, "--max-lag", &limit], &window[..]].concat());
        ledger.count(|tally| &mut tally.gates, run.code == verdict, started.elapsed());
        ledger
            .require(run.code == verdict || run.code == 3, || format!("a false verdict: {run:?}"));
        std::thread::sleep(Duration::from_millis(100));
    }
}
