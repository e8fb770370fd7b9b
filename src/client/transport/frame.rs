//! Reads one reply, and recognises a peer that does not speak Kafka.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::{Progress, tls};
use crate::model::{Fault, FaultKind, Reading};

/// Above any reply to our requests, and below what TLS or HTTP bytes read as.
const MAX_REPLY_BYTES: usize = 256 << 20;
/// A reply's stated size reserves no more than this before the bytes arrive.
const MAX_RESERVED_BYTES: usize = 8 << 20;

/// The frame without its size.
pub async fn read_frame(input: &mut (impl AsyncRead + Unpin), peer: &Progress) -> Reading<Vec<u8>> {
    let mut size = [0; 4];
    input.read_exact(&mut size).await.map_err(|error| closed(&error, peer))?;
    let size = match (size, u32::from_be_bytes(size) as usize) {
        ([0x15 | 0x16, 0x03, ..], _) => {
            let cause = "answered in TLS; set security.protocol to SSL or SASL_SSL";
            return Err(peer.fault(FaultKind::Handshake, cause));
        }
        ([b'H', b'T', b'T', b'P'], _) => {
            let cause = "answered in HTTP, so it is not a Kafka listener; check the port in --bootstrap-server";
            return Err(peer.fault(FaultKind::Handshake, cause));
        }
        (_, size @ ..=MAX_REPLY_BYTES) => size,
        (_, size) => {
            let cause = format!(
                "announced a reply of {size} bytes, over the limit of 256 MiB; is it a Kafka listener?"
            );
            return Err(peer.fault(FaultKind::Malformed, cause));
        }
    };
    let mut frame = Vec::with_capacity(size.min(MAX_RESERVED_BYTES));
    let mut body = input.take(size as u64);
    while frame.len() < size {
        if !matches!(body.read_buf(&mut frame).await, Ok(1..)) {
            let cause =
                format!("closed the connection {} bytes into a reply of {size}", frame.len());
            return Err(peer.fault(FaultKind::Unreachable, cause));
        }
    }
    Ok(frame)
}

/// In TLS 1.3 a broker's verdict on our certificate arrives after the handshake.
fn closed(error: &io::Error, peer: &Progress) -> Fault {
    let tls_error = error.get_ref().and_then(|inner| inner.downcast_ref());
    match tls_error.and_then(tls::refusal_of_client) {
        Some(cause) => peer.fault(FaultKind::Handshake, cause),
        None => peer.fault(FaultKind::Unreachable, "closed the connection"),
    }
}
