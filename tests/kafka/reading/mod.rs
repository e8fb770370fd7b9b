//! Reading lag and groups from real Kafka.

mod agreement;
mod cost;
mod members;
mod no_trace;
mod offsets;
mod outages;
mod rights;
mod script;

use serde_json::Value;

use crate::support::items;

/// The named fields of an object, as an array to compare with `json!([..])`.
fn fields(object: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| object[name].clone()).collect()
}

fn group_names(document: &Value) -> Vec<&str> {
    items(&document["groups"]).iter().filter_map(|group| group["group"].as_str()).collect()
}

/// Asserts that the document is marked incomplete, by a fault whose message has all of `words`.
#[track_caller]
fn assert_fault(document: &Value, words: &[&str]) {
    let mut messages = items(&document["faults"]).iter().filter_map(|f| f["message"].as_str());
    let found = messages.any(|message| words.iter().all(|word| message.contains(word)));
    assert!(found && document["complete"] == false, "no fault with {words:?} in {document:#}");
}
