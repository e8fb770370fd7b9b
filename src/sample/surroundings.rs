//! Reads retention settings and open transactions. In most rounds it sends nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, join3};
use tokio::time::Instant;

use crate::client::{Answer, Client, Connection, Refusal, Route, Task, align};
use crate::model::surroundings::{Coordinated, OpenTransaction, Retention, Surroundings};
use crate::model::{
    BrokerId, Fault, FaultKind, GroupState, Log, Name, Offset, Reading, Row, Snapshot, Topic,
    TopicPartition,
};
use crate::wire::inspect::{
    DescribeConfigs, DescribeProducers, DescribeTransactions, DescribedResource, ListTransactions,
    ResourceKind,
};

/// Someone who raises retention during an incident should soon see the warning go.
const SETTINGS_KEPT_FOR: Duration = Duration::from_secs(30);
const SETTINGS: Task = Task { action: "read the settings of", needs: "DescribeConfigs" };
const PRODUCERS: Task = Task { action: "read the producers of", needs: "Read" };

#[derive(Default)]
pub struct SurroundingsReader {
    known: Arc<Surroundings>,
    settings_expire: Option<Instant>,
    /// The last stable offsets that commits rested at in the round before.
    held: BTreeSet<(TopicPartition, Offset)>,
}

impl SurroundingsReader {
    pub async fn read(&mut self, client: &Client, snapshot: &mut Snapshot, deadline: Instant) {
        let mut known = self.known.clone();
        if self.settings_expire.is_none_or(|expiry| expiry <= Instant::now()) {
            self.settings_expire = Some(Instant::now() + SETTINGS_KEPT_FOR);
            let transactions = known.transactions.clone();
            known = Arc::new(Surroundings { transactions, ..Surroundings::default() });
        }
        let (topics, held) = survey(snapshot, &known);
        let empty =
            snapshot.groups.iter().filter(|group| group.state() == Some(&GroupState::Empty));
        let coordinator = (empty.filter_map(|group| group.coordinator).next())
            .filter(|_| known.offsets_retention_ms.is_none());
        // Most transactions end within one round, and are not worth asking about.
        let mut lasting: BTreeSet<_> = held.intersection(&self.held).cloned().collect();
        let mut transactions = known.transactions.clone();
        transactions.retain(|open| lasting.remove(&(open.partition.clone(), open.first_offset)));
        self.held = held;

        let (retention, offsets_retention_ms, opened) = join3(
            retention(client, &topics, deadline),
            async { Some(offsets_retention_ms(client, coordinator?, deadline).await) },
            open_transactions(client, lasting.into_iter().collect(), deadline),
        )
        .await;
        transactions.extend(opened);
        transactions.sort_by(|a, b| a.partition.cmp(&b.partition));
        if !topics.is_empty() || coordinator.is_some() || transactions != known.transactions {
            let known = Arc::make_mut(&mut known);
            known.retention.extend(topics.into_iter().cloned().zip(retention));
            known.offsets_retention_ms = offsets_retention_ms.or(known.offsets_retention_ms.take());
            known.transactions = transactions;
        }
        snapshot.surroundings = Some(known.clone());
        self.known = known;
    }
}

/// The topics whose retention is not known and on which a group lags, and the last stable offsets
/// that commits rest at.
fn survey<'a>(
    snapshot: &'a Snapshot,
    known: &Surroundings,
) -> (Vec<&'a Name>, BTreeSet<(TopicPartition, Offset)>) {
    let is_unknown = |topic: &Topic| !known.retention.contains_key(&topic.name);
    let has_transaction =
        |topic: &Topic| topic.logs.iter().flatten().any(|it| it.held_at().is_some());
    let mut lags = vec![false; snapshot.topics.len()];
    let mut held = BTreeSet::new();
    let is_needed = snapshot.topics.iter().any(|topic| is_unknown(topic) || has_transaction(topic));
    for row in snapshot.groups.iter().filter(|_| is_needed).flat_map(|group| &group.rows) {
        let (Row { commit: Ok(Some(commit)), .. }, Some(log @ Log { end: Ok(end), .. })) =
            (row, snapshot.log(row))
        else {
            continue;
        };
        lags[row.topic as usize] |= commit < end;
        if let Some(stable) = row.held_at(log) {
            held.insert((
                TopicPartition::new(snapshot.topic(row).name.clone(), row.partition),
                stable,
            ));
        }
    }
    let lagging =
        snapshot.topics.iter().zip(lags).filter(|&(topic, lags)| lags && is_unknown(topic));
    (lagging.map(|(topic, _)| &topic.name).collect(), held)
}

async fn settings<T>(
    connection: &Connection,
    request: DescribeConfigs<'_>,
    pick: impl Fn(&DescribedResource) -> Option<T>,
) -> Reading<Vec<Answer<T>>> {
    let reply = connection.send(&request).await?;
    let answer = |described: &DescribedResource| -> Answer<T> {
        described.error.check()?;
        pick(described).ok_or(Refusal::LeftOut)
    };
    let described = reply.decode()?;
    Ok(align(request.names.iter().copied(), described.iter().map(|it| (it.name, answer(it)))))
}

