//! What the commands that keep sampling have in common.

use std::time::Duration;

use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use crate::config::time::parse_duration;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Args, Clone, Debug)]
pub struct StreamArgs {
    /// The time between samples
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = parse_interval)]
    pub interval: Duration,
    /// Stop after this many samples
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub count: Option<u64>,
}

pub fn parse_interval(text: &str) -> Result<Duration, String> {
    let interval = parse_duration(text)?;
    (interval >= SHORTEST_INTERVAL)
        .then_some(interval)
        .ok_or_else(|| "the shortest interval is 10ms".to_owned())
}

/// Completes on Ctrl-C or SIGTERM, which from this call on no longer kill the process.
pub fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
