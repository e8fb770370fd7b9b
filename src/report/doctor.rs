//! The output of `doctor`.
