//! The output of `groups history`.
