//! Every reply that we decode. The first two bytes choose the API and its version.
#![no_main]

use laggard::wire::describe::{Classic, Consumer, Describe, Share, Streams};
use laggard::wire::{self, Request, inspect, open_reply, quota, sasl, write};

fn decode<R: Request>(choice: u8, frame: &[u8]) {
    let versions = R::API.versions;
    let version = versions.start() + i16::from(choice) % (versions.end() - versions.start() + 1);
    let _ = open_reply::<R>(frame, version).and_then(|(_, mut body)| R::decode(&mut body));
}

const DECODERS: &[fn(u8, &[u8])] = &[
    decode::<wire::api_versions::ApiVersions>,
    decode::<wire::describe_cluster::DescribeCluster>,
    decode::<wire::metadata::Metadata>,
    decode::<wire::find_coordinator::FindCoordinator>,
    decode::<wire::list_groups::ListGroups>,
    decode::<wire::list_offsets::ListOffsets>,
    decode::<wire::offset_fetch::OffsetFetch>,
    decode::<wire::offset_fetch::ShareOffsets>,
    decode::<wire::log::Fetch>,
    decode::<Describe<Classic>>,
    decode::<Describe<Consumer>>,
    decode::<Describe<Share>>,
    decode::<Describe<Streams>>,
    decode::<inspect::DescribeConfigs>,
    decode::<inspect::DescribeProducers>,
    decode::<inspect::DescribeTransactions>,
    decode::<inspect::ListTransactions>,
    decode::<quota::DescribeClientQuotas>,
    decode::<quota::EmptyProduce>,
    decode::<sasl::SaslHandshake>,
    decode::<sasl::SaslAuthenticate>,
    decode::<write::OffsetCommit>,
    decode::<write::OffsetDelete>,
    decode::<write::AlterShareOffsets>,
    decode::<write::DeleteShareOffsets>,
    decode::<write::DeleteGroups>,
    decode::<write::EvictMembers>,
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let [api, version, frame @ ..] = input {
        DECODERS[usize::from(*api) % DECODERS.len()](*version, frame);
    }
});
