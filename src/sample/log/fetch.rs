//! Fetches, batched by broker, and the pace that keeps a series of them within bytes and time.

use std::collections::BTreeMap;

use foldhash::HashMap;
use futures_util::future::try_join_all;
use tokio::time::Instant;

use crate::client::{Answer, Client, Connection, Refusal, Route, Task, align};
use crate::model::{Fault, FaultKind, Reading};
use crate::wire::DecodeError;
use crate::wire::log::{Chunk, Fetch, FetchPartition};

const READ: Task = Task { action: "read the records of", needs: "Read" };

pub(super) const KIB: usize = 1 << 10;
pub(super) const MIB: usize = 1 << 20;
/// No batch is inflated beyond this.
pub(super) const MAX_INFLATED_BYTES: usize = 64 * MIB;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ask<'a> {
    pub from: FetchPartition<'a>,
    pub committed: bool,
    /// In a request of its own, where its first batch comes back however large it is.
    pub alone: bool,
}

/// One round trip, however many asks there are. The chunks are in their order.
pub(super) async fn fetch(
    client: &Client,
    asks: &[Ask<'_>],
    deadline: Instant,
) -> Vec<Reading<Chunk>> {
    let ask_broker = async |connection: &Connection, asks: &[&Ask<'_>]| {
        let requests = pack(asks);
        let replies = try_join_all(requests.iter().map(|places| send(connection, asks, places)));
        let answers = requests.iter().flatten().copied().zip(replies.await?.into_iter().flatten());
        Ok(align(0..asks.len(), answers))
    };
    let chunks = client.fan_out(READ, asks, Ask::route, deadline, ask_broker).await;
    chunks.into_iter().map(Result::flatten).collect()
}

impl Ask<'_> {
    fn route(&self) -> Route<'_> {
        Route::Leader(self.from.topic, self.from.partition)
    }
}

/// The asks of each request. A request has one isolation level, and names a partition once.
fn pack(asks: &[&Ask<'_>]) -> Vec<Vec<usize>> {
    let mut times_named: HashMap<_, usize> = HashMap::default();
    let mut shared: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    let mut alone = Vec::new();
    for (place, ask) in asks.iter().enumerate() {
        if ask.alone {
            alone.push(vec![place]);
        } else {
            let times = times_named.entry((ask.from.topic, ask.from.partition, ask.committed));
            let layer = *times.and_modify(|times| *times += 1).or_default();
            shared.entry((layer, ask.committed)).or_default().push(place);
        }
    }
    shared.into_values().chain(alone).collect()
}

async fn send(
    connection: &Connection,
    asks: &[&Ask<'_>],
    places: &[usize],
) -> Reading<Vec<Answer<Reading<Chunk>>>> {
    let partitions: Vec<_> = places.iter().map(|&place| asks[place].from).collect();
    let request = Fetch { partitions: &partitions, committed: asks[places[0]].committed };
    let reply = connection.send(&request).await?;
    Ok(match reply.decode()? {
        Err(code) => vec![Err(code.into()); places.len()],
        // Asking again would only spend more of a quota that applications may share.
        Ok(chunks) if chunks.is_empty() && reply.throttle_ms() > 0 => {
            let message = "cannot read records: a fetch quota throttles laggard itself";
            vec![Ok(Err(Fault::new(FaultKind::TimedOut, message))); places.len()]
        }
        Ok(chunks) => {
            let answers =
                chunks.into_iter().map(|(key, c)| (key, c.map(Ok).map_err(Refusal::Code)));
            align(partitions.iter().map(|asked| (asked.topic, asked.partition)), answers)
        }
    })
}

pub(super) fn undecodable(topic: &str, error: &DecodeError) -> Fault {
    Fault::new(FaultKind::Malformed, format!("cannot decode a batch of topic {topic:?}: {error}"))
}

/// A broker that holds records and returns none, even to an ask that was alone.
pub(super) fn withheld(topic: &str) -> Fault {
    let message = format!("cannot read the records of topic {topic:?}: the broker returned none");
    Fault::new(FaultKind::Unavailable, message)
}

/// A reply that misses the deadline is lost whole, so passes start small and grow only as far
/// as the link has shown that it can carry.
pub(super) struct Pace<'a> {
    client: &'a Client,
    deadline: Instant,
    bytes_left: usize,
    step: usize,
    /// A pass was throttled or timed out.
    pub strained: bool,
}

impl<'a> Pace<'a> {
    const FIRST_STEP: usize = 4 * MIB;
    const MAX_STEP: usize = 32 * MIB;

    pub fn new(client: &'a Client, bytes: usize, deadline: Instant) -> Self {
        Self { client, deadline, bytes_left: bytes, step: Self::FIRST_STEP, strained: false }
    }

    /// The bytes that the next pass may ask for. `None` when there should be no further pass.
    pub fn allowance(&self) -> Option<usize> {
        Some(self.step.min(self.bytes_left)).filter(|&bytes| bytes > 0)
    }

    pub fn is_out_of_bytes(&self) -> bool {
        self.bytes_left == 0
    }

    pub fn deadline(&self) -> Instant {
        self.deadline.min(self.client.deadline())
    }

    pub async fn pass(&mut self, asks: &[Ask<'_>]) -> Vec<Reading<Chunk>> {
        let began = Instant::now();
        let chunks = fetch(self.client, asks, self.deadline()).await;
        let bytes: usize = chunks.iter().flatten().map(|chunk| chunk.bytes.len()).sum();
        let is_late = |fault: &Fault| fault.kind() == FaultKind::TimedOut;
        self.strained |= chunks.iter().any(|chunk| chunk.as_ref().is_err_and(is_late));
        self.bytes_left = self.bytes_left.saturating_sub(bytes);

        let time_left = self.deadline().saturating_duration_since(Instant::now());
        let passes_left = time_left.div_duration_f64(began.elapsed());
        let carried = (bytes.max(256 * KIB) as f64 * passes_left / 3.0) as usize;
        self.step =
            if passes_left < 2.0 { 0 } else { carried.min(self.step * 3).min(Self::MAX_STEP) };
        chunks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_names_a_partition_once_and_has_one_isolation_level() {
        let ask = |partition, committed, alone| {
            let from = FetchPartition { topic: "t", partition, offset: 0, max_bytes: 1 };
            Ask { from, committed, alone }
        };
        let asks = [
            (0, true, false),
            (0, true, false),
            (1, true, false),
            (2, false, false),
            (3, true, true),
        ];
        let asks = asks.map(|(partition, committed, alone)| ask(partition, committed, alone));
        assert_eq!(pack(&asks.each_ref()), [vec![3], vec![0, 2], vec![1], vec![4]]);
    }
}
