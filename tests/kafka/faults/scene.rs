//! The cluster to break, and the facts about it that no fault changes.

use rig::Operation::{Describe, Read};
use rig::Resource::{Group, Topic};
use rig::{Acl, Cluster, Consumer, ConsumerSpec, Join, Listener, SteadyProducer, until};

pub const USER: &str = "ops";
pub const STILL_TOPIC_RIGHT: Acl = (Read, Topic("still"));
pub const GROUPS_RIGHT: Acl = (Read, Group("*"));

/// Their commits and their topic, `still`, never move. Each has another coordinator.
pub const STILL_GROUPS: [&str; 3] = ["still-0", "still-1", "still-2"];
/// Each broker leads one partition of `still`.
pub const REPLICAS: [&[i32]; 3] = [&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]];
pub const WORST_LAG: i64 = 500;

pub fn still_end(partition: i32) -> i64 {
    5000 + i64::from(partition)
}

/// Each group has its worst lag on another broker.
pub fn still_lag(group: usize, partition: i32) -> i64 {
    if group == partition as usize { WORST_LAG } else { 10 + i64::from(partition) }
}

pub fn cluster() -> Cluster {
    Cluster::builder()
        .brokers(3)
        .authorizer()
        .listener(Listener::users(&[USER]).proxied())
        .property("broker.session.timeout.ms", 6000)
        .property("broker.heartbeat.interval.ms", 500)
        // So that a killed broker's logs never lose what it alone had acknowledged.
        .property("min.insync.replicas", 2)
        .start()
}

pub fn populate(kafka: &Cluster) -> (SteadyProducer, Consumer) {
    // Without the offsets log, each reset would first watch for `assign()` consumers.
    let other_topics = ["busy", "churn", "__consumer_offsets"].map(|name| (Read, Topic(name)));
    kafka.allow(USER, &[GROUPS_RIGHT, STILL_TOPIC_RIGHT, (Describe, rig::Resource::Cluster)]);
    kafka.allow(USER, &other_topics);

    kafka.create_topic_on("still", &REPLICAS);
    (0..3)
        .for_each(|partition| _ = kafka.produce("still", partition, still_end(partition) as usize));
    for (number, group) in STILL_GROUPS.into_iter().enumerate() {
        let commit =
            |partition| ("still", partition, still_end(partition) - still_lag(number, partition));
        kafka.commit(group, &[0, 1, 2].map(commit));
    }
    let member = kafka.join(Join::consumer("target", &[("still", &[0, 1, 2])]));
    member.commit(&[0, 1, 2].map(|partition| ("still", partition, 0)));
    member.leave();
    create_churn(kafka);

    kafka.create_topic_on("busy", &REPLICAS);
    let traffic = kafka.produce_steadily("busy", 60);
    let consumer = kafka.librdkafka_consumer(ConsumerSpec::new("live", &["busy"]));
    until("the live group's commits", || kafka.commits("live").len() == 3);
    (traffic, consumer)
}

/// The lag of `churned` on each partition of `churn`, whenever it has one.
pub const CHURN_LAG: i64 = 40;

pub fn create_churn(kafka: &Cluster) {
    kafka.create_topic("churn", 1);
    fill_churn(kafka, 0);
}

pub fn fill_churn(kafka: &Cluster, partition: i32) {
    kafka.produce("churn", partition, 100);
    kafka.commit("churned", &[("churn", partition, 100 - CHURN_LAG)]);
}
