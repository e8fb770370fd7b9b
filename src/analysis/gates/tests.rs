use super::*;
use crate::analysis::assessment::Severity;
use crate::analysis::history::timeline::{Timeline, fault};
use crate::model::waiting::Waiting;
use crate::model::{GroupState, TopicId};

fn timing(window_s: i64, deadline_s: i64) -> Timing {
    Timing {
        window_ms: window_s * 1000,
        deadline_ms: deadline_s * 1000,
        is_patient: true,
        retries: false,
    }
}

fn waiting(deadline_s: i64) -> Timing {
    Timing { retries: true, ..timing(0, deadline_s) }
}

/// Steps a group of two members and four partitions until the gate decides.
fn run(
    conditions: &[Condition],
    timing: Timing,
    mut step: impl FnMut(&mut Timeline),
) -> (Outcome, i64, String) {
    let rule = Rule { conditions: conditions.to_vec(), ..Rule::default() };
    let mut gate = Gate::new(Scope::named(["g"]), vec![rule], timing);
    let mut timeline = Timeline::new(4, 2);
    timeline.sample_every = i64::MAX;
    loop {
        timeline.run(1, &mut step);
        if let Some(verdict) = gate.observe(timeline.sample()) {
            let worst = verdict
                .lines
                .iter()
                .rfind(|it| it.answer.outcome == verdict.outcome && it.group.is_some());
            return (
                verdict.outcome,
                timeline.second,
                worst.map(|it| it.answer.seen.clone()).unwrap_or_default(),
            );
        }
    }
}

fn work(it: &mut Timeline, written: i64, read: i64, commit_every: i64) {
    for partition in 0..4 {
        it.produce(partition, written);
        it.consume(partition, read);
        if it.second % commit_every == 0 {
            it.commit(partition);
        }
    }
}

const LAG: [Condition; 1] = [Condition::MaxLag(100)];

#[test]
fn a_fault_starts_the_window_again_and_a_lasting_one_never_passes() {
    let hidden = |seconds: std::ops::Range<i64>| {
        move |it: &mut Timeline| {
            it.group().rows[2].commit =
                if seconds.contains(&it.second) { Err(fault()) } else { Ok(Some(1000)) };
        }
    };
    assert_eq!(run(&LAG, timing(10, 60), hidden(0..0)).1, 11);
    assert!(matches!(run(&LAG, timing(10, 60), hidden(8..40)), (Outcome::Pass, 50, _)));
    assert!(matches!(run(&LAG, timing(10, 60), hidden(8..55)), (Outcome::Unknown, 62, _)));
    let by_default = Timing { is_patient: false, ..timing(10, 60) };
    assert!(matches!(run(&LAG, by_default, hidden(8..40)), (Outcome::Unknown, 23, _)));
}

#[test]
fn a_first_commit_is_awaited_for_longer_than_a_fault() {
    let by_default = Timing { is_patient: false, ..timing(10, 140) };
    let first_commit_at = |second: i64, members: &'static [&str]| {
        run(&LAG, by_default, move |it| {
            it.members(members);
            it.group().rows[2].commit = Ok((it.second >= second).then_some(1000));
        })
    };
    assert!(matches!(first_commit_at(60, &["m1"]), (Outcome::Pass, 70, _)));
    assert!(matches!(first_commit_at(90, &["m1"]), (Outcome::Unknown, 76, _)));
    assert!(matches!(first_commit_at(60, &[]), (Outcome::Unknown, 16, _)));
}

#[test]
fn a_violation_ends_the_gate_unless_it_retries() {
    let hiccup =
        |it: &mut Timeline| work(it, 60, if (5..9).contains(&it.second) { 0 } else { 999 }, 1);
    assert_eq!(
        run(&LAG, timing(10, 60), hiccup),
        (Outcome::Fail, 6, "worst lag 120 on t:0".into())
    );
    let retrying = |deadline| Timing { retries: true, ..timing(10, deadline) };
    assert!(matches!(run(&LAG, retrying(60), hiccup), (Outcome::Pass, 19, _)));
    assert!(matches!(run(&LAG, retrying(15), hiccup), (Outcome::Fail, 17, _)));
}

#[test]
fn no_schedule_of_faults_and_violations_passes_without_a_clean_window() {
    let mut rng = fastrand::Rng::with_seed(5);
    let mut passes = 0;
    for _ in 0..200 {
        let trouble: Vec<_> = (0..50).map(|_| rng.u8(..25)).collect();
        let (outcome, second, _) = run(&LAG, Timing { retries: true, ..timing(12, 40) }, |it| {
            let trouble = trouble[it.second as usize];
            it.now.faults = Vec::from_iter((trouble == 0).then(fault));
            it.group().rows[1].commit = match trouble {
                1 => Err(fault()),
                2 => Ok(None),
                3 => Ok(Some(0)),
                _ => Ok(Some(1000)),
            };
        });
        let is_clean = |end: &usize| trouble[end - 12..=*end].iter().all(|&it| it > 3);
        let expected = (13..=41).find(is_clean);
        assert_eq!((outcome == Outcome::Pass).then_some(second as usize), expected, "{trouble:?}");
        passes += usize::from(expected.is_some());
    }
    assert!((40..160).contains(&passes));
}

