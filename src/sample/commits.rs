//! Every commit of some groups.

use foldhash::HashMap;
use futures_util::future::try_join_all;
use tokio::time::Instant;

use crate::client::{Answer, Client, Connection, Reply, Route, Task, align};
use crate::model::{Name, Reading};
use crate::wire::offset_fetch::{Committed, GroupOffsets, OffsetFetch, ShareOffsets};
use crate::wire::{ErrorCode, Request};

pub const READ_COMMITS: Task = Task { action: "read the commits of", needs: "Describe" };

#[derive(Clone, Debug)]
pub struct TopicCommits {
    pub topic: Name,
    /// In the broker's order. Each may have an error of its own.
    pub partitions: Vec<Committed>,
}

/// In the order of `groups`. A group that does not exist, or a share group, has none.
/// `require_stable` waits for pending transactional commits, which a write must not overlook.
pub async fn read(
    client: &Client,
    groups: &[&str],
    require_stable: bool,
    deadline: Instant,
) -> Vec<Reading<Vec<TopicCommits>>> {
    let ask = async |connection: &Connection, groups: &[&&str]| {
        let groups: Vec<&str> = groups.iter().map(|&&group| group).collect();
        let batches = connection.batches::<OffsetFetch<'_>>(&groups).await?;
        let send = async |groups| connection.send(&OffsetFetch { groups, require_stable }).await;
        let replies = try_join_all(batches.iter().copied().map(send)).await?;
        answers(&groups, &batches, &replies)
    };
    client.fan_out(READ_COMMITS, groups, |group| Route::Coordinator(group), deadline, ask).await
}

/// The start offsets of share groups, in the order of `groups`.
pub async fn read_share(
    client: &Client,
    groups: &[&str],
    deadline: Instant,
) -> Vec<Reading<Vec<TopicCommits>>> {
    let ask = async |connection: &Connection, groups: &[&&str]| {
        let groups: Vec<&str> = groups.iter().map(|&&group| group).collect();
        let reply = connection.send(&ShareOffsets { groups: &groups }).await?;
        answers(&groups, &[&groups], &[reply])
    };
    client.fan_out(READ_COMMITS, groups, |group| Route::Coordinator(group), deadline, ask).await
}

fn answers<R>(
    groups: &[&str],
    batches: &[&[&str]],
    replies: &[Reply<R>],
) -> Reading<Vec<Answer<Vec<TopicCommits>>>>
where
    R: for<'a> Request<Reply<'a> = Vec<GroupOffsets<'a>>>,
{
    let (mut answers, mut names) = (Vec::with_capacity(groups.len()), HashMap::default());
    for (batch, reply) in batches.iter().zip(replies) {
        let groups = reply.decode()?.into_iter();
        answers.extend(groups.map(|g| (g.group.unwrap_or(batch[0]), answer(g, &mut names))));
    }
    Ok(align(groups.iter().copied(), answers))
}

/// Many groups read one topic, so they share its name through `names`.
fn answer<'a>(
    group: GroupOffsets<'a>,
    names: &mut HashMap<&'a str, Name>,
) -> Answer<Vec<TopicCommits>> {
    if group.error == ErrorCode::GROUP_ID_NOT_FOUND {
        return Ok(Vec::new());
    }
    group.error.check()?;
    // These pass, and are worth asking about again for the whole group.
    let passing = [
        ErrorCode::UNSTABLE_OFFSET_COMMIT,
        ErrorCode::COORDINATOR_LOAD_IN_PROGRESS,
        ErrorCode::COORDINATOR_NOT_AVAILABLE,
        ErrorCode::NOT_COORDINATOR,
    ];
    let mut errors = group.topics.iter().flat_map(|(_, all)| all).map(|commit| commit.error);
    if let Some(code) = errors.find(|code| *code != ErrorCode::NONE && passing.contains(code)) {
        return Err(code.into());
    }
    let own = |(topic, partitions): (&'a str, _)| {
        let topic = names.entry(topic).or_insert_with(|| topic.into()).clone();
        TopicCommits { topic, partitions }
    };
    Ok(group.topics.into_iter().map(own).collect())
}
