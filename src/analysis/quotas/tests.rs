use std::sync::Arc;

use super::*;
use crate::analysis::history::timeline::{Timeline, fault};
use crate::model::throttling::{Measurement, Party, Probe, Reporter};
use crate::model::waiting::Waiting;

/// The timeline's records have 100 bytes, so this lets 1,000 through each second.
const LIMIT: f64 = 100_000.0;

fn quota(user: Option<&str>, client_id: Option<&str>) -> Quota {
    let party = |name: &str| if name == "*" { Party::Default } else { Party::Named(name.into()) };
    Quota {
        kind: QuotaKind::Fetch,
        user: user.map(party),
        client_id: client_id.map(party),
        limit: LIMIT,
    }
}

fn throttling(mut quotas: Vec<Quota>) -> Throttling {
    quotas.sort_by(|a, b| a.key().cmp(&b.key()));
    Throttling { quotas: Ok(quotas.into()), ..Throttling::default() }
}

fn on_client() -> Throttling {
    throttling(vec![quota(None, Some("app"))])
}

fn measured(reporter: Reporter, user: Option<&str>, id: Option<&str>, ms: f64) -> Measurement {
    let (user, client_id) = (user.map(Into::into), id.map(Into::into));
    Measurement { reporter, kind: QuotaKind::Fetch, user, client_id, throttle_ms: ms, rate: None }
}

fn backlogged(throttling: Throttling) -> Timeline {
    let mut timeline = Timeline::new(1, 1);
    timeline.now.throttling = Some(Arc::new(throttling));
    timeline.produce(0, 10_000_000);
    timeline
}

fn usages(timeline: &Timeline) -> Vec<Usage> {
    Quotas::of(&timeline.history, true).iter().cloned().collect()
}

/// The verdict after each second, for a consumer that reads `read(second)` records.
fn verdicts(sample_every: i64, commit_every: i64, mut read: impl FnMut(i64) -> i64) -> Vec<Basis> {
    let mut timeline = backlogged(on_client());
    timeline.sample_every = sample_every;
    let second = |second| {
        let records = read(second);
        timeline.flow(1, commit_every, |_| (0, records));
        usages(&timeline).first().map_or(Basis::TooEarly, |usage| usage.basis)
    };
    (1..=120).map(second).collect()
}

fn is_suspicion(basis: &Basis) -> bool {
    matches!(basis, Basis::Bursts | Basis::AtLimit)
}

#[test]
fn a_consumer_that_a_broker_would_throttle_is_suspected_within_30_seconds_and_stays_so() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..60 {
        let (fetch, commit_every) = (rng.i64(100..=9900), rng.choice([1, 5]).unwrap());
        let (mut fetched, mut muted_until) = (Vec::<(i64, i64)>::new(), 0);
        // The broker's rule: refuse what passes the allowance, and mute for the excess.
        let mut read = |second: i64| {
            let mut records = 0;
            while second >= muted_until {
                let used: i64 = fetched.iter().filter(|it| it.0 > second - 11).map(|it| it.1).sum();
                match used + fetch - 10_000 {
                    excess @ 1.. => muted_until = second + (excess / 1000).max(1),
                    _ => {
                        fetched.push((second, fetch));
                        records += fetch;
                    }
                }
            }
            records
        };
        let phase = rng.i64(0..20);
        (0..phase).for_each(|second| _ = read(second));
        let verdicts = verdicts(rng.i64(1..=2), commit_every, |second| read(second + phase));
        assert!(verdicts[29..].iter().all(is_suspicion), "{fetch} {commit_every}: {verdicts:?}");
    }
}

#[test]
fn a_steady_consumer_is_suspected_only_near_its_limit() {
    for (sample_every, commit_every) in [(1, 1), (2, 1), (1, 5), (2, 5), (5, 5)] {
        for rate in [0, 50, 260, 500, 700, 1600, 20_000] {
            let verdicts = verdicts(sample_every, commit_every, |_| rate);
            assert!(!verdicts.iter().any(is_suspicion), "{rate} {commit_every}: {verdicts:?}");
            assert_eq!(
                verdicts[60],
                if rate > 1000 { Basis::AboveLimit } else { Basis::BelowLimit }
            );
        }
        assert_eq!(verdicts(sample_every, commit_every, |_| 980)[29], Basis::AtLimit);
    }
}

#[test]
fn a_stand_longer_than_any_throttle_ends_the_suspicion() {
    let verdicts = verdicts(1, 1, |second| if second == 5 { 9000 } else { 0 });
    assert_eq!(
        [verdicts[10], verdicts[25], verdicts[35]],
        [Basis::TooEarly, Basis::Bursts, Basis::BelowLimit]
    );
}

#[test]
fn a_slow_consumer_that_commits_seldom_is_told_apart_by_resting_inside_a_batch() {
    let mut timeline = backlogged(on_client());
    let mut record = Waiting::record(0, 0, true, 100.0);
    if let Waiting::Record { mid_batch, .. } = &mut record {
        *mid_batch = true;
    }
    timeline.group().rows[0].waiting = Some(record);
    for _ in 0..59 {
        timeline.flow(1, 10, |_| (0, 600));
        assert_eq!(usages(&timeline)[0].throttled(), None);
    }
    assert_eq!(usages(&timeline)[0].basis, Basis::BelowLimit);
}

#[test]
fn bursty_input_that_is_drained_is_no_backlog() {
    let mut timeline = Timeline::new(1, 1);
    timeline.now.throttling = Some(Arc::new(on_client()));
    for second in 0..90 {
        timeline.flow(1, 5, |_| (if second % 15 == 0 { 8000 } else { 0 }, 8000));
        assert_eq!(usages(&timeline)[0].throttled(), None);
    }
}

