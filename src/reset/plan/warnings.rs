//! What is allowed, but may not be what the user meant.

use super::{Note, Plan, Step, name_members, some_of};
use crate::model::{EpochMs, Name};
use crate::reset::facts::Facts;
use crate::reset::request::{Request, Target};

pub(super) fn of_plan(
    request: &Request,
    facts: &Facts,
    plan: &Plan,
    unrelated: &[&Name],
) -> Vec<String> {
    let mut warnings = Vec::new();
    if !unrelated.is_empty() {
        let names = some_of(unrelated.iter().map(|name| format!("{name:?}")));
        warnings.push(format!("left out, having no commit in scope: {names}"));
    }
    if let Some(source) = facts.source.as_ref().filter(|source| !source.members().is_empty()) {
        let (name, members) = (&source.name, name_members(source.members()));
        warnings.push(format!("the commits of {name:?} may still move, since it has {members}"));
    }
    let moved = plan.steps().filter(|step| matches!(step.note, Some(Note::MovedFrom(_))));
    if let moved @ 1.. = moved.count() {
        warnings.push(format!("{moved} of the commits moved since; the effect is as of now"));
    }
    if plan.groups.iter().any(|group| group.is_share() && group.has_planned()) {
        warnings.push(
            "a share group forgets what it acknowledged beyond its start offset, so after an undo \
             some records are delivered again"
                .to_owned(),
        );
    }
    match &request.target {
        Target::Time(time) => warnings.extend(odd_time(*time, plan)),
        Target::DeleteGroup => {
            let bare = plan.groups.iter().filter(|it| it.deletion.is_some() && it.steps.is_empty());
            let bare = some_of(bare.map(|group| format!("{:?}", group.group)));
            warnings.extend((!bare.is_empty()).then(|| {
                format!(
                    "{bare} shows no commits; any on topics that this user may not describe go \
                     too, and undo cannot restore them"
                )
            }));
        }
        Target::Past(offset) => {
            let earlier = plan.steps().filter_map(Step::committed).filter(|at| at < offset);
            let warn = |at| format!("the offsets from {at} up to {offset} are skipped as well");
            warnings.extend(earlier.map(warn));
        }
        Target::Listed(listing) if !request.scope.topics.is_empty() => {
            let rows = listing.groups.values().flat_map(|group| group.rows.keys());
            let outside = rows.filter(|it| !request.scope.has_partition(&it.topic, it.partition));
            if let outside @ 1.. = outside.count() {
                warnings.push(format!("--topic leaves out {outside} of the listed offsets"));
            }
        }
        _ => {}
    }
    warnings
}

fn odd_time(time: EpochMs, plan: &Plan) -> Option<String> {
    if time > plan.time {
        return Some("the time is in the future; check its zone and unit".to_owned());
    }
    let found = |step: &Step| Some((step.log?, step.first_record.clone()?.ok()??));
    let mut found = plan.steps().filter_map(found).peekable();
    let precedes = found.peek().is_some()
        && found.all(|(log, first)| first.offset == log.start && first.timestamp > time);
    precedes.then(|| "the time is before every retained record, so all are replayed".to_owned())
}
