//! Configuration, `doctor`, completion and the generated files.

mod completion;
mod contexts;
mod doctor;
mod generated;
mod impostors;
mod properties;

use serde_json::Value;

use crate::support::{Group, Scenario, Sim, Topic};

/// One broker, where `group` is 7 behind on topic `payments`.
fn cluster_with(group: &str) -> Sim {
    let group = Group::classic(group).commits("payments", [3]);
    Sim::start(Scenario::new(1).topic(Topic::new("payments", 1).records(10)).group(group))
}

/// A setting's value and source in `doctor -o json`.
#[track_caller]
fn setting<'a>(checkup: &'a Value, name: &str) -> (&'a str, &'a str) {
    let found = checkup["settings"].as_array().unwrap().iter().find(|row| row["setting"] == name);
    let row = found.unwrap_or_else(|| panic!("no {name} in {checkup:#}"));
    (row["value"].as_str().unwrap(), row["source"].as_str().unwrap())
}
