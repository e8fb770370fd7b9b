use super::*;
use crate::analysis::assessment::{Health, Subject};

#[test]
fn a_slow_consumer_falls_behind_at_any_scale() {
    for (rate, percent, commit_every, sample_every, within) in [
        (20, 50, 1, 1, 20),
        (100, 50, 5, 1, 30),
        (50_000, 70, 5, 2, 30),
        (1000, 20, 3, 2, 25),
        (1000, 95, 5, 2, 130),
        (300, 50, 60, 2, 330),
    ] {
        let mut it = Timeline::new(4, 2);
        it.sample_every = sample_every;
        let step = |it: &mut Timeline| it.flow(1, commit_every, |_| (rate, rate * percent / 100));
        it.raises("falling-behind", within, step);
        for _ in 0..200 {
            step(&mut it);
            assert_eq!(it.alarms(), ["falling-behind"], "{rate}/s at {} s", it.second);
        }
    }
}

#[test]
fn the_advice_counts_members_and_partitions() {
    let slow = |it: &mut Timeline| it.flow(1, 1, |_| (100, 40));
    let finding = Timeline::new(6, 2).raises("falling-behind", 20, slow);
    assert_says(&finding, "about 5 members would keep up, not 2; there are 6 partitions");
    assert_says(&Timeline::new(2, 2).raises("falling-behind", 20, slow), "add partitions");
}

#[test]
fn one_slow_member_is_named() {
    let step = |it: &mut Timeline| it.flow(1, 1, |p| (100, if p % 3 == 1 { 40 } else { 200 }));
    assert_says(
        &Timeline::new(6, 3).raises("falling-behind", 20, step),
        "10.0.0.1 (client app) is slower",
    );
}

#[test]
fn a_backlog_that_drains_is_catching_up() {
    let mut it = Timeline::new(2, 1);
    (0..2).for_each(|partition| it.produce(partition, 100_000));
    it.stays_calm(60, |it| it.flow(1, 5, |_| (100, 300)));
    assert_eq!(it.assess().health, Health::CatchingUp);
}

#[test]
fn a_spike_is_a_warning_while_it_lasts_and_then_has_an_eta() {
    let mut it = Timeline::new(3, 1);
    it.flow(15, 5, |_| (100, 200));
    let spike = it.raises("traffic-spike", 30, |it| it.flow(1, 5, |_| (1000, 200)));
    assert_says(&spike, "input rose from 300/s to 3k/s");
    assert!(!format!("{spike:?}").contains("catch up"));
    it.flow(25, 5, |_| (100, 200));
    assert_eq!((it.alarms(), it.notes()), (vec![], vec!["traffic-spike"]));
    assert_says(&it.assess().findings[0], "should catch up in");
}

#[test]
fn a_consumer_that_slows_down_is_no_spike() {
    let mut it = Timeline::new(3, 1);
    it.flow(30, 5, |_| (100, 200));
    it.raises("falling-behind", 30, |it| it.flow(1, 5, |_| (100, 30)));
}

#[test]
fn long_bursts_stop_being_a_warning_once_one_was_seen_to_drain() {
    let mut it = Timeline::new(1, 1);
    let step = |it: &mut Timeline| {
        let rate = if it.second % 90 < 30 { 400 } else { 0 };
        it.flow(1, 5, |_| (rate, 200));
    };
    (0..90).for_each(|_| step(&mut it));
    it.stays_calm(400, step);
}

#[test]
fn a_hot_partition_is_a_note_until_it_lags() {
    let mut it = Timeline::new(4, 4);
    it.stays_calm(20, |it| it.flow(1, 5, |p| (if p == 2 { 700 } else { 100 }, 1000)));
    assert_eq!(it.notes(), ["hot-partition"]);
    let step = |it: &mut Timeline| it.flow(1, 5, |p| (if p == 2 { 700 } else { 100 }, 300));
    let finding = it.raises("hot-partition", 30, step);
    assert_eq!(finding.subject, Subject::Partitions(vec![TopicPartition::new("t", 2)]));
    assert_says(&finding, "70%");
}

#[test]
fn one_member_with_the_busy_partitions_is_unbalanced() {
    let step = |it: &mut Timeline| it.flow(1, 1, |p| (if p % 2 == 0 { 250 } else { 100 }, 150));
    assert_says(
        &Timeline::new(4, 2).raises("unbalanced", 25, step),
        "10.0.0.0 (client app) gets 500/s",
    );
}

#[test]
fn idle_members_and_other_subscriptions_are_notes() {
    let mut it = Timeline::new(2, 3);
    it.run(1, |_| {});
    assert_eq!((it.alarms(), it.notes()), (vec![], vec!["idle-members"]));
    it.members(&["m0", "m1"]);
    it.run(1, |it| it.roster()[1].subscription = Some(vec!["t".into(), "u".into()]));
    assert_eq!(it.notes(), ["unbalanced"]);
    it.run(1, |it| it.roster()[0].subscription = Some(vec!["u".into(), "t".into()]));
    assert!(it.notes().is_empty());
}

fn on_three_brokers(members: usize) -> Timeline {
    let mut it = Timeline::new(6, members);
    (0..6).for_each(|partition| it.log(partition).leader = Some(partition as i32 % 3));
    it
}

#[test]
fn lag_that_follows_a_leader_across_members_is_the_brokers() {
    for read in [0, 30] {
        let mut it = on_three_brokers(2);
        it.log(1).in_sync = 0;
        it.flow(20, 5, |_| (100, 200));
        let step =
            |it: &mut Timeline| it.flow(1, 5, |p| (100, if p % 3 == 1 { read } else { 200 }));
        let finding = it.raises("broker-bound", 30, step);
        assert_eq!(finding.subject, Subject::Broker(1));
        assert_says(&finding, "1 of them have replicas out of sync");
    }
}

#[test]
fn a_member_that_owns_just_one_brokers_partitions_is_not_that_broker() {
    let mut it = on_three_brokers(3);
    it.flow(20, 5, |_| (100, 200));
    it.raises("member-stalled", 20, |it| {
        it.flow(1, 5, |p| (100, if p % 3 == 1 { 0 } else { 200 }))
    });
}
