//! `reset-offsets --execute`, with its journal and read-back, on groups whose consumers have left.

use crate::lab::{Lab, Route};
use crate::report::Outcome;
use crate::shape::members;
use crate::tool::Tool;

const PARTITIONS: i32 = 50;
const END: i64 = 100;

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
    let tools = [
        Tool::laggard(&line("reset-offsets", &sets[0])).named("laggard"),
        Tool::script(&line("--reset-offsets", &sets[1])),
    ]
    .map(|tool| tool.alternating(["--to-earliest", "--to-latest"]));
    let outcome = lab.compare(route, &tools);

    for (tool, set) in tools.iter().zip(&sets) {
        let target = if tool.runs() % 2 == 1 { 0 } else { END };
        let is_reset = |name: &String| kafka.commits(name).values().all(|&offset| offset == target);
        assert!(set.iter().all(is_reset), "{} did not reset every partition", tool.name);
    }
    outcome
}
