//! The real binary against the simulated cluster.

mod connect;
mod cross_check;
mod demo;
mod diagnose;
mod gates;
mod history;
mod limits;
mod reading;
mod record;
pub mod support;
mod throttle;
mod tui;
mod write;
