//! Ages and `groups history` on the simulated cluster: formats, faults and request counts.

mod ages;
mod events;
