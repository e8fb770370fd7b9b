//! The checks that turn a plan down. Each names the way forward.

use std::collections::BTreeSet;

use super::steps::Problem;
use super::{GroupPlan, Note, Outcome, Plan, Reason, Refusal, Step, some_of};
use crate::model::{Cluster, FaultKind, Member, Name};
use crate::reset::facts::{Facts, GroupFacts};
use crate::reset::request::{Listing, Origin, Request, Target};

pub fn other_cluster(listing: &Listing, cluster: &Cluster) -> Option<Refusal> {
    let wanted = listing.cluster_id.as_ref()?;
    let remedy = match listing.origin {
        Origin::Undo(_) => "connect to that one, or choose an entry from `laggard undo --list`",
        _ => "connect to that one, or make a plan for this one",
    };
    (cluster.id.as_ref() != Some(wanted)).then(|| {
        let (label, here) = (&cluster.label, cluster.id.as_deref().unwrap_or("unnamed"));
        let message =
            format!("these offsets belong to cluster {wanted}, but {label} is {here}; {remedy}");
        Refusal::new(Reason::OtherCluster, message)
    })
}

pub(super) fn of_group(
    request: &Request,
    facts: &Facts,
    group: &GroupFacts,
    plan: &GroupPlan,
    problems: Vec<Problem>,
) -> Vec<Refusal> {
    let refusals = match standing(request, group, plan) {
        Some(refusal) => vec![refusal],
        None => {
            let mut refusals = merged(request, &group.name, problems);
            refusals.extend(rights(facts, group, plan));
            refusals.extend(part_of_share_topic(request, group, plan));
            refusals.extend(members(request, plan));
            refusals
        }
    };
    refusals.into_iter().map(|refusal| refusal.of(&group.name)).collect()
}

/// What makes every other check of the group pointless.
fn standing(request: &Request, group: &GroupFacts, plan: &GroupPlan) -> Option<Refusal> {
    let (name, target) = (&group.name, &request.target);
    let fault = group.membership.as_ref().err().or(group.commits.as_ref().err());
    if let Some(fault) = fault {
        return Some(Refusal::unreadable(format!("cannot read group {name:?}: {fault}"), fault));
    }
    let unfound_source = matches!(group.copied, Some(Err(_)));
    if group.is_missing() && !request.guards.create && !unfound_source {
        let create = if plan.has_planned() { ", or add --create" } else { "" };
        let message = format!("group {name:?} does not exist; check its name{create}");
        // Undoing the creation of a group that is gone already is no mistake.
        if plan.has_planned() || plan.steps.is_empty() {
            return Some(Refusal::new(Reason::NoSuchGroup, message));
        }
    }
    let protocol = group.known_membership().filter(|known| !known.consumes());
    if let Some(known) = protocol.filter(|_| target.moves()) {
        let message = format!(
            "group {name:?} speaks the protocol {:?} and has no offsets; a sink connector keeps \
             its own in the group connect-NAME",
            known.protocol_type
        );
        return Some(Refusal::new(Reason::NotConsumers, message));
    }
    let fault = group.copied.as_ref()?.as_ref().err()?;
    Some(Refusal::unreadable(format!("cannot find the offsets for {name:?}: {fault}"), fault))
}

/// One refusal for each reason, naming its partitions.
fn merged(request: &Request, group: &str, mut problems: Vec<Problem>) -> Vec<Refusal> {
    problems.sort_by_key(|problem| problem.reason);
    let refuse = |same: &[Problem]| {
        let (reason, fault) = (same[0].reason, same[0].fault.clone());
        let which = some_of(same.iter().map(|problem| &problem.detail));
        let cause = match (reason, request.target.origin()) {
            (Reason::BadFile, Some(Origin::File(path))) => {
                format!("{path:?} names unknown partitions: {which}; correct or remove those lines")
            }
            (Reason::NoCommit, _) => format!(
                "{which} has no commit to shift from; name the other partitions with --topic \
                 TOPIC:0,1, or use --to-offset"
            ),
            (Reason::Unexpected, _) => format!(
                "{which}, not the one given with --expect, so it has moved since; look again"
            ),
            (Reason::Interrupted, _) => format!(
                "an earlier attempt may have written {which}, and the group has moved since; \
                 decide afresh with reset-offsets"
            ),
            (Reason::OutsideLog, _) => {
                format!("the log does not hold {which}; add --clamp to use the nearest offset")
            }
            (Reason::Skips, origin) => format!(
                "{which} would skip unread records{}; add --only-backward to leave it, or \
                 --allow-skip",
                if origin.is_some() { " that the plan did not show" } else { "" }
            ),
            _ => format!(
                "cannot read {which}: {}; retry, or leave it out with --topic TOPIC:0,1",
                fault.as_ref().map_or("", |fault| fault.message())
            ),
        };
        Refusal { reason, group: None, message: format!("group {group:?}: {cause}"), fault }
    };
    problems.chunk_by(|a, b| a.reason == b.reason).map(refuse).collect()
}

