//! `laggard check` and `laggard wait`, and the loop that both run.

mod check;
mod limits;
pub mod rules_file;
mod wait;

use std::pin::pin;
use std::time::Duration;

use clap::Subcommand;
use tokio::time::{Instant, sleep_until};

use super::{Exit, Format, Session, interruption};
use crate::analysis::gates::{Ending, Gate, Outcome, Timing, Verdict};
use crate::model::text::duration;
use crate::report::gates::{columns, document, in_words, summary};
use crate::sample::Source;

const FORMATS: [Format; 3] = [Format::Table, Format::Json, Format::Csv];
const PROGRESS_EVERY: Duration = Duration::from_secs(3);
/// Progress that has not changed is repeated, so that a CI runner sees signs of life.
const REPEAT_EVERY: Duration = Duration::from_secs(30);

#[derive(Subcommand)]
pub enum Command {
    Check(Box<check::CheckArgs>),
    Wait(wait::WaitArgs),
}

impl Command {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        session.out.require(&FORMATS)?;
        match self {
            Self::Check(args) => args.run(session).await,
            Self::Wait(args) => args.run(session).await,
        }
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

/// Samples until the gate decides. The first sample is bounded by `--timeout` alone.
async fn decide(
    session: &mut Session,
    mut source: Source,
    mut gate: Gate,
    timing: Timing,
) -> anyhow::Result<Verdict> {
    let mut interrupted = pin!(interruption()?);
    let (mut deadline, mut said) = (None, None::<(Instant, String)>);
    let is_live = !source.is_replay();
    loop {
        let sample = tokio::select! {
            biased;
            () = &mut interrupted => Err(Ending::Interrupted),
            sample = source.next() => sample.ok_or(Ending::EndOfRecording),
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                Err(Ending::Deadline)
            }
        };
        let snapshot = match sample {
            Ok(snapshot) => snapshot,
            Err(ending) => return Ok(gate.conclude(ending)),
        };
        session.label(&snapshot.cluster);
        if let Some(verdict) = gate.observe(snapshot) {
            return Ok(verdict);
        }
        let now = Instant::now();
        deadline.get_or_insert(now + Duration::from_millis(timing.deadline_ms.unsigned_abs()));
        let words = progress(&gate, timing);
        let pause = |before: &String| if *before == words { REPEAT_EVERY } else { PROGRESS_EVERY };
        if is_live && said.as_ref().is_none_or(|(at, before)| now >= *at + pause(before)) {
            session.out.remark(format_args!("laggard: {words}"));
            said = Some((now, words));
        }
    }
}

fn progress(gate: &Gate, timing: Timing) -> String {
    let unmet = gate.lines().iter().rev().filter(|line| line.answer.outcome != Outcome::Pass);
    match (unmet.clone().max_by_key(|line| line.answer.outcome), unmet.count()) {
        (None, _) => {
            format!("held for {} of {}", duration(gate.held_ms()), duration(timing.window_ms))
        }
        (Some(worst), 1) => format!("waiting: {}", in_words(worst)),
        (Some(worst), count) => format!("waiting: {} (and {} more)", in_words(worst), count - 1),
    }
}

async fn report(session: &mut Session, verdict: &Verdict) -> anyhow::Result<Exit> {
    let out = &mut session.out;
    match out.format {
        Format::Json => out.json(&document(verdict))?,
        _ => out.table(&columns(&verdict.lines), verdict.lines.iter())?,
    }
    session.suggest_missing(&verdict.snapshot).await;
    session.out.remark(format_args!("laggard: {}", summary(verdict)));
    Ok(match verdict.outcome {
        Outcome::Pass => Exit::Done,
        Outcome::Fail => Exit::No,
        _ => Exit::CouldNotTell,
    })
}
