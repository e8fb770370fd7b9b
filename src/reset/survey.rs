//! Reads what a plan needs: groups, then their commits, then the logs. It changes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::facts::{Bounds, Commit, Commits, Facts, GroupFacts, RecordAt, Rights, TopicFacts};
use super::plan::{selected_partitions, wanted_topics};
use super::request::{Request, Target};
use crate::client::{Client, Route};
use crate::model::{
    EpochMs, Fault, FaultKind, GroupKind, GroupState, Membership, Name, Reading, Scope,
    TopicPartition,
};
use crate::sample::commits::{self, READ_COMMITS, TopicCommits};
use crate::sample::listing::{self, Candidate, EarlyLists};
use crate::sample::members::{self, Description};
use crate::sample::{self, log, offsets};
use crate::wire::list_offsets::Position;
use crate::wire::metadata::Operations;

/// Each holds a stretch of the offsets log in memory.
const PASTS_AT_ONCE: usize = 8;

/// The groups in scope, with their members and commits. Fails only if no broker answers.
pub async fn groups(client: &Client, request: &Request) -> Reading<Facts> {
    let (scope, deadline) = (&request.scope, client.deadline());
    client.discover(deadline).await?;
    client.connect_ahead();
    let mut facts = Facts::default();
    let mut candidates: Vec<_> =
        scope.groups.iter().map(|name| Candidate::new(name.clone(), None)).collect();
    let mut basis = None;
    if scope.needs_listing() {
        let listing = listing::list(client, EarlyLists::default(), deadline).await;
        candidates.extend(listing.groups.into_iter().filter(|it| scope.has_group(&it.name)));
        (facts.unlisted, basis) = (listing.faults, Some(listing.basis));
    }
    candidates.sort_by(|a, b| a.name.cmp(&b.name));
    candidates.dedup_by(|a, b| a.name == b.name);
    if let Target::Group(source) = &request.target {
        candidates.push(Candidate::new(source.clone(), None));
    }
    let doubt = async { basis?.doubt(client, client.deadline()).await };
    let (groups, doubt) = join(read_groups(client, &candidates, false), doubt).await;
    facts.groups = groups;
    facts.unlisted.extend(doubt);
    match &request.target {
        Target::Group(_) => copy_source(&mut facts),
        Target::CommittedAt(time) => copy_pasts(client, &mut facts, *time).await,
        _ => {}
    }
    facts.groups.retain(|group| !group.is_missing() || request.names(&group.name));
    facts.cluster = client.cluster();
    facts.time = sample::now();
    Ok(facts)
}

