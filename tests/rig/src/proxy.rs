//! A TCP proxy in front of brokers: it adds latency, counts traffic and breaks chosen requests.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::ApiKey;
use crate::client::read_frame;

/// What to do with one request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Pass,
    /// Holds the request, and those behind it on its connection.
    Delay(Duration),
    /// Closes the connection before the broker sees the request.
    Drop,
    /// Lets the broker act, sends half of its reply and closes the connection.
    CutReply,
}

/// A request on its way to a broker.
pub struct Seen<'a> {
    pub broker: i32,
    pub api: ApiKey,
    pub version: i16,
    /// Header and body.
    pub bytes: &'a [u8],
}

#[derive(Debug, Clone, Default)]
pub struct Counts {
    pub connections: u64,
    /// By API key. Empty under TLS.
    pub requests: BTreeMap<i16, u64>,
    pub request_bytes: u64,
    pub reply_bytes: u64,
    /// The longest chain of exchanges, each begun after the one before had ended; connecting is
    /// one. Exact only while the latency is well above the time that either side takes.
    pub round_trips: u32,
}

impl Counts {
    pub fn of(&self, api: ApiKey) -> u64 {
        self.requests.get(&(api as i16)).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.requests.values().sum()
    }
}

type Rule = Arc<dyn Fn(&Seen) -> Action + Send + Sync>;

pub struct Proxy {
    addresses: Vec<SocketAddr>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    encrypted: bool,
    closed: AtomicBool,
    round_trip: Mutex<Duration>,
    rule: Mutex<Option<Rule>>,
    counts: Mutex<Counts>,
    /// The longest chain of exchanges so far. `Counts` has the part since it was last taken.
    depth: AtomicU32,
}

impl Proxy {
    /// One port for each target; the first is broker 1.
    pub fn start(targets: Vec<String>, encrypted: bool) -> Self {
        let shared = Arc::new(Shared { encrypted, ..Shared::default() });
        let listen = |(target, broker): (String, i32)| {
            let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
            let address = listener.local_addr().expect("a bound address");
            let shared = shared.clone();
            thread::spawn(move || {
                let open =
                    listener.incoming().flatten().take_while(|_| !shared.closed.load(SeqCst));
                for client in open {
                    // Where the broker is down, the client sees its connection close.
                    relay(&shared, broker, client, &target).ok();
                }
            });
            address
        };
        let addresses = targets.into_iter().zip(1..).map(listen).collect();
        Self { addresses, shared }
    }

    pub fn address(&self, broker: i32) -> String {
        self.addresses[broker as usize - 1].to_string()
    }

    pub fn bootstrap(&self) -> String {
        self.addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
    }

    /// Added to each exchange, and once more to each new connection.
    pub fn set_round_trip(&self, round_trip: Duration) {
        *self.shared.round_trip.lock().unwrap() = round_trip;
    }

    /// Asks `rule` about each request from now on. It may block, or act on the cluster, while the
    /// request waits.
    pub fn intercept(&self, rule: impl Fn(&Seen) -> Action + Send + Sync + 'static) {
        *self.shared.rule.lock().unwrap() = Some(Arc::new(rule));
    }

    pub fn pass_everything(&self) {
        *self.shared.rule.lock().unwrap() = None;
    }

    /// The traffic since the last call.
    pub fn take_counts(&self) -> Counts {
        std::mem::take(&mut self.shared.counts.lock().unwrap())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.closed.store(true, SeqCst);
        // Wakes each accepting thread.
        self.addresses.iter().for_each(|address| drop(TcpStream::connect(address)));
    }
}

/// One client's connection.
struct Link {
    shared: Arc<Shared>,
    broker: i32,
    client: TcpStream,
    server: TcpStream,
    /// Correlation ids of the replies to cut.
    doomed: Mutex<HashSet<[u8; 4]>>,
    /// Of the last request that reached the broker.
    depth: AtomicU32,
}

/// Bytes under way.
struct Parcel {
    due: Instant,
    depth: u32,
    bytes: Vec<u8>,
}

