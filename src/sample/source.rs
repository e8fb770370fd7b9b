//! A series of samples, from a cluster or from a recording.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Sampler;
use super::recording::Replay;
use crate::model::Snapshot;

pub struct Source(Kind);

enum Kind {
    Live { sampler: Box<Sampler>, interval: Duration, last_start: Option<Instant> },
    Replay(Box<Replay>),
}

impl Source {
    pub fn live(sampler: Sampler, interval: Duration) -> Self {
        Self(Kind::Live { sampler: Box::new(sampler), interval, last_start: None })
    }

    pub fn replay(replay: Replay) -> Self {
        Self(Kind::Replay(Box::new(replay)))
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.0, Kind::Replay(_))
    }

    /// The first sample comes at once, and a replay never waits. `None` ends a replay.
    ///
    /// Rounds never overlap: after a slow one the next starts at once, and none is made up for.
    /// Dropping the future loses nothing but the round in progress.
    pub async fn next(&mut self) -> Option<Snapshot> {
        match &mut self.0 {
            Kind::Live { sampler, interval, last_start } => {
                if let Some(last_start) = *last_start {
                    sleep_until(last_start + *interval).await;
                }
                *last_start = Some(Instant::now());
                Some(sampler.sample().await)
            }
            Kind::Replay(replay) => replay.next(),
        }
    }

    /// A sample of now, or the last one of a recording.
    pub async fn latest(&mut self) -> Option<Snapshot> {
        match &mut self.0 {
            Kind::Live { .. } => self.next().await,
            Kind::Replay(replay) => replay.last(),
        }
    }

    pub fn set_interval(&mut self, new: Duration) {
        if let Kind::Live { interval, .. } = &mut self.0 {
            *interval = new;
        }
    }
}
