//! Shapes too large or too lopsided for brokers on one machine, served by `laggard demo`.

use rig::Process;

use super::lag::{every_format, of_groups};
use crate::lab::{Lab, Route};
use crate::report::Outcome;
use crate::tool::Tool;

const HUGE: &str = "--rows 1000000";

pub const SHAPES: [(&str, &str); 4] = [
    ("huge", HUGE),
    ("50000-partitions", "--groups 1 --partitions 50000"),
    ("20000-groups", "--groups 20000 --partitions 1 --members 1"),
    ("1000-members", "--groups 1 --partitions 3000 --members 1000"),
];

pub fn growth(lab: &Lab) -> Outcome {
    let mut outcome = Outcome::default();
    for (name, shape) in [("100,000 rows", "--rows 100000"), ("1,000,000 rows", HUGE)] {
        outcome.timings.extend(on(lab, shape, &[Tool::laggard("lag -o json").named(name)]).timings);
    }
    outcome
}

pub fn commands(lab: &Lab, shape: &str) -> Outcome {
    let others = ["lag --by member", "groups list", "groups describe", "check --max-lag 1000"];
    let mut tools = Vec::from(every_format("--all-groups"));
    tools.extend(others.map(|line| of_groups(line, "--all-groups")));
    on(lab, shape, &tools)
}

fn on(lab: &Lab, shape: &str, tools: &[Tool]) -> Outcome {
    let mut command = lab.isolated(lab.laggard());
    command.arg("demo").args(shape.split(' '));
    let mut demo = Process::spawn(command);
    let first = demo.next_line().split(',').next().expect("an address").to_owned();
    lab.compare(&Route::Other(first), tools)
}
