//! `lag`, `groups list` and `groups describe`.

mod bad_replies;
mod costs;
mod distant;
mod faults;
mod formats;
mod groups;
mod names;
mod statuses;

use serde_json::Value;

use crate::support::*;

/// Partition N of `t` is led by broker N + 1, and `billing`, `mailer` and `search` are
/// coordinated by brokers 1, 2 and 3. Their lags are 60, 6 and 600.
fn shop() -> Scenario {
    let mut cluster = Scenario::new(3)
        .topic(Topic::new("t", 3).records(1000))
        .group(Group::classic("billing").consumers(2, ["t"]).commits("t", [990, 980, 970]))
        .group(Group::classic("mailer").commits("t", [999, 998, 997]))
        .group(Group::classic("search").consumers(1, ["t"]).commits("t", [900, 800, 700]));
    for (group, broker) in [("billing", 1), ("mailer", 2), ("search", 3)] {
        cluster.move_coordinator(group, Some(broker));
    }
    cluster
}

/// One field of each of a group's partitions.
#[track_caller]
fn rows(report: &Value, name: &str, field: &str) -> Value {
    column(&group(report, name)["partitions"], field)
}
