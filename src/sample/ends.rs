//! The start and end of every partition that some row refers to, each read once.

use futures_util::future::join3;
use tokio::time::Instant;

use super::Clock;
use super::early::EarlyBounds;
use super::offsets::{self, Key, Position};
use super::rows::Catalog;
use crate::client::Client;
use crate::model::{Group, Log, Offset, Topic};

pub(super) async fn read(
    client: &Client,
    catalog: &Catalog,
    groups: &[Group],
    stable_end: bool,
    early: Option<EarlyBounds<'_>>,
    clock: Clock,
    deadline: Instant,
) -> Vec<Topic> {
    let mut topics = topics_without_logs(catalog);
    let wanted = wanted(&topics, groups);
    let keys: Vec<Key<'_>> =
        wanted.iter().map(|w| (&*catalog.topics[w.topic].0, w.partition)).collect();
    let early = early.as_ref().filter(|early| early.covers(&keys));
    let bounds = |keys, position| offsets::bounds_after(early, client, keys, position, deadline);
    let read_at = early.map_or_else(|| clock.now(), |early| early.asked_at);
    // A broker answers in this order, so the start and the stable end cannot pass the end.
    let (starts, stable_ends, mut ends) = join3(
        bounds(&keys, Position::Start),
        bounds(if stable_end { &keys } else { &[] }, Position::StableEnd),
        bounds(&keys, Position::End),
    )
    .await;

    // A new leader can briefly trail the commits. Only a second read makes "past the end" a fact.
    let overtaken =
        |&at: &usize| ends[at].as_ref().is_ok_and(|&end| wanted[at].highest_commit > end);
    let doubtful: Vec<usize> = (0..keys.len()).filter(overtaken).collect();
    let doubtful_keys: Vec<_> = doubtful.iter().map(|&at| keys[at]).collect();
    let second_ends = offsets::bounds(client, &doubtful_keys, Position::End, deadline).await;
    for (at, end) in doubtful.into_iter().zip(second_ends) {
        ends[at] = end;
    }

    let mut stable_ends = stable_ends.into_iter();
    for ((wanted, start), end) in wanted.iter().zip(starts).zip(ends) {
        let Ok(info) = &catalog.topics[wanted.topic].1 else { continue };
        let partition = info.partitions[wanted.partition as usize];
        let ceiling = *end.as_ref().unwrap_or(&Offset::MAX);
        topics[wanted.topic].logs[wanted.partition as usize] = Some(Log {
            leader: partition.leader,
            replicas: partition.replicas,
            in_sync: partition.in_sync,
            start,
            stable_end: stable_ends.next().map(|stable| stable.map(|stable| stable.min(ceiling))),
            end,
            read_at,
        });
    }
    topics
}

struct Wanted {
    topic: usize,
    partition: i32,
    highest_commit: Offset,
}

fn wanted(topics: &[Topic], groups: &[Group]) -> Vec<Wanted> {
    let partitions = |topic: &Topic| vec![None; topic.logs.len()];
    let mut highest: Vec<Vec<Option<Offset>>> = topics.iter().map(partitions).collect();
    for row in groups.iter().flat_map(|group| &group.rows) {
        if let Some(slot) = highest[row.topic as usize].get_mut(row.partition as usize) {
            let commit = row.commit.as_ref().map_or(0, |commit| commit.unwrap_or(0));
            *slot = (*slot).max(Some(commit));
        }
    }
    let mut wanted = Vec::new();
    for (topic, partitions) in highest.into_iter().enumerate() {
        let read = partitions.into_iter().zip(0..).filter_map(|(highest, partition)| {
            Some(Wanted { topic, partition, highest_commit: highest? })
        });
        wanted.extend(read);
    }
    wanted
}

fn topics_without_logs(catalog: &Catalog) -> Vec<Topic> {
    let topics = catalog.topics.iter().map(|(name, info)| Topic {
        name: name.clone(),
        id: info.as_ref().ok().and_then(|info| info.id),
        logs: vec![None; info.as_ref().map_or(0, |info| info.partitions.len())],
        fault: info.as_ref().err().cloned(),
    });
    topics.collect()
}
