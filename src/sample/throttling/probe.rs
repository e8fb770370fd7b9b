//! Empty requests under another client's id, each on a connection of its own, since a broker
//! stops reading a connection that it has throttled.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};

use crate::client::{Client, Connection};
use crate::model::throttling::{Probe, QuotaKind};
use crate::model::{BrokerId, Fault, FaultKind, Name, Reading};
use crate::wire::log::Fetch;
use crate::wire::metadata::Metadata;
use crate::wire::quota::EmptyProduce;

/// Most probes of a throttled consumer come back as zero, so a positive one is remembered.
const REMEMBERED_FOR: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Prober {
    lines: BTreeMap<(BrokerId, QuotaKind, Name), Line>,
}

#[derive(Default)]
struct Line {
    connection: Option<Connection>,
    last_positive: Option<(Instant, i32)>,
}

impl Prober {
    pub async fn read(
        &mut self,
        client: &Client,
        client_ids: &[Name],
        deadline: Instant,
    ) -> (Vec<Probe>, Vec<Fault>) {
        if client_ids.is_empty() {
            return Default::default();
        }
        // Our own id is the control: a quota on our own user throttles any id.
        let own_id = Name::from(client.settings().client_id.as_str());
        let mut before = std::mem::take(&mut self.lines);
        for (broker, _) in client.brokers() {
            for id in client_ids.iter().chain([&own_id]) {
                for key in QuotaKind::ALL.map(|kind| (broker, kind, id.clone())) {
                    let line = before.remove(&key).unwrap_or_default();
                    self.lines.entry(key).or_insert(line);
                }
            }
        }
        let asks = self
            .lines
            .iter_mut()
            .map(async |(key, line)| (key.clone(), line.ask(client, key, deadline).await));
        let answers: BTreeMap<_, _> = join_all(asks).await.into_iter().collect();

        let (mut probes, mut faults) = (Vec::new(), BTreeMap::new());
        for ((broker, kind, client_id), answer) in &answers {
            let (broker, kind, client_id) = (*broker, *kind, client_id.clone());
            match answer {
                &Ok(throttle_ms) if client_ids.contains(&client_id) => {
                    let ours_too = answers[&(broker, kind, own_id.clone())] != Ok(0);
                    probes.push(Probe { broker, kind, client_id, throttle_ms, ours_too });
                }
                Ok(_) => {}
                Err(fault) => {
                    let message = format!("cannot probe broker {broker}: {fault}");
                    faults.entry(broker).or_insert(fault.reworded(message).at(broker));
                }
            }
        }
        (probes, faults.into_values().collect())
    }
}

impl Line {
    async fn ask(
        &mut self,
        client: &Client,
        (broker, kind, client_id): &(BrokerId, QuotaKind, Name),
        deadline: Instant,
    ) -> Reading<i32> {
        if let Some((at, ms)) = self.last_positive
            && at.elapsed() < Duration::from_millis(ms.unsigned_abs().into())
        {
            return Ok(ms);
        }
        let connection = match self.connection.take().filter(|open| !open.is_spent()) {
            Some(open) => open,
            None => client.separate_connection(*broker, client_id)?,
        };
        let silent = |_| Fault::new(FaultKind::TimedOut, "it did not answer in time");
        let throttle_ms =
            timeout_at(deadline, send(&connection, *kind)).await.map_err(silent)??;
        self.connection = Some(connection);
        if throttle_ms > 0 {
            self.last_positive = Some((Instant::now(), throttle_ms));
        }
        Ok(self.last_positive.filter(|(at, _)| at.elapsed() < REMEMBERED_FOR).map_or(0, |it| it.1))
    }
}

async fn send(connection: &Connection, kind: QuotaKind) -> Reading<i32> {
    match kind {
        QuotaKind::Fetch => {
            Ok(connection.send(&Fetch { partitions: &[], committed: false }).await?.throttle_ms())
        }
        QuotaKind::Produce => connection.send(&EmptyProduce).await?.decode(),
        QuotaKind::Request => {
            let cheapest = Metadata { topics: Some(&[]), authorized_operations: false };
            Ok(connection.send(&cheapest).await?.throttle_ms())
        }
    }
}