#[test]
fn missed_samples_are_not_a_stand_and_a_burst() {
    let mut timeline = backlogged(on_client());
    timeline.flow(25, 1, |_| (0, 600));
    timeline.run(12, |it| {
        it.consume(0, 600);
        it.group().rows[0].commit = Err(fault());
    });
    for _ in 0..40 {
        timeline.flow(1, 1, |_| (0, 600));
        assert_eq!(usages(&timeline)[0].throttled(), None);
    }
}

#[test]
fn groups_with_one_client_id_are_added_up() {
    let mut timeline = backlogged(on_client());
    let twin = Group { name: "h".into(), ..timeline.group().clone() };
    timeline.now.groups.push(twin);
    timeline.run(30, |it| {
        it.consume(0, 490);
        it.commit(0);
        it.now.groups[1].rows = it.now.groups[0].rows.clone();
    });
    let usages = usages(&timeline);
    assert_eq!(usages.iter().map(|it| it.basis).collect::<Vec<_>>(), [Basis::AtLimit; 2]);
    assert_eq!(usages[0].sharers.join(","), "g,h");
    assert_eq!(usages[0].rate, Some(Rate { value: 98_000.0, exact: false }));
}

fn lines(throttling: Throttling) -> Vec<String> {
    let mut timeline = backlogged(throttling);
    timeline.flow(30, 1, |_| (0, 1000));
    let line = |it: &Usage| {
        let (group, doubt) =
            (it.group.as_deref().unwrap_or("-"), if it.certain { "" } else { "?" });
        format!("{group} {}{doubt} {:?} {:?}", it.bucket, it.basis, it.throttled())
    };
    usages(&timeline).iter().map(line).collect()
}

#[test]
fn without_a_user_a_few_candidates_are_each_tried_and_many_are_only_listed() {
    let of_users = |names: &[&str]| names.iter().map(|&it| quota(Some(it), None)).collect();
    assert_eq!(lines(throttling(of_users(&["a"]))), ["g all of user a? AtLimit Some(true)"]);
    assert_eq!(lines(throttling(of_users(&["*"]))), ["g all of its user AtLimit Some(true)"]);

    let many = throttling(of_users(&["a", "b", "c", "d"]));
    assert_eq!(lines(many.clone()), ["g all with id app? NeedsUser None"]);
    let mut timeline = backlogged(many.clone());
    timeline.flow(1, 1, |_| (0, 0));
    assert_eq!(Quotas::of(&timeline.history, false).candidates.len(), 4);
    let named = Throttling { user: Some("c".into()), ..many };
    assert_eq!(lines(named), ["g all of user c AtLimit Some(true)"]);
}

#[test]
fn a_measurement_outranks_the_estimate_and_alone_can_say_no() {
    let with = |it| lines(Throttling { measurements: [it].into(), ..on_client() });
    let broker = |id| Reporter::Broker(Some(id));
    let suspected = "g all with id app AtLimit Some(true)";
    assert_eq!(
        with(measured(broker(1), None, Some("app"), 0.0)),
        ["g all with id app BrokerMetrics Some(false)"]
    );
    assert_eq!(with(measured(broker(1), None, Some("other"), 0.0)), [suspected]);
    assert_eq!(with(measured(broker(2), None, Some("app"), 0.0))[0], suspected);
    assert_eq!(
        with(measured(Reporter::Client, None, Some("app"), 0.0)),
        ["g all with id app ClientMetrics Some(false)"]
    );
    assert_eq!(
        with(measured(Reporter::Client, None, Some("app"), 9.0)),
        [suspected, "g all with id app ClientMetrics Some(true)"]
    );
}

#[test]
fn a_measured_pair_reveals_the_user_and_a_measured_user_is_not_pinned_on_a_group() {
    let broker = Reporter::Broker(Some(1));
    let measurements = [measured(broker, Some("a"), Some("app"), 9.0)].into();
    let pairs = Throttling { measurements, ..throttling(vec![quota(Some("*"), Some("*"))]) };
    assert_eq!(lines(pairs.clone()), ["g id app of user a BrokerMetrics Some(true)"]);
    assert_eq!(lines(Throttling { quotas: Err(fault()), ..pairs.clone() }), lines(pairs));

    let measurements = [measured(broker, Some("a"), None, 9.0)].into();
    let users = Throttling { measurements, ..throttling(vec![quota(Some("a"), None)]) };
    assert_eq!(
        lines(users),
        ["g all of user a? AtLimit Some(true)", "- all of user a BrokerMetrics Some(true)"]
    );
}

#[test]
fn a_probe_counts_only_when_it_is_positive_and_ours_is_not() {
    let probed = |throttle_ms, ours_too| {
        let probe = Probe {
            broker: 1,
            kind: QuotaKind::Fetch,
            client_id: "app".into(),
            throttle_ms,
            ours_too,
        };
        let mut timeline = backlogged(Throttling { probes: vec![probe], ..on_client() });
        timeline.flow(1, 1, |_| (0, 0));
        usages(&timeline)[0].throttled()
    };
    assert_eq!([probed(5, false), probed(0, false), probed(5, true)], [Some(true), None, None]);
}

#[test]
fn unread_quotas_are_not_taken_for_none() {
    assert_eq!(lines(Throttling::default()), ["g all with id app NoQuota None"]);
    let unread = Throttling { quotas: Err(fault()), ..Throttling::default() };
    assert_eq!(lines(unread), ["g all with id app QuotasUnknown None"]);
}
