//! The codec against seeded input, and against the `kafka-protocol` crate's reading of the schemas.

use bytes::{Buf, Bytes};
use fastrand::Rng;
use kafka_protocol::messages as theirs;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, StrBytes};

use super::consumer_protocol::{self, Assigned};
use super::describe::{Classic, Consumer, Describe, Share, Streams};
use super::find_coordinator::FindCoordinator;
use super::list_groups::ListGroups;
use super::list_offsets::{ListOffsets, Position};
use super::metadata::Metadata;
use super::offset_fetch::{OffsetFetch, ShareOffsets};
use super::{DecodeError, Reader, Request, Writer, encode_request};

/// Our request as the other codec reads it, at each version that we speak.
fn at_each_version<R: Request, T: Decodable + HeaderVersion>(request: &R) -> Vec<(i16, T)> {
    let read = |version| {
        let mut frame = Bytes::from(encode_request(request, version, 7, "me").unwrap());
        assert_eq!(frame.get_i32() as usize, frame.len());
        let header = theirs::RequestHeader::decode(&mut frame, T::header_version(version)).unwrap();
        assert_eq!((header.request_api_key, header.correlation_id), (R::API.key, 7));
        let body = T::decode(&mut frame, version).unwrap();
        assert!(frame.is_empty(), "{} v{version} has bytes left over", R::API.name);
        (version, body)
    };
    R::API.versions.map(read).collect()
}

#[test]
fn metadata_never_creates_a_topic() {
    let request = Metadata { topics: Some(&["a"]), authorized_operations: false };
    for (_, read) in at_each_version::<_, theirs::MetadataRequest>(&request) {
        assert!(!read.allow_auto_topic_creation);
        assert_eq!(read.topics.unwrap()[0].name.as_ref().unwrap().as_str(), "a");
    }
}

#[test]
fn group_requests_match_the_schemas() {
    let groups = &["a", "b"];
    for (version, read) in at_each_version::<_, theirs::OffsetFetchRequest>(&OffsetFetch {
        groups,
        require_stable: true,
    }) {
        assert_eq!(read.require_stable, version >= 7);
        assert_eq!(read.groups.len(), if version >= 8 { 2 } else { 0 });
        assert!(
            read.groups.iter().all(|group| group.topics.is_none() && group.member_id.is_none())
        );
    }
    for (version, read) in
        at_each_version::<_, theirs::FindCoordinatorRequest>(&FindCoordinator { groups })
    {
        assert_eq!(read.key.as_str(), if version >= 4 { "" } else { "a" });
    }
    at_each_version::<_, theirs::ListGroupsRequest>(&ListGroups);
    at_each_version::<_, theirs::DescribeShareGroupOffsetsRequest>(&ShareOffsets { groups });
    at_each_version::<_, theirs::DescribeGroupsRequest>(&Describe::<Classic>::new(groups, true));
    at_each_version::<_, theirs::ConsumerGroupDescribeRequest>(&Describe::<Consumer>::new(
        groups, true,
    ));
    at_each_version::<_, theirs::ShareGroupDescribeRequest>(&Describe::<Share>::new(groups, true));
    at_each_version::<_, theirs::StreamsGroupDescribeRequest>(&Describe::<Streams>::new(
        groups, true,
    ));
}

#[test]
fn list_offsets_groups_partitions_by_topic() {
    let request =
        ListOffsets { partitions: &[("a", 0), ("a", 2), ("b", 1)], position: Position::StableEnd };
    for (_, read) in at_each_version::<_, theirs::ListOffsetsRequest>(&request) {
        let sizes: Vec<_> = read.topics.iter().map(|topic| topic.partitions.len()).collect();
        assert_eq!((sizes, read.isolation_level), (vec![2, 1], 1));
        assert_eq!(read.topics[1].partitions[0].timestamp, -1);
    }
}

