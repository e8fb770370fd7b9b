//! Exit codes. They are the same in every format, and through a closed pipe.

use std::process::ExitCode;

use crate::model::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// A full answer, a passed gate, a preview, or a write that was read back.
    Done = 0,
    /// A gate failed, a wait ran out, or a cross-check differed.
    No = 1,
    /// The usage, the configuration or an input file is wrong.
    Usage = 2,
    /// Unreachable, denied, partial, or no such group.
    CouldNotTell = 3,
    /// A write was refused, and nothing was written.
    Refused = 4,
    /// A write was partial or could not be confirmed.
    Unconfirmed = 5,
}

impl Exit {
    pub fn of_faults(faults: &[Fault]) -> Self {
        if faults.is_empty() { Self::Done } else { Self::CouldNotTell }
    }

    /// A command fails with a `Fault` when the cluster is the cause, and otherwise its input is.
    pub(super) fn of_error(error: &anyhow::Error) -> Self {
        if error.chain().any(|cause| cause.is::<Fault>()) {
            Self::CouldNotTell
        } else {
            Self::Usage
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
