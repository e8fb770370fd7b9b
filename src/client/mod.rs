//! Connections to a cluster, and the one engine that routes, batches and retries requests.

mod answers;
mod connection;
mod coordinators;
mod engine;
mod pool;
mod topics;
pub mod transport;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use answers::{Answer, Refusal, Route, Task, align};
pub use connection::{Connection, Pending, Reply};
use foldhash::HashMap;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use pool::Pool;
use tokio::time::{Instant, timeout_at};
pub use topics::TopicInfo;
use transport::Transport;

use crate::config::{ConfigError, Settings};
use crate::model::{Address, Broker, BrokerId, Cluster, Fault, FaultKind, Name, Reading};

/// How many brokers a request about a few groups connects to before it knows that it needs them.
const MAX_SPECULATIVE_CONNECTIONS: usize = 16;

/// A handle on one cluster. Clones share connections and routes.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    settings: Settings,
    pool: Mutex<Pool>,
    view: Mutex<View>,
}

/// What is known of the cluster. It may be stale; brokers say so, and the engine asks again.
#[derive(Default)]
struct View {
    discovered: bool,
    cluster_id: Option<Name>,
    brokers: BTreeMap<BrokerId, Address>,
    /// Why each broker's last request got no reply.
    broker_faults: HashMap<BrokerId, Fault>,
    topics: HashMap<Name, Reading<Arc<TopicInfo>>>,
    coordinators: HashMap<Name, BrokerId>,
    may_create_offsets_topic: bool,
}

impl Client {
    /// Connects to nothing yet.
    pub fn new(settings: Settings) -> Result<Self, ConfigError> {
        let pool = Mutex::new(Pool::new(Transport::new(&settings)?, &settings));
        Ok(Self(Arc::new(Shared { settings, pool, view: Mutex::default() })))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The end of a round of requests that starts now.
    pub fn deadline(&self) -> Instant {
        Instant::now() + self.0.settings.timeout
    }

    /// Connections to the bootstrap addresses, which may still be opening.
    pub fn seeds(&self) -> Vec<Connection> {
        let mut pool = self.pool();
        self.0.settings.bootstrap.iter().map(|address| pool.connection(address)).collect()
    }

    pub fn is_discovered(&self) -> bool {
        self.view().discovered
    }

    /// Learns the brokers from the first bootstrap address that answers. Free once it has worked.
    pub async fn discover(&self, deadline: Instant) -> Reading<()> {
        if self.is_discovered() {
            return Ok(());
        }
        let bootstrap = &self.0.settings.bootstrap;
        let mut attempts: FuturesUnordered<_> =
            bootstrap.iter().map(|address| self.greet(address, deadline)).collect();
        let mut faults: Vec<Fault> = Vec::new();
        while let Some(outcome) = attempts.next().await {
            match outcome {
                Ok(()) => return Ok(()),
                Err(fault) => faults.push(fault),
            }
        }
        // A broker that answered and refused says more than one that is down.
        faults.sort_by_key(|f| matches!(f.kind(), FaultKind::Unreachable | FaultKind::TimedOut));
        let none = || Fault::new(FaultKind::Unreachable, "there is no bootstrap address");
        let mut causes: Vec<_> = faults.iter().map(Fault::message).collect();
        if faults.iter().all(|fault| fault.kind() == FaultKind::Unreachable) {
            causes.push("check the host and port in --bootstrap-server");
        }
        Err(faults.first().map_or_else(none, |first| first.reworded(causes.join("; "))))
    }

    async fn greet(&self, address: &Address, deadline: Instant) -> Reading<()> {
        let greeting = async {
            let connection = self.pool().connection(address);
            match connection.greeting().await {
                // A wrong guess at a version closes the connection. The next one does not guess.
                Err(fault) if fault.kind() == FaultKind::Unreachable => {
                    let connection = self.pool().connection(address);
                    connection.greeting().await
                }
                greeting => greeting,
            }
        };
        let greeting =
            timeout_at(deadline, greeting).await.map_err(|_| self.silence(address))??;
        let metadata = greeting.metadata.decode()?;
        self.pool().learn(&greeting.versions, metadata.cluster_id);
        self.view().learn(metadata);
        Ok(())
    }

    /// Starts connecting to the brokers of a small cluster, so that leaders are ready by the
    /// time it is known which ones are needed.
    pub fn connect_ahead(&self) -> Vec<Connection> {
        let addresses: Vec<_> = self.view().brokers.values().cloned().collect();
        if addresses.len() > MAX_SPECULATIVE_CONNECTIONS {
            return Vec::new();
        }
        let mut pool = self.pool();
        addresses.iter().map(|address| pool.connection(address)).collect()
    }

    pub fn brokers(&self) -> Vec<(BrokerId, Address)> {
        self.view().brokers.clone().into_iter().collect()
    }

    /// The cluster as last seen. Our own throttle times start again from zero.
    pub fn cluster(&self) -> Cluster {
        let (pool, view) = (self.pool(), self.view());
        let broker = |(&id, address): (&BrokerId, &Address)| Broker {
            id,
            address: address.clone(),
            fault: view.broker_faults.get(&id).cloned(),
            own_throttle_ms: pool.take_throttle_ms(address),
        };
        let id = view.cluster_id.clone();
        let simulated = id.as_ref().is_some_and(|id| id.starts_with(Cluster::SIMULATED_ID_PREFIX));
        let label = self.0.settings.label.as_str().into();
        Cluster { label, id, simulated, brokers: view.brokers.iter().map(broker).collect() }
    }

    /// A connection of its own, under another client id, for requests that a broker may
    /// throttle or hold without that delaying any others.
    pub fn separate_connection(&self, broker: BrokerId, client_id: &str) -> Reading<Connection> {
        let address = self.address(broker)?;
        Ok(self.pool().separate(&address, client_id))
    }

    fn address(&self, broker: BrokerId) -> Reading<Address> {
        self.view().brokers.get(&broker).cloned().ok_or_else(|| {
            Fault::new(FaultKind::Unavailable, format!("broker {broker} is offline")).at(broker)
        })
    }

    fn silence(&self, address: &Address) -> Fault {
        let timeout = humantime::format_duration(self.0.settings.timeout);
        let stage = self.stuck_in(address);
        let message = format!("{address} did not answer in time (--timeout is {timeout}){stage}");
        Fault::new(FaultKind::TimedOut, message)
    }

    /// How long a broker may be silent before another is tried, or before it stays given up.
    fn patience(&self) -> Duration {
        (self.0.settings.timeout / 10).min(Duration::from_secs(1))
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.0.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn view(&self) -> MutexGuard<'_, View> {
        self.0.view.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
