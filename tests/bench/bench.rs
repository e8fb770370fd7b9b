//! Times laggard against its peers on real Kafka, as whole processes: `tests/bench/run`.

mod cases;
mod lab;
mod measure;
mod report;
mod shape;
mod tool;
mod usage;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use crate::lab::Lab;
use crate::report::Report;

/// Times laggard against kadm.Lag and Kafka's script. It needs Linux, Java, Maven and Go.
#[derive(Parser)]
#[command(after_help = "Examples:
  tests/bench/run                         every case but the slow ones
  tests/bench/run lag/large reset --seed 7
  tests/bench/run --slow soak --soak-minutes 5")]
pub struct Options {
    /// Run only the cases whose names hold one of these
    cases: Vec<String>,
    /// Print the names of the cases, and run none
    #[arg(long)]
    list: bool,
    /// Also run the soak, and the cases in which Kafka's script takes a minute or so
    #[arg(long)]
    slow: bool,
    /// The laggard to time
    #[arg(long, value_name = "FILE", default_value = "target/release/laggard")]
    binary: PathBuf,
    /// Where the results go, as Markdown
    #[arg(long, value_name = "FILE", default_value = "target/bench.md")]
    output: PathBuf,
    /// Decides the topics, groups, members and commits of the shapes
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// In each case, a tool is run again until it has had this much time
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
    /// How long the soak watches
    #[arg(long, value_name = "MINUTES", default_value_t = 30)]
    soak_minutes: u32,
}

fn main() -> ExitCode {
    if std::env::args().nth(1).as_deref() == Some(measure::STOPWATCH) {
        measure::stopwatch();
        return ExitCode::SUCCESS;
    }
    let options = Options::parse();
    let mut cases = cases::all();
    cases.retain(|case| {
        let named = options.cases.iter().any(|part| case.name.contains(part));
        (named || options.cases.is_empty()) && (options.slow || options.list || !case.slow)
    });
    if cases.is_empty() {
        eprintln!("no case matches; see --list, and add --slow for the slow ones");
        return ExitCode::from(2);
    }
    if options.list {
        for case in &cases {
            println!("{}{}", case.name, if case.slow { " (slow)" } else { "" });
        }
        return ExitCode::SUCCESS;
    }

    let started = Instant::now();
    let mut report = Report::new(options.seed);
    let lab = Lab::new(&options);
    for case in &cases {
        eprintln!("[{:>4}s] {}", started.elapsed().as_secs(), case.name);
        let outcome = catch_unwind(AssertUnwindSafe(|| (case.run)(&lab)));
        report.add(
            &case.name,
            outcome.map_err(|panic| match panic.downcast::<String>() {
                Ok(message) => *message,
                Err(_) => "it panicked".into(),
            }),
        );
        std::fs::write(&options.output, report.to_string()).expect("write the results");
    }
    println!("{report}");
    eprintln!("[{:>4}s] wrote {}", started.elapsed().as_secs(), options.output.display());
    if report.has_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
