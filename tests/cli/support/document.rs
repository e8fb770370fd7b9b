//! Finding things in the JSON that commands print.

use serde_json::Value;

#[track_caller]
pub fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap_or_else(|| panic!("not an array: {array}"))
}

#[track_caller]
pub fn group<'a>(document: &'a Value, name: &str) -> &'a Value {
    let found = items(&document["groups"]).iter().find(|group| group["group"] == name);
    found.unwrap_or_else(|| panic!("no group {name:?} in {document}"))
}

/// One field of each item of an array, as an array to compare with `json!([...])`.
#[track_caller]
pub fn column(array: &Value, field: &str) -> Value {
    items(array).iter().map(|item| item[field].clone()).collect()
}
