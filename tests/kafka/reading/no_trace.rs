//! Reads and previews join no group, commit nothing, and create no topic or group.

use rig::{ApiKey, Cluster, Consumer};

use super::group_names;
use crate::support::Laggard;

/// Everything that only looks, with `G` for a group and `T` for a topic.
const READS: &[&str] = &[
    "lag",
    "lag G",
    "lag G --topic T --isolation read-committed --age",
    "lag G --watch --count 2 --interval 100ms",
    "groups list",
    "groups describe G",
    "groups history G",
    "groups delete G",
    "groups delete-offsets G --topic T",
    "groups evict G one",
    "reset-offsets G --topic T --to-earliest",
    "reset-offsets G --topic T --to-earliest --create",
    "seek G T:0",
    "throttle-watch G --count 1",
    "diagnose G --for 0s",
    "check G --max-lag 1 --topic T",
    "wait G --empty --deadline 200ms",
    "cross-check G",
    "doctor",
    "record sample.rec --count 1 --group G",
];

/// Requests that change nothing, whatever they hold.
const HARMLESS: &[ApiKey] = &[
    ApiKey::ApiVersions,
    ApiKey::ConsumerGroupDescribe,
    ApiKey::DescribeClientQuotas,
    ApiKey::DescribeCluster,
    ApiKey::DescribeConfigs,
    ApiKey::DescribeGroups,
    ApiKey::DescribeProducers,
    ApiKey::DescribeShareGroupOffsets,
    ApiKey::Fetch,
    ApiKey::ListGroups,
    ApiKey::ListOffsets,
    ApiKey::OffsetFetch,
    ApiKey::ShareGroupDescribe,
    ApiKey::StreamsGroupDescribe,
];

/// These two can create a topic, so the list of topics judges them.
const LOOK_UPS: [ApiKey; 2] = [ApiKey::Metadata, ApiKey::FindCoordinator];

/// Merely asking for a coordinator would create `__consumer_offsets`.
pub fn on_a_new_cluster(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    assert_eq!(group_names(&laggard.json(&["lag"])), [""; 0]);
    laggard.run(&["lag", "nobody"]).expect_code(3).expect_stderr("\"nobody\" does not exist");
    assert_no_trace(kafka, &[("nobody", "orders"), ("nobody", "misspelt")]);
    assert_eq!(kafka.topics(), ["orders", "payments"]);
}

pub fn on_a_busy_cluster(kafka: &Cluster, consumers: &[&Consumer]) {
    let rebalances = || consumers.iter().map(|each| each.assignments()).collect::<Vec<_>>();
    let before = rebalances();
    let missing = Laggard::new(kafka).run(&["lag", "eagre"]).expect_code(3);
    missing.expect_stderr("\"eagre\" does not exist").expect_stderr("eager");
    let mut subjects = vec![("eager", "misspelt"), ("stopped", "orders"), ("eagre", "orders")];
    if kafka.groups().contains_key("modern") {
        subjects.extend([("modern", "orders"), ("share", "orders"), ("streams", "orders")]);
    }
    assert_no_trace(kafka, &subjects);
    assert_eq!(rebalances(), before);
}

fn assert_no_trace(kafka: &Cluster, subjects: &[(&str, &str)]) {
    let laggard = Laggard::at(&kafka.proxy().bootstrap());
    let before = (kafka.topics(), kafka.groups());
    let is_new = !before.0.contains(&"__consumer_offsets".into());
    for (group, topic) in subjects {
        for read in READS {
            let line = read.replace('G', group).replace('T', topic);
            let run = laggard.run(&line.split(' ').collect::<Vec<_>>());
            let mut sent = kafka.proxy().take_counts().requests;
            assert!(!sent.is_empty() && [0, 1, 3, 4].contains(&run.code), "{run:?}");
            let creates_topic = is_new && sent.contains_key(&(ApiKey::FindCoordinator as i16));
            assert!(!creates_topic, "`{line}` asked a new cluster for a coordinator");
            sent.retain(|&key, _| !HARMLESS.iter().chain(&LOOK_UPS).any(|&api| api as i16 == key));
            assert!(sent.is_empty(), "`{line}` sent requests with the keys {sent:?}");
            std::fs::remove_file(laggard.home().join("sample.rec")).ok();
        }
    }
    // The controller works in order, so any topic that a read asked for exists before this one.
    kafka.create_topic("barrier", 1);
    kafka.delete_topic("barrier");
    assert_eq!((kafka.topics(), kafka.groups()), before);
}
