//! Connections, routing and retry.

pub mod transport;
