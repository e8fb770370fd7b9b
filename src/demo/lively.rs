//! The cluster behind `--demo`: a shop's healthy and sick groups, of every kind.

use super::flow::{DAY, HOUR, MINUTE, Ms, SECOND};
use super::offsets_log::partition_of;
use super::{Commit, Flow, Group, Member, Scenario, Topic};

const QUOTA_BYTES_PER_SECOND: f64 = 512.0 * 1024.0;
const CLICK_BYTES: usize = 1000;

impl Scenario {
    pub fn lively() -> Self {
        let shop = Self::new(3)
            .topic(busy("orders", 12, 40.0))
            .topic(busy("payments", 6, 55.0))
            .topic(busy("clicks", 6, 340.0).record_bytes(CLICK_BYTES).retention(3 * DAY))
            .topic(busy("inventory", 8, 25.0))
            .topic(busy("emails", 4, 50.0))
            .topic(busy("shipments", 6, 12.0))
            .topic(busy("thumbnails", 3, 8.0))
            .topic(busy("audit", 3, 6.0).retention(6 * HOUR))
            .topic(Topic::new("prices", 3).flows(|it| Flow::burst(800 + 37 * i64::from(it), -HOUR)))
            .client_quota("recommender", "consumer_byte_rate", QUOTA_BYTES_PER_SECOND);
        let groups = shop.healthy_groups().into_iter().chain(shop.sick_groups());
        groups.fold(shop, Self::group)
    }

    fn healthy_groups(&self) -> [Group; 8] {
        let workers =
            (1..=2).fold(Group::foreign("connect-cluster", "connect"), |group, number| {
                let worker =
                    Member::new(&format!("connect-{number}"), []).raw(b"\0\x02", b"\0\x02");
                group.member(worker.host(&format!("10.2.9.{number}")))
            });
        let checkout = Group::classic("checkout").assignor("cooperative-sticky");
        let sink = Group::classic("connect-s3-orders");
        [
            self.keeping_up(checkout.generation(17, -5 * HOUR), 3, "payments", SECOND),
            self.keeping_up(sink.generation(4, -2 * DAY), 2, "orders", 5 * SECOND),
            self.keeping_up(
                Group::consumer("search-indexer").generation(23, -3 * HOUR),
                4,
                "inventory",
                SECOND,
            ),
            self.keeping_up(
                Group::streams("fraud-scoring").generation(9, -7 * HOUR),
                3,
                "payments",
                2 * SECOND,
            ),
            self.keeping_up(
                Group::share("thumbnailer").generation(6, -9 * HOUR),
                3,
                "thumbnails",
                SECOND,
            ),
            self.keeping_up(Group::standalone("flink-sessions"), 0, "clicks", 3 * SECOND),
            self.keeping_up(
                Group::classic("price-cache").generation(2, -DAY),
                1,
                "prices",
                5 * SECOND,
            ),
            workers.generation(5, -2 * DAY),
        ]
    }

    fn sick_groups(&self) -> [Group; 8] {
        let stopped = |name, topic, since: Ms| {
            let commits = self.on_each(topic, |_| Commit::trailing(SECOND).until(since - SECOND));
            Group::classic(name).generation(8, since).commits(topic, commits)
        };
        // `speed` is relative to the input, and `age` is that of the first unread record.
        let paced = |group: Group, members, topic, speed: f64, age: Ms| {
            let commits =
                self.on_each(topic, |flow| Commit::paced(flow.at(-age), mean_rate(flow) * speed));
            staffed(group, members, topic).commits(topic, commits)
        };
        // Each broker leads two partitions of the topic.
        let allowed = QUOTA_BYTES_PER_SECOND / (2 * (CLICK_BYTES + 20)) as f64;
        let throttled = self.on_each("clicks", |flow| Commit::paced(flow.at(-4 * MINUTE), allowed));
        let orders = Group::classic("orders-svc").generation(41, -6 * HOUR);
        let storm = Group::classic("inventory-sync").generation(361, -8 * MINUTE);
        [
            self.keeping_up(orders, 4, "orders", SECOND).commit(
                "orders",
                7,
                Commit::trailing(SECOND).until(-41 * MINUTE),
            ),
            paced(
                Group::classic("billing").generation(12, -4 * HOUR),
                2,
                "payments",
                0.6,
                6 * MINUTE,
            ),
            paced(
                Group::consumer("mailer").generation(14, -12 * MINUTE),
                4,
                "emails",
                2.2,
                9 * MINUTE,
            ),
            paced(storm.churning(8 * SECOND), 4, "inventory", 0.7, 2 * MINUTE),
            staffed(Group::classic("recommender").generation(6, -3 * HOUR), 3, "clicks")
                .commits("clicks", throttled),
            stopped("warehouse-loader", "shipments", -2 * HOUR),
            stopped("audit-archiver", "audit", -9 * HOUR),
            staffed(Group::classic("tracking-beta").generation(2, -50 * MINUTE), 2, "shipments"),
        ]
    }

    fn keeping_up(&self, group: Group, members: usize, topic: &str, commit_interval: Ms) -> Group {
        let commits = self.on_each(topic, |_| Commit::trailing(150).every(commit_interval));
        staffed(group, members, topic).commits(topic, commits)
    }

    fn on_each(&self, topic: &str, commit: impl Fn(&Flow) -> Commit) -> Vec<Commit> {
        self.topics[topic].partitions.iter().map(|partition| commit(&partition.flow)).collect()
    }
}

/// Nine days old, with partitions that differ a little in rate.
fn busy(name: &str, partitions: usize, per_second: f64) -> Topic {
    let mut random = fastrand::Rng::with_seed(partition_of(name) as u64);
    let flow = |_| {
        let rate = per_second * (0.9 + 0.2 * random.f64());
        Flow::steady((rate * (9 * DAY / SECOND) as f64) as i64, rate).swinging(0.12)
    };
    Topic::new(name, partitions).flows(flow).retention(7 * DAY)
}

fn mean_rate(flow: &Flow) -> f64 {
    (flow.at(0) - flow.at(-HOUR)) as f64 / 3600.0
}

/// Adds members that are named as Java's consumers are.
fn staffed(group: Group, members: usize, topic: &str) -> Group {
    let name = group.name.clone();
    let subnet = partition_of(&name);
    let mut random = fastrand::Rng::with_seed(subnet as u64);
    (0..members).fold(group, |group, number| {
        let id = format!("{name}-{:08x}-{:04x}", random.u32(..), random.u16(..));
        let host = format!("10.2.{subnet}.{}", 11 + number * 3);
        group.member(Member::new(&id, [topic]).client(&name).host(&host))
    })
}
