//! One scenario or more for each finding. Each is set up healthy, and goes wrong on cue.

use std::sync::mpsc;
use std::time::Duration;

use rig::{Action, ApiKey, Cluster, ConsumerSpec, Record, Traffic, now_ms};

use super::{Recording, Stage};
use crate::support::{Laggard, items};

/// Called on cue, and dropped when the test ends.
type Cue<'a> = Box<dyn FnMut() + 'a>;

const FOR_GOOD: Duration = Duration::from_secs(900);

fn at_rate(per_second: f64) -> Duration {
    Duration::from_secs_f64(1.0 / per_second)
}

fn small_batches(spec: ConsumerSpec) -> ConsumerSpec {
    spec.set("max.poll.records", 5)
}

fn load<'a>(stage: &'a Stage) -> Vec<Cue<'a>> {
    let kafka = stage.kafka;
    let slow = |name: &'static str, is_java: bool| -> Cue<'a> {
        let rate = f64::from(stage.busy_topic(name, 2));
        let consumer = match is_java {
            true => stage.java(small_batches(stage.spec(name))),
            false => kafka.librdkafka_consumer(stage.spec(name)),
        };
        let share = stage.rng.borrow_mut().f64() * 0.3 + 0.3;
        Box::new(move || consumer.set_delay(at_rate(rate * share)))
    };

    let (name, rate) = ("traffic-spike.sixfold", stage.rate());
    stage.topic(name, 2);
    let spiking = kafka.start_traffic(stage.traffic(name, rate));
    stage.keep([stage.java(small_batches(stage.spec(name)).delay(at_rate(f64::from(rate) * 2.5)))]);

    let (name, hot_rate) = ("hot-partition.one-key", stage.rate());
    stage.topic(name, 3);
    stage.produce(stage.traffic(name, hot_rate).partitions(&[0, 1, 1, 1, 1, 1, 1, 1, 1, 2]));
    let skewed = stage.members::<3>(&small_batches(stage.spec(name)), 1);

    let name = "throttled.fetch-quota";
    stage.topic(name, 1);
    stage.produce(Traffic::new(name, 150).record_bytes(1000));
    stage.keep([stage.java(stage.spec(name).client_id("limited"))]);

    let name = "broker-bound.slow-link";
    kafka.create_topic_on(name, &[&[1], &[2], &[1], &[2]]);
    stage.produce(stage.traffic(name, stage.rate() + 40));
    let through_proxy = (stage.spec(name).set("bootstrap.servers", kafka.bootstrap_of("PROXIED")))
        .set("max.partition.fetch.bytes", 100);
    stage.keep(stage.members::<2>(&through_proxy, 2));

    vec![
        slow("falling-behind.java", true),
        slow("falling-behind.librdkafka", false),
        Box::new(move || spiking.set_rate(rate * 6)),
        Box::new(move || {
            skewed.iter().for_each(|it| it.set_delay(at_rate(f64::from(hot_rate) * 0.35)))
        }),
        Box::new(|| {
            kafka.set_quota(&[("client-id", Some("limited"))], "consumer_byte_rate", Some(50_000.0))
        }),
        Box::new(|| {
            kafka.proxy().intercept(|seen| match (seen.broker, seen.api) {
                (2, ApiKey::Fetch) => Action::Delay(Duration::from_millis(400)),
                _ => Action::Pass,
            });
        }),
    ]
}

