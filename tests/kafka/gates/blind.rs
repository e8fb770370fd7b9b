//! What must never pass.

use rig::{ConsumerSpec, Operation, Record, Resource, now_ms};

use super::{Bench, words};
use crate::support::Laggard;

pub fn odd_offsets_and_missing_groups(bench: &Bench) {
    let kafka = &bench.kafka;
    bench.topic("odd", 3);
    let three_days_ago = now_ms() - 3 * 86_400_000;
    kafka.produce_records("odd", 1, &vec![Record::sized(10).at(three_days_ago); 100]);
    kafka.produce("odd", 2, 100);
    kafka.delete_records("odd", 2, 100);
    let consumer = kafka.java_consumer(ConsumerSpec::new("uncommitted", &["odd"]).never_commit());
    consumer.wait_for_partitions(3);
    bench.exits(3, "check uncommitted --max-lag 1000").expect_stdout("no commit on odd:1\n");
    bench.exits(0, "check uncommitted --topic odd:0,2 --max-lag 0");

    kafka.commit("past", &[("odd", 1, 5000)]);
    bench.exits(1, "check past --max-lag 1000").expect_stdout("past the end");
    kafka.commit("old", &[("odd", 1, 0), ("odd", 2, 10)]);
    bench.exits(0, "check old --max-lag 100 --max-total-lag 100 --max-age 4d");
    bench.exits(1, "check old --max-lag 99");
    bench.exits(1, "check old --max-age 2d").expect_stdout("waited 3d");
    bench.exits(1, "check old --fail-on critical").expect_stdout("data-loss");

    bench.exits(3, "check old no-such-group --max-lag 100");
    bench.exits(3, "check old --match ^no-such --max-lag 100");
    bench.exits(3, "check old --topic no-such-topic --max-lag 100");
    assert!(!kafka.groups().contains_key("no-such-group"));
    assert!(!kafka.topics().contains(&"no-such-topic".to_owned()));
}

pub fn a_denied_topic(bench: &Bench) {
    let kafka = &bench.kafka;
    ["seen", "secret"].into_iter().for_each(|topic| bench.topic(topic, 1));
    kafka.produce("secret", 0, 1000);
    kafka.commit("two-topics", &[("seen", 0, 0), ("secret", 0, 0)]);
    let rights = [Resource::Topic("seen"), Resource::Group("two-topics")];
    kafka.allow("ci", &rights.map(|it| (Operation::Describe, it)));
    let ci = Laggard::as_user(kafka, "ci");
    let check = |args: &str| ci.run(&words(&format!("check {args} --max-lag 10")));
    check("two-topics --topic seen --topic secret").expect_code(3).expect_stdout("denied");
    check("two-topics --topic seen").expect_code(0);
    check("past").expect_code(3).expect_stdout("denied");

    let consumer = kafka.java_consumer(ConsumerSpec::new("two-topics", &["seen", "secret"]));
    consumer.wait_for_partitions(2);
    check("two-topics").expect_code(3).expect_stdout("denied");
}

pub fn a_stalled_partition(bench: &Bench) {
    bench.topic("poison", 2);
    let spec = ConsumerSpec::new("stalled", &["poison"]).stall_at(1, 6);
    let _consumer = bench.kafka.java_consumer(spec);
    // A few commits first, which show its habit.
    for end in 1..=6 {
        bench.kafka.produce("poison", 1, 1);
        rig::until("a commit", || bench.kafka.committed("stalled", "poison", 1) == Some(end));
    }
    let _traffic = bench.kafka.produce_steadily("poison", 40);
    bench
        .exits(1, "check stalled --require-progress --deadline 3m --for 2m")
        .expect_stdout("poison:1");
    bench.exits(1, "check stalled --deadline 3m --for 2m").expect_stdout("stalled: ");
}

pub fn a_leaderless_partition(bench: &Bench) {
    let kafka = &bench.kafka;
    kafka.create_topic_on("spread", &[&[1], &[2]]);
    kafka.commit("spread", &[("spread", 0, 0), ("spread", 1, 0)]);
    kafka.produce("spread", 0, 10);
    kafka.kill(2);
    bench.exits(3, "check spread --max-lag 10").expect_stdout("spread:1");
    bench.exits(1, "check spread --max-lag 9");
    bench.exits(3, "check spread --max-lag 10 --for 1s --deadline 2s");

    let gate = bench.spawn("check spread --max-lag 10 --for 2s --deadline 3m");
    gate.wait_for_stderr("spread:1");
    kafka.restart(2);
    gate.finish().expect_code(0);
}
