//! `reset-offsets --execute`, with its journal and read-back, on groups whose consumers have left.

use std::time::Duration;

use crate::lab::{Lab, Route, warm_up_turns};
use crate::report::Outcome;
use crate::shape::members;
use crate::tool::Tool;

const PARTITIONS: i32 = 50;
const END: i64 = 100;
/// A reset reads the last 15 s of the offsets log, which the runs before it have flooded.
const REST: Duration = Duration::from_secs(16);

pub fn against_script(lab: &Lab, groups: usize, route: &Route) -> Outcome {
    let kafka = lab.kafka();
    let topic = format!("reset-{groups}-{}", route.name());
    kafka.create_topic(&topic, PARTITIONS);
    kafka.produce_batches(
        &topic,
        &vec![vec![rig::Record::sized(100); END as usize]; PARTITIONS as usize],
    );
    let commits: Vec<_> = (0..PARTITIONS).map(|partition| (&*topic, partition, END / 2)).collect();

    // Each tool has groups of its own: laggard would take the script's commits for a live consumer.
    let names = |tool: &str| (0..groups).map(|n| format!("{topic}-{tool}-{n}")).collect::<Vec<_>>();
    let sets = [names("laggard"), names("script")];
    for name in sets.iter().flatten() {
        let member =
            kafka.join_together(&members(name, &[(&topic, PARTITIONS as usize)], 1)).remove(0);
        member.commit(&commits);
        member.leave();
    }
    let line = |command: &str, set: &[String]| {
        format!("{command} --all-topics --execute --group {}", set.join(" --group "))
    };
    let mut tools = [
        Tool::laggard(&line("reset-offsets", &sets[0])).named("laggard"),
        Tool::script(&line("--reset-offsets", &sets[1])),
    ]
    .map(|tool| tool.alternating(["--to-earliest", "--to-latest"]));
    for _ in warm_up_turns() {
        lab.run(&Route::Loopback, &tools[0]);
    }
    std::thread::sleep(REST);
    tools[0].rest = if groups > 1 { REST } else { Duration::ZERO };
    let mut outcome = lab.compare(route, &tools);
    if groups > 1 {
        (tools[0].name, tools[0].rest) = ("laggard, back to back".into(), Duration::ZERO);
        outcome.timings.extend(lab.compare(route, &tools[..1]).timings);
    }

    for (tool, set) in tools.iter().zip(&sets) {
        let target = if tool.runs() % 2 == 1 { 0 } else { END };
        let is_reset = |name: &String| kafka.commits(name).values().all(|&offset| offset == target);
        assert!(set.iter().all(is_reset), "{} did not reset every partition", tool.name);
    }
    outcome
}
