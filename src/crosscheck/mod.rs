//! The same facts read through librdkafka, and compared with ours.
//!
//! This is the only user of rdkafka, and `native` is the only unsafe code.

mod compare;
mod facts;
#[allow(unsafe_code)]
mod native;
mod theirs;

pub use compare::{Comparison, Difference, Tally};
pub use facts::{BlindSpot, Fact, Facts, Subject, Value};
pub use native::{Librdkafka, Token};
