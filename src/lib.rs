//! Kafka consumer lag and consumer-group diagnostics.
//!
//! The supported interface is the `laggard` command. These modules are public for its tests,
//! benchmark and fuzz targets; `docs/architecture.md` is the map.

pub mod analysis;
pub mod cli;
pub mod client;
pub mod config;
pub mod crosscheck;
pub mod demo;
pub mod model;
pub mod report;
pub mod reset;
pub mod sample;
pub mod tui;
pub mod wire;
