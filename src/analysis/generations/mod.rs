//! A group's generations as events: who joined, who left and which partitions moved.

mod change;
mod tracker;

pub use change::{Change, Move, Restart, due};
pub use tracker::{Event, EventKind, Tracker, merge_assignments};
