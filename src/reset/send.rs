//! Sends a plan's writes, and reads them back. The only code that changes a cluster.

use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::{join, join_all};
use tokio::time::sleep;

use super::facts::GroupFacts;
use super::plan::{GroupPlan, Outcome, Step};
use super::quiet::candidate;
use super::survey;
use crate::client::{self, Client, Connection, Route, Task};
use crate::model::{Fault, FaultKind, Member, Reading};
use crate::wire::write::{
    AlterShareOffsets, Answers, DeleteGroups, DeleteShareOffsets, EvictMembers, NewOffset,
    OffsetCommit, OffsetDelete,
};
use crate::wire::{ErrorCode, Request};

const COMMIT: Task = Task { action: "commit for", needs: "Read" };
const DELETE: Task = Task { action: "delete offsets of", needs: "Delete" };
const EVICT: Task = Task { action: "evict from", needs: "Read" };

/// One request becomes one batch in the offsets log, where the default limit is 1 MiB.
const MAX_COMMIT_BYTES: usize = 400 << 10;
const RECORD_OVERHEAD_BYTES: usize = 80;
/// Each wave has its own deadline.
const GROUPS_PER_WAVE: usize = 500;
const MAX_LANES: usize = 8;
const MIN_GROUPS_PER_LANE: usize = 8;
const RETRY_PAUSES_MS: [u64; 4] = [100, 300, 900, 2000];
/// What a share group reports for a partition that it has not started on.
const NO_START_OFFSET: i64 = -1;

/// The broker's word on one write, before it is read back.
#[derive(Clone)]
enum Sent {
    Accepted,
    Outrun,
    Rejected(Fault),
    /// It may or may not have been stored.
    InDoubt(Fault),
}

/// Gives every planned write its outcome.
pub async fn apply(client: &Client, groups: &mut [GroupPlan]) {
    let mut writing: Vec<_> = groups.iter_mut().filter(|group| group.has_planned()).collect();
    for wave in writing.chunks_mut(GROUPS_PER_WAVE) {
        for pause in RETRY_PAUSES_MS.map(Some).into_iter().chain([None]) {
            let all = wave.iter_mut().map(|group| &mut **group);
            let mut open: Vec<_> = all.filter(|group| group.has_planned()).collect();
            attempt(client, &mut open, pause.is_some()).await;
            match pause.filter(|_| wave.iter().any(|group| group.has_planned())) {
                Some(pause) => sleep(Duration::from_millis(pause)).await,
                None => break,
            }
        }
    }
}

/// With `may_retry`, a write in doubt that is then seen not to have happened stays planned.
async fn attempt(client: &Client, groups: &mut [&mut GroupPlan], may_retry: bool) {
    // Never fails, so that the engine repeats the routing and never a write.
    let ask = async |connection: &Connection, groups: &[&&mut GroupPlan]| {
        let groups: Vec<&GroupPlan> = groups.iter().map(|group| &***group).collect();
        Ok(send_in_lanes(client, connection, &groups).await.map(Ok).collect())
    };
    let sent = client
        .fan_out(COMMIT, groups, |group| Route::Coordinator(&group.group), client.deadline(), ask)
        .await;
    let candidates: Vec<_> = groups.iter().map(|group| candidate(group)).collect();
    let read_back = survey::read_groups(client, &candidates, false).await;
    for ((group, sent), now) in groups.iter_mut().zip(sent).zip(&read_back) {
        let seen = seen(group, now);
        let sent = sent.unwrap_or_else(|fault| vec![Sent::InDoubt(fault); seen.len()]);
        let planned = group.outcomes_mut().filter(|outcome| **outcome == Outcome::Planned);
        for ((outcome, sent), seen) in planned.zip(sent).zip(seen) {
            *outcome = judge(sent, seen, may_retry);
        }
    }
}

/// A broker takes up a connection's next commit only when the last is replicated, so many groups
/// are spread over a few connections.
async fn send_in_lanes(
    client: &Client,
    connection: &Connection,
    groups: &[&GroupPlan],
) -> impl Iterator<Item = Vec<Sent>> + use<> {
    let broker = groups.first().and_then(|group| client.coordinator(&group.group));
    let another = || client.separate_connection(broker?, &client.settings().client_id).ok();
    let shares = groups.chunks(groups.len().div_ceil(MAX_LANES).max(MIN_GROUPS_PER_LANE));
    let send = async |(lane, groups): (usize, &[&GroupPlan])| {
        let own = (lane > 0).then(another).flatten();
        send_all(own.as_ref().unwrap_or(connection), groups).await
    };
    join_all(shares.enumerate().map(send)).await.into_iter().flatten()
}

