//! Samples until the rules can decide, and shows how that is going.

use std::io::{self, IsTerminal, Write};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use crate::analysis::assessment::{Assessment, LEAST_WATCH_MS};
use crate::analysis::history::History;
use crate::cli::{Format, Session, interruption};
use crate::model::text::duration;
use crate::model::{Scope, Snapshot};
use crate::report::diagnose::first_look;

const LONGEST_WATCH_MS: i64 = 30_000;
/// Without the offsets log, rebalances are known only from watching.
const WATCH_WITHOUT_PAST_MS: i64 = 20_000;
const LARGE_ROWS: usize = 10_000;

pub struct Watch<'a> {
    pub scope: &'a Scope,
    pub duration: Option<Duration>,
    pub interval: Option<Duration>,
}

impl Watch<'_> {
    /// Ctrl-C ends the watch early, with what is known by then.
    pub async fn run(&self, session: &mut Session) -> anyhow::Result<Assessment> {
        let wants = session.wants_everything()?;
        let interval = self.interval.unwrap_or(Duration::from_secs(1));
        let mut source = session.source(self.scope.clone(), wants, interval)?;
        let first = source.next().await.context("the recording holds no sample")?;
        session.label(&first.cluster);
        let rows: usize = first.groups.iter().map(|group| group.rows.len()).sum();
        if self.interval.is_none() && rows > LARGE_ROWS {
            source.set_interval(2 * interval);
        }
        let is_live = !source.is_replay();
        let limit_ms = match self.duration {
            _ if is_live && is_hopeless(&first) => 0,
            Some(duration) => i64::try_from(duration.as_millis()).unwrap_or(i64::MAX),
            None if is_live => LONGEST_WATCH_MS,
            None => i64::MAX,
        };
        let mut history = History::default();
        history.push(Arc::new(first));
        let mut interrupted = pin!(interruption()?);
        let is_shown = is_live && limit_ms > 0 && session.out.format == Format::Table;
        if is_shown {
            first_look(&Assessment::of(&history)).iter().for_each(|line| session.out.remark(line));
        }

        let progress = Progress(is_shown && io::stderr().is_terminal());
        let may_end_early = is_live && self.duration.is_none();
        let mut look_again_ms = LEAST_WATCH_MS;
        // Samples start on the interval and take a varying time.
        while history.watched_ms() < limit_ms - (limit_ms / 100).min(100) {
            let (watched, most) =
                (history.watched_ms(), if may_end_early { "at most " } else { "" });
            progress.show(&format!(
                "watching: {}s of {most}{}; Ctrl-C ends it",
                (watched + 500) / 1000,
                duration(limit_ms)
            ));
            if may_end_early && watched >= look_again_ms {
                let assessment = Assessment::of(&history);
                if is_decided(&assessment, limit_ms - watched) {
                    return Ok(assessment);
                }
                look_again_ms = watched + if rows > LARGE_ROWS { 5000 } else { 0 };
            }
            let next = tokio::select! {
                next = source.next() => next,
                () = &mut interrupted => None,
            };
            let Some(snapshot) = next else { break };
            history.push(Arc::new(snapshot));
        }
        Ok(Assessment::of(&history))
    }
}

/// There is no group to watch.
fn is_hopeless(snapshot: &Snapshot) -> bool {
    snapshot.groups.iter().all(|group| group.membership.is_err() && group.rows.is_empty())
}

/// No more than `left_ms` of watching would add anything.
fn is_decided(assessment: &Assessment, left_ms: i64) -> bool {
    assessment.iter().all(|(group, assessed)| {
        let is_recalled = matches!(assessment.snapshot.pasts.get(&group.name), Some(Ok(_)));
        let is_known = is_recalled
            || group.members().is_empty()
            || assessment.watched_ms >= WATCH_WITHOUT_PAST_MS;
        let is_restless = assessed.new_generations > 0 && assessed.health.is_fine();
        let mut waits = assessed.undecided.iter().filter_map(|(_, doubt)| doubt.wait_ms);
        is_known && !is_restless && waits.all(|wait_ms| wait_ms > left_ms)
    })
}

/// A line on a terminal's standard error, which is gone afterwards.
struct Progress(bool);

impl Progress {
    fn show(&self, text: &str) {
        if self.0 {
            drop(write!(io::stderr(), "\r{text}\x1b[K"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show("");
    }
}
