//! Recordings, through to the rules. Each input line is a sample, and gets its checksum here.
#![no_main]

use std::io::{Cursor, Write, sink};
use std::sync::Arc;

use laggard::analysis::assessment::Assessment;
use laggard::analysis::history::History;
use laggard::report::groups::write_descriptions;
use laggard::report::lag::metrics;
use laggard::report::table::Layout;
use laggard::sample::recording::Samples;

fn replay(file: Vec<u8>) {
    let Ok(mut samples) = Samples::new(Cursor::new(file)) else { return };
    let mut history = History::default();
    while let Ok(Some(snapshot)) = samples.read() {
        write_descriptions(&mut sink(), &snapshot, Layout::default()).unwrap();
        metrics::write(&mut sink(), &snapshot, true).unwrap();
        history.push(Arc::new(snapshot));
        Assessment::of(&history);
    }
}

/// Changing bytes seldom spells an extreme number, so a few numbers are replaced with one.
fn with_extremes(input: &[u8]) -> Vec<u8> {
    const EXTREMES: [i64; 6] = [i64::MAX, i64::MIN, i32::MAX as i64, i32::MIN as i64, -1, 0];
    let mut random = fastrand::Rng::with_seed(crc32c::crc32c(input).into());
    let mut output = Vec::new();
    for run in input.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() && output.ends_with(b":") && random.usize(..input.len()) < 150 {
            write!(output, "{}", EXTREMES[random.usize(..EXTREMES.len())]).unwrap();
        } else {
            output.extend(run);
        }
    }
    output
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    replay(input.to_vec());
    let mut lines = b"{\"format\":\"laggard-recording\",\"version\":1}\n".to_vec();
    for sample in with_extremes(input).split(|&byte| byte == b'\n') {
        lines.extend(sample);
        writeln!(lines, "\t{:08x}", crc32c::crc32c(sample)).unwrap();
    }
    replay(zstd::bulk::compress(&lines, -5).unwrap());
});
