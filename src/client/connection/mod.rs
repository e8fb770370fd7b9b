//! One connection to one broker. Requests are pipelined, and a break fails every waiter.

mod exchange;

use std::marker::PhantomData;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use tokio::sync::{SetOnce, mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::transport::{Progress, Transport};
use crate::model::{Address, Fault, FaultKind, Reading};
use crate::wire::api_versions::{ApiVersions, Versions};
use crate::wire::metadata::Metadata;
use crate::wire::{DecodeError, Request, encode_request, open_reply};

/// The socket closes when the last clone is dropped.
#[derive(Clone)]
pub struct Connection {
    state: Arc<State>,
    task: Arc<AbortOnDrop>,
}

pub(super) struct Opening {
    pub transport: Arc<Transport>,
    pub address: Address,
    pub client_id: Arc<str>,
    /// Versions for eager requests until the broker has stated its own.
    pub guess: Versions,
    pub cluster_id: Option<String>,
    /// Topics for the opening Metadata request.
    pub topics: &'static [&'static str],
}

/// What a broker says first, once it is known to be in the right cluster.
pub(super) struct Greeting {
    pub versions: Versions,
    pub metadata: Reply<Metadata<'static>>,
}

/// A request that is on its way.
pub struct Pending<R> {
    connection: Connection,
    sent: Sent<R>,
}

/// An undecoded reply. What is decoded from it borrows from it.
pub struct Reply<R> {
    frame: Vec<u8>,
    version: i16,
    address: Address,
    request: PhantomData<fn() -> R>,
}

struct Sent<R> {
    frame: oneshot::Receiver<Vec<u8>>,
    version: i16,
    request: PhantomData<fn() -> R>,
}

struct State {
    progress: Progress,
    opening: Opening,
    queue: mpsc::UnboundedSender<Outgoing>,
    next_correlation_id: AtomicI32,
    greeting: SetOnce<Reading<Arc<Greeting>>>,
    broken: SetOnce<Fault>,
    renew_at: OnceLock<Instant>,
    throttled_until: Mutex<Option<Instant>>,
    worst_throttle_ms: AtomicI32,
}

struct Outgoing {
    frame: Vec<u8>,
    waiter: Waiter,
}

struct Waiter {
    correlation_id: i32,
    reply: oneshot::Sender<Vec<u8>>,
}

struct AbortOnDrop(AbortHandle);

impl Connection {
    /// Returns at once. Requests queue until the socket is open.
    pub(super) fn open(opening: Opening) -> Self {
        let (queue, outgoing) = mpsc::unbounded_channel();
        let state = Arc::new(State {
            progress: opening.transport.progress(&opening.address),
            opening,
            queue,
            next_correlation_id: AtomicI32::new(1),
            greeting: SetOnce::new(),
            broken: SetOnce::new(),
            renew_at: OnceLock::new(),
            throttled_until: Mutex::new(None),
            worst_throttle_ms: AtomicI32::new(0),
        });
        let versions = state.enqueue(&ApiVersions, *ApiVersions::API.versions.end());
        let guess = state.opening.guess.choose(&Metadata::API);
        let metadata = guess.map(|version| state.ask_metadata(version));
        let task = tokio::spawn(state.clone().run(outgoing, versions, metadata));
        Self { state, task: Arc::new(AbortOnDrop(task.abort_handle())) }
    }

    pub fn address(&self) -> &Address {
        &self.state.opening.address
    }

    pub fn progress(&self) -> &Progress {
        &self.state.progress
    }

    /// Waits until the broker has answered the first requests.
    pub async fn ready(&self) -> Reading<()> {
        self.greeting().await.map(drop)
    }

    pub async fn send<R: Request>(&self, request: &R) -> Reading<Reply<R>> {
        let version = self.version::<R>().await?;
        self.pending(self.state.enqueue(request, version)?).reply().await
    }

    /// Queues a request now, if its version is known or can be guessed.
    pub fn start<R: Request>(&self, request: &R) -> Option<Pending<R>> {
        let sent = self.state.enqueue(request, self.version_now::<R>()?);
        sent.ok().map(|sent| self.pending(sent))
    }

    /// The version that `send` would use. A fault of kind `Unsupported` if there is none.
    pub async fn version<R: Request>(&self) -> Reading<i16> {
        match self.version_now::<R>() {
            Some(version) => Ok(version),
            None => self.state.choose::<R>(&self.greeting().await?.versions),
        }
    }