fn topics_of<'a>(steps: impl Iterator<Item = &'a Step>) -> BTreeSet<&'a Name> {
    steps.map(|step| &step.partition.topic).collect()
}

fn rights(facts: &Facts, group: &GroupFacts, plan: &GroupPlan) -> Option<Refusal> {
    let name = &group.name;
    let mut lacking = Vec::new();
    let commits = plan.planned_steps().any(|step| step.after.is_some());
    if group.rights.lacks_read && (commits || !plan.evictions.is_empty()) {
        lacking.push(format!("Read on group {name:?}"));
    }
    let deletes = plan.deletion.is_some() || plan.planned_steps().any(|step| step.after.is_none());
    if group.rights.lacks_delete && deletes {
        lacking.push(format!("Delete on group {name:?}"));
    }
    for topic in topics_of(plan.planned_steps().filter(|_| plan.deletion.is_none())) {
        if matches!(facts.topics.get(topic), Some(Ok(known)) if known.rights.lacks_read) {
            lacking.push(format!("Read on topic {topic:?}"));
        }
    }
    (!lacking.is_empty()).then(|| {
        let message =
            format!("this user lacks {}; grant it, or log in as another", some_of(lacking));
        Refusal::new(Reason::Denied, message)
    })
}

fn part_of_share_topic(request: &Request, group: &GroupFacts, plan: &GroupPlan) -> Option<Refusal> {
    if !plan.is_share() || !matches!(request.target, Target::DeleteOffsets) {
        return None;
    }
    let scope = &request.scope;
    let mut committed = group.commits.iter().flat_map(|commits| commits.keys());
    let kept = committed.find(|key| {
        scope.has_topic(&key.topic) && !scope.has_partition(&key.topic, key.partition)
    })?;
    let message = format!(
        "Kafka deletes a share group's offsets only by whole topic; give --topic {}",
        kept.topic
    );
    Some(Refusal::new(Reason::Unsupported, message))
}

fn members(request: &Request, plan: &GroupPlan) -> Option<Refusal> {
    let (name, members) = (&plan.group, &plan.members);
    if let Target::Evict(instance_ids) = &request.target {
        return unknown_instances(name, instance_ids, members);
    }
    let already_past = plan.steps.iter().any(|step| step.note == Some(Note::AlreadyPast));
    let in_the_way = !(members.is_empty() || already_past || deletes_unread_topics(request, plan));
    in_the_way.then(|| Refusal::has_members(name, members))
}

/// Kafka lets a live group drop the offsets of topics that none of its members subscribes to.
fn deletes_unread_topics(request: &Request, plan: &GroupPlan) -> bool {
    let topics = topics_of(plan.steps.iter());
    let reads_others = |member: &Member| {
        let subscription = member.subscription.as_ref().filter(|_| member.pattern.is_none());
        subscription.is_some_and(|all| !all.iter().any(|topic| topics.contains(topic)))
    };
    matches!(request.target, Target::DeleteOffsets)
        && !plan.is_share()
        && plan.members.iter().all(reads_others)
}

fn unknown_instances(group: &str, instance_ids: &[Name], members: &[Member]) -> Option<Refusal> {
    let known: Vec<_> = members.iter().filter_map(|member| member.instance_id.as_ref()).collect();
    let unknown: Vec<_> = instance_ids.iter().filter(|id| !known.contains(id)).collect();
    let quoted = |ids: &[&Name]| some_of(ids.iter().map(|id| format!("{id:?}")));
    let choice = match known.is_empty() {
        true => "it has none".to_owned(),
        false => format!("it has {}", quoted(&known)),
    };
    (!unknown.is_empty()).then(|| {
        let message =
            format!("group {group:?} has no static member {}; {choice}", quoted(&unknown));
        Refusal::new(Reason::NoSuchMember, message)
    })
}

