//! Running tools in turn, and timing each as a whole process.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rig::{Counts, Process};

use crate::lab::{Lab, Route};
use crate::report::{Outcome, Timing};
use crate::tool::Tool;

/// The argument that makes this program time one command.
pub const STOPWATCH: &str = "--stopwatch";
const MOST_RUNS: usize = 101;
const MOST_RESTED_RUNS: usize = 7;
const TOO_SLOW_TO_COUNT: Duration = Duration::from_secs(5);

/// One run of one tool.
pub struct Run {
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub traffic: Option<Counts>,
}

impl Lab<'_> {
    /// The tools take turns, so that a drift in the machine's speed reaches them all.
    pub fn compare(&self, route: &Route, tools: &[Tool]) -> Outcome {
        let mut runs: Vec<Vec<Run>> = tools.iter().map(|_| Vec::new()).collect();
        let budget = Duration::from_secs(self.options.seconds.into());
        for _ in 0..MOST_RUNS {
            for (tool, runs) in tools.iter().zip(&mut runs) {
                let has_turns = tool.rest.is_zero() || runs.len() < MOST_RESTED_RUNS;
                if has_turns && runs.iter().map(|run| run.wall).sum::<Duration>() < budget {
                    std::thread::sleep(tool.rest);
                    runs.push(self.run(route, tool));
                }
            }
        }
        let timing = |(tool, runs): (&Tool, Vec<Run>)| {
            let mut traffic: Vec<_> = runs.iter().filter_map(|run| run.traffic.clone()).collect();
            // A direct run passes no proxy, so one more is made to count its requests.
            if matches!(route, Route::Loopback) && runs[0].wall < TOO_SLOW_TO_COUNT {
                traffic.extend(self.run(&Route::Counted, tool).traffic);
            }
            traffic.sort_by_key(|counts| counts.round_trips);
            let traffic = traffic.get(traffic.len() / 2).cloned();
            Timing {
                tool: tool.name.clone(),
                runs: runs.len(),
                wall: median(&runs, |run| run.wall),
                cpu: median(&runs, |run| run.cpu),
                peak_bytes: median(&runs, |run| run.peak_bytes),
                round_trips: traffic.as_ref().filter(|_| route.is_distant()).map(|t| t.round_trips),
                traffic,
            }
        };
        Outcome { timings: tools.iter().zip(runs).map(timing).collect(), notes: Vec::new() }
    }

    /// Its output goes to a file, which `Tool::check` then judges if it has not yet.
    pub fn run(&self, route: &Route, tool: &Tool) -> Run {
        let (bootstrap, proxy) = self.open(route);
        let output = self.scratch().join("output");
        let timed = tool.command(self, route, &bootstrap);
        let mut command = self.isolated(std::env::current_exe().expect("this program's path"));
        command.arg(STOPWATCH).arg(&output).arg(timed.get_program()).args(timed.get_args());
        let finished =
            Process::spawn(command).finish_within(Duration::from_secs(900)).expect_code(0);
        let [code, wall, cpu, peak_bytes]: [u64; 4] =
            serde_json::from_value(finished.json()).expect("the stopwatch's figures");
        assert!(code == 0, "{} exited with {code}: {}", tool.name, finished.stderr);
        tool.check(&output);
        let (wall, cpu) = (Duration::from_micros(wall), Duration::from_micros(cpu));
        Run { wall, cpu, peak_bytes, traffic: proxy.map(|proxy| proxy.take_counts()) }
    }
}

/// Runs `OUTPUT PROGRAM ARGS...` and prints its figures. This is a process of its own, since Linux
/// starts a child's peak memory at what it inherits. The tether also makes it a plain fork, which
/// inherits far less than `posix_spawn`.
pub fn stopwatch() {
    let args: Vec<_> = std::env::args_os().skip(2).collect();
    let output = File::create(Path::new(&args[0])).expect("create the output file");
    let mut command = Command::new(&args[1]);
    rig::tether(command.args(&args[2..]).stdout(output));
    let started = Instant::now();
    let status = command.status().expect("run it");
    let wall = started.elapsed().as_micros();
    // SAFETY: `rusage` is plain numbers, and the call only fills it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let micros = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
    let cpu = micros(usage.ru_utime) + micros(usage.ru_stime);
    println!("[{}, {wall}, {cpu}, {}]", status.code().unwrap_or(255), usage.ru_maxrss * 1024);
}

pub fn median<T: Ord + Copy>(runs: &[Run], of: fn(&Run) -> T) -> T {
    let mut values: Vec<_> = runs.iter().map(of).collect();
    values.sort_unstable();
    values[values.len() / 2]
}
