use super::timeline::{Timeline, fault};
use super::*;
use crate::analysis::assessment::{Assessment, CatchUp, LastKnown, Trend};
use crate::model::past::{Past, PastCommits};
use crate::model::{GroupState, TopicId, TopicPartition};

#[track_caller]
fn assert_near(rate: Option<f64>, truth: f64, share: f64) {
    let rate = rate.expect("a rate");
    assert!((rate - truth).abs() <= truth * share, "{rate} is not near {truth}");
}

fn row_lags(it: &Timeline, row: usize) -> Vec<Option<i64>> {
    it.history.group("g").unwrap().row_series(row).map(|point| point.lag).collect()
}

fn events(it: &Timeline) -> Vec<&What> {
    it.history.events().map(|event| &event.what).collect()
}

#[test]
fn one_sample_gives_no_rates() {
    let mut it = Timeline::new(2, 1);
    it.flow(1, 5, |_| (100, 100));
    let flow = it.assess().flow;
    assert_eq!((flow.rate_in, flow.rate_out), (None, None));
    assert_eq!((flow.trend, flow.catch_up), (Trend::Unknown, CatchUp::Unknown));
}

#[test]
fn the_sawtooth_of_commits_is_steady_at_every_phase() {
    for (commit_every, sample_every) in [(1, 1), (5, 1), (5, 2), (5, 3), (7, 10), (60, 2)] {
        let mut it = Timeline::new(3, 2);
        it.sample_every = sample_every;
        for second in 0..300 {
            it.flow(1, commit_every, |_| (100, 1000));
            let Some(group) = Assessment::of(&it.history).groups.pop() else { continue };
            if group.flow.rate_out.is_some() || second > 2 * (commit_every + sample_every) {
                assert_near(group.flow.rate_in, 300.0, 0.01);
                assert_near(group.flow.rate_out, 300.0, 0.01);
                assert_eq!((group.flow.trend, group.flow.catch_up), (Trend::Steady, CatchUp::Done));
            }
        }
    }
}

#[test]
fn a_slow_consumer_never_catches_up() {
    let mut it = Timeline::new(2, 2);
    it.sample_every = 2;
    it.flow(40, 5, |_| (100, 70));
    let flow = it.assess().flow;
    assert_near(flow.rate_out, 140.0, 0.07);
    assert_eq!((flow.trend, flow.catch_up), (Trend::Rising, CatchUp::Never));
}

#[test]
fn the_time_to_catch_up_follows_the_latest_turn() {
    let mut it = Timeline::new(1, 1);
    it.flow(20, 5, |_| (1100, 100));
    it.flow(12, 5, |_| (100, 300));
    let flow = it.assess().flow;
    assert_eq!(flow.trend, Trend::Falling);
    assert_near(flow.catch_up.ms().map(|ms| ms as f64), 88_000.0, 0.02);
}

#[test]
fn a_consumer_that_serves_partitions_in_turn_has_one_rate() {
    let mut it = Timeline::new(2, 1);
    (0..2).for_each(|partition| it.produce(partition, 1_000_000));
    for _ in 0..100 {
        it.run(1, |it| {
            let turn = (it.second / 20 % 2) as usize;
            it.consume(turn, 100);
            it.commit(turn);
        });
        if it.second > 3 {
            assert_near(it.assess().flow.rate_out, 100.0, 0.01);
        }
    }
}

#[test]
fn the_rate_out_drops_to_zero_once_a_commit_is_overdue() {
    let mut it = Timeline::new(1, 1);
    it.flow(30, 5, |_| (100, 100));
    it.flow(4, 5, |_| (100, 0));
    assert_near(it.assess().flow.rate_out, 100.0, 0.01);
    it.flow(10, 5, |_| (100, 0));
    let group = it.assess();
    assert_eq!((group.flow.rate_out, group.flow.catch_up), (Some(0.0), CatchUp::Never));
    assert_eq!(group.rows[0].stood_ms, Some(14_000));
}

#[test]
fn a_long_first_wait_is_neither_caught_up_nor_a_rate_of_zero() {
    let mut it = Timeline::new(1, 1);
    it.run(5, |_| {});
    it.flow(30, 60, |_| (100, 100));
    let flow = it.assess().flow;
    assert_eq!((flow.rate_out, flow.catch_up), (None, CatchUp::Unknown));
}