#[test]
fn a_hole_between_samples_is_no_window() {
    let asleep = |it: &mut Timeline| it.second += if it.second == 4 { 100 } else { 0 };
    assert!(matches!(run(&LAG, timing(60, 300), asleep), (Outcome::Pass, 164, _)));
}

#[test]
fn a_restart_delays_the_gate_and_a_stuck_rebalance_fails_it() {
    let conditions = [Condition::Stable, Condition::MinMembers(2)];
    let rolling = |it: &mut Timeline| match it.second {
        3 | 12 => it.membership().state = GroupState::PreparingRebalance,
        5 => it.members(&["m1"]),
        14 => it.members(&["m1", "m2"]),
        _ => {}
    };
    assert!(matches!(run(&conditions, timing(10, 60), rolling), (Outcome::Pass, 24, _)));
    let stuck = |it: &mut Timeline| it.membership().state = GroupState::CompletingRebalance;
    assert!(matches!(run(&conditions, timing(0, 60), stuck), (Outcome::Fail, 16, _)));
    assert!(matches!(
        run(&conditions, timing(0, 60), |it| it.members(&["m1"])),
        (Outcome::Fail, 1, _)
    ));
}

#[test]
fn progress_follows_the_habit_of_the_group() {
    let conditions = [Condition::Progress, Condition::FailOn(Severity::Warning)];
    for commit_every in [1, 5, 30, 60] {
        let (outcome, _, seen) =
            run(&conditions, timing(600, 1320), |it| work(it, 50, 500, commit_every));
        assert_eq!(outcome, Outcome::Pass, "{commit_every}: {seen}");
    }
    let dying = |it: &mut Timeline| work(it, 50, if it.second < 12 { 500 } else { 0 }, 1);
    assert!(matches!(run(&conditions[..1], timing(20, 160), dying), (Outcome::Fail, 27, _)));
    assert!(matches!(
        run(&conditions[..1], timing(0, 30), |it| work(it, 5, 0, 1)),
        (Outcome::Unknown, ..)
    ));
    assert!(matches!(run(&conditions[..1], timing(0, 30), |_| {}), (Outcome::Pass, 1, _)));
}

#[test]
fn an_estimated_age_decides_only_when_it_is_far_from_the_limit() {
    let aged = |age_s: i64| {
        run(&[Condition::MaxAge { ms: 60_000 }], timing(0, 3), |it| {
            it.produce(0, 1);
            let record = Waiting::record(1000, it.time() - age_s * 1000, false, 100.0);
            it.group().rows[0].waiting = Some(record);
        })
    };
    assert_eq!(
        [20, 50, 100, 130].map(|age| aged(age).0),
        [Outcome::Pass, Outcome::Unknown, Outcome::Unknown, Outcome::Fail]
    );
}

#[test]
fn caught_up_means_the_ends_at_the_start() {
    let behind =
        |read| move |it: &mut Timeline| work(it, if it.second == 1 { 1000 } else { 200 }, read, 1);
    assert!(matches!(
        run(&[Condition::CaughtUp], waiting(60), behind(100)),
        (Outcome::Pass, 10, _)
    ));
    let late = run(&[Condition::CaughtUp], waiting(19), behind(10));
    assert_eq!(late, (Outcome::Fail, 21, "3200 left on t:0 and 3 more, ETA 1m20s".into()));
}

#[test]
fn retention_does_not_catch_a_group_up_and_a_new_topic_has_new_ends() {
    let expiring = |it: &mut Timeline| match it.second {
        1 => it.produce(0, 50),
        _ => it.log(0).start = Ok(1050),
    };
    assert_eq!(run(&[Condition::CaughtUp], waiting(9), expiring).0, Outcome::Fail);
    let recreated = |it: &mut Timeline| {
        it.ages = false;
        it.log(0).end = Ok(if it.second < 3 { 9000 } else { 1200 });
        it.now.topics[0].id = TopicId::new([if it.second < 3 { 1 } else { 2 }; 16]);
        it.group().rows[0].commit = Ok(Some(if it.second < 6 { 1000 } else { 1200 }));
    };
    assert!(matches!(run(&[Condition::CaughtUp], waiting(9), recreated), (Outcome::Pass, 6, _)));
}

#[test]
fn drained_needs_quiet_producers_and_no_open_transaction() {
    let traffic = |open_until| {
        move |it: &mut Timeline| {
            work(it, if it.second <= 4 { 10 } else { 0 }, 999, 1);
            for partition in 0..4 {
                let stable = if it.second < open_until { 1000 } else { it.end(partition) };
                it.log(partition).stable_end = Some(Ok(stable));
            }
        }
    };
    let drained = [Condition::Drained { quiet_ms: 5000 }];
    assert!(matches!(run(&drained, waiting(60), traffic(0)), (Outcome::Pass, 9, _)));
    assert!(matches!(run(&drained, waiting(60), traffic(20)), (Outcome::Pass, 20, _)));
}

#[test]
fn the_pause_between_two_cooperative_rounds_is_not_stable() {
    let rounds = |it: &mut Timeline| match it.second {
        1 | 3 => it.membership().state = GroupState::PreparingRebalance,
        _ => it.membership().state = GroupState::Stable,
    };
    assert!(matches!(
        run(&[Condition::Settled { members: Some(2) }], waiting(60), rounds),
        (Outcome::Pass, 5, _)
    ));
}
