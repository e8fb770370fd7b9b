//! The results, as Markdown.

use std::fmt::{self, Display};
use std::time::Duration;

use rig::Counts;

use crate::usage::proc_field;

/// What one case found.
#[derive(Default)]
pub struct Outcome {
    /// The first is what the others are compared with.
    pub timings: Vec<Timing>,
    pub notes: Vec<String>,
}

/// Medians of one tool's runs.
pub struct Timing {
    pub tool: String,
    pub runs: usize,
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub traffic: Option<Counts>,
    /// Round trips can be told apart only under latency.
    pub round_trips: Option<u32>,
}

impl Outcome {
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}

pub struct Report {
    seed: u64,
    cases: Vec<(String, Result<Outcome, String>)>,
}

impl Report {
    pub fn new(seed: u64) -> Self {
        Self { seed, cases: Vec::new() }
    }

    pub fn add(&mut self, name: &str, outcome: Result<Outcome, String>) {
        self.cases.push((name.into(), outcome));
    }

    pub fn has_failures(&self) -> bool {
        self.cases.iter().any(|(_, outcome)| outcome.is_err())
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cores = std::thread::available_parallelism().map_or(0, usize::from);
        let cpu = proc_field("/proc/cpuinfo", "model name").unwrap_or_default();
        let (kafka, seed) = (rig::Version::LATEST.release(), self.seed);
        writeln!(f, "# Benchmark\n")?;
        writeln!(
            f,
            "Kafka {kafka}, seed {seed}. Brokers, proxy and client share {cores} cores of {cpu}."
        )?;
        writeln!(f, "Figures are medians. A ratio is to the first line of its case.\n")?;
        writeln!(
            f,
            "| Case | Tool | Runs | Wall | CPU | Peak memory | Requests | Received | Round trips |"
        )?;
        writeln!(f, "|---|---|--:|--:|--:|--:|--:|--:|--:|")?;
        for (name, outcome) in &self.cases {
            let timings = outcome.as_ref().map_or(&[][..], |outcome| &outcome.timings);
            for (index, timing) in timings.iter().enumerate() {
                writeln!(f, "| {name} | {} |", cells(timing, (index > 0).then(|| &timings[0])))?;
            }
        }
        writeln!(f)?;
        for (name, outcome) in &self.cases {
            match outcome {
                Ok(Outcome { notes, .. }) => {
                    notes.iter().try_for_each(|note| writeln!(f, "- `{name}`: {note}"))?;
                }
                Err(why) => writeln!(f, "- `{name}` **failed**: {:.600}", why.replace('\n', " "))?,
            }
        }
        Ok(())
    }
}

fn cells(timing: &Timing, first: Option<&Timing>) -> String {
    let compared = |text: String, of: fn(&Timing) -> f64| match first {
        Some(first) => format!("{text} ({:.2}x)", of(timing) / of(first)),
        None => text,
    };
    let traffic = timing.traffic.as_ref();
    let requests = traffic.map(Counts::total).filter(|&total| total > 0);
    [
        timing.tool.clone(),
        timing.runs.to_string(),
        compared(time(timing.wall), |timing| timing.wall.as_secs_f64()),
        compared(time(timing.cpu), |timing| timing.cpu.as_secs_f64()),
        compared(size(timing.peak_bytes), |timing| timing.peak_bytes as f64),
        requests.map(|total| total.to_string()).unwrap_or_default(),
        traffic.map(|traffic| size(traffic.reply_bytes)).unwrap_or_default(),
        timing.round_trips.map(|trips| trips.to_string()).unwrap_or_default(),
    ]
    .join(" | ")
}

pub fn time(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{:.1} ms", seconds * 1e3),
        seconds => format!("{seconds:.2} s"),
    }
}

pub fn size(bytes: u64) -> String {
    match bytes as f64 {
        bytes if bytes < 1e6 => format!("{:.1} kB", bytes / 1e3),
        bytes => format!("{:.1} MB", bytes / 1e6),
    }
}
