//! Reading a recording, up to any damage.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use zstd::stream::read::Decoder;

use super::narrow::narrow;
use super::{FORMAT, Header, MAX_LINE_BYTES, VERSION, WINDOW_LOG, checksum};
use crate::config::ConfigError;
use crate::model::{ClockMs, Scope, Snapshot};
use crate::sample::Wants;

const CHECKSUM_BYTES: usize = "\t01234567\n".len();
/// The year 9999, past which no time can be written out.
const LATEST_TIME: i64 = 253_402_000_000_000;

/// The samples of a recording, as they were stored.
pub struct Samples {
    input: BufReader<Decoder<'static, BufReader<Box<dyn Read + Send>>>>,
    line: Vec<u8>,
    last_clock: ClockMs,
}

/// The samples of a recording, cut down to what a command asks for.
pub struct Replay {
    samples: Samples,
    scope: Scope,
    wants: Wants,
    first: Option<Snapshot>,
    read: usize,
    /// Taken when the samples end.
    on_damage: Option<Box<dyn FnOnce(String) + Send>>,
}

impl Samples {
    pub fn new(input: impl Read + Send + 'static) -> Result<Self, String> {
        let foreign = || "it is not a recording made by `laggard record`".to_owned();
        let input: Box<dyn Read + Send> = Box::new(input);
        let mut decoder = Decoder::new(input).map_err(|error| error.to_string())?;
        decoder.window_log_max(WINDOW_LOG).map_err(|error| error.to_string())?;
        let mut samples = Self { input: BufReader::new(decoder), line: Vec::new(), last_clock: 0 };
        samples.read_line(1024).map_err(|_| foreign())?;
        match serde_json::from_slice(&samples.line).map_err(|_| foreign())? {
            Header { format, .. } if format != FORMAT => Err(foreign()),
            Header { version: VERSION, .. } => Ok(samples),
            Header { version, .. } => {
                Err(format!("its format is version {version}; this laggard reads up to {VERSION}"))
            }
        }
    }

    /// `Ok(None)` at the end of a recording that was closed, and otherwise what is wrong.
    pub fn read(&mut self) -> Result<Option<Snapshot>, String> {
        match self.read_line(MAX_LINE_BYTES) {
            Ok(0) => return Ok(None),
            Ok(MAX_LINE_BYTES) => return Err("a sample is over the limit of 256 MiB".to_owned()),
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return Err(
                    "it is truncated, or its recorder was killed or is still running".to_owned()
                );
            }
            Err(error) => return Err(format!("it is damaged ({error})")),
        }
        let (json, stored) = self.line.split_at(self.line.len().saturating_sub(CHECKSUM_BYTES));
        if stored != checksum(json).as_bytes() {
            return Err("it is damaged (a checksum differs)".to_owned());
        }
        let snapshot: Snapshot =
            serde_json::from_slice(json).map_err(|e| format!("it is damaged ({e})"))?;
        if snapshot.clock < self.last_clock || !is_consistent(&snapshot) {
            return Err("it is damaged (a sample contradicts itself)".to_owned());
        }
        self.last_clock = snapshot.clock;
        Ok(Some(snapshot))
    }

    fn read_line(&mut self, limit: usize) -> io::Result<usize> {
        self.line.clear();
        (&mut self.input).take(limit as u64).read_until(b'\n', &mut self.line)
    }
}

/// What all code after the sampler takes for granted.
fn is_consistent(snapshot: &Snapshot) -> bool {
    let Snapshot { topics, groups, time, clock, .. } = snapshot;
    let logs = topics.iter().flat_map(|topic| topic.logs.iter().flatten());
    let reads = groups.iter().map(|group| &group.read_at).chain(logs.map(|log| &log.read_at));
    reads.chain([time, clock]).all(|time| (0..LATEST_TIME).contains(time))
        && topics.is_sorted_by(|a, b| a.name < b.name)
        && groups.is_sorted_by(|a, b| a.name < b.name)
        && groups.iter().all(|group| {
            let members = group.members().len();
            group.rows.is_sorted_by(|a, b| (a.topic, a.partition) < (b.topic, b.partition))
                && group.rows.iter().all(|row| {
                    (row.topic as usize) < topics.len()
                        && row.owner.is_none_or(|owner| (owner as usize) < members)
                })
        })
}

impl Replay {
    /// `on_damage` gets a remark if the samples stop before the end of the file.
    pub fn open(
        path: &Path,
        scope: Scope,
        wants: Wants,
        on_damage: impl FnOnce(String) + Send + 'static,
    ) -> Result<Self, ConfigError> {
        let cannot = |cause: String| ConfigError(format!("cannot replay {path:?}: {cause}"));
        let file = File::open(path).map_err(|error| cannot(error.to_string()))?;
        let mut samples = Samples::new(file).map_err(cannot)?;
        let first =
            samples.read().map_err(|cause| cannot(format!("it holds no sample: {cause}")))?;
        let first = Some(first.ok_or_else(|| cannot("it holds no sample".to_owned()))?);
        Ok(Self { samples, scope, wants, first, read: 0, on_damage: Some(Box::new(on_damage)) })
    }
}

impl Iterator for Replay {
    type Item = Snapshot;

    fn next(&mut self) -> Option<Snapshot> {
        let on_damage = self.on_damage.take()?;
        match self.first.take().map_or_else(|| self.samples.read(), |first| Ok(Some(first))) {
            Ok(snapshot) => {
                let snapshot = narrow(snapshot?, &self.scope, &self.wants);
                (self.on_damage, self.read) = (Some(on_damage), self.read + 1);
                Some(snapshot)
            }
            Err(cause) => {
                on_damage(format!("the recording stops after sample {}: {cause}", self.read));
                None
            }
        }
    }
}
