//! The subscription and assignment bytes of a classic group whose protocol type is `consumer`.
//!
//! Both open with a version and are never flexible. A newer version only appends fields.

use super::{DecodeError, Decoded, Reader};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assigned<'a> {
    pub topic: &'a str,
    pub partitions: Vec<i32>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Subscription<'a> {
    pub topics: Vec<&'a str>,
    /// The generation that the member held when it sent JoinGroup, where its client tells.
    pub generation: Option<i32>,
}

impl<'a> Assigned<'a> {
    pub fn decode(r: &mut Reader<'a>) -> Decoded<Self> {
        Ok(Self { topic: r.string()?, partitions: r.list(Reader::i32)? })
    }
}

pub fn subscription<'a>(bytes: &'a [u8], assignor: &str) -> Decoded<Subscription<'a>> {
    let mut r = versioned(bytes)?;
    let topics = r.list(Reader::string)?;
    let user_data = r.bytes()?;
    // Some clients claim a version whose fields they do not write. The topics still hold.
    let stated = r.since(1, |r| r.list(Assigned::decode)).and_then(|_| r.since(2, Reader::i32));
    let known = |generation: &i32| *generation >= 0;
    let generation = stated.ok().flatten().filter(known);
    let generation = generation.or_else(|| sticky_generation(user_data, assignor).filter(known));
    Ok(Subscription { topics, generation })
}

pub fn assignment(bytes: &[u8]) -> Decoded<Vec<Assigned<'_>>> {
    versioned(bytes)?.list(Assigned::decode)
}

fn versioned(bytes: &[u8]) -> Decoded<Reader<'_>> {
    let mut r = Reader::new(bytes, 0, false);
    r.version = r.i16()?;
    if r.version < 0 { Err(DecodeError::Invalid("a negative version")) } else { Ok(r) }
}

/// Java's cooperative assignor stores the generation alone; the other sticky assignors put it
/// after the previous assignment. They share a name, so only the length tells them apart.
fn sticky_generation(user_data: &[u8], assignor: &str) -> Option<i32> {
    if !matches!(assignor, "sticky" | "cooperative-sticky") {
        return None;
    }
    let mut r = Reader::new(user_data, 0, false);
    if assignor == "sticky" || user_data.len() != 4 {
        r.list(Assigned::decode).ok()?;
    }
    r.i32().ok()
}
