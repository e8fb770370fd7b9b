use std::sync::Arc;

use super::fixtures::{NOW, facts, join, request, t};
use super::*;
use crate::model::{FaultKind, Scope};
use crate::reset::request::Guards;

const ALL_AT_50: [Option<Offset>; 3] = [Some(50); 3];

fn targets(plan: &Plan) -> Vec<Option<Offset>> {
    plan.steps().map(Step::target).collect()
}

fn reasons(plan: &Plan) -> Vec<Reason> {
    plan.refusals.iter().map(|refusal| refusal.reason).collect()
}

fn guarded(target: Target, set: impl FnOnce(&mut Guards)) -> Request {
    let mut request = request(target);
    set(&mut request.guards);
    request
}

/// Partition 0 has the time at 30, partition 1 at 70, and partition 2 has nothing since.
fn timed() -> Facts {
    let found = |offset| Ok(Some(RecordAt { offset, timestamp: NOW - 5 }));
    let at_time = [(t(0), found(30)), (t(1), found(70)), (t(2), Ok(None))].into_iter().collect();
    Facts { at_time, ..facts([Some(50), Some(50), Some(100)]) }
}

#[test]
fn each_rule_gives_its_offset_and_effect() {
    for (target, offset, replay, skip) in [
        (Target::Earliest, 20, 90, 0),
        (Target::Latest, 100, 0, 150),
        (Target::Current, 50, 0, 0),
        (Target::Offset(60), 60, 0, 30),
        (Target::Shift(-5), 45, 15, 0),
        (Target::Past(50), 51, 0, 3),
        (Target::Past(49), 50, 0, 0),
    ] {
        let plan = plan(&request(target), &facts(ALL_AT_50));
        assert_eq!(targets(&plan), [Some(offset); 3]);
        assert_eq!((plan.effect(), reasons(&plan)), (Effect { replay, skip }, vec![]));
    }
}

#[test]
fn metadata_stays_only_with_its_offset() {
    let plan = plan(&request(Target::Offset(50)), &facts([Some(50), Some(60), None]));
    let written = |step: &Step| (step.outcome.clone(), step.after.clone().unwrap().metadata);
    let steps: Vec<_> = plan.steps().map(written).collect();
    assert_eq!(steps[0], (Outcome::Unchanged, "state".into()));
    assert_eq!(steps[1], (Outcome::Planned, String::new()));
}

#[test]
fn without_a_commit_current_is_the_end_and_a_shift_is_refused() {
    let facts = facts([Some(5000), None, Some(50)]);
    let current = plan(&guarded(Target::Current, |it| it.clamp = true), &facts);
    assert_eq!(targets(&current), [Some(5000), Some(100), Some(50)]);
    let shift = plan(&guarded(Target::Shift(1), |it| it.clamp = true), &facts);
    assert_eq!(reasons(&shift), [Reason::NoCommit]);
}

#[test]
fn a_time_that_skips_needs_a_decision() {
    let time = || Target::Time(NOW - 10);
    let refused = plan(&request(time()), &timed());
    assert_eq!(reasons(&refused), [Reason::Skips]);
    assert!(refused.refusals[0].message.contains(": t:1 would skip unread records"));
    assert_eq!(refused.groups[0].steps[2].note, Some(Note::NoRecordSince));

    let allowed = plan(&guarded(time(), |it| it.allow_skip = true), &timed());
    assert_eq!(targets(&allowed), [Some(30), Some(70), Some(100)]);
    let backward = plan(&guarded(time(), |it| it.only_backward = true), &timed());
    assert_eq!(targets(&backward), [Some(30), Some(50), Some(100)]);
    assert!(allowed.refusals.is_empty() && backward.refusals.is_empty());
    assert!(plan(&request(Target::Time(NOW + 1)), &timed()).warnings[0].contains("future"));
}

#[test]
fn expired_offsets_are_neither_skipped_nor_replayed() {
    let request = guarded(Target::Earliest, |it| it.only_out_of_range = true);
    let plan = plan(&request, &facts([Some(5), Some(50), Some(5000)]));
    assert_eq!(targets(&plan), [Some(20), Some(20)]);
    assert_eq!(plan.effect(), Effect { replay: 80, skip: 0 });
}

#[test]
fn a_share_group_skips_only_what_it_has_not_acknowledged() {
    let mut facts = facts(ALL_AT_50);
    facts.groups[0].kind = Some(GroupKind::Share);
    facts.groups[0].share_lags = [(t(0), 0), (t(1), 5), (t(2), 50)].into_iter().collect();
    let effects = |target| -> Vec<_> {
        let plan = plan(&request(target), &facts);
        plan.steps().map(|step| (step.effect().replay, step.effect().skip)).collect()
    };
    assert_eq!(effects(Target::Offset(60)), [(40, 0), (35, 5), (0, 10)]);
    assert_eq!(effects(Target::Offset(50)), [(50, 0), (45, 0), (0, 0)]);
    assert_eq!(effects(Target::Current), [(0, 0); 3]);
}

#[test]
fn max_skip_counts_the_whole_plan_and_partitions_without_a_commit() {
    let skipping = |limit| {
        let request = guarded(Target::Latest, |it| it.max_skip = Some(limit));
        reasons(&plan(&request, &facts([Some(50), Some(90), None])))
    };
    assert_eq!((skipping(140), skipping(139)), (vec![], vec![Reason::OverMaxSkip]));
}

