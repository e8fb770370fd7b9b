//! Real consumers that misbehave, and real ones that do not, side by side.
//!
//! | Variable | Effect |
//! |---|---|
//! | `LAGGARD_TEST_SEED` | Other rates, record sizes and commit intervals |
//! | `LAGGARD_TEST_HEALTHY_SECONDS` | How long the healthy workloads are watched |
//! | `LAGGARD_TEST_RECORDINGS` | A directory in which to keep the recordings |

mod healthy;
mod limited;
#[path = "../../cli/diagnose/replayed.rs"]
mod replayed;
mod sick;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

use rig::{Cluster, Consumer, ConsumerSpec, Process, SteadyProducer, Traffic};

use self::replayed::Replayed;
use crate::support::Laggard;

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect("a number"))
}

/// Makes workloads, each with a topic of its group's name, and keeps them running.
struct Stage<'a> {
    kafka: &'a Cluster,
    rng: RefCell<fastrand::Rng>,
    producers: RefCell<Vec<SteadyProducer>>,
    consumers: RefCell<Vec<Consumer>>,
}

impl<'a> Stage<'a> {
    fn new(kafka: &'a Cluster) -> Self {
        let rng = fastrand::Rng::with_seed(number("LAGGARD_TEST_SEED", 1)).into();
        Self { kafka, rng, producers: RefCell::default(), consumers: RefCell::default() }
    }

    fn rate(&self) -> u32 {
        self.rng.borrow_mut().u32(30..200)
    }

    /// Led by broker 1.
    fn topic(&self, name: &str, partitions: usize) {
        self.kafka.create_topic_on(name, &vec![&[1][..]; partitions]);
    }

    fn traffic(&self, name: &str, rate: u32) -> Traffic {
        Traffic::new(name, rate).record_bytes(self.rng.borrow_mut().usize(10..400))
    }

    fn produce(&self, traffic: Traffic) {
        self.producers.borrow_mut().push(self.kafka.start_traffic(traffic));
    }

    /// Returns the rate.
    fn busy_topic(&self, name: &str, partitions: usize) -> u32 {
        let rate = self.rate();
        self.topic(name, partitions);
        self.produce(self.traffic(name, rate));
        rate
    }

    fn spec(&self, name: &str) -> ConsumerSpec {
        let commit_ms = self.rng.borrow_mut().choice([300, 1000, 2000, 3000, 5000]).unwrap();
        ConsumerSpec::new(name, &[name]).set("auto.commit.interval.ms", commit_ms)
    }

    fn java(&self, spec: ConsumerSpec) -> Consumer {
        self.kafka.java_consumer(spec)
    }

    fn keep(&self, consumers: impl IntoIterator<Item = Consumer>) {
        self.consumers.borrow_mut().extend(consumers);
    }

    /// Java consumers, once they share the partitions evenly.
    fn members<const N: usize>(&self, spec: &ConsumerSpec, each: usize) -> [Consumer; N] {
        let members = [(); N].map(|()| self.java(spec.clone()));
        members.iter().for_each(|member| drop(member.wait_for_partitions(each)));
        members
    }
}

/// `laggard record`, running.
struct Recording {
    process: Process,
    path: PathBuf,
}

/// Also after a failure, when it is most wanted.
impl Drop for Recording {
    fn drop(&mut self) {
        if let Some(directory) = std::env::var_os("LAGGARD_TEST_RECORDINGS") {
            let kept = PathBuf::from(directory).join(self.path.file_name().unwrap());
            std::fs::copy(&self.path, kept).unwrap();
        }
    }
}

impl Recording {
    fn start(laggard: &Laggard, name: &str) -> Self {
        let process = laggard.spawn(&["record", name, "--interval", "1s"]);
        process.wait_for_stderr("recording to");
        Self { process, path: laggard.home().join(name) }
    }

    fn so_far(&self) -> Replayed {
        Replayed::open(&self.path)
    }

    /// Waits until the samples cover this many seconds.
    fn cover(&self, seconds: u64) {
        std::thread::sleep(Duration::from_secs(seconds));
        rig::until("more samples", || {
            std::thread::sleep(Duration::from_secs(1));
            self.so_far().watched_ms >= seconds as i64 * 1000
        });
    }

    fn finish(mut self) -> Replayed {
        self.process.interrupt();
        rig::until("the recorder to end", || !self.process.is_running());
        self.so_far()
    }
}