async fn retention(
    client: &Client,
    topics: &[&Name],
    deadline: Instant,
) -> Vec<Reading<Retention>> {
    const KEYS: [&str; 3] = ["cleanup.policy", "retention.ms", "retention.bytes"];
    if topics.is_empty() {
        return Vec::new();
    }
    let pick = |described: &DescribedResource| {
        let [policy, ms, bytes] = KEYS.map(|key| described.setting(key));
        let deletes = policy.is_none_or(|policy| policy.contains("delete"));
        let limit = |value: &str| value.parse().ok().filter(|&limit| deletes && limit >= 0);
        Some(Retention { ms: limit(ms?), bytes: bytes.and_then(limit) })
    };
    let names: Vec<&str> = topics.iter().map(|name| &***name).collect();
    let ask = async |connection: &Connection| {
        let request = DescribeConfigs { kind: ResourceKind::Topic, names: &names, keys: &KEYS };
        settings(connection, request, pick).await
    };
    match client.ask_any(deadline, ask).await {
        Err(fault) => vec![Err(fault); topics.len()],
        Ok(answers) => (answers.into_iter().zip(&names))
            .map(|(answer, name)| answer.map_err(|it| SETTINGS.fault(Route::Leader(name, 0), it)))
            .collect(),
    }
}

async fn offsets_retention_ms(
    client: &Client,
    broker: BrokerId,
    deadline: Instant,
) -> Reading<i64> {
    const KEY: &str = "offsets.retention.minutes";
    let ask = async |connection: &Connection, _: &[&BrokerId]| {
        let id = broker.to_string();
        let request = DescribeConfigs { kind: ResourceKind::Broker, names: &[&id], keys: &[KEY] };
        settings(connection, request, |it| it.setting(KEY)?.parse::<u32>().ok()).await
    };
    let mut minutes =
        client.fan_out(SETTINGS, &[broker], |&id| Route::Broker(id), deadline, ask).await;
    Ok(i64::from(minutes.remove(0)?) * 60_000)
}

async fn open_transactions(
    client: &Client,
    held: Vec<(TopicPartition, Offset)>,
    deadline: Instant,
) -> Vec<OpenTransaction> {
    let ask = async |connection: &Connection, keys: &[&(TopicPartition, Offset)]| {
        let partitions: Vec<_> = keys.iter().map(|(it, _)| (&*it.topic, it.partition)).collect();
        let reply = connection.send(&DescribeProducers { partitions: &partitions }).await?;
        let answers = reply.decode()?.into_iter().flat_map(|(topic, all)| {
            all.into_iter().map(move |of| {
                ((topic, of.partition), of.error.check().map(|()| of.open).map_err(Into::into))
            })
        });
        Ok(align(partitions.iter().copied(), answers))
    };
    let open = (client)
        .fan_out(PRODUCERS, &held, |(it, _)| Route::Leader(&it.topic, it.partition), deadline, ask)
        .await;
    let ended = || Fault::new(FaultKind::NotFound, "the leader names no producer for it");
    let mut transactions: Vec<_> = (held.into_iter().zip(open))
        .map(|((partition, first_offset), open)| {
            let holder = |open: Vec<(i64, i64)>| open.into_iter().find(|it| it.1 == first_offset);
            let producer_id = open.and_then(|open| Ok(holder(open).ok_or_else(ended)?.0));
            OpenTransaction { partition, first_offset, producer_id, coordinated: None }
        })
        .collect();
    let producers: BTreeSet<_> =
        transactions.iter().flat_map(|it| it.producer_id.clone()).collect();
    let coordinated = coordinated(client, &Vec::from_iter(producers), deadline).await;
    for open in &mut transactions {
        open.coordinated =
            open.producer_id.as_ref().ok().and_then(|id| coordinated.get(id)).cloned();
    }
    transactions
}

/// A producer id does not tell its coordinator, so every broker is asked.
async fn coordinated(
    client: &Client,
    producer_ids: &[i64],
    deadline: Instant,
) -> BTreeMap<i64, Coordinated> {
    if producer_ids.is_empty() {
        return BTreeMap::new();
    }
    let ask = async |connection: &Connection| {
        let listed = connection.send(&ListTransactions { producer_ids }).await?;
        let transactional_ids = &listed.decode()?;
        if transactional_ids.is_empty() {
            return Ok(Vec::new());
        }
        let reply = connection.send(&DescribeTransactions { transactional_ids }).await?;
        let described = reply.decode()?.into_iter();
        let ongoing = described.filter(|it| it.error.check().is_ok() && it.state == "Ongoing");
        let ongoing = ongoing.map(|it| {
            let transactional_id = it.transactional_id.into();
            (
                it.producer_id,
                Coordinated { transactional_id, began: it.began, timeout_ms: it.timeout_ms },
            )
        });
        Ok(ongoing.collect())
    };
    let brokers = client.brokers();
    let answers = join_all(brokers.iter().map(|&(id, _)| client.on_broker(id, deadline, &ask)));
    answers.await.into_iter().flatten().flatten().collect()
}
