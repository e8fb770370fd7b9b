//! `laggard record`.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::{Args, ValueHint};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::Instant;

use super::{
    Exit, Format, GroupArgs, Session, StreamArgs, TopicArgs, interruption, unmatched_patterns,
};
use crate::config::time::parse_duration;
use crate::model::text::{bytes, plural, shell_word};
use crate::report::document::{Document, faults_of};
use crate::sample::recording::Recorder;

const EXAMPLES: &str = "\
A recording holds names, hosts, offsets and times, and no payloads or secrets.

Examples:
  laggard -b kafka-1:9092 record incident.lag --for 5m
  laggard -b kafka-1:9092 record incident.lag billing --interval 1s
  laggard diagnose --replay incident.lag";

/// Save samples to a file, for --replay
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct RecordArgs {
    /// The file to create; an existing one is never overwritten
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
    #[command(flatten)]
    stream: StreamArgs,
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<Duration>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Recorded {
    pub file: String,
    pub samples: usize,
    /// The samples in which a fault hid something. The faults are recorded with them.
    pub incomplete_samples: usize,
    pub size_bytes: u64,
}

impl RecordArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        session.out.require(&[Format::Table, Format::Json])?;
        let scope = self.topics.narrow(self.groups.scope());
        let client = session.client()?;
        client.discover(client.deadline()).await?;
        let wants = session.wants_everything()?;
        let mut source = session.source(scope.clone(), wants, self.stream.interval)?;

        let mut interrupted = pin!(interruption()?);
        let cannot_write = || format!("cannot write {:?}", self.file);
        let mut recorder = Recorder::new(self.create()?).with_context(cannot_write)?;
        let file = self.file.to_string_lossy().into_owned();
        session
            .out
            .remark(format_args!("laggard: recording to {}; Ctrl-C ends it", shell_word(&file)));

        let (mut recorded, mut faults) = (Recorded { file, ..Recorded::default() }, Vec::new());
        let started = Instant::now();
        loop {
            let snapshot = tokio::select! {
                Some(snapshot) = source.next() => snapshot,
                () = &mut interrupted => break,
            };
            recorder.append(&snapshot).with_context(cannot_write)?;
            session.label(&snapshot.cluster);
            let now = [faults_of(&snapshot), unmatched_patterns(&scope, &snapshot)].concat();
            session.out.remark_new_faults(&now);
            recorded.samples += 1;
            if !now.is_empty() {
                recorded.incomplete_samples += 1;
                faults = now;
            }
            let is_time = self.duration.is_some_and(|duration| started.elapsed() >= duration);
            if is_time || self.stream.count == Some(recorded.samples as u64) {
                break;
            }
        }
        let close = || -> io::Result<u64> {
            let file = recorder.finish()?;
            file.sync_all()?;
            Ok(file.metadata()?.len())
        };
        recorded.size_bytes = close().with_context(cannot_write)?;

        let Recorded { samples, incomplete_samples, size_bytes, .. } = recorded;
        let (samples, size) = (plural(samples, "sample"), bytes(size_bytes as f64));
        session.out.remark(format_args!(
            "laggard: recorded {samples} ({incomplete_samples} incomplete) in {size}"
        ));
        if session.out.format == Format::Json {
            session.out.json(&Document::new(
                &client.cluster(),
                crate::sample::now(),
                &faults,
                recorded,
            ))?;
        }
        Ok(Exit::of_faults(&faults))
    }

    fn create(&self) -> anyhow::Result<std::fs::File> {
        let file = &self.file;
        OpenOptions::new().write(true).create_new(true).open(file).map_err(|error| {
            match error.kind() {
                ErrorKind::AlreadyExists => {
                    anyhow!("cannot record to {file:?}: it exists; choose another name")
                }
                _ => anyhow!("cannot create {file:?}: {error}"),
            }
        })
    }
}
