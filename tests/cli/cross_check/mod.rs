//! cross-check.
