//! The output of `groups history`.

pub mod csv;
pub mod json;
pub mod text;

use crate::analysis::generations::Event;
use crate::model::past::Past;
use crate::model::{EpochMs, Generation, Group};

/// A group's events up to one sample. Under `--follow`, those since the report before.
pub struct Report<'a> {
    pub group: &'a Group,
    /// `None` when the offsets log could not be read.
    pub past: Option<&'a Past>,
    pub generation: Option<Generation>,
    pub now: EpochMs,
    pub since: Option<EpochMs>,
    pub events: &'a [Event],
}
