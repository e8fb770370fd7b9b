//! The output of `check` and `wait`.