/// The first group of a cluster needs the offsets topic, which takes a while to be created.
pub async fn await_coordinator(client: &Client, scope: &Scope) -> Reading<()> {
    client.allow_creating_offsets_topic();
    let deadline = client.deadline();
    client.discover(deadline).await?;
    let routes: Vec<_> = scope.groups.iter().map(|group| Route::Coordinator(group)).collect();
    let is_pending =
        |it: &Reading<_>| it.as_ref().is_err_and(|f| f.kind() == FaultKind::Unavailable);
    while client.resolve(&routes, false, deadline).await.iter().any(is_pending)
        && Instant::now() < deadline
    {
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// `stable` fails a group that has commits in an open transaction, as a live one often does.
pub async fn read_groups(client: &Client, groups: &[Candidate], stable: bool) -> Vec<GroupFacts> {
    let deadline = client.deadline();
    // Looked up here once, and not by each of the requests below. They report any faults.
    let routes: Vec<_> = groups.iter().map(|group| Route::Coordinator(&group.name)).collect();
    client.resolve(&routes, false, deadline).await;
    let names: Vec<_> = groups.iter().map(|group| &*group.name).collect();
    let described = members::describe(client, groups, true, deadline);
    let (described, mut read) =
        join(described, commits::read(client, &names, stable, deadline)).await;

    let is_share = |&at: &usize| described[at].as_ref().is_ok_and(|it| it.kind == GroupKind::Share);
    let (places, shares): (Vec<_>, Vec<_>) =
        (0..groups.len()).filter(is_share).map(|at| (at, names[at])).unzip();
    for (at, starts) in places.into_iter().zip(commits::read_share(client, &shares, deadline).await)
    {
        read[at] = starts;
    }
    let answers = groups.iter().zip(described).zip(read);
    answers.map(|((group, described), read)| group_facts(&group.name, described, read)).collect()
}

fn group_facts(
    name: &Name,
    described: Reading<Description>,
    read: Reading<Vec<TopicCommits>>,
) -> GroupFacts {
    let share_lags = read.iter().flatten().flat_map(|TopicCommits { topic, partitions }| {
        let lags = partitions.iter().filter_map(|it| Some((it.partition, it.share_lag()?)));
        lags.map(|(partition, lag)| (TopicPartition::new(topic.clone(), partition), lag))
    });
    let share_lags = share_lags.collect();
    let commits = match read {
        Ok(topics) => Ok(by_partition(name, topics)),
        Err(fault) if fault.kind() == FaultKind::NotFound => Ok(Commits::new()),
        Err(fault) => Err(fault),
    };
    let (kind, operations) =
        described.as_ref().map(|it| (it.kind, it.authorized_operations)).ok().unzip();
    let membership = match described {
        Ok(description) => Ok(Some(description.membership)),
        Err(fault) if fault.kind() != FaultKind::NotFound => Err(fault),
        // Some services keep the commits of a group that they no longer describe.
        Err(_) => Ok(commits.as_ref().is_ok_and(|all| !all.is_empty()).then(|| Membership {
            state: GroupState::Dead,
            protocol_type: "".into(),
            assignor: None,
            members: [].into(),
            assignment_epoch: None,
        })),
    };
    let rights = rights(operations.flatten());
    GroupFacts { name: name.clone(), kind, membership, rights, commits, share_lags, copied: None }
}

fn by_partition(group: &str, topics: Vec<TopicCommits>) -> Commits {
    let rows = topics.iter().flat_map(|TopicCommits { topic, partitions }| {
        partitions.iter().filter_map(move |read| {
            let commit = match read.error.check() {
                Ok(()) => {
                    Ok(Some(Commit { offset: read.offset()?, metadata: read.metadata().into() }))
                }
                Err(code) => Err(READ_COMMITS.fault(Route::Coordinator(group), code)),
            };
            Some((TopicPartition::new(topic.clone(), read.partition), commit))
        })
    });
    rows.collect()
}

fn rights(operations: Option<Operations>) -> Rights {
    let lacking = |allowed: Operations| Rights {
        lacks_read: !allowed.may_read(),
        lacks_delete: !allowed.may_delete(),
    };
    operations.map(lacking).unwrap_or_default()
}

/// The source was read last, after the groups in scope.
fn copy_source(facts: &mut Facts) {
    let Some(source) = facts.groups.pop() else { return };
    let copied = match source.is_missing() {
        true => Err(Fault::no_such_group(&source.name)),
        false => source.membership.clone().and(source.commits.clone()).map(Arc::new),
    };
    facts.groups.iter_mut().for_each(|group| group.copied = Some(copied.clone()));
    facts.source = Some(source);
}

async fn copy_pasts(client: &Client, facts: &mut Facts, time: EpochMs) {
    let copy = async |group: &mut GroupFacts| {
        if group.kind == Some(GroupKind::Share) {
            let message = "a share group's start offsets are not in the offsets log";
            group.copied = Some(Err(Fault::new(FaultKind::Unsupported, message)));
            return;
        }
        let current: Vec<_> = group.commits.iter().flat_map(|all| all.keys().cloned()).collect();
        let past = log::commits_at(client, &group.name, &current, time).await;
        let commit = |(offset, metadata)| Commit { offset, metadata };
        let row =
            |(partition, read): (_, Reading<Option<_>>)| (partition, read.map(|it| it.map(commit)));
        // More likely a mistyped time than a wish to delete every commit.
        let past = past.and_then(|rows| match rows.iter().all(|(_, it)| matches!(it, Ok(None))) {
            true => Err(Fault::new(FaultKind::NotFound, "it had no commits then; check the time")),
            false => Ok(rows),
        });
        group.copied = Some(past.map(|rows| Arc::new(rows.into_iter().map(row).collect())));
    };
    stream::iter(&mut facts.groups).map(copy).buffer_unordered(PASTS_AT_ONCE).count().await;
}

/// Adds the topics and logs that the request selects in these groups.
pub async fn logs(client: &Client, request: &Request, facts: &mut Facts) {
    let names = wanted_topics(request, facts);
    let asked: Vec<_> = names.iter().map(|name| &**name).collect();
    let described = client.topics(&asked, true, client.deadline()).await;
    for (name, topic) in names.iter().zip(described) {
        let topic = topic.map(|topic| TopicFacts {
            id: topic.id,
            partitions: topic.partitions.len() as i32,
            rights: rights(topic.authorized_operations),
        });
        facts.topics.insert(name.clone(), topic);
    }
    if !request.target.moves() {
        return;
    }
    let exists = |key: &TopicPartition| matches!(facts.topics.get(&key.topic), Some(Ok(topic)) if key.partition < topic.partitions);
    let selected = facts.groups.iter().flat_map(|group| selected_partitions(request, facts, group));
    let partitions: BTreeSet<_> = selected.filter(exists).collect();
    let keys: Vec<_> = partitions.iter().map(|key| (&*key.topic, key.partition)).collect();

    let deadline = client.deadline();
    let bounds = |position| offsets::bounds(client, &keys, position, deadline);
    let (starts, ends) = join(bounds(Position::Start), bounds(Position::End)).await;
    let bounds =
        starts.into_iter().zip(ends).map(|(start, end)| Ok(Bounds { start: start?, end: end? }));
    facts.logs = partitions.iter().cloned().zip(bounds).collect();
    // After the ends: where nothing matches, the end must not include records that came since.
    if let Target::Time(time) = request.target {
        let found = offsets::at_time(client, &keys, time, client.deadline()).await.into_iter();
        let record = |(offset, timestamp)| RecordAt { offset, timestamp };
        let found = found.map(|found| found.map(|it| it.map(record)));
        facts.at_time = partitions.iter().cloned().zip(found).collect();
    }
}
