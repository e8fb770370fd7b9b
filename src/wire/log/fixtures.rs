//! Record batches for unit tests.

use std::io::Write;

use super::{Chunk, Marker};
use crate::wire::Writer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    None,
    Gzip,
    Snappy,
    Xerial,
    Lz4,
    Zstd,
}

/// A timestamp, key and value.
pub type TestRecord = (i64, Vec<u8>, Option<Vec<u8>>);

#[derive(Clone)]
pub struct TestBatch {
    base_offset: i64,
    records: Vec<TestRecord>,
    producer: Option<i64>,
    is_control: bool,
    codec: Codec,
}

/// A log that ends with these batches.
pub fn chunk(batches: &[TestBatch]) -> Chunk {
    let end = batches.last().map_or(0, |last| last.base_offset + last.records.len() as i64);
    let bytes = batches.iter().flat_map(TestBatch::encode).collect();
    Chunk { high_watermark: end, last_stable: end, aborted: Vec::new(), bytes }
}

impl TestBatch {
    pub fn new(base_offset: i64, records: Vec<TestRecord>) -> Self {
        Self { base_offset, records, producer: None, is_control: false, codec: Codec::None }
    }

    pub fn at(base_offset: i64, times: &[i64]) -> Self {
        let record = |&time| (time, b"key".to_vec(), Some(b"value".to_vec()));
        Self::new(base_offset, times.iter().map(record).collect())
    }

    /// Stamped with its offset in seconds.
    pub fn marker(offset: i64, producer: i64, marker: Marker) -> Self {
        let key = vec![0, 0, 0, u8::from(marker == Marker::Commit)];
        let batch = Self::new(offset, vec![(offset * 1000, key, Some(vec![0; 6]))]);
        Self { is_control: true, ..batch.by(producer) }
    }

    /// In a transaction of this producer.
    pub fn by(self, producer: i64) -> Self {
        Self { producer: Some(producer), ..self }
    }

    pub fn packed(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    fn encode(&self) -> Vec<u8> {
        let (count, base_time) = (self.records.len() as i32, self.records[0].0);
        let mut plain = Writer::new(0, false);
        for ((time, key, value), delta) in self.records.iter().zip(0..) {
            let record = written(|w| {
                w.i8(0);
                varint(w, time - base_time);
                varint(w, delta);
                sized(w, Some(key));
                sized(w, value.as_deref());
                varint(w, 0);
            });
            sized(&mut plain, Some(&record));
        }
        let (codec, packed) = self.codec.pack(&plain.finish().unwrap());
        let checked = written(|w| {
            w.i16(
                codec | i16::from(self.producer.is_some()) << 4 | i16::from(self.is_control) << 5,
            );
            w.i32(count - 1);
            w.i64(base_time);
            w.i64(self.records.iter().map(|record| record.0).max().unwrap());
            w.i64(self.producer.unwrap_or(-1));
            w.raw(&[0; 6]);
            w.i32(count);
            w.raw(&packed);
        });
        written(|w| {
            w.i64(self.base_offset);
            w.i32(checked.len() as i32 + 9);
            w.raw(&[0, 0, 0, 0, 2]);
            w.u32(crc32c::crc32c(&checked));
            w.raw(&checked);
        })
    }
}

impl Codec {
    pub const ALL: [Self; 6] =
        [Self::None, Self::Gzip, Self::Snappy, Self::Xerial, Self::Lz4, Self::Zstd];

    fn pack(self, plain: &[u8]) -> (i16, Vec<u8>) {
        let snappy = |block: &[u8]| snap::raw::Encoder::new().compress_vec(block).unwrap();
        match self {
            Self::None => (0, plain.to_vec()),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(plain).unwrap();
                (1, encoder.finish().unwrap())
            }
            Self::Snappy => (2, snappy(plain)),
            Self::Xerial => {
                let framed = written(|w| {
                    w.raw(b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01");
                    plain.chunks(16).for_each(|block| w.bytes(&snappy(block)));
                });
                (2, framed)
            }
            Self::Lz4 => {
                let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
                encoder.write_all(plain).unwrap();
                (3, encoder.finish().unwrap())
            }
            Self::Zstd => (4, zstd::encode_all(plain, 1).unwrap()),
        }
    }
}

/// The bytes of a message that is not flexible.
pub fn written(fields: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut w = Writer::new(0, false);
    fields(&mut w);
    w.finish().unwrap()
}

fn varint(w: &mut Writer, value: i64) {
    w.unsigned_varint(((value << 1) ^ (value >> 63)) as u64);
}

fn sized(w: &mut Writer, bytes: Option<&[u8]>) {
    varint(w, bytes.map_or(-1, |bytes| bytes.len() as i64));
    w.raw(bytes.unwrap_or_default());
}
