//! Input that passes a limit is refused by name, under a cap on memory that is far below its size.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::Write;

use bytes::{BufMut, BytesMut};
use kafka_protocol::messages::FetchResponse;
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
use kafka_protocol::protocol::{Encodable, StrBytes};

use crate::support::*;

const MIB: usize = 1 << 20;
/// What each bomb would inflate to.
const BOMB_MIB: usize = 2048;

fn cluster() -> Sim {
    let group = Group::classic("g").commits("t", [0]);
    Sim::start(Scenario::new(1).topic(Topic::new("t", 1).records(1)).group(group))
}

/// An allocation past the cap aborts the command, which then has no exit code.
fn capped(sim: &Sim, cap_mib: usize, arguments: &str) -> Output {
    let mut command = sim.home.program("sh");
    command.args(["-c", &format!("ulimit -d {} && exec \"$@\"", cap_mib * 1024), "sh"]);
    command.args([env!("CARGO_BIN_EXE_laggard"), "-b", &sim.servers(), "--timeout", "100s"]);
    command.args(arguments.words());
    Running::start(command).wait()
}

#[test]
fn a_reply_cannot_make_room_for_what_it_only_announces() {
    let huge_array = vec![0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x07, 0];
    for (effect, cause) in [
        (Effect::Oversized, "over the limit of 256 MiB"),
        (Effect::Raw(((255 * MIB) as u32).to_be_bytes().to_vec()), "closed the connection"),
        (Effect::Garbage(huge_array), "cannot decode"),
    ] {
        side_by_side([ApiKey::Metadata, ApiKey::DescribeGroups, ApiKey::OffsetFetch], |api| {
            let sim = cluster();
            sim.inject(Trouble::new(effect.clone()).api(api));
            capped(&sim, 64, "lag").exits(3).remarks(cause);
        });
    }
}

#[test]
fn a_member_cannot_make_room_for_what_it_only_announces() {
    let one_topic_of_every_partition = b"\0\0\0\0\0\x01\0\x01t\x7f\xff\xff\xff";
    let sim = cluster();
    sim.change(|it| {
        it.join(
            "g",
            Member::new("m", []).raw(b"\0\0\x7f\xff\xff\xff", one_topic_of_every_partition),
        )
    });
    capped(&sim, 64, "lag").exits(3).remarks("cannot decode");
}

#[test]
fn a_batch_that_inflates_past_the_limit_is_refused_in_every_codec() {
    let zeros = vec![0; MIB];
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&zeros).unwrap();
    // A bare snappy block opens with its inflated size, as a varint.
    let snappy = vec![0x80, 0x80, 0x80, 0x80, 0x08, 0];
    let bombs = [
        (1, gzip.finish().unwrap().repeat(BOMB_MIB)),
        (2, snappy),
        (3, lz4_frame(&zeros)),
        (4, zstd::encode_all(&zeros[..], 1).unwrap().repeat(BOMB_MIB)),
    ];
    for (codec, bomb) in bombs {
        let sim = cluster();
        sim.inject(
            Trouble::new(Effect::Garbage(fetch_reply(codec, &bomb))).api(ApiKey::Fetch).times(8),
        );
        capped(&sim, 320, "seek g t:0").exits(3).remarks("inflate past the limit");
    }
}

#[test]
fn an_endless_file_is_refused_wherever_a_file_is_read() {
    let sim = cluster();
    for (cap_mib, arguments, cause) in [
        (64, "lag --command-config /dev/zero", "over the limit"),
        (64, "lag -X security.protocol=SSL -X ssl.truststore.location=/dev/zero", "over the limit"),
        (64, "check g --rules /dev/zero", "over the limit"),
        (640, "reset-offsets g --from-file /dev/zero", "over the limit"),
        (640, "reset-offsets --apply /dev/zero", "over the limit"),
    ] {
        capped(&sim, cap_mib, arguments).exits(2).remarks(cause).remarks("/dev/zero");
    }
    let contexts = sim.home.write("config/laggard/config.toml", "");
    File::options().write(true).open(contexts).unwrap().set_len((BOMB_MIB * MIB) as u64).unwrap();
    capped(&sim, 64, "lag").exits(2).remarks("over the limit");
}

#[test]
fn a_recording_that_inflates_past_the_limit_is_refused() {
    let sim = cluster();
    sim.run("record real.lag --count 1").exits(0);
    let inflated = zstd::decode_all(File::open(sim.home.path("real.lag")).unwrap()).unwrap();
    let header = inflated.split_inclusive(|&byte| byte == b'\n').next().unwrap();
    let endless_line = zstd::encode_all(&vec![b' '; MIB][..], 1).unwrap().repeat(BOMB_MIB);
    sim.home.write("bomb.lag", [zstd::encode_all(header, 1).unwrap(), endless_line].concat());
    capped(&sim, 640, "lag --replay bomb.lag").exits(2).remarks("over the limit");
    capped(&sim, 64, "lag --replay /dev/zero").exits(2).remarks("not a recording");
}

/// One frame of independent blocks, each of them `block`.
fn lz4_frame(block: &[u8]) -> Vec<u8> {
    const HEADER_BYTES: usize = 7;
    const END_MARK_BYTES: usize = 4;
    let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
    encoder.write_all(block).unwrap();
    let frame = encoder.finish().unwrap();
    let (header, rest) = frame.split_at(HEADER_BYTES);
    let (blocks, end) = rest.split_at(rest.len() - END_MARK_BYTES);
    [header, &blocks.repeat(BOMB_MIB), end].concat()
}

/// A Fetch v12 reply for `t:0`, with one intact batch whose records are `packed`.
fn fetch_reply(codec: i16, packed: &[u8]) -> Vec<u8> {
    let mut checked = codec.to_be_bytes().to_vec();
    // The last offset delta and two timestamps; no producer; one record.
    checked.put_bytes(0, 20);
    checked.put_bytes(0xff, 14);
    checked.put_i32(1);
    checked.put_slice(packed);
    let mut batch = BytesMut::new();
    batch.put_i64(0);
    batch.put_i32(checked.len() as i32 + 9);
    batch.put_i32(0);
    batch.put_i8(2);
    batch.put_u32(crc32c::crc32c(&checked));
    batch.put_slice(&checked);

    let partition = PartitionData::default()
        .with_high_watermark(1)
        .with_last_stable_offset(1)
        .with_log_start_offset(0);
    let topic = FetchableTopicResponse::default()
        .with_topic(StrBytes::from("t").into())
        .with_partitions(vec![partition.with_records(Some(batch.freeze()))]);
    let mut reply = Vec::new();
    FetchResponse::default().with_responses(vec![topic]).encode(&mut reply, 12).unwrap();
    reply
}