/// For each group, one answer for each planned write, in the order of its outcomes.
async fn send_all(connection: &Connection, groups: &[&GroupPlan]) -> Vec<Vec<Sent>> {
    let is_deleted = |group: &GroupPlan| group.deletion == Some(Outcome::Planned);
    let deleted: Vec<_> = groups.iter().filter(|it| is_deleted(it)).map(|it| &*it.group).collect();
    let delete = async {
        if deleted.is_empty() {
            return Vec::new();
        }
        let reply = connection.send(&DeleteGroups { groups: &deleted }).await;
        let task = Task { action: "delete", ..DELETE };
        verdicts(task, decoded(&reply), deleted.iter().map(|&group| (group, group)))
    };
    let others = groups.iter().filter(|it| !is_deleted(it)).map(|it| send_group(connection, it));
    let (deleted, others) = join(delete, join_all(others)).await;
    let (mut deleted, mut others) = (deleted.into_iter(), others.into_iter());
    let answer = |group: &&GroupPlan| match is_deleted(group) {
        // A group's commits go with it.
        true => deleted.next().map(|sent| vec![sent; group.planned_steps().count() + 1]),
        false => others.next(),
    };
    groups.iter().filter_map(answer).collect()
}

async fn send_group(connection: &Connection, plan: &GroupPlan) -> Vec<Sent> {
    let group = &*plan.group;
    let instance_ids: Vec<_> =
        planned_evictions(plan).filter_map(|member| member.instance_id.as_deref()).collect();
    if !instance_ids.is_empty() {
        let reply = connection.send(&EvictMembers { group, instance_ids: &instance_ids }).await;
        return verdicts(EVICT, decoded(&reply), instance_ids.iter().map(|&id| (group, id)));
    }
    // A share group can drop only whole topics. It clears single partitions by committing.
    let deletes = |step: &&Step| step.after.is_none() && (!plan.is_share() || step.log.is_none());
    let (deleted, committed): (Vec<_>, Vec<_>) = plan.planned_steps().partition(deletes);
    let commits = join_all(batches(group, &committed).map(|it| commit(connection, plan, it)));
    let deletions = join_all(batches(group, &deleted).map(|it| delete(connection, plan, it)));
    let (commits, deletions) = join(commits, deletions).await;
    let (mut commits, mut deletions) =
        (commits.into_iter().flatten(), deletions.into_iter().flatten());
    let answer = |step| if deletes(&step) { deletions.next() } else { commits.next() };
    plan.planned_steps().filter_map(answer).collect()
}

fn planned_evictions(plan: &GroupPlan) -> impl Iterator<Item = &Member> {
    let planned = plan.evictions.iter().filter(|(_, outcome)| *outcome == Outcome::Planned);
    planned.map(|(member, _)| member)
}

fn batches<'a>(group: &str, steps: &'a [&'a Step]) -> impl Iterator<Item = &'a [&'a Step]> {
    let metadata = |step: &Step| step.after.as_ref().map_or(0, |after| after.metadata.len());
    let largest = steps.iter().map(|step| step.partition.topic.len() + metadata(step)).max();
    let record = RECORD_OVERHEAD_BYTES + group.len() + largest.unwrap_or(0);
    steps.chunks((MAX_COMMIT_BYTES / record).max(1))
}

async fn commit(connection: &Connection, plan: &GroupPlan, steps: &[&Step]) -> Vec<Sent> {
    let group = &*plan.group;
    let offsets: Vec<_> = steps
        .iter()
        .map(|step| NewOffset {
            topic: &step.partition.topic,
            partition: step.partition.partition,
            offset: step.target().unwrap_or(NO_START_OFFSET),
            metadata: step.after.as_ref().map_or("", |after| &after.metadata),
        })
        .collect();
    let keys = offsets.iter().map(|new| (group, (new.topic, new.partition)));
    if plan.is_share() {
        let reply = connection.send(&AlterShareOffsets { group, offsets: &offsets }).await;
        return verdicts(COMMIT, decoded(&reply), keys);
    }
    let reply = connection.send(&OffsetCommit { group, offsets: &offsets }).await;
    verdicts(COMMIT, decoded(&reply), keys)
}

async fn delete(connection: &Connection, plan: &GroupPlan, steps: &[&Step]) -> Vec<Sent> {
    let group = &*plan.group;
    let partitions: Vec<_> =
        steps.iter().map(|step| (&*step.partition.topic, step.partition.partition)).collect();
    if plan.is_share() {
        let mut topics: Vec<_> = partitions.iter().map(|(topic, _)| *topic).collect();
        topics.dedup();
        let reply = connection.send(&DeleteShareOffsets { group, topics: &topics }).await;
        return verdicts(DELETE, decoded(&reply), partitions.iter().map(|it| (group, it.0)));
    }
    let reply = connection.send(&OffsetDelete { group, partitions: &partitions }).await;
    verdicts(DELETE, decoded(&reply), partitions.iter().map(|&key| (group, key)))
}

fn decoded<R: Request>(reply: &Reading<client::Reply<R>>) -> Reading<R::Reply<'_>> {
    reply.as_ref().map_err(Fault::clone)?.decode()
}

