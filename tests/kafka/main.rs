//! The real binary against real Kafka: `cargo test --test kafka`.

mod connect;
mod cross_check;
mod diagnose;
mod faults;
mod gates;
mod history;
mod reading;
mod record;
pub mod support;
mod throttle;
mod tui;
mod write;
