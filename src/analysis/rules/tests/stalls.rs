use super::*;
use crate::analysis::assessment::{CatchUp, Health, Subject};
use crate::model::surroundings::{Coordinated, OpenTransaction, Surroundings};
use crate::model::throttling::{Party, Quota, QuotaKind, Throttling};

#[test]
fn one_standing_partition_of_a_working_owner_is_stalled() {
    for ages in [true, false] {
        let mut it = Timeline::new(4, 2);
        it.ages = ages;
        it.group().name = "my group".into();
        let step = |it: &mut Timeline| it.flow(1, 5, |p| (75, if p == 3 { 0 } else { 200 }));
        let finding = it.raises("partition-stalled", 20, step);
        assert_eq!(finding.next, "laggard seek 'my group' t:3");
        assert_says(&finding, "t:3 is stuck at 1000");
        (0..100).for_each(|_| step(&mut it));
        assert_eq!(
            (it.alarms(), it.assess().flow.catch_up),
            (vec!["partition-stalled"], CatchUp::Never)
        );
    }
}

#[test]
fn an_owner_busy_with_another_backlog_gets_minutes() {
    let mut it = Timeline::new(2, 1);
    (0..2).for_each(|partition| it.produce(partition, 1_000_000));
    let step = |it: &mut Timeline| it.flow(1, 5, |p| (0, if p == 0 { 100 } else { 0 }));
    it.stays_calm(290, step);
    assert_eq!(it.raises("partition-stalled", 20, step).severity, Severity::Warning);
}

#[test]
fn a_member_whose_partitions_all_stand_is_one_finding() {
    let mut it = Timeline::new(6, 3);
    it.flow(20, 5, |_| (50, 100));
    let step = |it: &mut Timeline| it.flow(1, 5, |p| (50, if p % 3 == 1 { 0 } else { 100 }));
    let finding = it.raises("member-stalled", 17, step);
    assert_eq!(finding.subject, Subject::Members(vec!["m1".into()]));
    assert_says(&finding, "2 other members kept up");
    (0..100).for_each(|_| step(&mut it));
    assert_eq!((it.alarms(), it.assess().health), (vec!["member-stalled"], Health::Stalled));
}

#[test]
fn with_no_habit_to_go_by_a_stall_takes_more_than_a_minute() {
    let mut it = Timeline::new(2, 1);
    it.stays_calm(70, |it| it.flow(1, 5, |_| (50, 0)));
    assert_eq!(it.assess().health, Health::Watching);
    it.raises("member-stalled", 10, |it| it.flow(1, 5, |_| (50, 0)));
}

#[test]
fn the_offsets_log_gives_the_verdict_in_seconds() {
    let mut it = Timeline::new(2, 1);
    it.ages = false;
    it.log_generation(3600, 300_000);
    for partition in 0..2 {
        it.log_commits(partition, &[(615, 700), (610, 800), (605, 900), (600, 1000)]);
        it.produce(partition as usize, 12_000);
    }
    let finding = it.raises("member-stalled", 7, |it| it.flow(1, 5, |_| (20, 0)));
    assert_says(&finding, "records have waited 10m7s");
}

#[test]
fn repeating_one_commit_is_a_stall_and_a_commit_just_after_the_sample_is_not() {
    for (latest, alarms) in [(1000, vec!["partition-stalled"]), (4000, vec![])] {
        let mut it = Timeline::new(1, 1);
        it.flow(59, 60, |_| (50, 50));
        it.log_commits(0, &[(59, 1000), (0, latest)]);
        it.run(1, |_| {});
        assert_eq!(it.alarms(), alarms);
    }
}

#[test]
fn a_stall_starts_again_with_a_new_owner() {
    let mut it = Timeline::new(1, 1);
    it.flow(20, 5, |_| (50, 100));
    it.flow(12, 5, |_| (50, 0));
    it.members(&["other"]);
    it.stays_calm(14, |it| it.flow(1, 5, |_| (50, 0)));
    it.raises("member-stalled", 3, |it| it.flow(1, 5, |_| (50, 0)));
}

#[test]
fn a_group_that_empties_under_traffic_has_stopped() {
    let mut it = Timeline::new(2, 1);
    it.flow(20, 5, |_| (50, 100));
    it.members(&[""; 0]);
    it.stays_calm(14, |it| it.flow(1, 5, |_| (50, 0)));
    assert_says(
        &it.raises("stopped", 3, |it| it.flow(1, 5, |_| (50, 0))),
        "no members and no commits for 15s",
    );
}

#[test]
fn an_empty_group_on_a_quiet_topic_is_idle() {
    let mut it = Timeline::new(2, 0);
    it.run(100, |_| {});
    assert_eq!((it.assess().findings, it.assess().health), (vec![], Health::Idle));
}

