//! Seeded fault schedules. Whatever goes wrong: no wrong number, no false pass, no write reported
//! wrongly, no hang, and recovery without a restart.
//!
//! The timeout is short so that faults outlast it. A slow machine can only make answers less
//! complete, which breaks no invariant.

mod schedule;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::schedule::{END, GROUPS, PARTITIONS, Schedule, mend, topic_of, true_commit};
use crate::support::*;

const TIMEOUT: &str = "--timeout 600ms";
const SEEDS_AT_ONCE: u64 = 8;
const TARGET: i64 = 500;

/// For each command, how often it gave each exit code, and the longest that it took.
type Outcomes = Mutex<BTreeMap<&'static str, (BTreeMap<i32, usize>, Duration)>>;

struct Trial<'a> {
    schedule: Schedule,
    outcomes: &'a Outcomes,
}

#[test]
fn the_first_schedules_keep_every_invariant() {
    run(0..16);
}

#[test]
#[ignore = "takes about ten minutes"]
fn a_thousand_schedules_keep_every_invariant() {
    run(0..1000);
}

fn run(seeds: Range<u64>) {
    let (outcomes, failed) = (Outcomes::default(), Mutex::new(Vec::new()));
    side_by_side(0..SEEDS_AT_ONCE, |lane| {
        for seed in seeds.clone().filter(|seed| seed % SEEDS_AT_ONCE == lane) {
            let trial = Trial { schedule: Schedule::new(seed), outcomes: &outcomes };
            let all = std::panic::AssertUnwindSafe(|| {
                trial.read();
                trial.watch();
                trial.gate();
                trial.write();
            });
            if std::panic::catch_unwind(all).is_err() {
                eprintln!("seed {seed} failed: {:?}", trial.schedule);
                failed.lock().unwrap().push(seed);
            }
        }
    });
    println!("exit codes and the longest run: {:?}", outcomes.lock().unwrap());
    assert_eq!(*failed.lock().unwrap(), [0; 0], "these seeds failed");
}

impl Trial<'_> {
    fn read(&self) {
        for command in ["lag -o json", "lag healthy idle modern rebalancing sick -o json"] {
            let (_, output) = self.run(command, &[0, 3]);
            assert_eq!(assert_truthful(&output.json()), output.code == Some(0), "{output}");
            output.never_says("group \"sick\" does not exist");
        }
    }

    fn watch(&self) {
        let sim = self.schedule.start();
        let mut watch = self.spawn(&sim, "lag --watch --interval 100ms -o json");
        watch.until("two samples", |watch| watch.json_lines().len() >= 2);
        mend(&sim);
        let before = watch.json_lines().len();
        watch.until("it recovers", |watch| {
            watch.json_lines()[before..].iter().any(|it| it["complete"] == true)
        });
        watch.json_lines().iter().for_each(|sample| _ = assert_truthful(sample));
    }

    fn gate(&self) {
        self.run("check sick --max-lag 100", &[1, 3]);
        self.run("check --all-groups --max-total-lag 500", &[1, 3]);
        self.run("check healthy modern --max-lag 100 --min-members 2", &[0, 3]);
        self.run("check --match sick|healthy --max-lag 100 --for 200ms --interval 100ms --deadline 700ms", &[1, 3]);
        self.run("wait sick --caught-up --deadline 700ms", &[1, 3]);
    }

    fn write(&self) {
        let command = "reset-offsets idle --topic other --to-offset 500 --execute";
        let (sim, output) = self.run(command, &[0, 3, 4, 5]);
        mend(&sim);
        let commits = || {
            sim.change(|it| {
                (0..PARTITIONS)
                    .map(|at| it.committed("idle", "other", at).unwrap())
                    .collect::<Vec<_>>()
            })
        };
        let original: Vec<_> =
            (0..PARTITIONS).map(|partition| true_commit("idle", partition)).collect();
        let written = commits();
        match output.code {
            Some(0) => assert_eq!(written, [TARGET; PARTITIONS as usize], "{output}"),
            Some(5) => assert!(
                written.iter().zip(&original).all(|(new, old)| new == old || *new == TARGET),
                "{output}"
            ),
            _ => assert_eq!(written, original, "{output}"),
        }
        if written != original {
            sim.run("undo --execute --timeout 60s").exits(0);
            assert_eq!(commits(), original, "{output}");
        }
    }

    /// Runs a command through the whole schedule, on a cluster of its own.
    #[track_caller]
    fn run(&self, command: &'static str, allowed: &[i32]) -> (Sim, Output) {
        let (sim, started) = (self.schedule.start(), Instant::now());
        let output = self.spawn(&sim, command).wait();
        let code = output.code.filter(|code| allowed.contains(code));
        let code = code.unwrap_or_else(|| panic!("expected one of {allowed:?}\n{output}"));
        let mut outcomes = self.outcomes.lock().unwrap();
        let (codes, longest) = outcomes.entry(command).or_default();
        *codes.entry(code).or_default() += 1;
        *longest = started.elapsed().max(*longest);
        (sim, output)
    }

    fn spawn(&self, sim: &Sim, command: &str) -> Running {
        let seeds: Vec<_> = self.schedule.seeds.iter().map(|&broker| sim.server(broker)).collect();
        sim.home.spawn(format!("-b {} {TIMEOUT} {command}", seeds.join(",")))
    }
}

