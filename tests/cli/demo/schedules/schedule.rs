//! A cluster whose true numbers never change, and what goes wrong with it, from a seed.

use std::time::Duration;

use fastrand::Rng;
use laggard::demo::Call;

use crate::support::*;

pub const END: i64 = 1000;
pub const PARTITIONS: i32 = 4;
/// `sick` is this far behind on one partition. No other lag comes near it.
const SICK_LAG: i64 = 700;
pub const GROUPS: [&str; 5] = ["healthy", "idle", "modern", "rebalancing", "sick"];

#[derive(Clone, Debug)]
pub struct Schedule {
    release: Release,
    /// The brokers in the bootstrap list.
    pub seeds: Vec<i32>,
    /// Each happens just before the request of that number, counted from the command's start.
    events: Vec<(usize, Event)>,
}

#[derive(Clone, Debug)]
enum Event {
    Inject(Trouble),
    Heal,
    MoveLeader(&'static str, i32, Option<i32>),
    MoveCoordinator(&'static str, Option<i32>),
    /// The broker dies, and the others take over.
    FailOver(i32),
    /// A consumer starts in `idle`.
    Join,
}

/// Only groups with members read `live`. Kafka hides a denied topic's commits without a trace, so
/// only a member's assignment can give it away.
pub fn topic_of(group: &str) -> &'static str {
    if matches!(group, "idle" | "rebalancing") { "other" } else { "live" }
}

pub fn true_commit(group: &str, partition: i32) -> i64 {
    let lag = if (group, partition) == ("sick", 2) { SICK_LAG } else { group.len() as i64 };
    END - lag - i64::from(partition)
}

impl Schedule {
    pub fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let release = pick(
            random,
            &[Release::V2_1, Release::V2_8, Release::V3_9, Release::V4_4, Release::V4_4],
        );
        let seeds = pick(random, &[&[1][..], &[2], &[3, 1], &[1, 2, 3]]).to_vec();
        let when = |random: &mut Rng| if random.bool() { 0 } else { random.usize(..30) };
        let events = (0..random.usize(1..=4)).map(|_| (when(random), event(random))).collect();
        Self { release, seeds, events }
    }

    /// A fresh cluster, on which the schedule starts with the first request.
    pub fn start(&self) -> Sim {
        let modern = if self.release == Release::V4_4 { Group::consumer } else { Group::classic };
        let groups = GROUPS.map(|name| {
            let topic = topic_of(name);
            let group = match name {
                "idle" => Group::classic(name),
                "modern" => modern(name).consumers(2, [topic]),
                "rebalancing" => {
                    Group::classic(name).consumers(2, [topic]).state("PreparingRebalance")
                }
                _ => Group::classic(name).consumers(2, [topic]),
            };
            group.commits(topic, (0..PARTITIONS).map(|partition| true_commit(name, partition)))
        });
        let topic = |name| Topic::new(name, PARTITIONS as usize).records(END);
        let cluster =
            Scenario::new(3).release(self.release).topic(topic("live")).topic(topic("other"));
        let sim = Sim::start(groups.into_iter().fold(cluster, Scenario::group));
        let (events, mut requests) = (self.events.clone(), 0);
        sim.on_request(move |_: &Call, cluster| {
            events
                .iter()
                .filter(|(at, _)| *at == requests)
                .for_each(|(_, event)| event.happen(cluster));
            requests += 1;
        });
        sim
    }
}

/// From the next request on, nothing is wrong and nothing more happens.
pub fn mend(sim: &Sim) {
    sim.clear_hooks();
    sim.change(|cluster| {
        cluster.heal();
        cluster.stop("idle");
        for (topic, partitions) in
            [("live", PARTITIONS), ("other", PARTITIONS), ("__consumer_offsets", 50)]
        {
            for partition in 0..partitions {
                cluster.partition_mut(topic, partition).leader.get_or_insert(1);
            }
        }
    });
}

