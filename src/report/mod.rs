//! Output types, and their table, JSON, CSV and Prometheus forms.

pub mod cross_check;
pub mod diagnose;
pub mod doctor;
pub mod gates;
pub mod history;
pub mod throttle;
pub mod write;
