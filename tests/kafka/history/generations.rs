//! `groups history` against what Java consumers themselves report.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use rig::{Assignment, Cluster, Consumer, ConsumerSpec, Version, eventually};
use serde_json::Value;

use super::outline;
use crate::support::{Laggard, group, items};

const PARTITIONS: usize = 6;

type Owners = BTreeMap<String, BTreeSet<i64>>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Eager,
    Cooperative,
    Static,
    Kip848,
}

/// Consumers that come and go, and everything that they reported.
struct Churn<'a> {
    kafka: &'a Cluster,
    style: Style,
    name: String,
    running: Vec<(usize, Consumer)>,
    reports: Vec<Assignment>,
    /// Each generation that all members had fully taken on.
    settled: Vec<(i32, Owners)>,
}

impl Churn<'_> {
    fn start(&mut self, number: usize) {
        let id = format!("c{number}");
        let spec = ConsumerSpec::new(&self.name, &["t"])
            .client_id(&id)
            .set("max.poll.interval.ms", 200_000);
        let classic =
            spec.clone().set("heartbeat.interval.ms", 100).set("session.timeout.ms", 150_000);
        let spec = match self.style {
            Style::Eager => classic,
            Style::Cooperative => classic.cooperative(),
            Style::Static => classic.static_member(&id),
            Style::Kip848 => spec.consumer_protocol(),
        };
        self.running.push((number, self.kafka.java_consumer(spec.set("fetch.max.wait.ms", 100))));
        self.settle();
    }

    fn stop(&mut self, index: usize) -> usize {
        let (number, consumer) = self.running.remove(index);
        consumer.close();
        self.reports.extend(consumer.assignments());
        number
    }

    /// A static member does not leave when it stops, so it is evicted.
    fn remove(&mut self, index: usize) {
        let number = self.stop(index);
        if self.style == Style::Static {
            evict(self.kafka, &self.name, &format!("c{number}"));
        }
        self.settle();
    }

    fn settle(&mut self) {
        let last = eventually(&format!("{} to settle", self.name), || {
            let last: Vec<_> =
                self.running.iter().filter_map(|(_, c)| c.assignments().pop()).collect();
            let is_even = |a: &Assignment| a.partitions.len() == PARTITIONS / self.running.len();
            let is_settled = last.iter().all(|a| is_even(a) && a.generation == last[0].generation);
            if is_settled && last.len() == self.running.len() { Ok(last) } else { Err(last) }
        });
        let owners = last.iter().map(|report| (report.member_id.clone(), owned(report))).collect();
        self.settled.push((last[0].generation.unwrap(), owners));
    }

    fn run(&mut self, rebalances: usize) {
        self.start(0);
        self.start(1);
        for number in 2..2 + rebalances / 2 {
            self.start(number);
            self.remove(number % 3);
            if self.style == Style::Static && number % 4 == 0 {
                let number = self.stop(0);
                self.start(number);
            }
        }
        self.reports.extend(self.running.iter().flat_map(|(_, consumer)| consumer.assignments()));
    }
}

fn evict(kafka: &Cluster, group: &str, instance: &str) {
    use rig::kafka_protocol::messages::leave_group_request::MemberIdentity;
    use rig::kafka_protocol::messages::{GroupId, LeaveGroupRequest};
    let member = MemberIdentity::default().with_group_instance_id(Some(instance.to_owned().into()));
    let request = LeaveGroupRequest::default().with_group_id(GroupId(group.to_owned().into()));
    kafka.ask_coordinator(group, 4, &request.with_members(vec![member]), |reply| {
        vec![reply.error_code]
    });
}

fn owned(report: &Assignment) -> BTreeSet<i64> {
    report.partitions.iter().map(|&(_, number)| number.into()).collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}")).to_owned()
}

/// `None` while an epoch's assignment has not been computed.
fn owners(event: &Value) -> Option<Owners> {
    let owned = |member: &Value| {
        let topics = member["assignment"].as_array()?.iter();
        let partitions =
            topics.flat_map(|topic| items(&topic["partitions"])).filter_map(Value::as_i64);
        Some((text(&member["member"]), partitions.collect()))
    };
    items(&event["members"]).iter().map(owned).collect()
}