    fn version_now<R: Request>(&self) -> Option<i16> {
        match self.state.greeting.get() {
            Some(greeting) => greeting.as_ref().ok()?.versions.choose(&R::API),
            None if R::EAGER => self.state.opening.guess.choose(&R::API),
            None => None,
        }
    }

    fn pending<R>(&self, sent: Sent<R>) -> Pending<R> {
        Pending { connection: self.clone(), sent }
    }

    pub(super) async fn greeting(&self) -> Reading<Arc<Greeting>> {
        self.state.greeting.wait().await.clone()
    }

    pub(super) fn was_greeted(&self) -> bool {
        self.state.greeting.get().is_some_and(Result::is_ok)
    }

    /// Broken, or so close to the end of its SASL session that it must be replaced.
    pub fn is_spent(&self) -> bool {
        let expiring = self.state.renew_at.get().is_some_and(|&at| at <= Instant::now());
        expiring || self.state.broken.initialized()
    }

    pub(super) fn is_throttled(&self) -> bool {
        self.state.throttled_until().is_some_and(|until| until > Instant::now())
    }

    pub(super) fn take_throttle_ms(&self) -> i32 {
        self.state.worst_throttle_ms.swap(0, Relaxed)
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.task, &other.task)
    }
}

impl<R: Request> Pending<R> {
    pub async fn reply(self) -> Reading<Reply<R>> {
        self.connection.greeting().await?;
        self.connection.state.receive(self.sent).await
    }
}

impl<R: Request> Reply<R> {
    pub fn decode(&self) -> Reading<R::Reply<'_>> {
        open_reply::<R>(&self.frame, self.version)
            .and_then(|(_, mut body)| R::decode(&mut body))
            .map_err(|error| self.malformed(&error))
    }

    /// Zero for an API whose reply does not open with it.
    pub fn throttle_ms(&self) -> i32 {
        open_reply::<R>(&self.frame, self.version).map_or(0, |(throttle_ms, _)| throttle_ms)
    }

    pub fn size(&self) -> usize {
        self.frame.len()
    }

    fn malformed(&self, error: &DecodeError) -> Fault {
        let (api, version, address) = (R::API.name, self.version, &self.address);
        let message = format!("cannot decode the {api} v{version} reply from {address}: {error}");
        Fault::new(FaultKind::Malformed, message)
    }
}

impl State {
    fn enqueue<R: Request>(&self, request: &R, version: i16) -> Reading<Sent<R>> {
        let correlation_id = self.next_correlation_id.fetch_add(1, Relaxed);
        let frame = encode_request(request, version, correlation_id, &self.opening.client_id);
        let too_long = || Fault::new(FaultKind::Malformed, "a name is longer than 32,767 bytes");
        let (frame, (reply, receiver)) = (frame.ok_or_else(too_long)?, oneshot::channel());
        // If the task has ended, this drops the waiter, and `receive` reports why it ended.
        drop(self.queue.send(Outgoing { frame, waiter: Waiter { correlation_id, reply } }));
        Ok(Sent { frame: receiver, version, request: PhantomData })
    }

    async fn receive<R: Request>(&self, sent: Sent<R>) -> Reading<Reply<R>> {
        let Ok(frame) = sent.frame.await else { return Err(self.broken.wait().await.clone()) };
        let address = self.opening.address.clone();
        let reply = Reply { frame, version: sent.version, address, request: PhantomData };
        self.progress.log(format_args!(
            "{} v{}: {} bytes",
            R::API.name,
            reply.version,
            reply.size()
        ));
        if let throttle_ms @ 1.. = reply.throttle_ms() {
            self.worst_throttle_ms.fetch_max(throttle_ms, Relaxed);
            let until = Instant::now() + Duration::from_millis(throttle_ms.unsigned_abs().into());
            *self.throttled_until.lock().unwrap_or_else(PoisonError::into_inner) = Some(until);
        }
        Ok(reply)
    }

    fn throttled_until(&self) -> Option<Instant> {
        *self.throttled_until.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn choose<R: Request>(&self, versions: &Versions) -> Reading<i16> {
        versions.choose(&R::API).ok_or_else(|| {
            let message = format!("{} is not offered by {}", R::API.name, self.opening.address);
            Fault::new(FaultKind::Unsupported, message)
        })
    }

    fn ask_metadata(&self, version: i16) -> Reading<Sent<Metadata<'static>>> {
        let topics = Some(self.opening.topics);
        self.enqueue(&Metadata { topics, authorized_operations: false }, version)
    }
}

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}
