//! The four codecs of a record batch, each held to a limit on what it may inflate.

use std::io::Read;

use crate::wire::{DecodeError, Decoded, Reader};

const CORRUPT: DecodeError = DecodeError::Invalid("compressed records that are corrupt");
const TOO_LARGE: DecodeError = DecodeError::Invalid("records that inflate past the limit");
/// Java's snappy stream opens with this and two version numbers. Other clients send a bare block.
const XERIAL_MAGIC: &[u8] = b"\x82SNAPPY\0";

/// Appends to `out`, which will hold at most `limit` bytes.
pub(super) fn inflate(codec: i16, packed: &[u8], out: &mut Vec<u8>, limit: usize) -> Decoded<()> {
    match codec {
        1 => stream(flate2::bufread::MultiGzDecoder::new(packed), out, limit),
        2 => snappy(packed, out, limit),
        3 => stream(lz4_flex::frame::FrameDecoder::new(packed), out, limit),
        4 => stream(zstd::Decoder::with_buffer(packed).map_err(|_| CORRUPT)?, out, limit),
        _ => Err(DecodeError::Invalid("an unknown compression codec")),
    }
}

fn stream(decoder: impl Read, out: &mut Vec<u8>, limit: usize) -> Decoded<()> {
    decoder.take(limit as u64 + 1).read_to_end(out).map_err(|_| CORRUPT)?;
    if out.len() > limit { Err(TOO_LARGE) } else { Ok(()) }
}

fn snappy(packed: &[u8], out: &mut Vec<u8>, limit: usize) -> Decoded<()> {
    let Some(framed) = packed.strip_prefix(XERIAL_MAGIC) else {
        return snappy_block(packed, out, limit);
    };
    let mut r = Reader::new(framed, 0, false);
    let _versions = r.i64()?;
    while !r.rest().is_empty() {
        snappy_block(r.bytes()?, out, limit)?;
    }
    Ok(())
}

fn snappy_block(block: &[u8], out: &mut Vec<u8>, limit: usize) -> Decoded<()> {
    let (start, length) = (out.len(), snap::raw::decompress_len(block).map_err(|_| CORRUPT)?);
    if length > limit.saturating_sub(start) {
        return Err(TOO_LARGE);
    }
    out.resize(start + length, 0);
    snap::raw::Decoder::new().decompress(block, &mut out[start..]).map(drop).map_err(|_| CORRUPT)
}
