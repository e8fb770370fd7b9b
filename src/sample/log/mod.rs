//! What only reading a log can tell: records, ages, and the past of groups.

mod ages;
mod excerpt;
mod fetch;
mod past;

pub use ages::{AgeLimits, AgeReader, first_records};
pub use excerpt::excerpt;
pub use past::{CommitAt, Depth, PastReader, commits_at, pasts_since};
