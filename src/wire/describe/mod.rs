//! The four APIs that describe a group, one for each kind, with one shape of reply.

mod classic;
mod consumer;
mod share;
mod streams;

use std::marker::PhantomData;

pub use classic::Classic;
pub use consumer::Consumer;
pub use share::Share;
pub use streams::Streams;

use super::consumer_protocol::Assigned;
use super::metadata::Operations;
use super::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct Describe<'a, K> {
    groups: &'a [&'a str],
    authorized_operations: bool,
    kind: PhantomData<K>,
}

/// What differs between the four APIs.
pub trait Dialect {
    const API: Api;
    const OPERATIONS_FROM: i16 = 0;

    fn group<'a>(r: &mut Reader<'a>) -> Decoded<DescribedGroup<'a>>;

    /// Fields of the request after those that the four share.
    fn encode_rest(_: &mut Writer) {}

    /// Fields of a group after its authorized operations.
    fn decode_rest<'a>(_: &mut Reader<'a>, _: &mut DescribedGroup<'a>) -> Decoded<()> {
        Ok(())
    }
}

#[derive(Debug, Default, Hash)]
pub struct DescribedGroup<'a> {
    pub error: ErrorCode,
    pub name: &'a str,
    pub state: &'a str,
    pub protocol_type: &'a str,
    pub assignor: &'a str,
    pub epoch: Option<i32>,
    pub assignment_epoch: Option<i32>,
    pub members: Vec<DescribedMember<'a>>,
    pub authorized_operations: Option<Operations>,
}

#[derive(Debug, Hash)]
pub struct DescribedMember<'a> {
    pub id: &'a str,
    pub instance_id: Option<&'a str>,
    pub client_id: &'a str,
    pub host: &'a str,
    pub work: Work<'a>,
}

#[derive(Debug, Hash)]
pub enum Work<'a> {
    /// Bytes that only the group's protocol type gives a meaning. Empty during a rebalance.
    Opaque { metadata: &'a [u8], assignment: &'a [u8] },
    /// Assigned by the broker.
    Known {
        epoch: i32,
        subscription: Option<Vec<&'a str>>,
        pattern: Option<&'a str>,
        assignment: Vec<Assigned<'a>>,
        target: Option<Vec<Assigned<'a>>>,
    },
}

impl<'a, K> Describe<'a, K> {
    pub fn new(groups: &'a [&'a str], authorized_operations: bool) -> Self {
        Self { groups, authorized_operations, kind: PhantomData }
    }
}

impl<K: Dialect> Request for Describe<'_, K> {
    const API: Api = K::API;
    const EAGER: bool = true;
    type Reply<'a> = Vec<DescribedGroup<'a>>;

    fn encode(&self, w: &mut Writer) {
        w.list(self.groups, |w, group| w.string(group));
        if w.version >= K::OPERATIONS_FROM {
            w.bool(self.authorized_operations);
        }
        K::encode_rest(w);
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        r.structs(|r| {
            let mut group = K::group(r)?;
            group.authorized_operations = Operations::decode(r, K::OPERATIONS_FROM)?;
            K::decode_rest(r, &mut group)?;
            Ok(group)
        })
    }
}

/// The fields that open a group in the three APIs with epochs.
fn heading<'a>(r: &mut Reader<'a>, protocol_type: &'a str) -> Decoded<DescribedGroup<'a>> {
    let (error, _message) = (r.error_code()?, r.nullable_string()?);
    let (name, state) = (r.string()?, r.string()?);
    let (epoch, assignment_epoch) = (Some(r.i32()?), Some(r.i32()?));
    let rest = DescribedGroup::default();
    Ok(DescribedGroup { error, name, state, protocol_type, epoch, assignment_epoch, ..rest })
}

fn assignment<'a>(r: &mut Reader<'a>) -> Decoded<Vec<Assigned<'a>>> {
    r.structure(|r| {
        r.structs(|r| {
            let _topic_id = r.fixed::<16>()?;
            Assigned::decode(r)
        })
    })
}
