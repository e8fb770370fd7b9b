//! What a consumer would read next, found by reading the log at its commit.

use serde::{Deserialize, Serialize};

use super::{EpochMs, Fault, Offset};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Waiting {
    /// The first unread record.
    Record {
        offset: Offset,
        timestamp: EpochMs,
        /// Otherwise the timestamp is an estimate.
        exact: bool,
        /// Stored bytes for each offset in the batches read, as a fetch quota counts them.
        bytes_per_offset: f32,
        /// The commit lies inside a batch, so a consumer stopped short of what it had fetched.
        #[serde(default)]
        mid_batch: bool,
    },
    /// Only transaction markers, aborted records or holes lie between the commit and the end.
    Drained,
    Unknown(Fault),
}

impl Waiting {
    /// A record of which nothing more is known than this.
    pub fn record(offset: Offset, timestamp: EpochMs, exact: bool, bytes_per_offset: f64) -> Self {
        let bytes_per_offset = bytes_per_offset as f32;
        Self::Record { offset, timestamp, exact, bytes_per_offset, mid_batch: false }
    }
}

/// A stretch of one partition's log. It holds payloads, so it is never part of a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    /// In order. A gap between offsets is a hole left by compaction.
    pub records: Vec<Record>,
    /// Where to go on reading. Every offset before it is accounted for.
    pub next: Offset,
    pub high_watermark: Offset,
    pub last_stable: Offset,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub offset: Offset,
    pub kind: RecordKind,
    /// `None` when the producer gave none.
    pub timestamp: Option<EpochMs>,
    /// The broker stamped it (`LogAppendTime`), not the producer.
    pub append_time: bool,
    /// Uncompressed, with its key and headers.
    pub size: usize,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Data,
    /// Only `read_uncommitted` consumers receive it.
    Aborted,
    /// In a transaction, at or past the last stable offset, so its fate is not known.
    Undecided,
    CommitMarker,
    AbortMarker,
    /// Another record that the broker keeps for itself.
    Control,
}
