//! The simulated cluster: brokers on loopback that speak Kafka's protocol to the real client.
//!
//! It is built on the `kafka-protocol` crate and never on `wire`, so that the two cannot share a
//! mistake. It is not a broker: nobody can produce or join, and offsets are functions of time.
//!
//! ```text
//! let demo = Demo::start(
//!     Scenario::new(3)
//!         .topic(Topic::new("t", 2).records(100))
//!         .group(Group::classic("g").consumers(1, ["t"]).commits("t", [40, 100])),
//! )?;
//! demo.change(|cluster| cluster.produce("t", 0, 5));
//! demo.inject(Trouble::error(ResponseError::NotCoordinator).api(ApiKey::OffsetFetch).times(2));
//! ```

mod api;
mod flow;
mod group;
mod lively;
mod member;
mod offsets_log;
mod scenario;
mod server;
mod shape;
mod topic;
mod trouble;
mod versions;

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Instant;

pub use flow::{Commit, Flow, Ms};
pub use group::{Group, Kind};
pub use kafka_protocol::ResponseError;
pub use kafka_protocol::messages::ApiKey;
pub use member::Member;
pub use scenario::{Quota, Scenario};
pub use shape::Shape;
use tokio::sync::oneshot;
pub use topic::{Partition, Topic, Transaction};
pub use trouble::{Effect, Trouble};
pub use versions::Release;

use crate::model::{Address, BrokerId};

/// A running simulated cluster. It serves from its own thread, and stops when dropped.
pub struct Demo {
    state: Shared,
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

/// One request as it arrives.
#[derive(Clone, Debug)]
pub struct Call {
    pub api: ApiKey,
    pub version: i16,
    pub broker: BrokerId,
    pub client_id: String,
    /// The client library, once it has named itself on this connection.
    pub software: String,
}

type Hook = Box<dyn FnMut(&Call, &mut Scenario) + Send>;

struct State {
    scenario: Scenario,
    started: Instant,
    hooks: Vec<Hook>,
    requests: HashMap<i16, usize>,
    connections: usize,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<State>>);

impl Demo {
    /// Serves on ports that the system picks.
    pub fn start(scenario: Scenario) -> io::Result<Self> {
        Self::start_at(scenario, None)
    }

    /// Serves on consecutive ports from `first_port`, one for each broker.
    pub fn start_at(mut scenario: Scenario, first_port: Option<u16>) -> io::Result<Self> {
        let mut listeners = Vec::new();
        for (index, broker) in (0..).zip(&mut scenario.brokers) {
            let port = first_port.map_or(Some(0), |first| first.checked_add(index));
            let port = port.ok_or_else(|| io::Error::other("the ports would pass 65535"))?;
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            broker.listens.port = listener.local_addr()?.port();
            listeners.push((broker.id, listener));
        }
        scenario.epoch = jiff::Timestamp::now().as_millisecond();
        let state = Shared(Arc::new(Mutex::new(State {
            scenario,
            started: Instant::now(),
            hooks: Vec::new(),
            requests: HashMap::new(),
            connections: 0,
        })));
        let (stop, stopped) = oneshot::channel();
        let thread = server::spawn(listeners, state.clone(), stopped)?;
        Ok(Self { state, stop: Some(stop), thread: Some(thread) })
    }

    /// Every broker's address, by id. Ids start at 1.
    pub fn bootstrap(&self) -> Vec<Address> {
        self.change(|cluster| cluster.brokers.iter().map(|it| it.listens.clone()).collect())
    }

    /// Reads or changes the cluster between two requests.
    pub fn change<T>(&self, change: impl FnOnce(&mut Scenario) -> T) -> T {
        change(&mut self.state.lock().scenario)
    }

    pub fn inject(&self, trouble: Trouble) {
        self.change(|cluster| cluster.inject(trouble));
    }

    /// Ends every injected trouble. Frozen brokers answer what they were holding.
    pub fn heal(&self) {
        self.change(Scenario::heal);
    }

    /// Runs `hook` before each request is answered.
    pub fn on_request(&self, hook: impl FnMut(&Call, &mut Scenario) + Send + 'static) {
        self.state.lock().hooks.push(Box::new(hook));
    }

    pub fn clear_hooks(&self) {
        self.state.lock().hooks.clear();
    }

    /// Changes the cluster once, just before the next request of `api` is answered.
    pub fn before(&self, api: ApiKey, change: impl FnOnce(&mut Scenario) + Send + 'static) {
        let mut change = Some(change);
        self.on_request(move |call, cluster| {
            if let Some(change) = change.take_if(|_| call.api == api) {
                change(cluster);
            }
        });
    }

    /// How many requests of `api` have arrived, at all brokers together.
    pub fn requests(&self, api: ApiKey) -> usize {
        self.state.lock().requests.get(&(api as i16)).copied().unwrap_or(0)
    }

    pub fn all_requests(&self) -> usize {
        self.state.lock().requests.values().sum()
    }

    /// How many connections have been accepted.
    pub fn connections(&self) -> usize {
        self.state.lock().connections
    }

    pub fn reset_counts(&self) {
        let mut state = self.state.lock();
        state.requests.clear();
        state.connections = 0;
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        drop(self.stop.take());
        if let Some(thread) = self.thread.take() {
            // A panic there has already been printed.
            let _ = thread.join();
        }
    }
}

impl Shared {
    /// The state, with its clock brought up to date.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.scenario.now = state.started.elapsed().as_millis() as Ms;
        state
    }
}
