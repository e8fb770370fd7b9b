//! Metadata: brokers, topics and leaders.

use super::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct Metadata<'a> {
    /// `None` is every topic that the principal may describe.
    pub topics: Option<&'a [&'a str]>,
    pub authorized_operations: bool,
}

#[derive(Debug)]
pub struct MetadataReply<'a> {
    pub brokers: Vec<Endpoint<'a>>,
    pub cluster_id: Option<&'a str>,
    pub topics: Vec<TopicMetadata<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Endpoint<'a> {
    pub id: i32,
    pub host: &'a str,
    pub port: i32,
}

#[derive(Debug)]
pub struct TopicMetadata<'a> {
    pub error: ErrorCode,
    pub name: &'a str,
    pub id: [u8; 16],
    pub partitions: Vec<PartitionMetadata>,
    pub authorized_operations: Option<Operations>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionMetadata {
    pub index: i32,
    pub leader: Option<i32>,
    pub replicas: u16,
    pub in_sync: u16,
}

/// What the principal may do to a topic or group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operations(i32);

impl Request for Metadata<'_> {
    // Before v4, asking for a topic creates it.
    const API: Api = Api { key: 3, name: "Metadata", versions: 4..=12, flexible_from: 9 };
    const EAGER: bool = true;
    type Reply<'a> = MetadataReply<'a>;

    fn encode(&self, w: &mut Writer) {
        match self.topics {
            None => w.count(None),
            Some(topics) => w.structs(topics, |w, topic| {
                if w.version >= 10 {
                    w.raw(&[0; 16]);
                }
                w.string(topic);
            }),
        }
        let (allow_topic_creation, cluster_operations) = (false, false);
        w.bool(allow_topic_creation);
        if (8..=10).contains(&w.version) {
            w.bool(cluster_operations);
        }
        if w.version >= 8 {
            w.bool(self.authorized_operations);
        }
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<MetadataReply<'a>> {
        let brokers = r.structs(|r| {
            let endpoint = Endpoint::decode(r)?;
            let _rack = r.nullable_string()?;
            Ok(endpoint)
        })?;
        let cluster_id = r.nullable_string()?;
        let _controller = r.i32()?;
        Ok(MetadataReply { brokers, cluster_id, topics: r.structs(topic)? })
    }
}

impl<'a> Endpoint<'a> {
    pub(super) fn decode(r: &mut Reader<'a>) -> Decoded<Self> {
        Ok(Self { id: r.i32()?, host: r.string()?, port: r.i32()? })
    }
}

impl Operations {
    pub(super) fn decode(r: &mut Reader<'_>, since: i16) -> Decoded<Option<Self>> {
        Ok(r.since(since, Reader::i32)?.filter(|&bits| bits != i32::MIN).map(Self))
    }

    // The bits are the codes of Kafka's AclOperation.
    pub fn may_read(self) -> bool {
        self.0 & (1 << 3) != 0
    }

    pub fn may_describe(self) -> bool {
        self.0 & (1 << 8) != 0
    }

    pub fn may_describe_configs(self) -> bool {
        self.0 & (1 << 10) != 0
    }

    pub fn may_delete(self) -> bool {
        self.0 & (1 << 6) != 0
    }
}

fn topic<'a>(r: &mut Reader<'a>) -> Decoded<TopicMetadata<'a>> {
    let (error, name) = (r.error_code()?, r.string()?);
    let id = r.since(10, Reader::fixed)?.unwrap_or_default();
    let _internal = r.bool()?;
    let partitions = r.structs(partition)?;
    let authorized_operations = Operations::decode(r, 8)?;
    Ok(TopicMetadata { error, name, id, partitions, authorized_operations })
}

fn partition(r: &mut Reader<'_>) -> Decoded<PartitionMetadata> {
    let (_error, index, leader) = (r.error_code()?, r.i32()?, r.i32()?);
    let _leader_epoch = r.since(7, Reader::i32)?;
    let (replicas, in_sync) = (count_brokers(r)?, count_brokers(r)?);
    let _offline = r.since(5, count_brokers)?;
    Ok(PartitionMetadata { index, leader: (leader >= 0).then_some(leader), replicas, in_sync })
}

fn count_brokers(r: &mut Reader<'_>) -> Decoded<u16> {
    let count = r.count()?;
    r.take(count * 4)?;
    Ok(u16::try_from(count).unwrap_or(u16::MAX))
}