/// Applying each event's changes to what came before must give its members and assignments.
fn check_changes(events: &[Value]) {
    let (mut members, mut claims) = (BTreeSet::new(), BTreeSet::new());
    for event in events {
        for left in items(&event["left"]) {
            assert!(members.remove(&text(&left["member"])), "{event:#}");
        }
        for restart in items(&event["restarted"]) {
            let (old, new) = (text(&restart["previous_member"]), text(&restart["member"]));
            assert!(members.remove(&old) && members.insert(new.clone()), "{event:#}");
            let rename = |(id, partition)| (if id == old { new.clone() } else { id }, partition);
            claims = claims.into_iter().map(rename).collect();
        }
        members.extend(items(&event["joined"]).iter().map(|joined| text(&joined["member"])));
        let listed = items(&event["members"]).iter().map(|member| text(&member["member"]));
        assert_eq!(members, listed.collect(), "{event:#}");
        let Some(owners) = owners(event) else { continue };
        for moved in items(&event["moved"]) {
            let claim =
                |side: &str| Some((moved[side].as_str()?.to_owned(), moved["partition"].as_i64()?));
            assert!(claim("from").is_none_or(|claim| claims.remove(&claim)), "{event:#}");
            claims.extend(claim("to"));
        }
        let all =
            owners.into_iter().flat_map(|(id, own)| own.into_iter().map(move |p| (id.clone(), p)));
        assert_eq!(claims, all.collect(), "{event:#}");
    }
}

fn check_reports(churn: &Churn<'_>, events: &[Value], rebalances: usize) {
    let numbers: BTreeSet<_> = churn.reports.iter().map(|report| report.generation).collect();
    assert!(numbers.len() >= rebalances, "{}: only {numbers:?}", churn.name);
    let states = |number: i32| {
        let same_number = events.iter().filter(move |event| event["generation"] == number);
        same_number.map(owners).collect::<Vec<_>>()
    };
    for (number, owners) in &churn.settled {
        assert!(
            states(*number).contains(&Some(owners.clone())),
            "{}: {number} {owners:?}",
            churn.name
        );
    }
    for report in &churn.reports {
        let states = states(report.generation.unwrap());
        let agrees = |state: &Owners| state.get(&report.member_id) == Some(&owned(report));
        // A KIP-848 member reports an epoch before it has been handed what is due to it.
        let is_there = match churn.style {
            Style::Kip848 => !states.is_empty(),
            _ => states.iter().flatten().any(agrees),
        };
        assert!(is_there, "{}: {report:?} is not in {states:?}", churn.name);
    }
    let reporters: BTreeSet<_> =
        churn.reports.iter().map(|report| report.member_id.clone()).collect();
    let listed = events.iter().flat_map(|event| items(&event["members"]));
    assert_eq!(listed.map(|member| text(&member["member"])).collect::<BTreeSet<_>>(), reporters);
}

fn churn_and_compare(kafka: &Cluster, style: Style, rebalances: usize) {
    let (laggard, name) = (Laggard::new(kafka).args(&["--timeout", "60s"]), format!("{style:?}"));
    // Several rebalances fall between two of its samples.
    let mut follow =
        laggard.spawn(&["groups", "history", &name, "--follow", "--interval", "3s", "-o", "json"]);
    let mut followed = items(&follow.next_json()["events"]).to_vec();
    let mut churn = Churn {
        kafka,
        style,
        name: name.clone(),
        running: Vec::new(),
        reports: Vec::new(),
        settled: Vec::new(),
    };
    churn.run(rebalances);

    let history = laggard.json(&["groups", "history", &name]);
    let events = items(&history["events"]);
    check_reports(&churn, events, rebalances);
    check_changes(events);
    let last = events.last().unwrap();
    let member = &last["members"][0];
    assert_eq!(
        (&member["rebalance_timeout_ms"], &member["host"]),
        (&200_000.into(), &"127.0.0.1".into())
    );
    if style != Style::Kip848 {
        assert_eq!(member["session_timeout_ms"], 150_000);
        assert_eq!(
            last["assignor"],
            if style == Style::Cooperative { "cooperative-sticky" } else { "range" }
        );
        assert!(owners(last).unwrap().contains_key(&text(&last["leader"])));
    }
    assert_eq!(events.iter().any(|event| event["kind"] == "restarted"), style == Style::Static);

    let described = laggard.json(&["groups", "describe", &name]);
    let generation = &group(&described, &name)["generation"];
    assert_eq!((&generation["value"], &generation["exact"]), (&last["generation"], &true.into()));

    while followed.last().is_none_or(|seen| {
        seen["members"] != last["members"] || seen["generation"] != last["generation"]
    }) {
        followed.extend_from_slice(items(&follow.next_json()["events"]));
    }
    check_reports(&churn, &followed, rebalances);
    check_changes(&followed);

    let recent = &events[events.len() - 3..];
    let since = laggard.json(&["groups", "history", &name, "--since", &text(&recent[0]["time"])]);
    assert!(outline(items(&since["events"])).ends_with(&outline(recent)), "{since:#}");
}

