//! Recordings: samples in a file, to be read again with no cluster.
//!
//! A recording is one zstd stream of lines. The first is the header. Each other line is a sample
//! as JSON, a tab, and the CRC-32C of that JSON. The stream is flushed after every line, so a
//! recorder that is killed loses at most the sample that it was writing.

mod narrow;
mod reader;
mod writer;

pub use reader::{Replay, Samples};
use serde::{Deserialize, Serialize};
pub use writer::Recorder;

const FORMAT: &str = "laggard-recording";
const VERSION: u32 = 1;
/// About 3,000,000 rows.
const MAX_LINE_BYTES: usize = 256 << 20;
/// 32 MiB, so that a sample of a large cluster still compresses against the one before it.
const WINDOW_LOG: u32 = 25;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
}

fn checksum(json: &[u8]) -> String {
    format!("\t{:08x}\n", crc32c::crc32c(json))
}
