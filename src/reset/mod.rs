//! Every change to a group: what is asked, the plan that it resolves to, and the one path that
//! writes it.

mod execute;
pub mod facts;
pub mod journal;
pub mod offsets_file;
pub mod plan;
pub mod plan_file;
mod quiet;
pub mod records;
pub mod request;
mod send;
mod stored;
mod survey;

pub use execute::{Execution, Progress, Written, execute, preview};
pub use quiet::MIN_WATCH;

/// A file could not be read, understood or written. The message names it, and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FileError(pub String);
