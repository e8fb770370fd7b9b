//! The output of `cross-check`.
