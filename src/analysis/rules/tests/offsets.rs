use super::*;
use crate::model::surroundings::{Retention, Surroundings};
use crate::model::waiting::Waiting;
use crate::model::{Fault, Subscribed};

fn tick(it: &mut Timeline) {
    it.run(1, |_| {});
}

fn retaining(ms: Option<i64>, bytes: Option<i64>) -> Option<Arc<Surroundings>> {
    let retention = [("t".into(), Ok(Retention { ms, bytes }))].into();
    Some(Arc::new(Surroundings { retention, ..Default::default() }))
}

#[test]
fn a_commit_below_the_log_start_is_data_loss_unless_it_may_be_a_marker() {
    let mut it = Timeline::new(2, 0);
    it.produce(1, 900);
    it.run(1, |it| it.log(1).start = Ok(1001));
    assert_eq!((it.alarms(), it.notes()), (vec![], vec!["data-loss"]));
    it.log(1).start = Ok(1800);
    let finding = it.raises("data-loss", 1, tick);
    assert_eq!(finding.next, "laggard reset-offsets g --topic t --only-out-of-range --to-earliest");
    assert_says(&finding, "800 offsets of t:1");
}

#[test]
fn a_commit_past_the_end_is_critical() {
    let mut it = Timeline::new(2, 1);
    it.group().rows[0].commit = Ok(Some(5000));
    assert_says(
        &it.raises("commit-past-end", 1, tick),
        "t:0 is committed at 5000, and ends at 1000",
    );
}

#[test]
fn a_backlog_near_the_retention_time_is_at_risk() {
    let mut it = Timeline::new(1, 0);
    it.now.surroundings = retaining(Some(100_000), None);
    it.produce(0, 10);
    it.stays_calm(75, tick);
    assert_says(&it.raises("retention-risk", 1, tick), "may be deleted in 25s");
    it.now.surroundings = retaining(None, None);
    it.stays_calm(50, tick);
}

#[test]
fn backdated_records_that_are_read_at_once_are_not_at_risk() {
    let mut it = Timeline::new(1, 1);
    it.now.surroundings = retaining(Some(100_000), None);
    let old = Waiting::record(0, 0, true, 1.0);
    it.group().rows[0].waiting = Some(old);
    it.stays_calm(100, |it| it.flow(1, 5, |_| (100, 200)));
}

#[test]
fn a_log_start_that_closes_in_is_a_risk_unless_the_reader_purges() {
    for (bytes, is_risk) in [(Some(1 << 30), true), (None, false)] {
        let mut it = Timeline::new(1, 1);
        it.now.surroundings = retaining(None, bytes);
        it.produce(0, 100_000);
        for second in 0..8 {
            it.log(0).start = Ok(second * 100);
            it.flow(1, 1, |_| (100, 10));
        }
        assert_eq!(it.alarms().contains(&"retention-risk"), is_risk);
    }
}

#[test]
fn commits_expire_from_when_a_classic_group_emptied() {
    let mut it = Timeline::new(1, 0);
    it.log_generation(6 * 86_400, 0);
    it.log_commits(0, &[(60, 1000)]);
    let finding = it.raises("offsets-expiring", 1, tick);
    assert_says(&finding, "dropped in 23h59m");
    assert_says(&finding, "its default is assumed");
    let offsets_retention_ms = Some(Ok(30 * 86_400_000));
    it.now.surroundings =
        Some(Arc::new(Surroundings { offsets_retention_ms, ..Default::default() }));
    it.stays_calm(1, tick);
}

#[test]
fn commits_of_a_group_that_never_had_members_expire_one_by_one() {
    for (ago, alarms) in [(60, vec![]), (6 * 86_400, vec!["offsets-expiring"])] {
        let mut it = Timeline::new(1, 0);
        it.membership().protocol_type = "".into();
        it.log_generation(30 * 86_400, 0);
        it.log_commits(0, &[(ago, 1000)]);
        tick(&mut it);
        assert_eq!(it.alarms(), alarms);
    }
}

#[test]
fn members_that_never_commit_are_a_note_and_then_a_warning() {
    let mut it = Timeline::new(2, 1);
    it.group().rows.iter_mut().for_each(|row| row.commit = Ok(None));
    it.run(14, |_| {});
    assert!(it.assess().findings.is_empty());
    it.stays_calm(50, tick);
    assert_eq!(it.notes(), ["no-commits"]);
    assert_says(&it.raises("no-commits", 15, tick), "replays these 2k offsets");
}

#[test]
fn a_rewind_is_news_for_five_minutes() {
    let mut it = Timeline::new(1, 1);
    it.flow(10, 1, |_| (10, 10));
    it.positions[0] = 60;
    assert_says(
        &it.raises("rewind", 1, |it| it.flow(1, 1, |_| (0, 0))),
        "t:0 went from 1100 to 60",
    );
    it.flow(301, 1, |_| (10, 100));
    it.assert_calm();
}

#[test]
fn an_abandoned_topic_is_a_note_and_raises_nothing_else() {
    let mut it = Timeline::new(1, 1);
    (it.group().rows[0].subscribed, it.group().rows[0].owner) = (Subscribed::No, None);
    it.log(0).start = Ok(1050);
    it.stays_calm(100, |it| it.flow(1, 5, |_| (100, 0)));
    assert_eq!(it.notes(), ["abandoned-topic"]);
    assert_eq!(it.assess().findings[0].next, "laggard groups delete-offsets g --topic t");
}

#[test]
fn a_named_group_that_disappears_has_vanished() {
    let mut it = Timeline::new(1, 0);
    tick(&mut it);
    let (group, gone) = (it.group(), Fault::no_such_group("g"));
    (group.membership, group.fault, group.rows) = (Err(gone.clone()), Some(gone), Vec::new());
    it.raises("vanished", 1, tick);
}

#[test]
fn late_commits_that_the_next_one_undid_are_a_note() {
    let mut it = Timeline::new(1, 1);
    it.log_commits(0, &[(9, 980), (9, 960), (8, 990), (8, 985), (7, 1000)]);
    it.stays_calm(20, |it| it.flow(1, 1, |_| (10, 100)));
    assert_eq!(it.notes(), ["rewind"]);
    assert_says(&it.assess().findings[0], "backward on 1 partition; 25 offsets");
}
