//! What must never fail.

use rig::ConsumerSpec;

use super::{Bench, words};
use crate::support::Laggard;

pub fn markers_and_open_transactions(bench: &Bench) {
    let kafka = &bench.kafka;
    bench.topic("ledger", 1);
    let mut producer = kafka.transactional_producer("ledger");
    producer.begin();
    producer.produce("ledger", 0, 10);
    producer.commit();
    producer.begin();
    producer.produce("ledger", 0, 5);
    producer.abort();
    kafka.commit("one-short", &[("ledger", 0, 9)]);
    kafka.commit("read-all", &[("ledger", 0, 10)]);
    bench.exits(1, "check one-short --max-lag 0");
    bench.exits(0, "check read-all --max-lag 0 --max-age 0s --require-progress");
    bench.exits(0, "wait read-all --caught-up --drained --quiet-for 1s");

    producer.begin();
    producer.produce("ledger", 0, 1000);
    bench.exits(1, "check read-all --max-lag 0").expect_stdout("open transaction");
    bench.exits(0, "check read-all --max-lag 0 --isolation read-committed");
    let wait = bench.spawn("wait read-all --drained --quiet-for 0s --deadline 3m");
    wait.wait_for_stderr("open transaction");
    producer.abort();
    wait.finish().expect_code(0);
}

pub fn workloads_pass_live_and_replayed(bench: &Bench) {
    let kafka = &bench.kafka;
    bench.topic("busy", 2);
    bench.topic("idle", 1);
    bench.topic("left", 1);
    kafka.produce("left", 0, 100_000);
    kafka.commit("ok-moved-on", &[("left", 0, 0)]);
    let _traffic = kafka.produce_steadily("busy", 40);
    let sawtooth = ConsumerSpec::new("ok-sawtooth", &["busy"]).set("auto.commit.interval.ms", 5000);
    let newer = ConsumerSpec::new("ok-848", &["busy", "idle"]).consumer_protocol();
    let consumers = [
        kafka.java_consumer(sawtooth),
        kafka.java_consumer(ConsumerSpec::new("ok-moved-on", &["busy", "idle"])),
        kafka.java_consumer(ConsumerSpec::assigned("ok-assigned", "busy", &[0, 1])),
        kafka.librdkafka_consumer(newer.commit_each_poll()),
    ];
    consumers.iter().for_each(|consumer| consumer.wait_for_records(1));
    bench.exits(0, "wait --match ^ok- --caught-up --deadline 3m");

    let mut recorder = bench.spawn("record ok.lag --match ^ok- --interval 1s");
    let gate = "check --match ^ok- --max-lag 5000 --max-age 3m --require-progress --fail-on warning \
                --deadline 3m";
    bench.exits(0, &format!("{gate} --for 15s --junit ok.xml")).expect_stdout("ok-assigned");
    let junit = std::fs::read_to_string(bench.laggard.home().join("ok.xml")).unwrap();
    assert!(junit.contains(r#"tests="21" failures="0" errors="0""#), "{junit}");

    recorder.interrupt();
    recorder.finish();
    let recording = bench.laggard.home().join("ok.lag");
    let offline = Laggard::unconnected().args(&["--replay", recording.to_str().unwrap()]);
    offline.run(&words("check --match ^ok- --max-lag 5000 --max-age 3m --for 1s")).expect_code(0);
    offline.run(&words("check ok-assigned --min-members 1")).expect_code(1);
}

pub fn a_rolling_restart(bench: &Bench) {
    let kafka = &bench.kafka;
    bench.topic("rolled", 2);
    let start = || kafka.java_consumer(ConsumerSpec::new("rolling", &["rolled"]).cooperative());
    let old = [start(), start()];
    bench.exits(0, "wait rolling --stable --members 2 --deadline 3m");

    let gate = bench.spawn("check rolling --stable --min-members 2 --for 10s --deadline 3m");
    let strict = bench.spawn("check rolling --max-rebalances 0 --for 2m --deadline 3m");
    gate.wait_for_stderr("laggard: ");
    strict.wait_for_stderr("held for");
    let _new = old.map(|consumer| {
        let successor = start();
        consumer.close();
        successor
    });
    strict.finish().expect_code(1).expect_stdout("rebalance");
    gate.finish().expect_code(0);
}