/// One verdict for each of `keys`, which come with their group.
fn verdicts<'a, K: std::hash::Hash + Eq>(
    task: Task,
    answers: Reading<Answers<K>>,
    keys: impl Iterator<Item = (&'a str, K)>,
) -> Vec<Sent> {
    let (error, items) = match answers {
        Ok(Answers { error, items }) => (error, items.into_iter().collect::<HashMap<_, _>>()),
        Err(fault) => {
            let never_sent =
                matches!(fault.kind(), FaultKind::Unsupported | FaultKind::WrongCluster);
            let sent = if never_sent { Sent::Rejected(fault) } else { Sent::InDoubt(fault) };
            return keys.map(|_| sent.clone()).collect();
        }
    };
    let verdict = |(group, key): (&str, K)| {
        let route = Route::Coordinator(group);
        match error.check().err().or(items.get(&key).copied()) {
            Some(ErrorCode::NONE) => Sent::Accepted,
            Some(
                ErrorCode::UNKNOWN_MEMBER_ID
                | ErrorCode::ILLEGAL_GENERATION
                | ErrorCode::REBALANCE_IN_PROGRESS
                | ErrorCode::NON_EMPTY_GROUP
                | ErrorCode::GROUP_SUBSCRIBED_TO_TOPIC,
            ) if task.action != EVICT.action => Sent::Outrun,
            Some(code) => match task.fault(route, code) {
                // A write that timed out in replication is reported as a lost coordinator.
                fault if fault.kind() == FaultKind::Unavailable => Sent::InDoubt(fault),
                fault if code == ErrorCode::UNKNOWN_SERVER_ERROR => Sent::InDoubt(fault),
                fault => Sent::Rejected(fault),
            },
            None => Sent::InDoubt(task.fault(route, client::Refusal::LeftOut)),
        }
    };
    keys.map(verdict).collect()
}

/// What reading back showed of one write.
enum Seen {
    New,
    Old,
    Other(Fault),
}

/// For each planned write, in the order of the group's outcomes.
fn seen(plan: &GroupPlan, now: &GroupFacts) -> Vec<Seen> {
    let unreadable = |fault: Fault| Seen::Other(fault.reworded(format!("not read back: {fault}")));
    let differs = |message: String| Seen::Other(Fault::new(FaultKind::Rejected, message));
    let of_step = |step: &Step| match now.commit(&step.partition) {
        Ok(commit) if commit == step.after => Seen::New,
        Ok(commit) if commit == step.before => Seen::Old,
        Ok(Some(commit)) => differs(format!("it reads back as {}", commit.offset)),
        Ok(None) => differs("it reads back as no commit".into()),
        Err(fault) => unreadable(fault),
    };
    let of_removal = |is_gone: bool| match &now.membership {
        Ok(_) if is_gone => Seen::New,
        Ok(_) => Seen::Old,
        Err(fault) => unreadable(fault.clone()),
    };
    let of_eviction = |evicted: &Member| match now
        .members()
        .iter()
        .find(|member| member.instance_id == evicted.instance_id)
    {
        Some(member) if member.id != evicted.id => {
            differs("it joined again, so its process is still running".into())
        }
        found => of_removal(found.is_none()),
    };
    let deletion = (plan.deletion == Some(Outcome::Planned)).then(|| of_removal(now.is_missing()));
    let steps = plan.planned_steps().map(of_step);
    steps.chain(deletion).chain(planned_evictions(plan).map(of_eviction)).collect()
}

fn judge(sent: Sent, seen: Seen, may_retry: bool) -> Outcome {
    match (sent, seen) {
        (Sent::Outrun, _) => Outcome::Outrun,
        (Sent::Rejected(fault), _) => Outcome::Rejected(fault),
        (Sent::Accepted | Sent::InDoubt(_), Seen::New) => Outcome::Applied,
        // A broker that is silent has used up the user's --timeout already.
        (Sent::InDoubt(fault), Seen::Old) if may_retry && fault.kind() != FaultKind::TimedOut => {
            Outcome::Planned
        }
        (Sent::InDoubt(fault), _) => Outcome::Unconfirmed(fault),
        (Sent::Accepted, Seen::Old) => {
            let message =
                "accepted, but it reads back as before; something may have overwritten it";
            Outcome::Unconfirmed(Fault::new(FaultKind::Rejected, message))
        }
        (Sent::Accepted, Seen::Other(fault)) => {
            Outcome::Unconfirmed(fault.reworded(format!("accepted, but {fault}")))
        }
    }
}
