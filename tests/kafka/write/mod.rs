//! Every write, judged by real brokers, real consumers and Kafka's own script.

mod guards;
mod kinds;
mod promises;
mod races;
mod script;
mod seek;

use std::thread;

use rig::{Cluster, Finished, Join, Record, now_ms};

use crate::support::Laggard;

const MINUTE: i64 = 60_000;

trait Words {
    /// Runs a command line, split as a shell would.
    fn line(&self, line: &str) -> Finished;
    fn start(&self, line: &str) -> rig::Process;
}

impl Words for Laggard {
    #[track_caller]
    fn line(&self, line: &str) -> Finished {
        self.start(line).finish()
    }

    fn start(&self, line: &str) -> rig::Process {
        // On a loaded machine, a read that timed out would only add a watch or blank a value.
        let words = shlex::split(&format!("{line} --timeout 2m")).expect("balanced quotes");
        self.spawn(&words.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

/// Runs scenarios that mostly wait side by side, on one cluster.
fn side_by_side(kafka: &Cluster, scenarios: &[fn(&Cluster)]) {
    thread::scope(|scope| {
        for scenario in scenarios {
            scope.spawn(move || scenario(kafka));
        }
    });
}

/// Makes a group whose consumer committed these offsets on a topic's partitions, and left.
fn left_at(kafka: &Cluster, group: &str, topic: &str, offsets: &[i64]) {
    let rows: Vec<_> = (0..).zip(offsets).map(|(partition, &at)| (topic, partition, at)).collect();
    let member = kafka.join(Join::consumer(group, &[(topic, &[0])]));
    member.commit(&rows);
    member.leave();
}

/// A group's commits, in the order of their partitions.
fn offsets(kafka: &Cluster, group: &str) -> Vec<i64> {
    kafka.commits(group).into_values().collect()
}

/// 100 records to a partition, a minute apart and ending a minute ago. Returns the first's time.
fn timed_topic(kafka: &Cluster, topic: &str, partitions: i32) -> i64 {
    let first = now_ms() - 100 * MINUTE;
    kafka.create_topic(topic, partitions);
    let records: Vec<_> = (0..100).map(|n| Record::sized(10).at(first + n * MINUTE)).collect();
    for partition in 0..partitions {
        kafka.produce_records(topic, partition, &records);
    }
    first
}

fn instant(time_ms: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(time_ms).unwrap())
}
