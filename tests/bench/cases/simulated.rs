//! Shapes too large or too lopsided for brokers on one machine, served by `laggard demo`.

use rig::Process;

use super::lag::{every_format, of_groups};
use crate::lab::{Lab, Route};
use crate::measure::median;
use crate::report::{Outcome, size, time};
use crate::tool::Tool;

const HUGE: &str = "--rows 1000000";

pub const SHAPES: [(&str, &str); 4] = [
    ("huge", HUGE),
    ("50000-partitions", "--groups 1 --partitions 50000"),
    ("20000-groups", "--groups 20000 --partitions 1 --members 1"),
    ("1000-members", "--groups 1 --partitions 3000 --members 1000"),
];

pub fn growth(lab: &Lab) -> Outcome {
    const TURNS: usize = 15;
    let (clusters, tool) =
        (["--rows 100000", HUGE].map(|it| serve(lab, it)), Tool::laggard("lag -o json"));
    let mut runs = [Vec::new(), Vec::new()];
    // In turn, so that a drift in the machine's speed reaches both.
    for _ in 0..TURNS {
        clusters
            .iter()
            .zip(&mut runs)
            .for_each(|((_, route), runs)| runs.push(lab.run(route, &tool)));
    }
    let [large, huge] =
        runs.map(|runs| (median(&runs, |it| it.cpu), median(&runs, |it| it.peak_bytes)));
    Outcome::default().note(format!(
        "from 100,000 rows to 1,000,000, CPU grows {:.1}x ({} to {}) and memory {:.1}x ({} to {})",
        huge.0.div_duration_f64(large.0),
        time(large.0),
        time(huge.0),
        huge.1 as f64 / large.1 as f64,
        size(large.1),
        size(huge.1),
    ))
}

pub fn commands(lab: &Lab, shape: &str) -> Outcome {
    let others = ["lag --by member", "groups list", "groups describe", "check --max-lag 1000"];
    let mut tools = Vec::from(every_format("--all-groups"));
    tools.extend(others.map(|line| of_groups(line, "--all-groups")));
    let (_demo, route) = serve(lab, shape);
    lab.compare(&route, &tools)
}

fn serve(lab: &Lab, shape: &str) -> (Process, Route) {
    let mut command = lab.isolated(lab.laggard());
    command.arg("demo").args(shape.split(' '));
    let mut demo = Process::spawn(command);
    let first = demo.next_line().split(',').next().expect("an address").to_owned();
    (demo, Route::Other(first))
}
