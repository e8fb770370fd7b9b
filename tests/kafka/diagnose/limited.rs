//! Less to go by: few rights, or the oldest broker.

use rig::{Cluster, Operation, Record, Resource, Version, now_ms};
use serde_json::Value;

use crate::support::{Laggard, items};

/// Group `old` is near retention, and `held` rests at an open transaction.
fn troubles(kafka: &Cluster) -> rig::Producer {
    kafka.create_topic_with("short", 1, &[("retention.ms", "3600000")]);
    kafka.produce_records("short", 0, &vec![Record::sized(10).at(now_ms() - 50 * 60_000); 10]);
    kafka.commit("old", &[("short", 0, 0)]);
    kafka.create_topic("t", 1);
    let mut producer = kafka.transactional_producer("loader");
    producer.begin();
    producer.produce("t", 0, 10);
    kafka.join(rig::Join::consumer("held", &[("t", &[0])])).commit(&[("t", 0, 0)]);
    producer
}

fn finding<'a>(document: &'a Value, id: &str) -> Option<&'a Value> {
    items(&document["findings"]).iter().find(|finding| finding["id"] == id)
}

#[test]
fn a_missing_right_or_api_costs_only_its_own_evidence() {
    let run = |laggard: Laggard| {
        laggard
            .json_until(&["diagnose"], |document| finding(document, "open-transaction").is_some())
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let kafka = Cluster::builder().version(Version::V2_8).start();
            let _open = troubles(&kafka);
            let document = run(Laggard::new(&kafka));
            assert!(finding(&document, "retention-risk").is_some(), "{document:#}");
            assert_eq!(document["complete"], true);
        });
        let kafka = Cluster::builder().users(&["viewer"]).authorizer().start();
        let _open = troubles(&kafka);
        let describe = |resource| (Operation::Describe, resource);
        kafka.allow("viewer", &[describe(Resource::Group("*")), describe(Resource::Topic("*"))]);
        let document = run(Laggard::as_user(&kafka, "viewer"));
        assert_eq!(document["complete"], true);
        assert_eq!(finding(&document, "retention-risk"), None);
        let unseen = format!(
            "{}{}",
            document["unseen"],
            finding(&document, "open-transaction").unwrap()["unseen"]
        );
        for words in ["__consumer_offsets", "needs DescribeConfigs", "its producer", "needs Read"] {
            assert!(unseen.contains(words), "no {words:?} in {unseen}");
        }
    });
}