#[test]
fn an_assign_consumer_has_stopped_once_its_commits_do() {
    let mut it = Timeline::new(2, 0);
    it.membership().protocol_type = "".into();
    it.stays_calm(200, |it| it.flow(1, 60, |_| (50, 100)));
    it.stays_calm(60, |it| it.run(1, |it| it.produce(0, 50)));
    it.raises("stopped", 30, |it| it.run(1, |it| it.produce(0, 50)));
}

#[test]
fn a_group_that_never_had_members_stays_in_doubt_until_it_has_stopped() {
    let mut it = Timeline::new(1, 0);
    it.membership().protocol_type = "".into();
    it.stays_calm(70, |it| it.flow(1, 5, |_| (50, 0)));
    assert_eq!((it.notes(), it.assess().health), (vec!["stopped"], Health::Watching));
    it.raises("stopped", 10, |it| it.flow(1, 5, |_| (50, 0)));
}

#[test]
fn a_group_abandoned_for_days_is_folded_away() {
    let mut it = Timeline::new(1, 0);
    it.log_generation(2 * 86_400, 0);
    it.log_commits(0, &[(2 * 86_400 + 1, 1000)]);
    it.stays_calm(30, |it| it.flow(1, 5, |_| (50, 0)));
    assert_eq!((it.notes(), it.assess().long_abandoned), (vec!["stopped"], true));
}

#[test]
fn a_commit_at_the_last_stable_offset_blames_the_transaction() {
    let mut it = Timeline::new(2, 1);
    it.flow(20, 5, |_| (50, 100));
    it.log(1).stable_end = Some(Ok(2000));
    let step = |it: &mut Timeline| it.flow(1, 5, |p| (50, if p == 1 { 0 } else { 100 }));
    it.raises("open-transaction", 25, step);
    let coordinated = Some(Coordinated {
        transactional_id: "etl".into(),
        began: it.time() - 1_000_000,
        timeout_ms: 60_000,
    });
    let open = OpenTransaction {
        partition: TopicPartition::new("t", 1),
        first_offset: 2000,
        producer_id: Ok(7),
        coordinated,
    };
    it.now.surroundings =
        Some(Arc::new(Surroundings { transactions: vec![open], ..Default::default() }));
    (0..60).for_each(|_| step(&mut it));
    assert_eq!(it.alarms(), ["open-transaction"]);
    assert_says(&it.assess().findings[0], "producer 7, transactional id");
}

#[test]
fn short_transactions_and_a_reader_past_them_are_fine() {
    let mut it = Timeline::new(2, 1);
    it.log(0).stable_end = Some(Ok(1000));
    it.stays_calm(100, |it| {
        if it.second % 10 == 0 {
            it.log(1).stable_end = Some(Ok(it.end(1)));
        }
        let read = if it.second % 10 == 9 { 1000 } else { 0 };
        it.flow(1, 1, |p| (50, if p == 1 { read } else { 100 }));
    });
}

#[test]
fn bursts_and_stands_under_a_quota_are_throttling_and_no_stall() {
    let mut it = Timeline::new(2, 1);
    let client_id = Some(Party::Named("app".into()));
    let quota = Quota { kind: QuotaKind::Fetch, user: None, client_id, limit: 20_000.0 };
    it.now.throttling =
        Some(Arc::new(Throttling { quotas: Ok([quota].into()), ..Default::default() }));
    it.flow(10, 1, |_| (10, 100));
    let step = |it: &mut Timeline| {
        let read = if it.second % 19 == 11 { 1000 } else { 0 };
        it.flow(1, 1, |_| (1000, read));
    };
    it.raises("throttled", 30, step);
    for _ in 0..100 {
        step(&mut it);
        assert_eq!(it.alarms(), ["throttled"], "at {} s", it.second);
    }
}

#[test]
fn who_stands_decides_the_finding_at_any_rate_and_habit() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (members, rate, commit_every) = (rng.usize(1..5), rng.i64(2..20_000), rng.i64(1..8));
        let mut it = Timeline::new(members * rng.usize(2..5), members);
        (it.sample_every, it.ages) = (rng.i64(1..3), rng.bool());
        it.stays_calm(rng.i64(25..60), |it| it.flow(1, commit_every, |_| (rate, 2 * rate)));
        let is_member = rng.bool();
        let stands = |partition| partition == 0 || (is_member && partition % members == 0);
        let id = if is_member { "member-stalled" } else { "partition-stalled" };
        it.raises(id, 30.max(5 * commit_every), |it| {
            it.flow(1, commit_every, |p| (rate, if stands(p) { 0 } else { 2 * rate }))
        });
    }
}

#[test]
fn a_long_run_of_one_commit_in_the_offsets_log_is_no_habit() {
    let mut it = Timeline::new(1, 1);
    it.raises("partition-stalled", 17, |it| {
        it.past().commits.clear();
        it.log_commits(0, &[(it.second + 31, 0), (it.second + 30, 1000), (0, 1000)]);
        it.run(1, |it| it.produce(0, 100));
    });
}
