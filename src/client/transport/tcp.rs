//! Name lookup and TCP.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::sleep;

use super::{Progress, Stage};
use crate::model::{Fault, FaultKind, Reading};

/// How long one of a name's addresses may be silent before the next is tried too (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

pub(super) async fn connect(progress: &Progress) -> Reading<TcpStream> {
    let unreachable = |action: &str, error: io::Error| {
        Fault::new(FaultKind::Unreachable, format!("cannot {action} {progress}: {error}"))
    };
    progress.begin(Stage::Lookup);
    let found = lookup_host((&*progress.dialled.host, progress.dialled.port)).await;
    let found: Vec<_> = found.map_err(|error| unreachable("look up", error))?.collect();
    progress.done(found.iter().map(|found| found.ip().to_string()).collect::<Vec<_>>().join(", "));

    progress.begin(Stage::Tcp);
    let socket = first_to_connect(found).await.map_err(|error| unreachable("connect to", error))?;
    let peer = socket.set_nodelay(true).and_then(|()| socket.peer_addr());
    progress
        .done(format!("connected to {}", peer.map_err(|error| unreachable("connect to", error))?));
    Ok(socket)
}

async fn first_to_connect(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let mut untried = addresses.into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut failure = io::Error::other("the name has no address");
    loop {
        attempts.extend(untried.next().map(TcpStream::connect));
        tokio::select! {
            biased;
            outcome = attempts.next() => match outcome {
                Some(Ok(socket)) => return Ok(socket),
                Some(Err(error)) => failure = error,
                None => return Err(failure),
            },
            () = sleep(HEAD_START), if untried.len() > 0 => {}
        }
    }
}
