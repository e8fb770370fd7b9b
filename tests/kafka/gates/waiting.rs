//! Each goal of `wait`.

use rig::ConsumerSpec;

use super::Bench;

pub fn caught_up_and_then_drained(bench: &Bench) {
    let kafka = &bench.kafka;
    bench.topic("flowing", 1);
    kafka.produce("flowing", 0, 500);
    kafka.commit("behind", &[("flowing", 0, 0)]);
    let traffic = kafka.produce_steadily("flowing", 100);
    bench.exits(1, "wait behind --caught-up --deadline 1s");

    // It gets no further than the end at the start, while the end moves on.
    let wait = bench.spawn("wait behind --caught-up --deadline 3m");
    wait.wait_for_stderr("left on flowing:0");
    let end = kafka.end("flowing", 0);
    rig::until("more traffic", || kafka.end("flowing", 0) > end + 50);
    kafka.commit("behind", &[("flowing", 0, end)]);
    wait.finish().expect_code(0);

    let _consumer = kafka.java_consumer(ConsumerSpec::new("behind", &["flowing"]));
    let wait = bench.spawn("wait behind --drained --quiet-for 8s --deadline 3m");
    bench.exits(0, "wait behind --caught-up --deadline 3m");
    drop(traffic);
    wait.finish().expect_code(0);
    assert_eq!(kafka.committed("behind", "flowing", 0), Some(kafka.end("flowing", 0)));
}

pub fn stable_and_then_empty(bench: &Bench) {
    let kafka = &bench.kafka;
    bench.topic("deployed", 2);
    let wait = bench.spawn("wait deployed --stable --members 2 --deadline 3m");
    wait.wait_for_stderr("does not exist");
    let start =
        || kafka.java_consumer(ConsumerSpec::new("deployed", &["deployed"]).consumer_protocol());
    let consumers = [start(), start()];
    wait.finish().expect_code(0).expect_stdout("Stable with 2 members");

    let wait = bench.spawn("wait deployed --empty --deadline 3m");
    wait.wait_for_stderr("2 members");
    consumers.iter().for_each(|consumer| consumer.close());
    wait.finish().expect_code(0);
    assert_eq!(kafka.groups()["deployed"], "Empty");
}
