//! Each request and reply, at every version, against the kafka-protocol crate.

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::{self as theirs, GroupId, TopicName};
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};

use super::*;
use crate::wire::{Request, Writer};

const OFFSETS: [NewOffset; 3] = [
    NewOffset { topic: "a", partition: 0, offset: 5, metadata: "kept" },
    NewOffset { topic: "a", partition: 2, offset: 1 << 40, metadata: "" },
    NewOffset { topic: "b", partition: 1, offset: 0, metadata: "" },
];
const DENIED: ErrorCode = ErrorCode::TOPIC_AUTHORIZATION_FAILED;

fn topic() -> TopicName {
    TopicName(StrBytes::from_static_str("a"))
}

/// Hands `check` each version's request as they decode it, and their `reply` as we decode it.
fn exchange<R: Request, Theirs: Decodable>(
    request: &R,
    reply: &impl Encodable,
    check: impl Fn(Theirs, R::Reply<'_>),
) {
    for version in R::API.versions {
        let flexible = version >= R::API.flexible_from;
        let mut w = Writer::new(version, flexible);
        request.encode(&mut w);
        w.no_tags();
        let mut sent = Bytes::from(w.finish().unwrap());
        let received = Theirs::decode(&mut sent, version).unwrap();
        assert!(sent.is_empty(), "version {version} has bytes left over");

        let mut answer = BytesMut::new();
        reply.encode(&mut answer, version).unwrap();
        let body = &answer[if R::THROTTLE_LEADS { 4 } else { 0 }..];
        check(received, R::decode(&mut Reader::new(body, version, flexible)).unwrap());
        assert!(R::decode(&mut Reader::new(&body[..body.len() / 2], version, flexible)).is_err());
    }
}

#[test]
fn a_commit_has_no_member_and_no_leader_epoch() {
    use theirs::offset_commit_response::*;
    let partition =
        OffsetCommitResponsePartition::default().with_partition_index(2).with_error_code(DENIED.0);
    let topic =
        OffsetCommitResponseTopic::default().with_name(topic()).with_partitions(vec![partition]);
    let reply = OffsetCommitResponse::default().with_topics(vec![topic]);
    let request = OffsetCommit { group: "g", offsets: &OFFSETS };
    exchange(&request, &reply, |sent: theirs::OffsetCommitRequest, answers| {
        assert_eq!((sent.generation_id_or_member_epoch, &*sent.member_id), (-1, ""));
        assert_eq!((sent.group_instance_id, sent.topics.len()), (None, 2));
        let [first, second] = &sent.topics[0].partitions[..] else { panic!("two partitions") };
        assert_eq!(first.committed_metadata.as_deref(), Some("kept"));
        assert_eq!((second.committed_offset, second.committed_leader_epoch), (1 << 40, -1));
        assert_eq!(answers.items, [(("a", 2), DENIED)]);
    });
}

#[test]
fn deleting_offsets() {
    use theirs::offset_delete_response::*;
    let partition =
        OffsetDeleteResponsePartition::default().with_partition_index(2).with_error_code(DENIED.0);
    let topic =
        OffsetDeleteResponseTopic::default().with_name(topic()).with_partitions(vec![partition]);
    let reply = OffsetDeleteResponse::default().with_error_code(68).with_topics(vec![topic]);
    let request = OffsetDelete { group: "g", partitions: &[("a", 0), ("a", 2)] };
    exchange(&request, &reply, |sent: theirs::OffsetDeleteRequest, answers| {
        assert_eq!(sent.topics[0].partitions[1].partition_index, 2);
        let items = vec![(("a", 2), DENIED)];
        assert_eq!(answers, Answers { error: ErrorCode::NON_EMPTY_GROUP, items });
    });
}

#[test]
fn deleting_groups() {
    use theirs::delete_groups_response::*;
    let group = GroupId(StrBytes::from_static_str("g"));
    let result = DeletableGroupResult::default().with_group_id(group.clone()).with_error_code(68);
    let reply = DeleteGroupsResponse::default().with_results(vec![result]);
    let request = DeleteGroups { groups: &["g"] };
    exchange(&request, &reply, |sent: theirs::DeleteGroupsRequest, answers| {
        assert_eq!(sent.groups_names, std::slice::from_ref(&group));
        assert_eq!(answers.items, [("g", ErrorCode::NON_EMPTY_GROUP)]);
    });
}

#[test]
fn an_eviction_names_the_instance_and_no_member() {
    use theirs::leave_group_response::*;
    let instance = Some(StrBytes::from_static_str("pod-1"));
    let member = MemberResponse::default().with_group_instance_id(instance.clone());
    let reply = LeaveGroupResponse::default().with_members(vec![member.with_error_code(25)]);
    let request = EvictMembers { group: "g", instance_ids: &["pod-1"] };
    exchange(&request, &reply, |sent: theirs::LeaveGroupRequest, answers| {
        let member = &sent.members[0];
        assert_eq!((&*member.member_id, &member.group_instance_id), ("", &instance));
        assert_eq!(answers.items, [("pod-1", ErrorCode::UNKNOWN_MEMBER_ID)]);
    });
}

#[test]
fn altering_share_offsets() {
    use theirs::alter_share_group_offsets_response::*;
    let partition = AlterShareGroupOffsetsResponsePartition::default()
        .with_partition_index(2)
        .with_error_code(DENIED.0)
        .with_error_message(Some(StrBytes::from_static_str("no")));
    let topic = AlterShareGroupOffsetsResponseTopic::default()
        .with_topic_name(topic())
        .with_partitions(vec![partition]);
    let reply = AlterShareGroupOffsetsResponse::default().with_responses(vec![topic]);
    let request = AlterShareOffsets { group: "g", offsets: &OFFSETS };
    exchange(&request, &reply, |sent: theirs::AlterShareGroupOffsetsRequest, answers| {
        assert_eq!(sent.topics[0].partitions[1].start_offset, 1 << 40);
        assert_eq!(answers.items, [(("a", 2), DENIED)]);
    });
}

#[test]
fn deleting_share_offsets() {
    use theirs::delete_share_group_offsets_response::*;
    let topic = DeleteShareGroupOffsetsResponseTopic::default().with_topic_name(topic());
    let reply = DeleteShareGroupOffsetsResponse::default()
        .with_responses(vec![topic.with_error_code(DENIED.0)]);
    let request = DeleteShareOffsets { group: "g", topics: &["a"] };
    exchange(&request, &reply, |sent: theirs::DeleteShareGroupOffsetsRequest, answers| {
        assert_eq!(&*sent.topics[0].topic_name.0, "a");
        assert_eq!(answers.items, [("a", DENIED)]);
    });
}
