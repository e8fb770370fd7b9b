//! The simulated cluster itself, and the command that serves it.

mod protocol;
