//! One round of reading, and the loop that repeats it.

pub mod log;
pub mod surroundings;
pub mod throttling;