pub(super) fn of_plan(request: &Request, facts: &Facts, plan: &Plan) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for fault in &facts.unlisted {
        let message = format!("cannot list every group: {fault}; retry, or name the groups");
        refusals.push(Refusal::unreadable(message, fault));
    }
    refusals.extend(undescribed_topics(request, facts));
    refusals.extend(recreated_topics(request, facts));
    refusals.extend(over_max_skip(request, plan));
    if refusals.is_empty() && plan.lasting_refusals().next().is_none() {
        refusals.extend(nothing_selected(request, plan));
    }
    refusals
}

/// A whole topic was named, so no partition of it stands in the plan to be refused.
fn undescribed_topics<'a>(
    request: &'a Request,
    facts: &'a Facts,
) -> impl Iterator<Item = Refusal> + 'a {
    let whole = request.scope.topics.iter().filter(|scope| scope.partitions.is_none());
    whole.filter_map(|scope| {
        let fault = facts.topics.get(&scope.topic)?.as_ref().err()?;
        let remedy = if fault.kind() == FaultKind::NotFound { "; check its name" } else { "" };
        let message = format!("cannot read topic {:?}: {fault}{remedy}", scope.topic);
        Some(Refusal::unreadable(message, fault))
    })
}

fn recreated_topics(request: &Request, facts: &Facts) -> Option<Refusal> {
    let differs = |(topic, id): &(&Name, &Name)| {
        let known = facts.topics.get(*topic).and_then(|known| known.as_ref().ok());
        known.is_some_and(|known| known.id.is_none_or(|now| now.to_string() != ***id))
    };
    let bound = request.target.listing()?.topic_ids.iter();
    let recreated: Vec<_> = bound.filter(differs).map(|(topic, _)| format!("{topic:?}")).collect();
    (!recreated.is_empty()).then(|| {
        let message = format!(
            "topic {} was deleted and created again, so these offsets mean other records now; \
             decide afresh with reset-offsets",
            some_of(recreated)
        );
        Refusal::new(Reason::TopicRecreated, message)
    })
}

fn over_max_skip(request: &Request, plan: &Plan) -> Option<Refusal> {
    let limit = request.guards.max_skip?;
    // A partition with no commit has read nothing that we know of.
    let first_commits = plan.steps().filter(|step| step.before.is_none());
    let passed_over = first_commits.filter_map(|step| {
        step.log.zip(step.target()).map(|(log, target)| log.nearest(target) - log.start)
    });
    let skipped = passed_over.fold(plan.effect().skip, i64::saturating_add);
    (skipped > limit).then(|| {
        let message = format!(
            "this would skip {skipped} offsets in all, over --max-skip {limit}; narrow it with \
             --topic, or raise the limit"
        );
        Refusal::new(Reason::OverMaxSkip, message)
    })
}

fn nothing_selected(request: &Request, plan: &Plan) -> Vec<Refusal> {
    let guards = request.guards;
    let is_idle = |group: &&GroupPlan| group.outcomes().all(|outcome| *outcome == Outcome::Left);
    let refuse = |what: &str, why: &str| {
        Refusal::new(Reason::NothingSelected, format!("nothing is selected{what}: {why}"))
    };
    if plan.groups.is_empty() {
        let why = "no group matches and reads the topics in scope; see `laggard groups list`";
        return vec![refuse("", why)];
    }
    if guards.only_out_of_range || guards.only_backward {
        let why = match guards.only_out_of_range && plan.steps().next().is_none() {
            true => "no commit is out of range; drop --only-out-of-range to move them anyway",
            false => "no partition would move backward; drop --only-backward to move them anyway",
        };
        let all_idle = plan.groups.iter().all(|group| is_idle(&group));
        return all_idle.then(|| refuse("", why)).into_iter().collect();
    }
    let why = match &request.target {
        Target::Group(_) | Target::CommittedAt(_) | Target::Listed(_) => {
            "there is no offset to copy for the topics in scope"
        }
        Target::DeleteOffsets => "it has no commit there; see `laggard lag`",
        _ => "it has no commits; name its topics with --topic",
    };
    let idle = plan.groups.iter().filter(is_idle).map(|idle| &idle.group);
    idle.map(|group| refuse(&format!(" for group {group:?}"), why).of(group)).collect()
}