fn stalls<'a>(stage: &'a Stage) -> Vec<Cue<'a>> {
    let kafka = stage.kafka;
    let poisoned = |name: &'static str, partitions: usize| -> Cue<'a> {
        stage.topic(name, partitions);
        let consumer = stage.java(stage.spec(name).stall_at(0, 5));
        kafka.produce(name, 0, 5);
        consumer.wait_for_records(5);
        stage.keep([consumer]);
        Box::new(move || stage.produce(stage.traffic(name, stage.rate())))
    };
    let one_of_two = |name: &'static str,
                      spec: fn(ConsumerSpec) -> ConsumerSpec,
                      hangs: bool|
     -> Cue<'a> {
        stage.busy_topic(name, 4);
        let members = stage.members::<2>(&spec(stage.spec(name)), 2);
        Box::new(move || if hangs { members[0].set_delay(FOR_GOOD) } else { members[0].pause() })
    };

    let name = "stopped.closed";
    stage.busy_topic(name, 2);
    let stopping = stage.java(stage.spec(name));

    let name = "open-transaction.left-open";
    stage.topic(name, 1);
    let mut producer = kafka.transactional_producer("nightly-load");
    producer.begin();
    producer.produce(name, 0, 20);
    producer.commit();
    stage.keep([stage.java(stage.spec(name).set("isolation.level", "read_committed"))]);

    vec![
        poisoned("partition-stalled.one-of-three", 3),
        poisoned("partition-stalled.the-only-one", 1),
        one_of_two("member-stalled.hangs", |spec| spec, true),
        one_of_two("member-stalled.paused-kip-848", ConsumerSpec::consumer_protocol, false),
        Box::new(move || stopping.close()),
        Box::new(move || {
            producer.begin();
            producer.produce(name, 0, 1000);
        }),
    ]
}

fn rebalances<'a>(stage: &'a Stage) -> Vec<Cue<'a>> {
    let kafka = stage.kafka;
    let stuck = |name: &'static str, spec: fn(ConsumerSpec) -> ConsumerSpec| -> Cue<'a> {
        stage.topic(name, 2);
        let spec = spec(stage.spec(name)).set("max.poll.interval.ms", FOR_GOOD.as_millis());
        let [busy] = stage.members(&spec.clone().delay(FOR_GOOD), 2);
        Box::new(move || {
            kafka.produce(name, 0, 1);
            busy.first_record();
            stage.keep([stage.java(spec.clone())]);
        })
    };

    let name = "rebalance-storm.crash-loop";
    stage.busy_topic(name, 4);
    stage.keep([stage.java(stage.spec(name))]);
    let (client, flapper) = ((**kafka).clone(), stage.spec(name).client_id("flapper"));
    let mut stops = Vec::new();

    let name = "poll-timeout-loop.long-batch";
    stage.topic(name, 1);
    let looping =
        stage.spec(name).set("max.poll.interval.ms", 4000).hang_at(0, 5, Duration::from_secs(6));
    kafka.produce(name, 0, 5);
    let consumer = stage.java(looping);
    rig::until("a commit", || kafka.committed(name, name, 0) == Some(5));
    stage.keep([consumer]);

    vec![
        stuck("rebalance-stuck.classic", |spec| spec),
        stuck("rebalance-stuck.kip-848", ConsumerSpec::consumer_protocol),
        Box::new(move || stage.produce(stage.traffic(name, stage.rate()))),
        Box::new(move || {
            let (stop, stopped) = mpsc::channel::<()>();
            let (client, flapper) = (client.clone(), flapper.clone());
            stops.push(stop);
            std::thread::spawn(move || {
                let goes_on = || {
                    stopped.recv_timeout(Duration::from_secs(2))
                        == Err(mpsc::RecvTimeoutError::Timeout)
                };
                while goes_on() {
                    let _consumer = client.librdkafka_consumer(flapper.clone());
                    goes_on();
                }
            });
        }),
    ]
}

