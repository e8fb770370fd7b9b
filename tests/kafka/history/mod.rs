//! Ages, generations and the offsets log, judged by real brokers and real consumers.

mod ages;
mod generations;
mod offsets_log;
mod tiered;

use laggard::client::Client;
use laggard::config::Settings;
use serde_json::Value;

/// An RFC 3339 time of a document, in epoch milliseconds.
#[track_caller]
fn epoch_ms(time: &Value) -> i64 {
    let time: jiff::Timestamp = time.as_str().expect("a time").parse().expect("RFC 3339");
    time.as_millisecond()
}

/// Each event as its number, and the ids of those who joined and left.
fn outline(events: &[Value]) -> Vec<String> {
    let line = |event: &Value| {
        let ids = |field: &str, sign: &str| {
            let members = event[field].as_array().into_iter().flatten();
            members
                .map(|member| format!(" {sign}{}", member["member"].as_str().unwrap()))
                .collect::<String>()
        };
        format!("{}{}{}", event["generation"], ids("joined", "+"), ids("left", "-"))
    };
    events.iter().map(line).collect()
}

/// Calls the library itself, for what no reading command prints in full.
fn with_client<T>(bootstrap: &str, call: impl AsyncFnOnce(&Client) -> T) -> T {
    let addresses = bootstrap.split(',').map(|address| address.parse().unwrap()).collect();
    let settings = Settings { timeout: rig::PATIENCE, ..Settings::plaintext(addresses) };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { call(&Client::new(settings).unwrap()).await })
}
