use super::*;
use crate::analysis::assessment::Health;
use crate::analysis::history::timeline::fault;
use crate::model::GroupState;
use crate::model::waiting::Waiting;

/// Steady, sparse or bursty input, any habit of committing, and a consumer with room to spare.
#[test]
fn no_workload_that_keeps_up_raises_a_warning() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (partitions, members) = (rng.usize(1..7), rng.usize(0..4));
        let mut it = Timeline::new(partitions, members);
        (it.sample_every, it.ages) = (rng.i64(1..4), rng.bool());
        if members == 0 {
            it.membership().protocol_type = "".into();
        }
        let commit_every = rng.choice([1, 2, 3, 5, 5, 7, 10, 30, 60]).unwrap();
        let phases: Vec<_> = (0..members.max(1)).map(|_| rng.i64(0..commit_every)).collect();
        let (rate, shape, period) = (rng.i64(1..3000), rng.u8(0..3), rng.i64(3..40));
        let capacity = rate * rng.i64(15..50) / 10 + 1;
        let step = |it: &mut Timeline| {
            it.run(1, |it| {
                for partition in 0..partitions {
                    it.produce(
                        partition,
                        match shape {
                            0 => rng.i64(rate * 7 / 10..=rate * 13 / 10),
                            1 => i64::from(rng.i64(0..period) == 0),
                            _ => {
                                if it.second % period == 0 {
                                    rate * period
                                } else {
                                    0
                                }
                            }
                        },
                    );
                    it.consume(partition, capacity);
                    if it.second % commit_every == phases[partition % phases.len()] {
                        it.commit(partition);
                    }
                }
            });
        };
        println!("seed {seed}: shape {shape}, period {period}, commits every {commit_every}");
        it.stays_calm(300, step);
    }
}

#[test]
fn a_group_that_keeps_up_soon_leaves_no_doubt() {
    for (members, commit_every) in [(2, 1), (2, 5), (0, 5), (1, 60)] {
        let mut it = Timeline::new(4, members);
        it.flow(if commit_every == 60 { 180 } else { commit_every + 1 }, commit_every, |_| {
            (50, 500)
        });
        for _ in 0..130 {
            let group = it.assess();
            assert_eq!((group.health, group.undecided), (Health::Ok, vec![]), "at {} s", it.second);
            it.flow(1, commit_every, |_| (50, 500));
        }
    }
}

#[test]
fn a_tail_of_markers_is_no_stall() {
    for ages in [true, false] {
        let mut it = Timeline::new(1, 1);
        it.ages = ages;
        it.flow(10, 1, |_| (10, 10));
        it.produce(0, if ages { 50_000 } else { 1 });
        it.group().rows[0].waiting = ages.then_some(Waiting::Drained);
        it.stays_calm(200, |it| it.run(1, |_| {}));
        assert_eq!(it.assess().undecided.is_empty(), ages);
    }
}

#[test]
fn one_rolling_restart_is_no_storm() {
    let mut it = Timeline::new(12, 0);
    let mut ids: Vec<_> = (0..6).map(|n| format!("old{n}")).collect();
    it.members(&ids);
    it.stays_calm(20, |it| it.flow(1, 5, |_| (10, 100)));
    for n in 0..6 {
        ids.remove(0);
        for joiner in [None, Some(format!("new{n}"))] {
            ids.extend(joiner);
            it.membership().state = GroupState::PreparingRebalance;
            it.stays_calm(3, |it| it.flow(1, 5, |_| (10, 0)));
            it.members(&ids);
            it.roster().iter_mut().for_each(|member| member.host = member.id.clone());
            it.stays_calm(4, |it| it.flow(1, 5, |_| (10, 100)));
        }
    }
    it.stays_calm(60, |it| it.flow(1, 5, |_| (10, 100)));
}

#[test]
fn a_static_member_may_take_its_session_timeout_to_restart() {
    let mut it = Timeline::new(4, 2);
    it.roster()[0].instance_id = Some("a".into());
    it.flow(20, 5, |_| (10, 100));
    let away = |it: &mut Timeline| it.flow(1, 5, |p| (10, if p % 2 == 0 { 0 } else { 100 }));
    it.stays_calm(40, away);
    it.raises("member-stalled", 10, away);
}

#[test]
fn an_outage_of_the_broker_is_neither_a_stall_nor_a_trend() {
    let mut it = Timeline::new(2, 1);
    it.flow(20, 5, |_| (10, 100));
    it.log(1).end = Err(fault());
    it.stays_calm(100, |it| it.run(1, |_| {}));
    assert_eq!(it.assess().health, Health::Unknown);
    it.log(1).end = Ok(9000);
    it.stays_calm(60, |it| it.flow(1, 5, |_| (10, 300)));
}

#[test]
fn a_partition_with_no_commit_and_no_records_is_fine() {
    let mut it = Timeline::new(1, 1);
    (it.group().rows[0].commit, it.log(0).start) = (Ok(None), Ok(1000));
    it.run(100, |_| {});
    assert_eq!((it.assess().findings, it.assess().health), (vec![], Health::Ok));
}
