//! The listeners: frames in, frames out in the same order, and the troubles that strike them.

use std::io;
use std::thread::JoinHandle;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, decode_request_header_from_buffer};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until};

use super::trouble::{Effect, Subject};
use super::{Call, Shared, State, api};
use crate::model::BrokerId;

/// Kafka's default `socket.request.max.bytes`.
const LARGEST_REQUEST: usize = 100 << 20;
const POLL: Duration = Duration::from_millis(10);

pub(super) fn spawn(
    listeners: Vec<(BrokerId, std::net::TcpListener)>,
    state: Shared,
    stopped: oneshot::Receiver<()>,
) -> io::Result<JoinHandle<()>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for (broker, listener) in listeners {
        let _entered = runtime.enter();
        runtime.spawn(accept(TcpListener::from_std(listener)?, broker, state.clone()));
    }
    std::thread::Builder::new().name("simulated-cluster".to_owned()).spawn(move || {
        // The sender is only ever dropped.
        let _ = runtime.block_on(stopped);
    })
}

async fn accept(listener: TcpListener, broker: BrokerId, state: Shared) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                state.lock().connections += 1;
                tokio::spawn(serve(socket, broker, state.clone()));
            }
            // Out of descriptors, most likely, until some connection closes.
            Err(_) => sleep(POLL).await,
        }
    }
}

/// Ends, closing the connection, at whatever a broker would close it for.
async fn serve(socket: TcpStream, broker: BrokerId, state: Shared) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let (reader, mut writer) = socket.into_split();
    // Requests are read ahead, so that latency counts from when each one arrived.
    let (arrivals, mut queue) = mpsc::channel(64);
    let answering = async {
        let mut software = String::new();
        loop {
            let (arrived, frame) = queue.recv().await?;
            answer(frame, arrived, broker, &mut software, &state, &mut writer).await?;
        }
    };
    tokio::select! {
        biased;
        ended = answering => ended,
        ended = read_frames(reader, arrivals) => ended,
    }
}

async fn read_frames(reader: OwnedReadHalf, to: mpsc::Sender<(Instant, Bytes)>) -> Option<()> {
    const SHORTEST_HEADER: usize = 10;
    let mut reader = BufReader::new(reader);
    loop {
        let size = reader.read_u32().await.ok()? as usize;
        let mut frame =
            vec![0; (SHORTEST_HEADER..=LARGEST_REQUEST).contains(&size).then_some(size)?];
        reader.read_exact(&mut frame).await.ok()?;
        to.send((Instant::now(), frame.into())).await.ok()?;
        // Lets the request be answered even if its sender has hung up right behind it.
        tokio::task::yield_now().await;
    }
}

async fn answer(
    mut frame: Bytes,
    arrived: Instant,
    broker: BrokerId,
    software: &mut String,
    state: &Shared,
    writer: &mut OwnedWriteHalf,
) -> Option<()> {
    let header = decode_request_header_from_buffer(&mut frame).ok()?;
    let (api, version) =
        (ApiKey::try_from(header.request_api_key).ok()?, header.request_api_version);
    if api == ApiKey::ApiVersions
        && let Ok(request) = ApiVersionsRequest::decode(&mut frame.clone(), version)
    {
        *software = request.client_software_name.to_string();
    }
    let client_id = header.client_id.as_deref().unwrap_or_default().to_owned();
    let call = Call { api, version, broker, client_id, software: software.clone() };
    let (latency, effect) = state.lock().admit(&call);
    if let Some(latency) = latency {
        sleep_until(arrived + latency).await;
    }
    match &effect {
        Some(Effect::Down) => return None,
        Some(Effect::Raw(bytes)) => return writer.write_all(bytes).await.ok().and(None),
        Some(Effect::Frozen) => {
            while state.lock().scenario.troubles.still_frozen(&call) {
                sleep(POLL).await;
            }
        }
        _ => {}
    }

    let mut reply = BytesMut::new();
    reply.put_i32(0);
    let reply_header = ResponseHeader::default().with_correlation_id(header.correlation_id);
    reply_header.encode(&mut reply, call.api.response_header_version(call.version)).ok()?;
    let body = reply.len();
    api::answer(&mut state.lock().scenario, &call, frame, &mut reply)?;

    let half = body.midpoint(reply.len());
    match &effect {
        Some(Effect::Truncated) => reply.truncate(half),
        Some(Effect::Corrupted(seed))
            if !matches!(api, ApiKey::Metadata | ApiKey::FindCoordinator) =>
        {
            let mut random = fastrand::Rng::with_seed(*seed);
            for _ in 0..random.usize(1..=3) {
                let at = random.usize(body..reply.len());
                reply[at] = [0, 0x7f, 0x80, 0xff, random.u8(..)][random.usize(..5)];
            }
        }
        Some(Effect::Garbage(bytes)) => {
            reply.truncate(body);
            reply.put_slice(bytes);
        }
        _ => {}
    }
    let size = if effect == Some(Effect::Oversized) { i32::MAX } else { reply.len() as i32 - 4 };
    reply[..4].copy_from_slice(&size.to_be_bytes());
    if effect == Some(Effect::Cut) {
        return writer.write_all(&reply[..half]).await.ok().and(None);
    }
    writer.write_all(&reply).await.ok()
}

impl State {
    /// Counts the request and runs the hooks. Gives its latency, and what strikes its frame.
    fn admit(&mut self, call: &Call) -> (Option<Duration>, Option<Effect>) {
        *self.requests.entry(call.api as i16).or_default() += 1;
        self.hooks.iter_mut().for_each(|hook| hook(call, &mut self.scenario));
        let troubles = &mut self.scenario.troubles;
        let latency = troubles.strike(call, Subject::default(), |effect| match effect {
            Effect::Latency(latency) => Some(*latency),
            _ => None,
        });
        let effect = troubles.strike(call, Subject::default(), |effect| match effect {
            Effect::Latency(_) | Effect::Error(_) | Effect::Throttle(_) => None,
            _ => Some(effect.clone()),
        });
        troubles.settle();
        (latency, effect)
    }
}