impl Event {
    fn happen(&self, cluster: &mut Scenario) {
        // Nothing moves to a broker that has left.
        let alive =
            |to: &Option<i32>| to.map(|id| if cluster.registered().contains(&id) { id } else { 1 });
        match self {
            Self::Inject(trouble) => cluster.inject(trouble.clone()),
            Self::Heal => cluster.heal(),
            Self::MoveLeader(topic, partition, to) => {
                cluster.partition_mut(topic, *partition).leader = alive(to)
            }
            Self::MoveCoordinator(group, to) => cluster.move_coordinator(group, alive(to)),
            Self::FailOver(broker) => {
                cluster.fail_over(*broker);
                cluster.inject(Trouble::down(*broker));
            }
            Self::Join => cluster.join("idle", Member::new("late", ["other"])),
        }
    }
}

fn event(random: &mut Rng) -> Event {
    let broker = pick(random, &[Some(1), Some(2), Some(3), None]);
    match random.usize(..16) {
        0 => Event::Heal,
        1 | 2 => {
            Event::MoveLeader(pick(random, &["live", "other"]), random.i32(0..PARTITIONS), broker)
        }
        3 | 4 => Event::MoveCoordinator(pick(random, &GROUPS), broker),
        5 => Event::FailOver(random.i32(2..=3)),
        6 => Event::Join,
        7 if random.bool() => Event::Inject(Trouble::denied_topic("live")),
        7 => Event::Inject(Trouble::denied_group(pick(random, &GROUPS))),
        kind => {
            let trouble = if kind < 12 { error(random) } else { damage(random) };
            let trouble = match broker {
                Some(broker) if random.bool() => trouble.broker(broker),
                _ => trouble,
            };
            Event::Inject(trouble.times(pick(random, &[1, 1, 2, 5, usize::MAX])))
        }
    }
}

/// An error that Kafka may give, on the whole request or on one part of it.
fn error(random: &mut Rng) -> Trouble {
    use ApiKey::*;
    use ResponseError::*;
    let of_coordinators =
        [CoordinatorLoadInProgress, CoordinatorNotAvailable, NotCoordinator, UnknownServerError];
    let of_leaders = [
        NotLeaderOrFollower,
        OffsetNotAvailable,
        KafkaStorageError,
        UnknownTopicOrPartition,
        RequestTimedOut,
    ];
    let (topic, partition) = (pick(random, &["live", "other"]), random.i32(0..PARTITIONS));
    let api = pick(
        random,
        &[
            Metadata,
            FindCoordinator,
            ListGroups,
            DescribeGroups,
            ConsumerGroupDescribe,
            OffsetFetch,
            OffsetFetch,
            ListOffsets,
            ListOffsets,
            Fetch,
            OffsetCommit,
            OffsetCommit,
        ],
    );
    let errors: &[_] = match api {
        Metadata => &[LeaderNotAvailable, UnknownTopicOrPartition],
        ListOffsets | Fetch => &of_leaders,
        _ => &of_coordinators,
    };
    let trouble = Trouble::error(pick(random, errors)).api(api);
    match (api, random.usize(..3)) {
        (Metadata, _) => trouble.topic(topic),
        (ListOffsets | Fetch | OffsetFetch | OffsetCommit, 0) => {
            trouble.partition(topic, partition)
        }
        (FindCoordinator | DescribeGroups | OffsetFetch, 1) => trouble.group(pick(random, &GROUPS)),
        _ => trouble,
    }
}

fn damage(random: &mut Rng) -> Trouble {
    use ApiKey::*;
    let effect = match random.usize(..9) {
        0 => Effect::Down,
        1 => Effect::Frozen,
        2 => Effect::Latency(Duration::from_millis(random.u64(1..400))),
        3 => Effect::Throttle(random.i32(1..800)),
        4 => Effect::Truncated,
        5 => Effect::Oversized,
        6 => Effect::Garbage(vec![0xff; random.usize(..4)]),
        _ => Effect::Cut,
    };
    let apis = [
        ApiVersions,
        Metadata,
        ListGroups,
        DescribeGroups,
        OffsetFetch,
        ListOffsets,
        OffsetCommit,
        OffsetCommit,
    ];
    if random.usize(..3) == 0 {
        Trouble::new(effect)
    } else {
        Trouble::new(effect).api(pick(random, &apis))
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