#[test]
fn a_plan_that_selects_nothing_is_refused() {
    let all_topics = Request { scope: Scope::named(["g"]), ..request(Target::Earliest) };
    for (request, commits) in [
        (all_topics, [None; 3]),
        (request(Target::DeleteOffsets), [None; 3]),
        (guarded(Target::Latest, |it| it.only_backward = true), ALL_AT_50),
        (guarded(Target::Latest, |it| it.only_out_of_range = true), ALL_AT_50),
    ] {
        assert_eq!(reasons(&plan(&request, &facts(commits))), [Reason::NothingSelected]);
    }
}

#[test]
fn members_are_named_and_the_steps_are_still_shown() {
    let mut facts = facts(ALL_AT_50);
    let subscription = Some(vec!["other".into()]);
    let instance_id = Some("pod-0".into());
    join(&mut facts, Member { instance_id, subscription, host: "h".into(), ..Member::default() });
    let reset = plan(&request(Target::Earliest), &facts);
    assert_eq!((reasons(&reset), reset.steps().count()), (vec![Reason::HasMembers], 3));
    assert!(reset.refusals[0].message.contains("1 member: \"pod-0\" (static) at h"));

    for allowed in [Target::DeleteOffsets, Target::Past(7), Target::Evict(vec!["pod-0".into()])] {
        assert_eq!(reasons(&plan(&request(allowed), &facts)), []);
    }
    let misspelt = plan(&request(Target::Evict(vec!["pod-9".into()])), &facts);
    assert_eq!(reasons(&misspelt), [Reason::NoSuchMember]);
    // While a classic group rebalances, its subscriptions cannot be seen.
    join(&mut facts, Member::default());
    assert_eq!(reasons(&plan(&request(Target::DeleteOffsets), &facts)), [Reason::HasMembers]);
}

#[test]
fn a_missing_group_needs_create() {
    let mut facts = facts([None; 3]);
    facts.groups[0].membership = Ok(None);
    for target in [Target::Latest, Target::DeleteGroup, Target::DeleteOffsets] {
        assert_eq!(reasons(&plan(&request(target), &facts)), [Reason::NoSuchGroup]);
    }
    assert_eq!(reasons(&plan(&guarded(Target::Latest, |it| it.create = true), &facts)), []);
}

#[test]
fn only_an_unreadable_partition_in_scope_refuses() {
    let mut facts = facts(ALL_AT_50);
    facts.logs.insert(t(1), Err(Fault::new(FaultKind::Unavailable, "it has no leader")));
    let mut request = request(Target::Earliest);
    assert!(plan(&request, &facts).refusals[0].message.contains("t:1: it has no leader"));
    request.scope.topics = vec!["t:0,2".parse().unwrap()];
    assert_eq!(reasons(&plan(&request, &facts)), []);
    request.scope.topics = vec!["t:3".parse().unwrap()];
    assert!(plan(&request, &facts).refusals[0].message.contains("t:3 does not exist"));
}

#[test]
fn each_kind_of_write_needs_its_own_right() {
    let mut facts = facts(ALL_AT_50);
    facts.groups[0].rights.lacks_delete = true;
    assert_eq!(reasons(&plan(&request(Target::Latest), &facts)), []);
    assert_eq!(reasons(&plan(&request(Target::DeleteGroup), &facts)), [Reason::Denied]);
    facts.topics.get_mut("t").unwrap().as_mut().unwrap().rights.lacks_read = true;
    let refused = plan(&request(Target::Latest), &facts);
    assert!(refused.refusals[0].message.contains("Read on topic \"t\""));
}

#[test]
fn a_pattern_leaves_out_groups_that_never_read_the_topic() {
    let mut all = facts(ALL_AT_50);
    all.groups.push(GroupFacts { name: "other".into(), ..facts([None; 3]).groups.remove(0) });
    let mut request = request(Target::Earliest);
    request.scope.groups.clear();
    let plan = plan(&request, &all);
    assert_eq!((plan.groups.len(), reasons(&plan)), (1, vec![]));
    assert!(plan.warnings[0].contains("\"other\""));
}

#[test]
fn a_copy_carries_metadata_and_leaves_what_the_source_lacks() {
    let source = facts([Some(30), None, None]).groups.remove(0).commits.map(Arc::new);
    let mut facts = facts(ALL_AT_50);
    facts.groups[0].copied = Some(source);
    let plan = plan(&request(Target::Group("old".into())), &facts);
    assert_eq!(targets(&plan), [Some(30), Some(50), Some(50)]);
    assert_eq!(plan.groups[0].steps[0].after.as_ref().unwrap().metadata, "state");
    assert_eq!(plan.groups[0].steps[1].outcome, Outcome::Left);
}

#[test]
fn whatever_is_asked_an_accepted_plan_keeps_to_its_guards() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let commits = [(); 3].map(|()| (random.u8(..5) > 0).then(|| random.i64(0..130)));
        let number =
            [random.i64(-130..130), i64::MAX, i64::MIN][random.usize(..12).saturating_sub(9)];
        let mut targets = vec![
            Target::Earliest,
            Target::Latest,
            Target::Offset(number),
            Target::Shift(number),
            Target::Past(number),
        ];
        let request = guarded(targets.swap_remove(random.usize(..5)), |guards| {
            guards.clamp = random.bool();
            guards.only_backward = random.bool();
            guards.max_skip = random.bool().then(|| random.i64(0..100));
        });
        let plan = plan(&request, &facts(commits));
        if !plan.refusals.is_empty() {
            continue;
        }
        for step in plan.steps().filter(|step| step.outcome == Outcome::Planned) {
            assert!((20..=100).contains(&step.target().unwrap()), "{request:?} {step:?}");
            assert!(!request.guards.only_backward || step.effect().skip == 0);
        }
        assert!(request.guards.max_skip.is_none_or(|limit| plan.effect().skip <= limit));
    }
}
