//! `check` and `wait` on real groups. The scenarios share one cluster and run side by side.

mod blind;
mod healthy;
mod waiting;

use rig::{Cluster, Finished, Process};

use crate::support::Laggard;

/// Only broker 1 coordinates groups, so that broker 2 can be stopped.
struct Bench {
    kafka: Cluster,
    laggard: Laggard,
}

impl Bench {
    fn topic(&self, name: &str, partitions: usize) {
        self.kafka.create_topic_on(name, &vec![&[1][..]; partitions]);
    }

    fn spawn(&self, line: &str) -> Process {
        self.laggard.spawn(&words(line))
    }

    #[track_caller]
    fn exits(&self, code: i32, line: &str) -> Finished {
        self.spawn(line).finish().expect_code(code)
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn gates_judge_real_groups() {
    let kafka = Cluster::builder().brokers(2).users(&["ci"]).authorizer().start();
    for partition in 0..kafka.partition_count("__consumer_offsets") {
        kafka.move_partition("__consumer_offsets", partition, &[1]);
    }
    let bench = &Bench { laggard: Laggard::new(&kafka), kafka };
    let scenarios = [
        blind::odd_offsets_and_missing_groups,
        blind::a_denied_topic,
        blind::a_stalled_partition,
        healthy::markers_and_open_transactions,
        healthy::workloads_pass_live_and_replayed,
        healthy::a_rolling_restart,
        waiting::caught_up_and_then_drained,
        waiting::stable_and_then_empty,
    ];
    std::thread::scope(|scope| {
        scenarios.into_iter().for_each(|it| _ = scope.spawn(move || it(bench)))
    });
    blind::a_leaderless_partition(bench);
}
