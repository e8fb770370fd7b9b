//! The conditions of `check` and `wait`.
