//! A plan in words.

use crate::model::text::plural;
use crate::reset::plan::{Effect, GroupPlan, Note, Outcome, Plan, Step, some_of};

pub fn effect(step: &Step) -> String {
    match (&step.before, &step.after, step.effect()) {
        _ if step.outcome == Outcome::Left => "left".into(),
        _ if step.outcome == Outcome::Unchanged => "none".into(),
        (_, None, _) => "delete commit".into(),
        (None, ..) => "first commit".into(),
        (.., Effect { replay: replay @ 1.., skip: 0 }) => format!("replay {replay}"),
        (.., Effect { replay: 0, skip: skip @ 1.. }) => format!("SKIP {skip}"),
        (.., Effect { replay, skip: skip @ 1.. }) => format!("replay {replay}, SKIP up to {skip}"),
        (Some(before), Some(after), _) if before.offset < after.offset => {
            format!("drop {} expired", after.offset - before.offset)
        }
        _ => "same records".into(),
    }
}

pub fn note(note: Note) -> String {
    match note {
        Note::ClampedFrom(offset) => format!("clamped from {offset}"),
        Note::OutsideLog => "outside the log".into(),
        Note::NoRecordSince => "no record since, so the end".into(),
        Note::NoCommitSoEnd => "no commit, so the end".into(),
        Note::AlreadyPast => "already past it".into(),
        Note::MovedFrom(Some(offset)) => format!("moved since; it was {offset}"),
        Note::MovedFrom(None) => "moved since; it had no commit".into(),
        Note::LeftNotBackward => "it would not move backward".into(),
        Note::LeftNothingToCopy => "nothing to copy".into(),
    }
}

/// The plan's totals, with replays and skips apart. `None` if it has nothing in it.
pub fn summary(plan: &Plan) -> Option<String> {
    let changes = |it: &&Step| it.outcome.is_change();
    let changing: Vec<_> = plan.steps().filter(changes).collect();
    let mut parts = Vec::new();
    let mut count = |count: usize, noun: &str, verb: &str| {
        parts.extend((count > 0).then(|| format!("{verb} {}", plural(count, noun))));
    };
    let groups = |picked: fn(&&GroupPlan) -> bool| plan.groups.iter().filter(picked).count();
    count(groups(|it| it.deletion.is_some()), "group", "delete");
    count(
        groups(|it| it.missing && it.steps.iter().any(|it| it.after.is_some())),
        "group",
        "create",
    );
    count(plan.groups.iter().map(|it| it.evictions.len()).sum(), "member", "evict");
    count(changing.iter().filter(|it| it.after.is_none()).count(), "commit", "delete");
    count(changing.iter().filter(|it| it.before.is_none()).count(), "first commit", "make");
    count(plan.steps().count() - changing.len(), "partition", "leave");
    let moving = changing.iter().filter(|step| step.known_effect().is_some()).count();
    if moving > 0 {
        let (moving, Effect { replay, skip }) = (plural(moving, "partition"), plan.effect());
        parts.insert(0, format!("replay {replay} and skip {skip} on {moving}"));
    }
    (!parts.is_empty()).then(|| format!("Total: {}", parts.join("; ")))
}

/// One line for each group and cause, saying what was not written or not confirmed.
pub fn unwritten(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    let failed = |outcome: &Outcome| outcome.fault().is_some() || *outcome == Outcome::Outrun;
    for group in plan.groups.iter().filter(|group| group.outcomes().any(failed)) {
        let steps = group.steps.iter().map(|step| step.partition.to_string());
        let deletion = group.deletion.iter().map(|_| "its deletion".to_owned());
        let evictions = group.evictions.iter().map(|(member, _)| format!("{:?}", member.id));
        let mut causes: Vec<(&Outcome, Vec<String>)> = Vec::new();
        for (outcome, what) in group.outcomes().zip(steps.chain(deletion).chain(evictions)) {
            match causes.iter_mut().rev().take(8).find(|(known, _)| *known == outcome) {
                Some((_, all)) => all.push(what),
                None => causes.push((outcome, vec![what])),
            }
        }
        for (outcome, all) in causes {
            let (verdict, cause) = match outcome {
                Outcome::Rejected(fault) => ("Not written", fault.message()),
                Outcome::Unconfirmed(fault) => ("Unconfirmed", fault.message()),
                Outcome::Outrun if !group.was_outrun() => ("Not written", "a member joined"),
                _ => continue,
            };
            lines.push(format!("{verdict}: {} of group {:?}: {cause}", some_of(all), group.group));
        }
    }
    lines
}
