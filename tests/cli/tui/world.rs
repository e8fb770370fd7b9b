//! A small cluster whose samples are a function of the second, so that screens can be compared.

use std::sync::Arc;

use laggard::analysis::assessment::{Finding, FindingId, Health, Severity, Subject};
use laggard::model::throttling::{Measurement, Party, Quota, QuotaKind, Reporter, Throttling};
use laggard::model::waiting::Waiting;
use laggard::model::*;
use laggard::tui::Moment;

pub const BEGAN: EpochMs = 1_798_884_000_000;
const TOPICS: [(&str, i32); 3] = [("emails", 4), ("orders", 12), ("payments", 3)];
const RATE: i64 = 50;

fn end(second: i64) -> Offset {
    1_000_000 + RATE * second
}

/// `billing` falls behind under a quota and gains a member, `mailer` catches up while its
/// partitions move, `orders-svc` is stuck on one partition, and `search` keeps up.
pub fn sample(second: i64) -> Snapshot {
    let clock = second * 1000;
    let log = |partition: i32| Log {
        leader: Some(partition % 3 + 1),
        replicas: 3,
        in_sync: 3,
        start: Ok(400_000),
        end: Ok(end(second)),
        stable_end: Some(Ok(end(second))),
        read_at: clock,
    };
    let topic = |(name, partitions): (&str, i32)| Topic {
        name: name.into(),
        id: None,
        logs: (0..partitions).map(|it| Some(log(it))).collect(),
        fault: None,
    };
    let joined = i32::from(second >= 24);
    let mut mailer = group("mailer", 0, (2, 14), second, |_| 9000 - 90 * second);
    mailer.kind = Some(GroupKind::Consumer);
    for (member, target) in Arc::make_mut(&mut mailer.membership.as_mut().unwrap().members)
        .iter_mut()
        .zip([vec![0], vec![1, 2, 3]])
    {
        member.target = Some(vec![TopicPartitions { topic: "emails".into(), partitions: target }]);
        (member.epoch, member.instance_id) = (Some(14), Some(member.id[..8].into()));
    }
    let stuck = |partition| if partition == 7 { 123_000 + RATE * second } else { 10 };
    let broker = |id| {
        let address = Address { host: format!("kafka-{id}"), port: 9092 };
        Broker { id, address, fault: None, own_throttle_ms: 0 }
    };
    let brokers = (1..=3).map(broker).collect();
    Snapshot {
        time: BEGAN + clock,
        clock,
        cluster: Cluster {
            label: "prod-eu".into(),
            id: Some("4L6g3nSh".into()),
            simulated: false,
            brokers,
        },
        topics: TOPICS.map(topic).into(),
        groups: vec![
            group("billing", 2, (2 + joined, 12 + joined), second, |_| 6000 + 30 * second),
            mailer,
            group("orders-svc", 1, (4, 41), second, stuck),
            group("search", 1, (3, 7), second, |_| 5),
        ],
        throttling: Some(Arc::new(throttling(second))),
        ..Snapshot::default()
    }
}

fn group(
    name: &str,
    topic: u32,
    (members, generation): (i32, i32),
    second: i64,
    lag: impl Fn(i32) -> i64,
) -> Group {
    let (topic_name, partitions) = TOPICS[topic as usize];
    let owner = |partition: i32| partition * members / partitions;
    let member = |number: i32| Member {
        id: format!("{name}-{number}-4f2a").into(),
        client_id: name.into(),
        host: format!("10.2.{topic}.{}", 11 + number).into(),
        subscription: Some(vec![topic_name.into()]),
        assignment: Some(vec![TopicPartitions {
            topic: topic_name.into(),
            partitions: (0..partitions).filter(|&it| owner(it) == number).collect(),
        }]),
        ..Member::default()
    };
    let row = |partition| {
        let offset = end(second) - lag(partition);
        let timestamp = BEGAN + second * 1000 - lag(partition) * 1000 / RATE;
        let waiting = Waiting::record(offset, timestamp, true, 1000.0);
        Row {
            topic,
            partition,
            commit: Ok(Some(offset)),
            owner: Some(owner(partition) as u32),
            subscribed: Subscribed::Yes,
            share_lag: None,
            waiting: Some(waiting),
        }
    };
    Group {
        name: name.into(),
        kind: Some(GroupKind::Classic),
        coordinator: Some(1),
        membership: Ok(Membership {
            state: GroupState::Stable,
            protocol_type: "consumer".into(),
            assignor: Some("range".into()),
            members: (0..members).map(member).collect(),
            assignment_epoch: None,
        }),
        generation: Some(Generation {
            value: generation,
            exact: true,
            source: GenerationSource::OffsetsLog,
        }),
        rows: (0..partitions).map(row).collect(),
        fault: None,
        read_at: second * 1000,
    }
}

fn throttling(second: i64) -> Throttling {
    let kind = QuotaKind::Fetch;
    let quota = Quota {
        kind,
        user: None,
        client_id: Some(Party::Named("billing".into())),
        limit: 20_480.0,
    };
    let measured = Measurement {
        reporter: Reporter::Broker(Some(1)),
        kind,
        user: None,
        client_id: Some("billing".into()),
        throttle_ms: (second * 21) as f64,
        rate: Some((10_240 + second * 512).min(20_480) as f64),
    };
    Throttling {
        quotas: Ok([quota].into()),
        measurements: [measured].into(),
        ..Throttling::default()
    }
}

/// Broker 2 goes, and with it the partitions that it leads and the group `search`.
pub fn with_outage(mut sample: Snapshot) -> Snapshot {
    let fault = Fault::new(FaultKind::Unreachable, "broker 2 at kafka-2:9092 is unreachable").at(2);
    let logs = sample.topics.iter_mut().flat_map(|topic| topic.logs.iter_mut().flatten());
    for log in logs.filter(|log| log.leader == Some(2)) {
        (log.start, log.end, log.stable_end) = (Err(fault.clone()), Err(fault.clone()), None);
    }
    let rows = sample.groups.iter_mut().flat_map(|group| &mut group.rows);
    rows.filter(|row| row.partition % 3 == 1).for_each(|row| row.waiting = None);
    sample.groups.retain(|group| &*group.name != "search");
    sample.cluster.brokers[1].fault = Some(fault.clone());
    sample.faults.push(fault);
    sample
}

/// The rules have tests of their own. Here their findings are given, so their wording can change.
pub fn with_given_findings(mut moment: Moment) -> Moment {
    let stalled = Finding {
        id: FindingId::PartitionStalled,
        severity: Severity::Critical,
        group: "orders-svc".into(),
        subject: Subject::Group,
        summary: "orders:7 is stuck at 877000; oldest waiting record 41m; lag 125k, +50/s".into(),
        seen: vec![
            "its owner 10.2.1.13 is advancing on its other partitions".into(),
            "the leader is up, no transaction is open, 1 other group passed this offset".into(),
        ],
        likely: "the application cannot get past a record at or after 877000".into(),
        unseen: Vec::new(),
        advice: None,
        next: "laggard seek orders-svc orders:7".into(),
    };
    for group in &mut Arc::make_mut(&mut moment.assessment).groups {
        (group.findings, group.undecided) = (Vec::new(), Vec::new());
        group.health = match &*group.name {
            "orders-svc" => Health::Stalled,
            _ if !group.total.is_complete() => Health::Unknown,
            "billing" => Health::Throttled,
            "mailer" => Health::CatchingUp,
            _ => Health::Ok,
        };
        group.findings.extend((group.health == Health::Stalled).then(|| stalled.clone()));
    }
    (moment.tally.critical, moment.tally.warning) = (1, 0);
    moment
}
