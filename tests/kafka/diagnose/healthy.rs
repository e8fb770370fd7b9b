//! Workloads that must never raise a warning, or fail a gate.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use rig::{Cluster, ConsumerSpec, Join, Record};

use super::{Recording, Stage, number};
use crate::support::Laggard;

fn steady(stage: &Stage) {
    let kafka = stage.kafka;
    let every = |name, ms: u32| stage.spec(name).set("auto.commit.interval.ms", ms);
    for (name, spec) in [
        ("healthy.auto-commit", every("healthy.auto-commit", 5000)),
        ("healthy.once-a-minute", every("healthy.once-a-minute", 60_000)),
        ("healthy.commits-each-poll", stage.spec("healthy.commits-each-poll").commit_each_poll()),
        ("healthy.kip-848", stage.spec("healthy.kip-848").consumer_protocol()),
    ] {
        stage.busy_topic(name, 4);
        stage.keep(stage.members::<2>(&spec, 2));
    }
    let name = "healthy.librdkafka";
    stage.busy_topic(name, 3);
    stage.keep([kafka.librdkafka_consumer(every(name, 5000))]);

    let name = "healthy.steady-lag";
    let rate = stage.busy_topic(name, 2);
    let batching = stage.spec(name).set("fetch.min.bytes", 1 << 20).set("fetch.max.wait.ms", 3000);
    stage.keep([stage.java(batching.delay(Duration::from_secs(1) / (rate * 3)))]);

    for (name, commit_ms) in [("healthy.assign", 5000), ("healthy.assign-once-a-minute", 60_000)] {
        stage.busy_topic(name, 2);
        let assigned = ConsumerSpec::assigned(name, name, &[0, 1]);
        stage.keep([stage.java(assigned.set("auto.commit.interval.ms", commit_ms))]);
    }
    let name = "healthy.share";
    stage.busy_topic(name, 2);
    stage.keep([(); 2].map(|()| stage.java(ConsumerSpec::share(name, &[name]))));
    kafka.wait_for_state(name, "Stable");
}

fn quiet(stage: &Stage) {
    let kafka = stage.kafka;
    let name = "healthy.idle-topic";
    stage.topic(name, 2);
    kafka.produce(name, 0, 50);
    // Its second partition has no records, and so never gets a commit.
    let consumer = stage.java(stage.spec(name).commit_each_poll());
    consumer.wait_for_records(50);
    stage.keep([consumer]);

    // librdkafka's commit of each record rests before the markers and what was aborted.
    for (name, aborted) in [("healthy.marker-tail", 0), ("healthy.aborted-tail", 500)] {
        stage.topic(name, 1);
        let mut producer = kafka.transactional_producer(name);
        producer.begin();
        producer.produce(name, 0, 10);
        producer.commit();
        if aborted > 0 {
            producer.begin();
            producer.produce(name, 0, aborted);
            producer.abort();
        }
        stage.keep([kafka.librdkafka_consumer(stage.spec(name).commit_each_poll())]);
        rig::until("the commit", || kafka.committed(name, name, 0) == Some(10));
    }

    let name = "healthy.drained-and-closed";
    stage.topic(name, 1);
    kafka.produce(name, 0, 10);
    let member = kafka.join(Join::consumer(name, &[(name, &[0])]));
    member.commit(&[(name, 0, 10)]);
    member.leave();
}

/// Whether the test goes on after this long.
fn pause(stop: &Receiver<()>, ms: u64) -> bool {
    stop.recv_timeout(Duration::from_millis(ms)) == Err(RecvTimeoutError::Timeout)
}

type Script<'a> = Box<dyn FnOnce(Receiver<()>) + Send + 'a>;

