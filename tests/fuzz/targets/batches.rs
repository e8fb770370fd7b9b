//! Record batches, as they come and with a length, format and checksum that let them in.
#![no_main]

use laggard::wire::log::Chunk;

const HEADER_BYTES: usize = 61;
const INFLATED_LIMIT: usize = 1 << 20;

fn read(bytes: Vec<u8>) {
    let chunk = Chunk { bytes, aborted: vec![(0, 0), (1, 5)], ..Chunk::default() };
    let mut buffer = Vec::new();
    for batch in chunk.batches().map_while(Result::ok) {
        let _ = (
            batch.marker(),
            batch.estimate_time(batch.base_offset),
            batch.estimate_time(batch.next_offset - 1),
        );
        for record in
            batch.records(&mut buffer, INFLATED_LIMIT).into_iter().flatten().map_while(Result::ok)
        {
            let _ = record.headers();
        }
        assert!(buffer.len() <= INFLATED_LIMIT + 1);
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    read(input.to_vec());
    let mut batch = input.to_vec();
    batch.resize(batch.len().max(HEADER_BYTES), 0);
    let (length, checksum) = (batch.len() as u32 - 12, crc32c::crc32c(&batch[21..]));
    batch[8..12].copy_from_slice(&length.to_be_bytes());
    batch[16] = 2;
    batch[17..21].copy_from_slice(&checksum.to_be_bytes());
    read(batch);
});
