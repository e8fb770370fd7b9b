//! Resets, again and again, each to an offset of its own. What each one reports is what happened.

use std::time::{Duration, Instant};

use rig::{Cluster, Finished};
use serde_json::Value;

use super::ledger::Ledger;
use crate::support::{Laggard, items};

pub fn run(laggard: &Laggard, kafka: &Cluster, ledger: &Ledger) {
    // A commit that a frozen broker holds can still land after a later one.
    let mut in_doubt = Vec::new();
    for target in (1..).take_while(|_| ledger.is_open()) {
        let (started, offset) = (Instant::now(), target.to_string());
        let reset =
            ["reset-offsets", "target", "--topic", "still", "--execute", "--to-offset", &offset];
        let run = laggard.run_json(&reset);
        ledger.count(|tally| &mut tally.resets, run.code == 0, started.elapsed());

        let results = results(&run);
        let all = |wanted: &str| results.iter().all(|result| result == wanted);
        let code_fits = match run.code {
            0 => all("applied"),
            3 | 4 => all("not_written"),
            code => code == 5 && !all("applied"),
        };
        let is_true = |commits: Vec<i64>| {
            results.iter().zip(commits).all(|(result, commit)| match result.as_str() {
                "applied" => commit == target || in_doubt.contains(&commit),
                "not_written" => commit != target,
                other => other == "unconfirmed",
            })
        };
        // A deposed coordinator may answer from its stale state for a moment.
        let agrees = (0..50).any(|_| {
            std::thread::sleep(Duration::from_millis(200));
            is_true(kafka.commits("target").into_values().collect())
        });
        ledger.require(code_fits && agrees, || format!("a write reported wrongly: {run:?}"));
        in_doubt.extend(results.iter().any(|result| result == "unconfirmed").then_some(target));
    }
}

/// Of the three partitions. One that the report does not show was not written.
fn results(run: &Finished) -> [String; 3] {
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_default();
    let rows = Some(&report["groups"][0]["partitions"]).filter(|rows| rows.is_array());
    [0, 1, 2].map(|partition| {
        let row =
            rows.and_then(|rows| items(rows).iter().find(|row| row["partition"] == partition));
        row.and_then(|row| row["result"].as_str()).unwrap_or("not_written").to_owned()
    })
}