#[test]
fn lag_is_level_while_retention_takes_what_arrives() {
    let mut it = Timeline::new(1, 0);
    it.produce(0, 5000);
    it.run(10, |it| {
        it.produce(0, 100);
        it.log(0).start = Ok(it.end(0) - 2000);
    });
    let flow = it.assess().flow;
    assert_eq!((flow.trend, flow.catch_up), (Trend::Steady, CatchUp::Never));
}

#[test]
fn a_fault_is_a_gap_with_the_last_good_value() {
    let mut it = Timeline::new(2, 1);
    it.flow(2, 60, |_| (10, 0));
    it.run(2, |it| it.log(1).end = Err(fault()));
    let group = it.assess();
    assert_eq!(group.rows[1].last_known.as_deref(), Some(&LastKnown { lag: 20, ago_ms: 2000 }));
    assert_eq!(group.last_known, Some(LastKnown { lag: 40, ago_ms: 2000 }));
    assert_eq!(group.rows[1].flow.rate_in, None);
    it.run(1, |it| it.log(1).end = Ok(1050));
    assert_eq!(row_lags(&it, 1), [Some(10), Some(20), None, None, Some(50)]);
    let totals: Vec<_> = it.history.group("g").unwrap().series().map(|point| point.lag).collect();
    assert_eq!(totals, [Some(20), Some(40), None, None, Some(70)]);
    assert_eq!(it.assess().rows[1].blocked.unwrap().watched_ms, 0);
}

#[test]
fn a_group_off_a_partial_list_is_hidden_and_off_a_whole_one_has_vanished() {
    let mut it = Timeline::new(1, 1);
    it.flow(1, 60, |_| (10, 0));
    let groups = std::mem::take(&mut it.now.groups);
    it.run(1, |it| it.now.faults.push(fault()));
    let hidden = Assessment::of(&it.history).hidden;
    assert_eq!(hidden, [("g".into(), Some(LastKnown { lag: 10, ago_ms: 1000 }))]);
    (it.now.groups, it.now.faults) = (groups, Vec::new());
    it.run(1, |_| {});
    assert_eq!(row_lags(&it, 0), [Some(10), None, Some(10)]);
    assert!(events(&it).is_empty());
    it.run(2, |it| it.now.groups.clear());
    assert_eq!(events(&it), [&What::Vanished]);
}

#[test]
fn rows_keep_their_series_when_others_come_and_go() {
    let mut it = Timeline::new(3, 0);
    it.ages = false;
    it.flow(1, 60, |partition| (partition as i64 + 1, 0));
    let first = it.group().rows.remove(0);
    it.run(1, |_| {});
    it.group().rows.insert(0, first);
    it.run(1, |_| {});
    assert_eq!(row_lags(&it, 0), [Some(1)]);
    assert_eq!(row_lags(&it, 2), [Some(3); 3]);
}

#[test]
fn a_rewind_restarts_the_series_and_is_one_event() {
    let mut it = Timeline::new(2, 1);
    it.flow(10, 1, |_| (10, 10));
    it.positions = vec![1050, 900];
    it.flow(1, 1, |_| (0, 0));
    assert_eq!(row_lags(&it, 1), [Some(200)]);
    assert_eq!(it.assess().flow.rate_out, None);
    let partition = TopicPartition::new("t", 1);
    let rewind = Rewind { partition, from: 1100, to: 900, partitions: 2, offsets: 250 };
    assert_eq!(events(&it), [&What::Rewind(rewind)]);
}

#[test]
fn a_recreated_topic_restarts_the_series_and_is_no_rewind() {
    let mut it = Timeline::new(1, 1);
    it.flow(10, 1, |_| (10, 10));
    it.now.topics[0].id = TopicId::new([2; 16]);
    (it.log(0).end, it.positions[0]) = (Ok(5000), 7);
    it.flow(1, 1, |_| (0, 0));
    assert_eq!(row_lags(&it, 0), [Some(4993)]);
    assert_eq!(it.assess().flow.rate_in, None);
    assert_eq!(events(&it), [&What::LogRestarted { topic: "t".into() }]);
}

