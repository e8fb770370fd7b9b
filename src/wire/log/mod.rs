//! Reading logs: Fetch, record batches, and the records of `__consumer_offsets`.

mod batch;
mod compression;
mod fetch;
#[cfg(test)]
pub mod fixtures;
pub mod offsets_log;

pub use batch::{Batch, Batches, Marker, Record, Records};
pub use fetch::{Chunk, Fetch, FetchPartition};
