//! The output of `throttle-watch`.
