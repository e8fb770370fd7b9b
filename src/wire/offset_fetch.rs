//! OffsetFetch and DescribeShareGroupOffsets: every commit of some groups.
//!
//! Topics that the principal may not describe are left out, with no error.

use super::{Api, Decoded, ErrorCode, GroupBatch, Reader, Request, Writer};

pub struct OffsetFetch<'a> {
    pub groups: &'a [&'a str],
    /// Fail a partition whose transactional commit is still pending. Needs Kafka 2.5.
    pub require_stable: bool,
}

pub struct ShareOffsets<'a> {
    pub groups: &'a [&'a str],
}

#[derive(Debug)]
pub struct GroupOffsets<'a> {
    /// `None` where the version has one group to a request.
    pub group: Option<&'a str>,
    pub error: ErrorCode,
    pub topics: Vec<(&'a str, Vec<Committed>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Committed {
    pub partition: i32,
    pub error: ErrorCode,
    /// Negative when there is no commit.
    offset: i64,
    /// Boxed because nearly all of a million commits have none.
    extra: Option<Box<Extra>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Extra {
    Metadata(String),
    ShareLag(i64),
}

impl Committed {
    pub fn offset(&self) -> Option<i64> {
        (self.offset >= 0).then_some(self.offset)
    }

    pub fn metadata(&self) -> &str {
        match self.extra.as_deref() {
            Some(Extra::Metadata(metadata)) => metadata,
            _ => "",
        }
    }

    pub fn share_lag(&self) -> Option<i64> {
        match self.extra.as_deref() {
            Some(&Extra::ShareLag(lag)) => Some(lag),
            _ => None,
        }
    }
}

impl GroupBatch for OffsetFetch<'_> {
    const BATCHED_FROM: i16 = 8;
}

impl Request for OffsetFetch<'_> {
    // From v10 on, topics have ids and no names.
    const API: Api = Api { key: 9, name: "OffsetFetch", versions: 3..=9, flexible_from: 6 };
    const EAGER: bool = true;
    type Reply<'a> = Vec<GroupOffsets<'a>>;

    fn encode(&self, w: &mut Writer) {
        let group = |w: &mut Writer, group: &&str| {
            w.string(group);
            if w.version >= 9 {
                // An empty member id, unlike a null one, is refused by KIP-848 groups.
                w.nullable_string(None);
                w.i32(-1);
            }
            w.count(None);
        };
        if w.version < Self::BATCHED_FROM {
            group(w, self.groups.first().unwrap_or(&""));
        } else {
            w.structs(self.groups, group);
        }
        if w.version >= 7 {
            w.bool(self.require_stable);
        }
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let group = |r: &mut Reader<'a>| {
            let group = r.since(Self::BATCHED_FROM, Reader::string)?;
            let topics = r.structs(|r| Ok((r.string()?, r.structs(commit)?)))?;
            Ok(GroupOffsets { group, topics, error: r.error_code()? })
        };
        if r.version < Self::BATCHED_FROM { Ok(vec![group(r)?]) } else { r.structs(group) }
    }
}

impl GroupBatch for ShareOffsets<'_> {
    const BATCHED_FROM: i16 = 0;
}

impl Request for ShareOffsets<'_> {
    const API: Api =
        Api { key: 90, name: "DescribeShareGroupOffsets", versions: 0..=1, flexible_from: 0 };
    const EAGER: bool = true;
    type Reply<'a> = Vec<GroupOffsets<'a>>;

    fn encode(&self, w: &mut Writer) {
        w.structs(self.groups, |w, group| {
            w.string(group);
            w.count(None);
        });
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        r.structs(|r| {
            let group = Some(r.string()?);
            let topics = r.structs(|r| {
                let (name, _id) = (r.string()?, r.fixed::<16>()?);
                Ok((name, r.structs(share_start)?))
            })?;
            let (error, _message) = (r.error_code()?, r.nullable_string()?);
            Ok(GroupOffsets { group, error, topics })
        })
    }
}

#[inline]
fn commit(r: &mut Reader<'_>) -> Decoded<Committed> {
    let (partition, offset, _leader_epoch) = (r.i32()?, r.i64()?, r.since(5, Reader::i32)?);
    let metadata = r.string()?;
    let extra = (!metadata.is_empty()).then(|| Box::new(Extra::Metadata(metadata.to_owned())));
    Ok(Committed { partition, offset, extra, error: r.error_code()? })
}

fn share_start(r: &mut Reader<'_>) -> Decoded<Committed> {
    let (partition, offset, _leader_epoch) = (r.i32()?, r.i64()?, r.i32()?);
    let lag = r.since(1, Reader::i64)?.filter(|&lag| lag >= 0);
    let (error, _message) = (r.error_code()?, r.nullable_string()?);
    Ok(Committed { partition, offset, error, extra: lag.map(|lag| Box::new(Extra::ShareLag(lag))) })
}