fn relay(shared: &Arc<Shared>, broker: i32, client: TcpStream, target: &str) -> io::Result<()> {
    shared.counts.lock().unwrap().connections += 1;
    let server = TcpStream::connect(target)?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (doomed, depth) = Default::default();
    let link = Arc::new(Link { shared: shared.clone(), broker, client, server, doomed, depth });

    let connected = Instant::now() + *shared.round_trip.lock().unwrap();
    let connected_depth = shared.depth.load(SeqCst) + 1;
    let read_request = move |link: &Link| {
        let bytes = link.read(&link.client)?;
        let depth = link.shared.depth.load(SeqCst).max(connected_depth) + 1;
        Ok(Parcel { due: Instant::now().max(connected) + link.one_way(), depth, bytes })
    };
    let read_reply = |link: &Link| {
        let bytes = link.read(&link.server)?;
        Ok(Parcel { due: Instant::now() + link.one_way(), depth: link.depth.load(SeqCst), bytes })
    };
    pump(&link, read_request, Link::deliver_request);
    pump(&link, read_reply, Link::deliver_reply);
    Ok(())
}

/// Reading and delivering are two threads, so that latency does not limit throughput.
fn pump(
    link: &Arc<Link>,
    read: impl Fn(&Link) -> io::Result<Parcel> + Send + 'static,
    deliver: fn(&Link, Parcel) -> io::Result<()>,
) {
    let (sender, parcels) = mpsc::channel();
    let (reader, link) = (link.clone(), link.clone());
    thread::spawn(move || while read(&reader).is_ok_and(|parcel| sender.send(parcel).is_ok()) {});
    thread::spawn(move || {
        for parcel in parcels {
            thread::sleep(parcel.due.saturating_duration_since(Instant::now()));
            if deliver(&link, parcel).is_err() {
                break;
            }
        }
        link.client.shutdown(Shutdown::Both).ok();
        link.server.shutdown(Shutdown::Both).ok();
    });
}

impl Link {
    fn one_way(&self) -> Duration {
        *self.shared.round_trip.lock().unwrap() / 2
    }

    fn read(&self, mut stream: &TcpStream) -> io::Result<Vec<u8>> {
        if !self.shared.encrypted {
            return read_frame(&mut stream);
        }
        let mut chunk = [0; 65_536];
        match stream.read(&mut chunk)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            length => Ok(chunk[..length].to_vec()),
        }
    }

    fn deliver_request(&self, Parcel { depth, bytes, .. }: Parcel) -> io::Result<()> {
        self.shared.counts.lock().unwrap().request_bytes += bytes.len() as u64;
        if !self.shared.encrypted {
            self.judge(&bytes[4..])?;
        }
        self.depth.store(depth, SeqCst);
        (&self.server).write_all(&bytes)
    }

    fn judge(&self, bytes: &[u8]) -> io::Result<()> {
        let &[k0, k1, v0, v1, ref correlation @ ..] =
            bytes.first_chunk::<8>().ok_or(io::ErrorKind::InvalidData)?;
        let key = i16::from_be_bytes([k0, k1]);
        *self.shared.counts.lock().unwrap().requests.entry(key).or_default() += 1;
        let api = ApiKey::try_from(key).map_err(|_| io::ErrorKind::InvalidData)?;
        let seen = Seen { broker: self.broker, api, version: i16::from_be_bytes([v0, v1]), bytes };
        let rule = self.shared.rule.lock().unwrap().clone();
        match rule.map_or(Action::Pass, |rule| rule(&seen)) {
            Action::Pass => {}
            Action::Delay(delay) => thread::sleep(delay),
            Action::Drop => return Err(io::ErrorKind::ConnectionAborted.into()),
            Action::CutReply => drop(self.doomed.lock().unwrap().insert(*correlation)),
        }
        Ok(())
    }

    fn deliver_reply(&self, Parcel { depth, bytes, .. }: Parcel) -> io::Result<()> {
        if bytes.get(4..8).is_some_and(|id| self.doomed.lock().unwrap().contains(id)) {
            (&self.client).write_all(&bytes[..bytes.len() / 2])?;
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        let mut counts = self.shared.counts.lock().unwrap();
        counts.reply_bytes += bytes.len() as u64;
        counts.round_trips += depth.saturating_sub(self.shared.depth.fetch_max(depth, SeqCst));
        drop(counts);
        (&self.client).write_all(&bytes)
    }
}
