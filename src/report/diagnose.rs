//! The output of `diagnose`.