#[test]
fn changes_between_samples_bound_the_generation() {
    let mut it = Timeline::new(2, 1);
    it.run(1, |_| {});
    it.run(1, |it| it.members(&["m0", "m1"]));
    it.run(1, |it| it.members(&["m1"]));
    let group = it.assess();
    assert_eq!((group.generation.unwrap().to_string(), group.new_generations), (">=2".into(), 2));
    let last = it.history.events().next_back().unwrap().generation().unwrap();
    assert_eq!(&*last.change.left[0].id, "m0");
}

#[test]
fn a_change_of_state_is_an_event_and_a_fault_is_not() {
    let mut it = Timeline::new(1, 1);
    it.run(1, |_| {});
    it.run(1, |it| it.group().membership = Err(fault()));
    it.run(1, |it| it.members(&["m0"]));
    it.run(2, |it| it.membership().state = GroupState::PreparingRebalance);
    let (from, to) = (GroupState::Stable, GroupState::PreparingRebalance);
    assert_eq!(events(&it), [&What::State { from, to }]);
}

#[test]
fn the_offsets_log_gives_habits_and_rewinds_at_once() {
    let mut it = Timeline::new(1, 1);
    let steps = [(300, 900), (245, 400), (185, 550), (125, 700), (65, 850), (5, 1000)];
    let commits = steps.map(|(ago, offset)| (it.time() - ago * 1000, Some(offset))).into();
    let commits = vec![PastCommits { partition: TopicPartition::new("t", 0), commits }];
    it.now.pasts.insert("g".into(), Ok(Arc::new(Past { commits, ..Past::default() })));
    it.flow(1, 60, |_| (3, 3));
    let group = it.assess();
    assert_eq!((group.habit.interval_ms, group.rows[0].stood_ms), (Some(60_000), Some(6000)));
    assert_near(group.flow.rate_out, 2.5, 0.01);
    assert!(matches!(events(&it)[..], [What::Rewind(Rewind { from: 900, to: 400, .. })]));
}

#[test]
fn memory_levels_off() {
    let mut it = Timeline::new(1, 1);
    it.ages = false;
    for round in 0..MOST_SAMPLES + 50 {
        it.members(&[format!("m{round}")]);
        it.flow(1, 1, |_| (10, 10));
    }
    let track = it.history.group("g").unwrap();
    assert_eq!((track.series().len(), track.row_series(0).count()), (MOST_SAMPLES, MOST_SAMPLES));
    assert_eq!((it.history.events().count(), track.rows()[0].marks().count()), (MOST_EVENTS, 65));

    let large = Limits::share(2000, 100_000);
    let row = size_of::<RowTrack>() + large.marks * size_of::<Mark>() + large.frames * 8;
    let bytes = 100_000 * row + 2000 * large.points * size_of::<GroupPoint>();
    assert!(bytes < 130 << 20, "{bytes}");
}

/// Offsets jump anywhere, and faults and members come and go.
#[test]
fn any_series_gives_finite_rates_and_a_point_for_each_sample() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut it = Timeline::new(4, 2);
        for samples in 1..=80 {
            let (partition, most) =
                (rng.usize(..4), rng.choice([2000, 1 << 40, i64::MAX]).unwrap());
            match rng.u8(..7) {
                0 => it.log(partition).end = Err(fault()),
                1 | 2 => it.log(partition).end = Ok(rng.i64(0..most)),
                3 => it.log(partition).start = Ok(rng.i64(0..most)),
                4 => it.group().rows[partition].commit = Ok(rng.bool().then(|| rng.i64(0..most))),
                5 => it.members(&vec![format!("m{samples}"); rng.usize(..2)]),
                _ => {}
            }
            it.run(1, |_| {});
            let group = it.assess();
            let flows = group.rows.iter().map(|row| row.flow).chain([group.flow]);
            let mut rates = flows.flat_map(|flow| [flow.rate_in, flow.rate_out]).flatten();
            assert!(rates.all(|rate| rate.is_finite() && rate >= 0.0), "seed {seed}");
            assert_eq!(it.history.group("g").unwrap().series().len(), samples);
        }
    }
}
