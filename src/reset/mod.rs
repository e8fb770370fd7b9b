//! Every change to a group: what is asked, the plan that it resolves to, and the one path that
//! writes it.

pub mod facts;
pub mod journal;
pub mod offsets_file;
pub mod plan;
pub mod plan_file;
pub mod request;
mod stored;

/// A file could not be read, understood or written. The message names it, and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FileError(pub String);
