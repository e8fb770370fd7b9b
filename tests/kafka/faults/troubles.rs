//! The faults. Each one is healed again before it returns.

use std::time::Duration;

use rig::{Action, Cluster, until};

use super::ledger::Ledger;
use super::scene::{self, GROUPS_RIGHT, REPLICAS, STILL_TOPIC_RIGHT, USER};

type Trouble = fn(&Stage);

pub const ALL: [(&str, Trouble); 8] = [
    ("rolling restart", rolling_restart),
    ("killed broker", killed_broker),
    ("frozen broker", frozen_broker),
    ("moved leaders and coordinators", moves),
    ("recreated and grown topic", recreated_topic),
    ("withdrawn rights", withdrawn_rights),
    ("own client throttled", throttled),
    ("replies cut", cut_replies),
];

pub struct Stage<'a> {
    pub kafka: &'a Cluster,
    pub ledger: &'a Ledger,
    pub round: usize,
    /// How long each state lasts, at least.
    pub hold: Duration,
}

impl Stage<'_> {
    /// Never broker 1, without which the controller could not react.
    fn victim(&self) -> i32 {
        2 + self.round as i32 % 2
    }

    fn linger(&self) {
        std::thread::sleep(self.hold);
    }

    /// Makes sure that a fault was really met.
    fn wait_until_noticed(&self) {
        let before = self.ledger.tally().watch.partial;
        until("the watch to report the fault", || self.ledger.tally().watch.partial > before);
    }

    fn wait_until_fenced(&self) {
        until("the broker to be fenced", || !self.kafka.live_brokers().contains(&self.victim()));
    }
}

fn rolling_restart(stage: &Stage) {
    for id in stage.kafka.broker_ids() {
        stage.kafka.restart(id);
        stage.kafka.wait_until_in_sync();
    }
}

fn killed_broker(stage: &Stage) {
    stage.kafka.kill(stage.victim());
    stage.wait_until_fenced();
    stage.linger();
    stage.kafka.restart(stage.victim());
}

/// It wakes up deposed, and does not know it at first.
fn frozen_broker(stage: &Stage) {
    stage.kafka.freeze(stage.victim());
    stage.wait_until_fenced();
    stage.linger();
    stage.kafka.thaw(stage.victim());
}

fn moves(stage: &Stage) {
    // The second pass puts every broker back in charge of its own partition.
    for shift in [1, 0] {
        for topic in ["still", "busy", "__consumer_offsets"] {
            for partition in 0..3 {
                stage.kafka.move_partition(
                    topic,
                    partition,
                    REPLICAS[(partition as usize + shift) % 3],
                );
            }
        }
        stage.linger();
    }
}

fn recreated_topic(stage: &Stage) {
    let kafka = stage.kafka;
    kafka.delete_topic("churn");
    until("the topic's commits to be dropped", || kafka.commits("churned").is_empty());
    stage.linger();
    assert!(!kafka.topics().contains(&"churn".into()), "a reader brought the topic back");
    scene::create_churn(kafka);
    stage.linger();
    kafka.add_partitions("churn", 2);
    scene::fill_churn(kafka, 1);
}

fn withdrawn_rights(stage: &Stage) {
    stage.kafka.revoke(USER, &[GROUPS_RIGHT]);
    stage.wait_until_noticed();
    stage.linger();
    stage.kafka.allow(USER, &[GROUPS_RIGHT]);

    stage.kafka.revoke(USER, &[STILL_TOPIC_RIGHT]);
    stage.wait_until_noticed();
    stage.linger();
    stage.kafka.allow(USER, &[STILL_TOPIC_RIGHT]);
}

fn throttled(stage: &Stage) {
    let set = |limit| stage.kafka.set_quota(&[("user", Some(USER))], "request_percentage", limit);
    set(Some(0.01));
    stage.wait_until_noticed();
    stage.linger();
    set(None);
}

fn cut_replies(stage: &Stage) {
    let proxy = stage.kafka.proxy_of("USERS");
    proxy.intercept(|_| Action::CutReply);
    stage.wait_until_noticed();
    let random = std::sync::Mutex::new(fastrand::Rng::with_seed(stage.round as u64));
    proxy.intercept(move |request| {
        let one_in = if request.api == rig::ApiKey::OffsetCommit { 2 } else { 12 };
        if random.lock().unwrap().u8(..one_in) == 0 { Action::CutReply } else { Action::Pass }
    });
    stage.linger();
    stage.linger();
    proxy.pass_everything();
}