fn offsets<'a>(stage: &'a Stage) -> Vec<Cue<'a>> {
    let kafka = stage.kafka;
    // A member keeps these groups from expiring, which takes a minute on this cluster.
    let member_at = |name: &'static str, commit: i64| {
        let member = kafka.join(rig::Join::consumer(name, &[(name, &[0])]));
        member.commit(&[(name, 0, commit)]);
        member
    };
    let drained = |name: &'static str| {
        stage.topic(name, 1);
        kafka.produce(name, 0, 100);
        member_at(name, 100)
    };
    let (rewinding, overshooting) =
        (drained("rewind.late-commit"), drained("commit-past-end.bad-seek"));
    drained("data-loss.deleted");
    let risky = "retention-risk.old-backlog";
    kafka.create_topic_with(risky, 1, &[("retention.ms", "3600000")]);
    kafka.commit(risky, &[(risky, 0, 0)]);

    let name = "no-commits.turned-off";
    stage.busy_topic(name, 2);
    let silent = stage.spec(name).never_commit();

    vec![
        Box::new(move || rewinding.commit(&[("rewind.late-commit", 0, 20)])),
        Box::new(move || overshooting.commit(&[("commit-past-end.bad-seek", 0, 5000)])),
        Box::new(|| {
            kafka.produce("data-loss.deleted", 0, 900);
            kafka.delete_records("data-loss.deleted", 0, 800);
        }),
        Box::new(move || {
            kafka.produce_records(
                risky,
                0,
                &vec![Record::sized(10).at(now_ms() - 50 * 60_000); 10],
            );
        }),
        Box::new(move || stage.keep([stage.java(silent.clone())])),
    ]
}

/// These are so from the start.
fn standing(stage: &Stage) {
    let kafka = stage.kafka;
    let name = "offsets-expiring.emptied";
    stage.topic(name, 1);
    kafka.produce(name, 0, 10);
    let consumer = stage.java(stage.spec(name));
    consumer.wait_for_records(10);
    consumer.close();

    let name = "idle-members.one-too-many";
    stage.busy_topic(name, 1);
    stage.keep([stage.java(stage.spec(name)), stage.java(stage.spec(name))]);

    let topics = ["small-1", "small-2", "small-3"];
    topics.iter().for_each(|topic| stage.topic(topic, 3));
    let ranged = ConsumerSpec::new("unbalanced.range", &topics);
    stage.keep([stage.java(ranged.clone()), stage.java(ranged)]);

    let name = "abandoned-topic.resubscribed";
    stage.topic(name, 1);
    kafka.commit(name, &[("idle-members.one-too-many", 0, 0)]);
    stage.keep([stage.java(stage.spec(name))]);
}

#[test]
fn each_finding_is_the_top_one_of_its_own_scenario() {
    let builder = Cluster::builder().brokers(2).proxied();
    let kafka = builder
        .property("offsets.retention.minutes", 1)
        .property("offsets.retention.check.interval.ms", 3_600_000)
        .start();
    let stage = Stage::new(&kafka);
    standing(&stage);
    let mut cues: Vec<_> =
        [load, stalls, rebalances, offsets].iter().flat_map(|scenes| scenes(&stage)).collect();
    let laggard = Laggard::new(&kafka);
    let recording = Recording::start(&laggard, "findings.lag");
    recording.cover(6);
    kafka.join(rig::Join::consumer("healthy.cue", &[]));
    cues.iter_mut().for_each(|cue| cue());

    // Each look replays the whole recording, and no rebalance is stuck before 20 s.
    std::thread::sleep(Duration::from_secs(18));
    rig::eventually("every finding", || {
        std::thread::sleep(Duration::from_secs(4));
        let so_far = recording.so_far();
        let delays = so_far.delays_ms();
        if delays.values().all(Option::is_some) { Ok(()) } else { Err(format!("{delays:?}")) }
    });
    let replayed = recording.finish();
    println!("{:#?}\n{}", replayed.delays_ms(), replayed.false_alarms().join("\n"));
    assert_eq!(replayed.delays_ms().len(), 25);

    // A run that begins in the middle of the incident has the offsets log to go by.
    let late = [
        "partition-stalled.one-of-three",
        "member-stalled.hangs",
        "stopped.closed",
        "open-transaction.left-open",
        "poll-timeout-loop.long-batch",
        "rebalance-storm.crash-loop",
    ];
    let document =
        laggard.json_until(&[&["diagnose", "--for", "7s"], &late[..]].concat(), |document| {
            late.iter().all(|&group| {
                let top =
                    items(&document["findings"]).iter().find(|finding| finding["group"] == group);
                top.is_some_and(|top| group.starts_with(top["id"].as_str().unwrap()))
            })
        });
    assert!(document.to_string().contains("nightly-load"), "{document:#}");
}