/// Every number is the true one, and whatever is called complete is. Returns whether all is.
fn assert_truthful(report: &Value) -> bool {
    for group in items(&report["groups"]) {
        let name = group["group"].as_str().unwrap();
        let true_lag = |partition| END - true_commit(name, partition);
        for row in items(&group["partitions"]) {
            let partition = row["partition"].as_i64().unwrap() as i32;
            let truth = json!({"topic": topic_of(name), "committed": true_commit(name, partition),
                "log_start": 0, "end": END, "lag": true_lag(partition)});
            for (field, value) in truth.as_object().unwrap() {
                let unknown = row["status"] == "unknown" && row[field].is_null();
                assert!(row[field] == *value || unknown, "{field} of {row} in {report}");
            }
        }
        let total: i64 = (0..PARTITIONS).map(true_lag).sum();
        match group["complete"].as_bool().unwrap() {
            true => assert_eq!(group["lag"], total, "{name} in {report}"),
            false => assert!(
                report["complete"] == false && group["lag"].as_i64() <= Some(total),
                "{name} in {report}"
            ),
        }
    }
    let complete = report["complete"].as_bool().unwrap();
    assert_eq!(complete, items(&report["faults"]).is_empty(), "{report}");
    if complete {
        assert_eq!(column(&report["groups"], "group"), json!(GROUPS), "{report}");
    }
    complete
}

/// Changed bytes can spell another valid reply, so nothing can be said of the numbers.
fn survive_corrupted_replies(seeds: Range<u64>) {
    use ApiKey::*;
    let apis = [
        ListGroups,
        DescribeGroups,
        ConsumerGroupDescribe,
        ShareGroupDescribe,
        StreamsGroupDescribe,
        OffsetFetch,
        OffsetFetch,
        DescribeShareGroupOffsets,
        ListOffsets,
        ListOffsets,
        Fetch,
    ];
    let commands = [
        "lag --age",
        "lag --by member -o csv",
        "groups describe",
        "lag -o prometheus",
        "groups describe -o json",
        "diagnose --for 300ms",
        "groups history inventory-sync",
    ];
    side_by_side(0..SEEDS_AT_ONCE, |lane| {
        let sim = Sim::start(Scenario::lively());
        for seed in seeds.clone().filter(|seed| seed % SEEDS_AT_ONCE == lane) {
            sim.heal();
            sim.inject(Trouble::new(Effect::Corrupted(seed)).api(apis[seed as usize % apis.len()]));
            let output =
                sim.run(format!("{} --timeout 2s", commands[seed as usize % commands.len()]));
            assert!(matches!(output.code, Some(0 | 3)), "seed {seed}: {output}");
        }
    });
}

#[test]
fn corrupted_replies_crash_nothing() {
    survive_corrupted_replies(0..24);
}

#[test]
#[ignore = "takes a few minutes"]
fn a_thousand_corrupted_replies_crash_nothing() {
    survive_corrupted_replies(0..1000);
}
