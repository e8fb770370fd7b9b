//! The simulated brokers, asked directly: every version that they offer, and their refusals.

use std::io::{Read, Write};
use std::net::TcpStream;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{
    Decodable, HeaderVersion, Request, StrBytes, encode_request_header_into_buffer,
};
use kafka_protocol::records::{Record, RecordBatchDecoder};

use crate::support::*;

/// `None` when the broker hangs up.
fn ask<R: Request>(sim: &Sim, broker: i32, version: i16, request: &R) -> Option<R::Response> {
    let header = RequestHeader::default().with_request_api_key(R::KEY);
    let mut frame = BytesMut::new();
    encode_request_header_into_buffer(&mut frame, &header.with_request_api_version(version))
        .unwrap();
    request.encode(&mut frame, version).unwrap();
    let mut sized = Vec::new();
    sized.put_i32(frame.len() as i32);
    sized.put(frame);
    let mut socket = TcpStream::connect(sim.server(broker)).unwrap();
    socket.write_all(&sized).ok()?;
    let mut size = [0; 4];
    socket.read_exact(&mut size).ok()?;
    let mut reply = vec![0; u32::from_be_bytes(size) as usize];
    socket.read_exact(&mut reply).ok()?;
    let mut reply = Bytes::from(reply);
    ResponseHeader::decode(&mut reply, R::Response::header_version(version)).unwrap();
    Some(R::Response::decode(&mut reply, version).unwrap())
}

fn name<T: From<StrBytes>>(name: &str) -> T {
    StrBytes::from_string(name.to_owned()).into()
}

fn fetch(topic: &str, partition: i32, offset: i64) -> FetchRequest {
    let partition = fetch_request::FetchPartition::default()
        .with_partition(partition)
        .with_fetch_offset(offset)
        .with_partition_max_bytes(1 << 20);
    let topic = fetch_request::FetchTopic::default().with_topic(name(topic));
    FetchRequest::default().with_topics(vec![topic.with_partitions(vec![partition])])
}

fn records(sim: &Sim, topic: &str, partition: i32, offset: i64) -> Vec<Record> {
    let leader = sim.change(|cluster| cluster.leader(topic, partition)).unwrap();
    let reply = ask(sim, leader, 12, &fetch(topic, partition, offset)).unwrap();
    let mut bytes = reply.responses[0].partitions[0].records.clone().unwrap();
    RecordBatchDecoder::decode_all(&mut bytes)
        .unwrap()
        .into_iter()
        .flat_map(|it| it.records)
        .collect()
}

fn commit(group: &str, offset: i64) -> OffsetCommitRequest {
    let partition = offset_commit_request::OffsetCommitRequestPartition::default()
        .with_committed_offset(offset);
    let topic = offset_commit_request::OffsetCommitRequestTopic::default().with_name(name("t"));
    let request = OffsetCommitRequest::default().with_group_id(name(group));
    request.with_topics(vec![topic.with_partitions(vec![partition])])
}

#[test]
fn every_offered_version_is_answered() {
    let sim = Sim::start(Scenario::lively());
    let offered = ask(&sim, 1, 0, &ApiVersionsRequest::default()).unwrap().api_keys;
    let groups: Vec<GroupId> =
        sim.change(|it| it.group_names()).iter().map(|it| name(it)).collect();
    macro_rules! at_every_version {
        ($($api:ident => $request:expr,)*) => {$(
            let range = offered.iter().find(|it| it.api_key == ApiKey::$api as i16).unwrap();
            for (version, broker) in (range.min_version..=range.max_version).flat_map(|it| [(it, 1), (it, 2), (it, 3)]) {
                assert!(ask(&sim, broker, version, &$request).is_some(), "{:?} {version}", ApiKey::$api);
            }
        )*};
    }
    at_every_version! {
        ApiVersions => ApiVersionsRequest::default(),
        Metadata => MetadataRequest::default().with_topics(Some(vec![metadata_request::MetadataRequestTopic::default().with_name(Some(name("orders")))])),
        FindCoordinator => FindCoordinatorRequest::default(),
        ListGroups => ListGroupsRequest::default(),
        DescribeGroups => DescribeGroupsRequest::default().with_groups(groups.clone()),
        ConsumerGroupDescribe => ConsumerGroupDescribeRequest::default().with_group_ids(groups.clone()),
        ShareGroupDescribe => ShareGroupDescribeRequest::default().with_group_ids(groups.clone()),
        StreamsGroupDescribe => StreamsGroupDescribeRequest::default().with_group_ids(groups.clone()),
        Fetch => fetch("prices", 0, 5),
        Produce => ProduceRequest::default().with_acks(1),
        OffsetCommit => commit("checkout", 1),
        DeleteGroups => DeleteGroupsRequest::default().with_groups_names(vec![name("checkout")]),
        LeaveGroup => LeaveGroupRequest::default(),
        DescribeClientQuotas => DescribeClientQuotasRequest::default(),
    }
}

#[test]
fn a_version_that_is_not_offered_closes_the_connection() {
    let sim = Sim::start(Scenario::new(1).release(Release::V2_1));
    assert!(ask(&sim, 1, 2, &ListGroupsRequest::default()).is_some());
    assert!(ask(&sim, 1, 3, &ListGroupsRequest::default()).is_none());
}

#[test]
fn a_commit_from_outside_is_refused_while_there_are_members() {
    let group = Group::classic("g").consumers(1, ["t"]).commits("t", [4]);
    let sim = Sim::start(Scenario::new(1).topic(Topic::new("t", 1).records(10)).group(group));
    let error =
        |group| ask(&sim, 1, 8, &commit(group, 7)).unwrap().topics[0].partitions[0].error_code;
    assert_eq!(error("g"), ResponseError::UnknownMemberId.code());
    sim.change(|cluster| cluster.stop("g"));
    sim.inject(Trouble::error(ResponseError::NotCoordinator).group("g").after(1).times(1));
    assert_eq!([error("g"), error("new"), error("g"), error("g")], [0, 0, 16, 0]);
    assert_eq!(
        sim.change(|it| [it.committed("g", "t", 0), it.committed("new", "t", 0)]),
        [Some(7); 2]
    );
}

#[test]
fn records_carry_their_times_and_transactions_their_markers() {
    let topic = Topic::new("t", 1).records(20).transaction(0, Transaction::committed(17, 19));
    let sim = Sim::start(Scenario::new(1).topic(topic));
    let records = records(&sim, "t", 0, 18);
    let seen: Vec<_> = records.iter().map(|it| (it.offset, it.transactional, it.control)).collect();
    assert_eq!(seen, [(17, true, false), (18, true, false), (19, true, true)]);
    assert_eq!(Some(records[0].timestamp), sim.change(|cluster| cluster.timestamp("t", 0, 17)));
    assert_eq!(records[1].timestamp - records[0].timestamp, 1000);
}

#[test]
fn the_offsets_log_holds_each_commit_and_generation_in_order() {
    let group = Group::classic("orders").consumers(1, ["t"]).commits("t", [4]);
    let sim = Sim::start(Scenario::new(2).topic(Topic::new("t", 1).records(10)).group(group));
    sim.change(|cluster| cluster.commit("orders", "t", 0, 9));
    sim.change(|cluster| cluster.stop("orders"));
    let records = records(&sim, "__consumer_offsets", 31, 0);
    let key_types: Vec<_> = records.iter().map(|record| record.key.as_ref().unwrap()[1]).collect();
    assert_eq!(key_types, [1, 2, 1, 2]);
}