fn side_by_side(kafka: &Cluster, styles: &[Style], rebalances: usize) {
    kafka.create_topic("t", PARTITIONS as i32);
    thread::scope(|scope| {
        for &style in styles {
            scope.spawn(move || churn_and_compare(kafka, style, rebalances));
        }
    });
}

#[test]
fn twenty_rebalances_of_each_protocol_are_all_there_with_their_members() {
    use Style::*;
    let kafka = Cluster::builder()
        .property("group.consumer.min.heartbeat.interval.ms", 100)
        .property("group.consumer.heartbeat.interval.ms", 100)
        .property("group.consumer.assignment.interval.ms", 300);
    side_by_side(&kafka.start(), &[Eager, Cooperative, Static, Kip848], 20);
}

#[test]
fn older_coordinators_write_the_same_history() {
    use Style::*;
    for version in [Version::V3_9, Version::V2_8] {
        side_by_side(
            &Cluster::builder().version(version).start(),
            &[Eager, Cooperative, Static],
            6,
        );
    }
}

#[test]
fn share_and_streams_groups_and_a_change_of_protocol_have_histories_too() {
    let kafka = Cluster::start();
    kafka.create_topic("t", 2);
    let laggard = Laggard::new(&kafka).args(&["--timeout", "60s"]);
    let settled = |name: &str, members: usize| {
        let history = laggard.json_until(&["groups", "history", name], |history| {
            let last = history["events"].as_array().and_then(|events| events.last());
            last.filter(|last| last["generation"] == history["generation"]["value"])
                .and_then(owners)
                .is_some_and(|owners| {
                    owners.len() == members && owners.values().all(|own| !own.is_empty())
                })
        });
        check_changes(items(&history["events"]));
        history
    };
    let classic = ConsumerSpec::new("upgraded", &["t"]).set("heartbeat.interval.ms", 100);
    let upgraded = ConsumerSpec::new("upgraded", &["t"]).consumer_protocol();
    let (share, streams) =
        (ConsumerSpec::share("share", &["t"]), ConsumerSpec::streams("streams", &["t"]));
    let pairs = [
        ("share", share.clone(), share),
        ("streams", streams.clone(), streams),
        ("upgraded", classic, upgraded),
    ];
    thread::scope(|scope| {
        for (name, first, second) in pairs {
            let (kafka, settled) = (&kafka, &settled);
            scope.spawn(move || {
                let _stays = kafka.java_consumer(first);
                settled(name, 1);
                let leaves = kafka.java_consumer(second);
                // The run that first sees both may have read the type before the second joined.
                settled(name, 2);
                let history = settled(name, 2);
                assert_eq!(history["type"], if name == "upgraded" { "consumer" } else { name });
                let last = items(&history["events"]).last().unwrap();
                assert_eq!(last["members"][0]["assignment"][0]["topic"], "t");
                // A streams member stays until its session ends.
                if name != "streams" {
                    leaves.close();
                    let history = settled(name, 1);
                    assert!(
                        items(&history["events"]).iter().all(|event| event["kind"] != "deleted")
                    );
                }
            });
        }
    });
}
