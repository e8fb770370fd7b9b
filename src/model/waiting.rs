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
        bytes_per_offset: f64,
    },
    /// Only transaction markers, aborted records or holes lie between the commit and the end.
    Drained,
    Unknown(Fault),
}
