//! Reading a cluster: one round, the loop that repeats it, and recordings of both.

pub mod commits;
mod early;
mod ends;
mod groups;
pub mod listing;
pub mod log;
pub mod members;
pub mod offsets;
pub mod recording;
mod round;
mod rows;
mod sampler;
mod source;
pub mod surroundings;
pub mod throttling;
mod vanished;

pub use sampler::{Sampler, Wants};
pub use source::Source;
use tokio::time::Instant;

use crate::model::{ClockMs, EpochMs};

/// Monotonic time since sampling began.
#[derive(Clone, Copy, Debug)]
struct Clock(Instant);

impl Clock {
    fn now(self) -> ClockMs {
        self.0.elapsed().as_millis() as ClockMs
    }
}

pub fn now() -> EpochMs {
    jiff::Timestamp::now().as_millisecond()
}

/// A deadline for one step, which leaves the rest of the time to the steps after it.
pub fn share_of(deadline: Instant, share: f64) -> Instant {
    let now = Instant::now();
    now + deadline.saturating_duration_since(now).mul_f64(share)
}
