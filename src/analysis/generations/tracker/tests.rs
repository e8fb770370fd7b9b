use super::super::change::tests::{brief, member};
use super::*;
use crate::model::Fault;

fn past(whole: bool, generations: &[(i32, &[Member])]) -> Past {
    let timed = |member: &Member| PastMember { member: member.clone(), ..Default::default() };
    let record = |(&(generation, members), position): (&(i32, &[Member]), i64)| PastGeneration {
        generation,
        position,
        time: position * 1000,
        members: members.iter().map(timed).collect(),
        ..Default::default()
    };
    let generations = generations.iter().zip(1..).map(record).collect();
    Past { generations, whole_since: whole.then_some(0), ..Past::default() }
}

fn group(state: GroupState, at_least: Option<i32>, members: &[Member]) -> Group {
    let (members, protocol_type) = (members.to_vec(), "consumer".into());
    let source = GenerationSource::MemberMetadata;
    Group {
        name: "g".into(),
        kind: None,
        coordinator: None,
        membership: Ok(Membership {
            state,
            protocol_type,
            assignor: None,
            members: members.into(),
            assignment_epoch: None,
        }),
        generation: at_least.map(|value| Generation { value, exact: false, source }),
        rows: Vec::new(),
        fault: None,
        read_at: 0,
    }
}

fn events(past: &Past) -> Vec<Event> {
    Tracker::default().follow_log(past)
}

fn lines(events: Vec<Event>) -> Vec<String> {
    let line = |event: Event| {
        let number = event.generation.map_or("-".into(), |known| known.to_string());
        let line =
            format!("{number} {:?} x{} {}", event.kind, event.rebalances(), brief(&event.change));
        line.trim_end().to_owned()
    };
    events.into_iter().map(line).collect()
}

#[test]
fn a_whole_past_is_told_from_the_first_join() {
    let past = past(
        true,
        &[
            (1, &[member("a@one", &[0, 1])]),
            (4, &[member("a@one", &[0]), member("b", &[1])]),
            (4, &[member("c@one", &[0]), member("b", &[1])]),
            (5, &[]),
        ],
    );
    let expected = [
        "1 Rebalanced x1 +a 0:>a 1:>a",
        "4 Rebalanced x3 +b 1:a>b",
        "4 Restarted x0 a=c",
        "5 Emptied x1 -c -b 0:c> 1:b>",
    ];
    assert_eq!(lines(events(&past)), expected);
}

#[test]
fn nobody_is_said_to_join_where_the_past_is_cut() {
    let past = past(false, &[(40, &[member("a", &[0])])]);
    assert_eq!(lines(events(&past)), ["40 Earliest x0 ?"]);
}

#[test]
fn a_late_assignment_is_compared_with_the_last_known_one() {
    let pending = Member { assignment: None, ..member("a", &[]) };
    let both = [member("a", &[0]), member("b", &[1])];
    let past = past(false, &[(7, &both), (8, &[pending]), (8, &[member("a", &[0, 1])])]);
    assert_eq!(lines(events(&past))[1..], ["8 Rebalanced x1 -b ?", "8 Assigned x0 1:b>a"]);
    let mut merged = events(&past);
    merge_assignments(&mut merged);
    assert_eq!(lines(merged)[1..], ["8 Rebalanced x1 -b 1:b>a"]);
}

#[test]
fn the_log_reports_each_event_once_across_a_fault() {
    let (one, two) = ([member("a", &[0])], [member("b", &[0])]);
    let mut tracker = Tracker::default();
    let mut observe = |members: &[Member], past: Reading<Past>| {
        let group = group(GroupState::Stable, None, members);
        lines(tracker.observe(9000, &group, Some(&past.map(Arc::new))))
    };
    assert_eq!(observe(&one, Ok(past(true, &[(1, &one)]))).len(), 1);
    assert!(observe(&one, Ok(past(true, &[(1, &one)]))).is_empty());
    assert!(observe(&two, Err(Fault::new(FaultKind::TimedOut, "slow"))).is_empty());
    let later = past(true, &[(1, &one), (2, &two)]);
    assert_eq!(observe(&two, Ok(later)), ["2 Rebalanced x1 +b -a 0:a>b"]);
}

#[test]
fn samples_give_a_lower_bound_that_never_falls() {
    use GroupState::*;
    let mut tracker = Tracker::default();
    let samples = [
        group(Stable, Some(7), &[member("a@one", &[0])]),
        group(Stable, Some(7), &[member("a@one", &[0])]),
        group(Stable, None, &[member("b@one", &[0])]),
        group(PreparingRebalance, None, &[]),
        group(Stable, None, &[member("b@one", &[0])]),
        group(Stable, Some(12), &[member("b@one", &[0])]),
        group(Stable, None, &[member("c", &[0])]),
        group(Empty, None, &[]),
    ];
    let events = samples.iter().flat_map(|group| tracker.observe(0, group, None)).collect();
    let expected = [
        ">=7 Earliest x0 ?",
        ">=7 Restarted x0 a=b",
        ">=8 Rebalanced x1",
        ">=12 Rebalanced x1",
        ">=13 Rebalanced x1 +c -b 0:b>c",
        ">=14 Emptied x1 -c 0:c>",
    ];
    assert_eq!(lines(events), expected);
}
