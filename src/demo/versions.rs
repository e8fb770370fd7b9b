//! The API versions that the simulated brokers offer, by Kafka release.

use kafka_protocol::messages::ApiKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    V2_1,
    V2_8,
    V3_9,
    V4_4,
}

const ABSENT: i16 = -1;

/// The highest version in each release, short of those that name topics by id alone.
const HIGHEST: [(ApiKey, [i16; 4]); 23] = [
    (ApiKey::ApiVersions, [2, 3, 4, 5]),
    (ApiKey::Metadata, [7, 11, 12, 13]),
    (ApiKey::DescribeCluster, [ABSENT, 0, 0, 0]),
    (ApiKey::FindCoordinator, [2, 3, 6, 6]),
    (ApiKey::ListGroups, [2, 4, 5, 5]),
    (ApiKey::DescribeGroups, [2, 5, 5, 6]),
    (ApiKey::ConsumerGroupDescribe, [ABSENT, ABSENT, 0, 1]),
    (ApiKey::ShareGroupDescribe, [ABSENT, ABSENT, ABSENT, 1]),
    (ApiKey::StreamsGroupDescribe, [ABSENT, ABSENT, ABSENT, 1]),
    (ApiKey::OffsetFetch, [5, 7, 9, 9]),
    (ApiKey::DescribeShareGroupOffsets, [ABSENT, ABSENT, ABSENT, 1]),
    (ApiKey::ListOffsets, [4, 6, 9, 11]),
    (ApiKey::Fetch, [10, 12, 12, 12]),
    (ApiKey::Produce, [7, 9, 11, 12]),
    (ApiKey::OffsetCommit, [6, 8, 9, 9]),
    (ApiKey::OffsetDelete, [ABSENT, 0, 0, 0]),
    (ApiKey::AlterShareGroupOffsets, [ABSENT, ABSENT, ABSENT, 0]),
    (ApiKey::DeleteShareGroupOffsets, [ABSENT, ABSENT, ABSENT, 0]),
    (ApiKey::DeleteGroups, [1, 2, 2, 3]),
    (ApiKey::LeaveGroup, [2, 4, 5, 5]),
    (ApiKey::DescribeClientQuotas, [ABSENT, 1, 1, 1]),
    (ApiKey::DescribeConfigs, [2, 4, 4, 4]),
    (ApiKey::DescribeProducers, [ABSENT, 0, 0, 0]),
];

/// Each API on offer, with its highest version.
pub(super) fn offered(release: Release) -> Vec<(ApiKey, i16)> {
    let highest = HIGHEST.iter().map(|(api, versions)| (*api, versions[release as usize]));
    highest.filter(|&(_, version)| version != ABSENT).collect()
}
