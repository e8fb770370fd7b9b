//! Three real brokers under traffic are broken in turn, while watches, gates and resets run.
//!
//! Whatever breaks, there is no wrong number, no false verdict, no hang and no write reported
//! wrongly, and each command recovers by itself. `--nocapture` prints the counts.

mod gates;
mod ledger;
mod resets;
mod scene;
mod troubles;
mod watch;

use std::thread;
use std::time::{Duration, Instant};

use rig::{Cluster, eventually};

use self::ledger::{Ledger, Tally};
use self::scene::USER;
use crate::support::Laggard;

/// Far above what the commands send when they back off, and far below a loop that does not.
const MOST_REQUESTS_PER_SECOND: f64 = 1500.0;

#[test]
fn commands_stay_truthful_through_each_fault() {
    run(1, Duration::from_secs(1));
}

#[test]
#[ignore = "takes about ten minutes"]
fn commands_stay_truthful_through_long_and_repeated_faults() {
    run(2, Duration::from_secs(12));
}

fn run(rounds: usize, hold: Duration) {
    let kafka = scene::cluster();
    let _workload = scene::populate(&kafka);
    let user = Laggard::as_user(&kafka, USER).args(&["--timeout", "3s"]);
    // Without the proxy, a dead broker refuses connections instead of closing them.
    let direct = Laggard::new(&kafka).args(&["--timeout", "3s"]);
    let ledger = Ledger::default();
    thread::scope(|scope| {
        let _closes_even_on_panic = ledger.open();
        scope.spawn(|| watch::run(&user, &ledger, |tally| &mut tally.watch));
        scope.spawn(|| watch::run(&direct, &ledger, |tally| &mut tally.direct_watch));
        scope.spawn(|| gates::run(&user, &ledger));
        scope.spawn(|| resets::run(&user, &kafka, &ledger));
        wait_for_recovery(&kafka, &ledger);
        ledger.take();

        println!("| Fault | {} Requests/s |", Tally::HEADINGS);
        for round in 0..rounds {
            for (name, trouble) in troubles::ALL {
                let started = Instant::now();
                ledger.begin(name);
                kafka.proxy_of("USERS").take_counts();
                trouble(&troubles::Stage { kafka: &kafka, ledger: &ledger, round, hold });
                let traffic = kafka.proxy_of("USERS").take_counts();
                let rate = traffic.total() as f64 / started.elapsed().as_secs_f64();
                ledger.require(rate < MOST_REQUESTS_PER_SECOND, || format!("{traffic:?}"));
                wait_for_recovery(&kafka, &ledger);
                println!("| {name}, {:.0?} | {} {rate:.0} |", started.elapsed(), ledger.take());
            }
        }
    });
    let violations = ledger.violations();
    assert!(violations.is_empty(), "{} violations:\n{}", violations.len(), violations.join("\n"));
}

/// Two full answers more from each, since the first may have been under way already.
fn wait_for_recovery(kafka: &Cluster, ledger: &Ledger) {
    kafka.wait_until_in_sync();
    kafka.elect_preferred_leaders();
    let before = ledger.tally().full_answers();
    eventually("every command to give full answers again", || {
        let tally = ledger.tally();
        let recovered = tally.full_answers().iter().zip(before).all(|(&now, then)| now >= then + 2);
        if recovered { Ok(()) } else { Err((tally, ledger.violations())) }
    });
}
