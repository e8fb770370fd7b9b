//! The bounds of logs, and offsets by time.

use tokio::time::Instant;

use super::early::EarlyBounds;
use crate::client::{Answer, Client, Connection, Refusal, Route, Task, align};
use crate::model::{Fault, FaultKind, Offset, Reading};
use crate::wire::Request;
pub use crate::wire::list_offsets::Position;
use crate::wire::list_offsets::{ListOffsets, ListedOffset};

const LIST: Task = Task { action: "read the offsets of", needs: "Describe" };

/// A topic and partition. In a list of them a topic's partitions are adjacent and none repeats.
pub type Key<'a> = (&'a str, i32);

/// A bound of each log, in the order of `partitions`.
pub async fn bounds(
    client: &Client,
    partitions: &[Key<'_>],
    position: Position,
    deadline: Instant,
) -> Vec<Reading<Offset>> {
    bounds_after(None, client, partitions, position, deadline).await
}

/// The same, from the replies to `early`, which must cover the partitions.
pub(super) async fn bounds_after(
    early: Option<&EarlyBounds<'_>>,
    client: &Client,
    partitions: &[Key<'_>],
    position: Position,
    deadline: Instant,
) -> Vec<Reading<Offset>> {
    let bound = |listed: &ListedOffset| listed.offset.ok_or(Refusal::LeftOut);
    read(early, client, partitions, position, deadline, bound).await
}

/// The first record at or after a time, as its offset and timestamp. `None` if there is none.
pub async fn at_time(
    client: &Client,
    partitions: &[Key<'_>],
    time: i64,
    deadline: Instant,
) -> Vec<Reading<Option<(Offset, i64)>>> {
    // Some services answer "no match" with the end offset and no timestamp.
    let found = |listed: &ListedOffset| Ok(listed.offset.zip(listed.timestamp));
    read(None, client, partitions, Position::Time(time), deadline, found).await
}

async fn read<T>(
    early: Option<&EarlyBounds<'_>>,
    client: &Client,
    partitions: &[Key<'_>],
    position: Position,
    deadline: Instant,
    pick: impl Fn(&ListedOffset) -> Answer<T>,
) -> Vec<Reading<T>> {
    let ask = async |connection: &Connection, keys: &[&Key<'_>]| {
        if position == Position::LocalStart
            && connection.version::<ListOffsets<'_>>().await? < ListOffsets::LOCAL_START_FROM
        {
            let message = format!("{} cannot tell the local log start", ListOffsets::API.name);
            return Err(Fault::new(FaultKind::Unsupported, message));
        }
        let partitions: Vec<Key<'_>> = keys.iter().map(|&&key| key).collect();
        let reply = match early.and_then(|early| early.take(connection, position)) {
            Some(pending) => pending.reply().await?,
            None => connection.send(&ListOffsets { partitions: &partitions, position }).await?,
        };
        let topics = reply.decode()?;
        let answer = |listed: &ListedOffset| {
            listed.error.check().map_err(Into::into).and_then(|()| pick(listed))
        };
        let answers = topics.iter().flat_map(|(topic, all)| {
            all.iter().map(|listed| ((*topic, listed.partition), answer(listed)))
        });
        Ok(align(partitions.iter().copied(), answers))
    };
    client
        .fan_out(LIST, partitions, |&(topic, index)| Route::Leader(topic, index), deadline, ask)
        .await
}
