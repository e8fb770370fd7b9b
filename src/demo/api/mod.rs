//! One simulated broker's answers, and the checks that they share.

mod cluster;
mod commits;
mod describe;
mod logs;
mod settings;
mod write;

use bytes::{Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};

use super::trouble::{Effect, Subject};
use super::{Call, Group, Partition, Scenario, Topic};

/// A broker while it answers one request.
struct Broker<'a> {
    cluster: &'a mut Scenario,
    call: &'a Call,
}

type Outcome<T = ()> = Result<T, ResponseError>;

/// Appends the reply's body. `None` for a request that a broker would hang up on.
pub(super) fn answer(
    cluster: &mut Scenario,
    call: &Call,
    mut request: Bytes,
    out: &mut BytesMut,
) -> Option<()> {
    let throttle = cluster.troubles.strike(call, Subject::default(), |effect| match effect {
        Effect::Throttle(ms) => Some(*ms),
        _ => None,
    });
    let offered = call.api.valid_versions().min..=cluster.highest(call.api)?;
    let broker = &mut Broker { cluster, call };
    if !offered.contains(&call.version) {
        let refusal = (call.api == ApiKey::ApiVersions).then(|| broker.refuse_api_versions())?;
        return refusal.encode(out, 0).ok();
    }
    macro_rules! dispatch {
        ($($api:ident => $handler:ident,)*) => {
            match call.api {
                $(ApiKey::$api => broker
                    .$handler(&Decodable::decode(&mut request, call.version).ok()?)
                    .with_throttle_time_ms(throttle.unwrap_or(0))
                    .encode(out, call.version),)*
                _ => return None,
            }
        };
    }
    let encoded = dispatch! {
        ApiVersions => api_versions,
        Metadata => metadata,
        DescribeCluster => describe_cluster,
        FindCoordinator => find_coordinator,
        ListGroups => list_groups,
        DescribeGroups => describe_groups,
        ConsumerGroupDescribe => describe_consumer_groups,
        ShareGroupDescribe => describe_share_groups,
        StreamsGroupDescribe => describe_streams_groups,
        OffsetFetch => offset_fetch,
        DescribeShareGroupOffsets => describe_share_offsets,
        ListOffsets => list_offsets,
        Fetch => fetch,
        Produce => produce,
        OffsetCommit => offset_commit,
        OffsetDelete => offset_delete,
        AlterShareGroupOffsets => alter_share_offsets,
        DeleteShareGroupOffsets => delete_share_offsets,
        DeleteGroups => delete_groups,
        LeaveGroup => leave_group,
        DescribeClientQuotas => describe_quotas,
        DescribeConfigs => describe_configs,
        DescribeProducers => describe_producers,
    };
    broker.cluster.troubles.settle();
    encoded.expect("handlers set only the fields that the version has");
    Some(())
}

impl Broker<'_> {
    fn injected(&self, subject: Subject) -> Outcome {
        let error = self.cluster.troubles.strike(self.call, subject, |effect| match effect {
            Effect::Error(error) => Some(*error),
            _ => None,
        });
        error.map_or(Ok(()), Err)
    }

    /// The group, if there is one, provided that this broker may speak for it.
    fn coordinated(&self, name: &str) -> Outcome<Option<&Group>> {
        self.injected(Subject::group(name))?;
        if self.cluster.coordinator(name) != Some(self.call.broker) {
            return Err(ResponseError::NotCoordinator);
        }
        Ok(self.cluster.groups.get(name))
    }

    /// The partition, provided that this broker leads it.
    fn led(&self, topic: &str, number: i32) -> Outcome<(&Topic, &Partition)> {
        self.injected(Subject::default().partition(topic, number))?;
        let found = self.cluster.topics.get(topic).and_then(|it| Some((it, it.partition(number)?)));
        let (topic, partition) = found.ok_or(ResponseError::UnknownTopicOrPartition)?;
        if partition.leader != Some(self.call.broker) {
            return Err(ResponseError::NotLeaderOrFollower);
        }
        Ok((topic, partition))
    }

    /// The bit field of authorized operations. A right is held unless its API would be denied.
    fn operations(&self, asked: bool, subject: Subject) -> i32 {
        const READ: i32 = 1 << 3;
        const DELETE: i32 = 1 << 6;
        const DESCRIBE: i32 = 1 << 8;
        const DESCRIBE_CONFIGS: i32 = 1 << 10;
        if !asked {
            return i32::MIN;
        }
        let denied = |api| self.cluster.troubles.would_deny(api, self.call, subject);
        let read = if denied(ApiKey::OffsetCommit) || denied(ApiKey::Fetch) { 0 } else { READ };
        let delete = denied(ApiKey::DeleteGroups) || denied(ApiKey::OffsetDelete);
        let configs = if denied(ApiKey::DescribeConfigs) { 0 } else { DESCRIBE_CONFIGS };
        DESCRIBE | read | configs | if delete { 0 } else { DELETE }
    }

    /// The topic's id as the `Uuid` of the reply, a type that `kafka-protocol` does not export.
    fn topic_id<Uuid: TryFrom<Vec<u8>> + Default>(&self, topic: &str) -> Uuid {
        let id = self.cluster.topics.get(topic).map_or(0, |topic| topic.id);
        Uuid::try_from(id.to_be_bytes().to_vec()).unwrap_or_default()
    }
}

impl<'a> Subject<'a> {
    fn group(group: &'a str) -> Self {
        Self { group: Some(group), ..Self::default() }
    }

    fn topic(self, topic: &'a str) -> Self {
        Self { topic: Some(topic), ..self }
    }

    fn partition(self, topic: &'a str, partition: i32) -> Self {
        Self { partition: Some(partition), ..self.topic(topic) }
    }
}

pub(super) fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

fn code<T>(outcome: &Outcome<T>) -> i16 {
    outcome.as_ref().map_or_else(|error| error.code(), |_| 0)
}
