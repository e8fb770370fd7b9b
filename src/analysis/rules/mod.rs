//! The findings of `diagnose`, one small rule each.
