use super::*;
use crate::analysis::assessment::Subject;
use crate::model::{GroupKind, GroupState};

#[test]
fn a_member_that_keeps_coming_back_is_a_storm_until_it_stops() {
    let mut it = Timeline::new(4, 3);
    let finding = it.raises("rebalance-storm", 30, |it| {
        it.flow(4, 1, |_| (10, 100));
        it.members(&["m0", "m1"]);
        it.flow(2, 1, |_| (10, 100));
        it.members(&["m0".into(), "m1".into(), format!("m2-{}", it.second)]);
    });
    assert_says(&finding, "10.0.0.2 (client app) left 3 times");
    assert_says(&finding, "cooperative-sticky");
    it.flow(62, 1, |_| (10, 100));
    it.assert_calm();
}

#[test]
fn a_storm_in_the_offsets_log_shows_in_the_first_sample() {
    let mut it = Timeline::new(4, 0);
    for ago in [100, 80, 60, 40, 20] {
        it.members(&["m0".to_owned(), format!("m1-{ago}")]);
        it.log_generation(ago, 300_000);
    }
    it.raises("rebalance-storm", 1, |it| it.run(1, |_| {}));
}

#[test]
fn rebalances_with_the_same_members_are_a_storm() {
    let mut it = Timeline::new(4, 2);
    it.raises("rebalance-storm", 30, |it| {
        it.run(1, |it| it.membership().state = GroupState::PreparingRebalance);
        it.run(3, |it| it.membership().state = GroupState::Stable);
    });
}

/// Partition 0 never moves, and its owner is replaced every 12 s.
fn repeat_batch(timeout_ms: Option<i32>) -> impl FnMut(&mut Timeline) {
    move |it| {
        if it.second % 12 == 0 {
            it.members(&[format!("a{}", it.second), "b".into()]);
            timeout_ms.inspect(|&timeout| it.log_generation(0, timeout));
        }
        it.flow(1, 1, |p| (10, if p == 0 { 0 } else { 100 }));
    }
}

#[test]
fn owners_that_leave_one_timeout_apart_are_a_poll_timeout_loop() {
    for (timeout, within) in [(Some(10_000), 26), (None, 38)] {
        let mut it = Timeline::new(2, 0);
        let finding = it.raises("poll-timeout-loop", within, repeat_batch(timeout));
        assert_eq!(finding.subject, Subject::Partitions(vec![TopicPartition::new("t", 0)]));
        assert_eq!(finding.unseen.is_empty(), timeout.is_some());
    }
}

#[test]
fn owners_that_leave_long_before_their_timeout_are_crashing() {
    let finding = Timeline::new(2, 0).raises("rebalance-storm", 40, repeat_batch(Some(300_000)));
    assert_says(&finding, "a record of t:0 crashes whoever reads it");
}

#[test]
fn a_rebalance_that_does_not_end_is_stuck_and_nothing_else() {
    let mut it = Timeline::new(2, 2);
    it.flow(10, 1, |_| (10, 100));
    it.membership().state = GroupState::PreparingRebalance;
    it.stays_calm(20, |it| it.flow(1, 1, |_| (10, 0)));
    it.raises("rebalance-stuck", 1, |it| it.flow(1, 1, |_| (10, 0)));
    it.flow(100, 1, |_| (10, 0));
    assert_eq!(
        (it.alarms(), it.assess().severity()),
        (vec!["rebalance-stuck"], Some(Severity::Critical))
    );
}

#[test]
fn under_kip_848_the_awaited_member_is_named() {
    for (epoch, calm) in [(4, 20), (-2, 50)] {
        let mut it = Timeline::new(2, 2);
        it.group().kind = Some(GroupKind::Consumer);
        let membership = it.membership();
        (membership.state, membership.assignment_epoch) = (GroupState::Reconciling, Some(5));
        let members = std::sync::Arc::make_mut(&mut membership.members);
        (members[0].epoch, members[1].epoch) = (Some(5), Some(epoch));
        members[1].instance_id = Some("b".into());
        it.stays_calm(calm, |it| it.run(1, |_| {}));
        let finding = it.raises("rebalance-stuck", 1, |it| it.run(1, |_| {}));
        assert_eq!(finding.subject, Subject::Members(vec!["m1".into()]));
    }
}