#[test]
fn a_reply_cut_anywhere_is_an_error() {
    use theirs::offset_fetch_response::*;
    let partition = OffsetFetchResponsePartitions::default()
        .with_partition_index(3)
        .with_committed_offset(42)
        .with_metadata(Some(StrBytes::from_static_str("note")));
    let topic = OffsetFetchResponseTopics::default().with_partitions(vec![partition]);
    let group = OffsetFetchResponseGroup::default().with_topics(vec![topic]);
    let mut bytes = Vec::new();
    OffsetFetchResponse::default().with_groups(vec![group]).encode(&mut bytes, 9).unwrap();
    // Without the throttle time and the closing tags, which `decode` does not read.
    let body = &bytes[4..bytes.len() - 1];

    let whole = OffsetFetch::decode(&mut Reader::new(body, 9, true)).unwrap();
    let commit = &whole[0].topics[0].1[0];
    assert_eq!((commit.partition, commit.offset(), commit.metadata()), (3, Some(42), "note"));
    for length in 0..body.len() {
        let cut = OffsetFetch::decode(&mut Reader::new(&body[..length], 9, true));
        assert_eq!(cut.unwrap_err(), DecodeError::Truncated, "cut at {length}");
    }
}

#[test]
fn what_is_written_reads_back() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..500 {
        let flexible = rng.bool();
        let text = |rng: &mut Rng| (0..rng.usize(..200)).map(|_| rng.char(..)).collect::<String>();
        let items: Vec<_> = (0..rng.usize(..5))
            .map(|_| (rng.bool().then(|| text(&mut rng)), rng.i64(..)))
            .collect();
        let varint = rng.u64(..) >> rng.u32(..64);

        let mut w = Writer::new(0, flexible);
        w.structs(&items, |w, (text, number)| {
            w.nullable_string(text.as_deref());
            w.i64(*number);
        });
        w.unsigned_varint(varint);
        let bytes = w.finish().unwrap();
        let mut r = Reader::new(&bytes, 0, flexible);
        assert_eq!(
            r.structs(|r| Ok((r.nullable_string()?.map(str::to_owned), r.i64()?))),
            Ok(items)
        );
        assert_eq!((r.unsigned_varint(), r.rest()), (Ok(varint), &[][..]));
    }
}

#[test]
fn a_length_is_not_believed_beyond_the_bytes() {
    let mut r = Reader::new(&[0x7f, 0xff, 0xff, 0xff, 0], 0, false);
    assert_eq!(r.list(Reader::i64), Err(DecodeError::Truncated));
}

#[test]
fn each_client_states_its_generation_in_its_own_way() {
    let subscription = |version: i16, user_data: &[u8], stated: i32| {
        let mut w = Writer::new(0, false);
        w.i16(version);
        w.list(&["t"], |w, topic| w.string(topic));
        w.bytes(user_data);
        if version >= 2 {
            w.count(Some(0));
            w.i32(stated);
        }
        w.finish().unwrap()
    };
    let generation = |bytes: Vec<u8>, assignor| {
        consumer_protocol::subscription(&bytes, assignor).unwrap().generation
    };
    let after_assignment = [0, 0, 0, 0, 0, 0, 0, 6];
    assert_eq!(generation(subscription(9, b"", 4), "range"), Some(4));
    assert_eq!(generation(subscription(3, b"", -1), "range"), None);
    assert_eq!(generation(subscription(0, &[0, 0, 0, 5], 0), "cooperative-sticky"), Some(5));
    assert_eq!(generation(subscription(3, &after_assignment, -1), "cooperative-sticky"), Some(6));
    assert_eq!(generation(subscription(0, &after_assignment, 0), "sticky"), Some(6));
    assert_eq!(generation(subscription(0, &[0, 0, 0, 5], 0), "custom"), None);

    let bytes = [0, 3, 0, 0, 0, 1, 0, 1, b't', 0, 0, 0, 1, 0, 0, 0, 8, 0xff];
    assert_eq!(
        consumer_protocol::assignment(&bytes),
        Ok(vec![Assigned { topic: "t", partitions: vec![8] }])
    );
}