fn uneven<'a>(stage: &Stage<'a>) -> Vec<Script<'a>> {
    let kafka = stage.kafka;
    let (bursty, period_ms) = ("healthy.bursts", stage.rng.borrow_mut().u64(6000..14_000));
    stage.topic(bursty, 2);
    let per_record = Duration::from_millis(period_ms / 2) / 1000;
    stage.keep([stage.java(stage.spec(bursty).set("max.poll.records", 20).delay(per_record))]);

    let transactional = "healthy.transactions";
    stage.topic(transactional, 2);
    stage.keep([stage.java(stage.spec(transactional).set("isolation.level", "read_committed"))]);
    let mut producer = kafka.transactional_producer(transactional);

    let compacted = "healthy.compacted";
    let settings = [
        ("cleanup.policy", "compact"),
        ("segment.ms", "2000"),
        ("min.cleanable.dirty.ratio", "0.01"),
    ];
    kafka.create_topic_with(compacted, 1, &settings);
    stage.keep([stage.java(stage.spec(compacted))]);

    vec![
        Box::new(move |stop| {
            while pause(&stop, period_ms) {
                (0..2).for_each(|partition| _ = kafka.produce(bursty, partition, 500));
            }
        }),
        Box::new(move |stop| {
            for round in 0.. {
                producer.begin();
                (0..2).for_each(|partition| producer.produce(transactional, partition, 40));
                let goes_on = pause(&stop, 3000);
                if round % 3 == 2 {
                    producer.abort()
                } else {
                    producer.commit()
                }
                if !goes_on {
                    break;
                }
            }
        }),
        Box::new(move |stop| {
            while pause(&stop, 500) {
                kafka.produce_records(compacted, 0, &vec![Record::sized(10).key("same"); 20]);
            }
        }),
    ]
}

/// Replaces each of three members once, when the watch has begun.
fn rolling<'a>(
    stage: &Stage<'a>,
    name: &str,
    kind: fn(ConsumerSpec, usize) -> ConsumerSpec,
) -> Script<'a> {
    let kafka = stage.kafka;
    stage.busy_topic(name, 6);
    let spec = stage.spec(name);
    let start = move |number| kafka.java_consumer(kind(spec.clone(), number));
    let mut members = [0, 1, 2].map(&start);
    members.iter().for_each(|member| drop(member.wait_for_partitions(2)));
    Box::new(move |stop| {
        for (number, member) in members.iter_mut().enumerate() {
            pause(&stop, 3000);
            member.close();
            pause(&stop, 3000);
            *member = start(number);
            member.wait_for_partitions(2);
        }
        while pause(&stop, 1000) {}
    })
}

#[test]
fn healthy_workloads_raise_no_warning_and_fail_no_gate() {
    let kafka = Cluster::builder().property("log.cleaner.backoff.ms", 1000).start();
    let stage = Stage::new(&kafka);
    steady(&stage);
    quiet(&stage);
    let mut scripts = uneven(&stage);
    scripts.extend([
        rolling(&stage, "healthy.rolling-eager", |spec, _| spec),
        rolling(&stage, "healthy.rolling-cooperative", |spec, _| spec.cooperative()),
        rolling(&stage, "healthy.rolling-kip-848", |spec, _| spec.consumer_protocol()),
        rolling(&stage, "healthy.static-restart", |spec, n| {
            spec.static_member(&format!("pod-{n}"))
        }),
        rolling(&stage, "healthy.static-restart-kip-848", |spec, n| {
            spec.consumer_protocol().static_member(&format!("pod-{n}"))
        }),
    ]);
    let laggard = Laggard::new(&kafka);
    let recording = Recording::start(&laggard, "healthy.lag");
    let seconds = number("LAGGARD_TEST_HEALTHY_SECONDS", 30);
    let gate = ["check", "--fail-on", "warning", "--require-progress", "--max-age", "3m"];
    let window = format!("{seconds}s");
    let mut throughout = laggard.spawn(&[&gate[..], &["--all-groups", "--for", &window]].concat());
    std::thread::scope(|scope| {
        let mut stops = Vec::new();
        for script in scripts {
            let (stop, stopped) = channel();
            stops.push(stop);
            scope.spawn(move || script(stopped));
        }
        recording.cover(seconds);
        let alarms = recording.finish().false_alarms();
        assert!(alarms.is_empty(), "{}", alarms.join("\n"));

        // A group that commits once a minute takes minutes to prove itself, and until then the
        // gate neither passes nor fails.
        if seconds >= 300 {
            throughout.finish_within(Duration::from_secs(2 * seconds)).expect_code(0);
        } else {
            throughout.interrupt();
            let verdict = throughout.finish();
            assert!(matches!(verdict.code, 0 | 3), "{verdict:?}");
            let groups = kafka.groups();
            let prompt = groups.keys().map(String::as_str).filter(|it| !it.ends_with("a-minute"));
            laggard.run(&gate.into_iter().chain(prompt).collect::<Vec<_>>()).expect_code(0);
        }
    });
}
