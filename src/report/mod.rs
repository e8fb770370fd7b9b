//! Output types, and their table, JSON, CSV and Prometheus forms.

pub mod cross_check;
pub mod diagnose;
pub mod doctor;
pub mod document;
pub mod gates;
pub mod groups;
pub mod history;
pub mod json;
pub mod lag;
pub mod prometheus;
pub mod table;
pub mod throttle;
pub mod write;
