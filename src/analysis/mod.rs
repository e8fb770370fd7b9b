//! What the facts mean. Pure: time and samples come in as arguments.

pub mod assessment;
pub mod gates;
pub mod generations;
pub mod history;
pub mod lag;
pub mod quotas;
pub mod rules;
