//! One `lag --watch` lasts through every fault. Each of its samples is true, or says it is partial.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::ledger::{Column, Ledger};
use super::scene::{CHURN_LAG, STILL_GROUPS, still_end, still_lag};
use crate::support::{Laggard, items};

pub fn run(laggard: &Laggard, ledger: &Ledger, column: Column) {
    let mut watch = laggard.spawn(&["lag", "--watch", "--interval", "300ms", "-o", "json"]);
    let mut busy_ends = [0; 3];
    let mut last = Instant::now();
    while ledger.is_open() {
        let Some(line) = watch.next_line_within(Duration::from_secs(1)) else {
            assert!(watch.is_running(), "the watch has ended: {}", watch.stderr());
            continue;
        };
        let sample: Value = serde_json::from_str(&line).expect("a line of JSON");
        let complete = sample["complete"] == true;
        ledger.count(column, complete, std::mem::replace(&mut last, Instant::now()).elapsed());
        let require = |holds: bool, what: &str, shown: &Value| {
            ledger.require(holds, || format!("{what} at {}: {shown}", sample["time"]));
        };

        let groups = items(&sample["groups"]);
        for name in STILL_GROUPS.into_iter().chain(["live"]) {
            let listed = groups.iter().any(|group| group["group"] == name);
            require(listed || !complete, "a complete sample lacks a group", &json!(name));
        }
        for group in groups {
            require(group["complete"] == true || !complete, "an unmarked gap", group);
            let still = STILL_GROUPS.iter().position(|name| group["group"] == *name);
            if let Some(number) = still {
                require(is_true_total(group, number), "a wrong total", group);
            }
            for row in items(&group["partitions"]) {
                let partition = row["partition"].as_i64().expect("a partition") as i32;
                let holds = match (still, group["group"].as_str()) {
                    (Some(number), _) => is_true_of_still(row, number, partition),
                    (_, Some("live")) => is_true_of_busy(row, &mut busy_ends[partition as usize]),
                    (_, Some("churned")) => unknown_or(&row["lag"], CHURN_LAG),
                    _ => true,
                };
                require(holds, "a wrong number", row);
                let negative = |rate: &&str| row[*rate].as_f64().is_some_and(|rate| rate < 0.0);
                require(!["in_per_s", "out_per_s"].iter().any(negative), "a negative rate", row);
            }
        }
    }
}

fn unknown_or(value: &Value, truth: i64) -> bool {
    value.is_null() || *value == truth
}

fn is_true_total(group: &Value, number: usize) -> bool {
    let total: i64 = (0..3).map(|partition| still_lag(number, partition)).sum();
    match group["complete"] == true {
        true => group["lag"] == total,
        false => group["lag"].as_i64().is_none_or(|lag| (1..=total).contains(&lag)),
    }
}

fn is_true_of_still(row: &Value, number: usize, partition: i32) -> bool {
    let (end, lag) = (still_end(partition), still_lag(number, partition));
    let stands = |rate: &str| row[rate].as_f64().is_none_or(|rate| rate == 0.0);
    (row["status"] == "unknown" || row["lag"] == lag)
        && unknown_or(&row["lag"], lag)
        && unknown_or(&row["end"], end)
        && unknown_or(&row["committed"], end - lag)
        && stands("in_per_s")
        && stands("out_per_s")
}

/// The live group's commits stay within a log that only grows.
fn is_true_of_busy(row: &Value, highest_end: &mut i64) -> bool {
    let (end, committed) = (row["end"].as_i64(), row["committed"].as_i64());
    let grows = end.is_none_or(|end| end >= *highest_end);
    *highest_end = end.unwrap_or(0).max(*highest_end);
    let adds_up = end.zip(committed).is_some_and(|(end, committed)| row["lag"] == end - committed);
    grows && (row["status"] == "unknown" || (row["status"] == "ok" && adds_up))
}
