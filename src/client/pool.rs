//! One connection for each address, replaced when it breaks, with a pause between failures.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

use super::Client;
use super::connection::{Connection, Opening};
use super::transport::{Stage, Transport};
use crate::config::Settings;
use crate::model::text::shell_word;
use crate::model::{Address, BrokerId, Fault, FaultKind, OFFSETS_TOPIC};
use crate::wire::api_versions::Versions;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Pool {
    transport: Arc<Transport>,
    client_id: Arc<str>,
    /// How long a connection may take to open.
    timeout: Duration,
    /// Pinned by the user, or else the first one seen.
    cluster_id: Option<String>,
    /// The versions of the first broker that answered.
    versions: Option<Versions>,
    slots: HashMap<Address, Slot>,
}

struct Slot {
    connection: Connection,
    opened: Instant,
    /// Connections in a row that never got a greeting.
    failures: u32,
    /// This connection replaced one that fell silent.
    after_silence: bool,
    /// An earlier connection to this address got a greeting.
    worked_before: bool,
}

impl Pool {
    pub fn new(transport: Transport, settings: &Settings) -> Self {
        Self {
            transport: Arc::new(transport),
            client_id: settings.client_id.as_str().into(),
            timeout: settings.timeout,
            cluster_id: settings.cluster_id.clone(),
            versions: None,
            slots: HashMap::default(),
        }
    }

    pub fn learn(&mut self, versions: &Versions, cluster_id: Option<&str>) {
        self.versions = Some(versions.clone());
        self.cluster_id = cluster_id.map(str::to_owned);
    }

    /// During the pause after a failure this is the broken connection, which tells its fault.
    pub fn connection(&mut self, address: &Address) -> Connection {
        let Some(slot) = self.slots.get(address) else { return self.replace(address, 0, false) };
        let (greeted, spent) = (slot.connection.was_greeted(), slot.connection.is_spent());
        let age = slot.opened.elapsed();
        match (greeted, spent) {
            (true, true) => self.replace(address, 0, false),
            (false, true) if age >= pause(slot.failures) => {
                self.replace(address, slot.failures + 1, false)
            }
            (false, false) if age >= self.timeout => self.replace(address, slot.failures, true),
            _ => slot.connection.clone(),
        }
    }

    /// Whether a greeted connection is open, so that a request would go out at once.
    pub fn is_ready(&self, address: &Address) -> bool {
        let slot = self.slots.get(address);
        slot.is_some_and(|slot| slot.connection.was_greeted() && !slot.connection.is_spent())
    }

    /// Replaces a connection that fell silent, since later requests would wait behind its own.
    pub fn abandon(&mut self, connection: &Connection) {
        let address = connection.address();
        match self.slots.get_mut(address) {
            Some(slot) if !slot.connection.is_same(connection) => {}
            Some(slot) if !connection.was_greeted() => slot.after_silence = true,
            _ => drop(self.replace(address, 0, true)),
        }
    }

    /// Since when a broker that fell silent has also left a new connection unanswered.
    pub fn silent_since(&self, address: &Address) -> Option<Instant> {
        let slot = self.slots.get(address)?;
        (slot.after_silence && !slot.connection.was_greeted()).then_some(slot.opened)
    }

    /// Closes connections to addresses that are no longer of use.
    pub fn retain(&mut self, keep: impl Fn(&Address) -> bool) {
        self.slots.retain(|address, _| keep(address));
    }

    pub fn separate(&self, address: &Address, client_id: &str) -> Connection {
        Connection::open(Opening { client_id: client_id.into(), ..self.opening(address, false) })
    }

    pub fn take_throttle_ms(&self, address: &Address) -> i32 {
        self.slots.get(address).map_or(0, |slot| slot.connection.take_throttle_ms())
    }

    fn replace(&mut self, address: &Address, failures: u32, after_silence: bool) -> Connection {
        // Only a first connection guesses: a wrong guess may be what closed the last one.
        let guess = !self.slots.contains_key(address);
        let connection = Connection::open(self.opening(address, guess));
        let opened = Instant::now();
        let worked_before = self.slots.get(address).is_some_and(Slot::has_worked);
        let slot =
            Slot { connection: connection.clone(), opened, failures, after_silence, worked_before };
        self.slots.insert(address.clone(), slot);
        connection
    }

    fn opening(&self, address: &Address, guess: bool) -> Opening {
        let known = || self.versions.clone().unwrap_or_else(Versions::baseline);
        Opening {
            transport: self.transport.clone(),
            address: address.clone(),
            client_id: self.client_id.clone(),
            guess: if guess { known() } else { Versions::default() },
            cluster_id: self.cluster_id.clone(),
            topics: if self.versions.is_none() { &[OFFSETS_TOPIC] } else { &[] },
        }
    }
}

impl Client {
    /// The shared connection to an address, which may still be opening.
    pub fn connection_to(&self, address: &Address) -> Connection {
        self.pool().connection(address)
    }

    /// What an address that has never worked is stuck in, to follow "did not answer in time".
    pub fn stuck_in(&self, address: &Address) -> &'static str {
        let pool = self.pool();
        let slot = pool.slots.get(address).filter(|slot| !slot.has_worked());
        match slot.and_then(|slot| slot.connection.progress().unfinished()) {
            Some(Stage::Lookup) => ": the name lookup hangs",
            Some(Stage::Tcp) => ": it takes no TCP connection; check the address and the firewall",
            Some(Stage::Tls) => {
                ": it is silent in the TLS handshake; check the port and security.protocol"
            }
            Some(Stage::Credentials) => ": the token or the AWS keys to log in with have not come",
            Some(Stage::Sasl) => ": it is silent in the SASL exchange",
            Some(Stage::Kafka) if pool.versions.is_none() => {
                ": it takes the connection and says nothing; check the port"
            }
            Some(Stage::Kafka) | None => "",
        }
    }

    /// Adds the way out when bootstrap worked and the address that `broker` advertises never has.
    pub fn with_route_advice(&self, fault: Fault, broker: BrokerId) -> Fault {
        let (Ok(advertised), brokers) = (self.address(broker), self.brokers().len()) else {
            return fault;
        };
        let (pool, bootstrap) = (self.pool(), &self.settings().bootstrap);
        let has_worked = |address: &Address| pool.slots.get(address).map(Slot::has_worked);
        let is_about_route = matches!(
            fault.kind(),
            FaultKind::Unreachable | FaultKind::TimedOut | FaultKind::WrongCluster
        );
        let is_suspect = !bootstrap.contains(&advertised) && has_worked(&advertised) == Some(false);
        match bootstrap.iter().find(|seed| has_worked(seed) == Some(true)) {
            Some(seed) if is_about_route && is_suspect => {
                let target = if brokers == 1 {
                    self.settings().address_map.route(seed).to_string()
                } else {
                    "HOST:PORT".to_owned()
                };
                fault.reworded(format!(
                    "{fault}; bootstrap through {seed} worked, but this advertised address does not: \
                     behind a tunnel or port-forward, add --address-map {}",
                    shell_word(&format!("{advertised}={target}"))
                ))
            }
            _ => fault,
        }
    }
}

impl Slot {
    fn has_worked(&self) -> bool {
        self.worked_before || self.connection.was_greeted()
    }
}

fn pause(failures: u32) -> Duration {
    match failures.checked_sub(1) {
        None => Duration::ZERO,
        Some(doublings) => (FIRST_PAUSE * (1 << doublings.min(8))).min(LONGEST_PAUSE),
    }
}
