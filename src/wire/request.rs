//! What every request has in common: versions, headers and framing.

use std::ops::RangeInclusive;

use super::{Decoded, Reader, Writer};

/// An API, and the versions of it that we speak.
#[derive(Clone, Debug)]
pub struct Api {
    pub key: i16,
    pub name: &'static str,
    pub versions: RangeInclusive<i16>,
    /// The first flexible version; `i16::MAX` if we speak none.
    pub flexible_from: i16,
}

pub trait Request {
    const API: Api;
    /// The reply opens with ThrottleTimeMs, which `open_reply` then consumes.
    const THROTTLE_LEADS: bool = true;
    /// May be sent before the broker has said which versions it speaks and which cluster it is
    /// in. That saves a round trip, and is only for requests that change nothing.
    const EAGER: bool = false;
    type Reply<'a>;

    /// Writes the body, without its closing tagged fields.
    fn encode(&self, w: &mut Writer);
    /// Reads the body. Fields after the last one needed may be left unread.
    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>>;
}

/// A request for several groups, whose older versions take only one.
pub trait GroupBatch: Request {
    const BATCHED_FROM: i16;
}

/// A whole frame, size included. `None` if a string is too long for the protocol.
pub fn encode_request<R: Request>(
    request: &R,
    version: i16,
    correlation_id: i32,
    client_id: &str,
) -> Option<Vec<u8>> {
    // The client id keeps its int16 length in flexible headers too.
    let mut w = Writer::new(version, false);
    w.i32(0);
    w.i16(R::API.key);
    w.i16(version);
    w.i32(correlation_id);
    w.string(client_id);
    w.flexible = version >= R::API.flexible_from;
    w.no_tags();
    request.encode(&mut w);
    w.no_tags();
    let mut frame = w.finish()?;
    let size = i32::try_from(frame.len() - 4).ok()?;
    frame[..4].copy_from_slice(&size.to_be_bytes());
    Some(frame)
}

/// Takes a frame without its size. Returns the throttle time and a reader for `R::decode`.
pub fn open_reply<R: Request>(frame: &[u8], version: i16) -> Decoded<(i32, Reader<'_>)> {
    let mut r = Reader::new(frame, version, version >= R::API.flexible_from);
    let _correlation_id = r.i32()?;
    r.skip_tags()?;
    let throttle_ms = if R::THROTTLE_LEADS { r.i32()? } else { 0 };
    Ok((throttle_ms, r))
}
