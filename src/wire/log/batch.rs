//! Record batches (message format 2), and which of them were aborted.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::compression::inflate;
use crate::wire::{DecodeError, Decoded, Reader};

const CODEC_BITS: i16 = 0b111;
const LOG_APPEND_TIME: i16 = 1 << 3;
const TRANSACTIONAL: i16 = 1 << 4;
const CONTROL: i16 = 1 << 5;
/// The cleaner has put a deadline where the first timestamp was.
const DELETE_HORIZON: i16 = 1 << 6;
/// The base offset and the length, which the length does not count.
const PREFIX_BYTES: usize = 12;

/// The whole batches of a chunk, in order. A broker may cut the last one short.
pub struct Batches<'a> {
    rest: &'a [u8],
    /// The aborted transactions that have not begun yet, latest first.
    upcoming: Vec<(i64, i64)>,
    aborting: HashSet<i64>,
}

/// A batch's header. Its records stay packed until they are asked for.
#[derive(Clone, Debug)]
pub struct Batch<'a> {
    pub base_offset: i64,
    /// One past the last offset that the batch was written with.
    pub next_offset: i64,
    /// Fewer than its offsets once compaction has removed some.
    pub count: usize,
    pub max_timestamp: i64,
    pub producer_id: i64,
    /// As stored, header included.
    pub size: usize,
    /// Known only in a fetch of committed records.
    pub aborted: bool,
    attributes: i16,
    base_timestamp: i64,
    crc: u32,
    checked: &'a [u8],
    packed: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Abort,
    Commit,
}

pub struct Records<'a> {
    r: Reader<'a>,
    left: usize,
    base_offset: i64,
    base_timestamp: i64,
    appended_at: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub offset: i64,
    /// Negative when the producer gave none.
    pub timestamp: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    /// Uncompressed, with its headers.
    pub size: usize,
    headers: &'a [u8],
}

impl<'a> Batches<'a> {
    pub(super) fn new(bytes: &'a [u8], aborted: &[(i64, i64)]) -> Self {
        let mut upcoming = aborted.to_vec();
        upcoming.sort_unstable_by_key(|&(_, first_offset)| Reverse(first_offset));
        Self { rest: bytes, upcoming, aborting: HashSet::default() }
    }

    fn judge(&mut self, mut batch: Batch<'a>) -> Decoded<Batch<'a>> {
        while let Some((producer, _)) = self.upcoming.pop_if(|(_, at)| *at < batch.next_offset) {
            self.aborting.insert(producer);
        }
        if batch.is_transactional() && self.aborting.contains(&batch.producer_id) {
            batch.aborted = !batch.is_control();
            if batch.marker()? == Some(Marker::Abort) {
                self.aborting.remove(&batch.producer_id);
            }
        }
        Ok(batch)
    }
}

impl<'a> Iterator for Batches<'a> {
    type Item = Decoded<Batch<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut r = Reader::new(std::mem::take(&mut self.rest), 0, false);
        let (base_offset, length) = (r.i64().ok()?, r.u32().ok()?);
        let body = r.take(length as usize).ok()?;
        let batch = Batch::decode(base_offset, body).and_then(|batch| self.judge(batch));
        Some(batch.inspect(|_| self.rest = r.rest()))
    }
}

impl<'a> Batch<'a> {
    fn decode(base_offset: i64, body: &'a [u8]) -> Decoded<Self> {
        let mut r = Reader::new(body, 0, false);
        let _leader_epoch = r.i32()?;
        if r.i8()? != 2 {
            return Err(DecodeError::Invalid("a message format from before Kafka 0.11"));
        }
        let (crc, checked) = (r.u32()?, r.rest());
        let (attributes, last_delta) = (r.i16()?, r.i32()?);
        let (base_timestamp, max_timestamp, producer_id) = (r.i64()?, r.i64()?, r.i64()?);
        let (_producer_epoch, _sequence, count) = (r.i16()?, r.i32()?, r.u32()? as usize);
        let next_offset = (base_offset.checked_add(i64::from(last_delta) + 1))
            .filter(|&next| (0..next).contains(&base_offset))
            .ok_or(DecodeError::Invalid("offsets that cannot be"))?;
        Ok(Self {
            base_offset,
            next_offset,
            count,
            max_timestamp,
            producer_id,
            size: PREFIX_BYTES + body.len(),
            aborted: false,
            attributes,
            base_timestamp,
            crc,
            checked,
            packed: r.rest(),
        })
    }

    pub fn is_transactional(&self) -> bool {
        self.attributes & TRANSACTIONAL != 0
    }

    pub fn is_control(&self) -> bool {
        self.attributes & CONTROL != 0
    }

    /// The broker stamped the records, not the producer.
    pub fn has_append_time(&self) -> bool {
        self.attributes & LOG_APPEND_TIME != 0
    }

    /// Compaction has removed none of its records.
    pub fn is_intact(&self) -> bool {
        self.count as i64 == self.next_offset - self.base_offset
    }

    /// `None` for data, for other control records, and once the cleaner has emptied the batch.
    pub fn marker(&self) -> Decoded<Option<Marker>> {
        if !self.is_control() {
            return Ok(None);
        }
        let mut buffer = Vec::new();
        let record = self.records(&mut buffer, 1024)?.next().transpose()?;
        Ok(match record.and_then(|record| record.key) {
            Some([_, _, 0, 0, ..]) => Some(Marker::Abort),
            Some([_, _, 0, 1, ..]) => Some(Marker::Commit),
            _ => None,
        })
    }

    /// The time of a record, from the header alone, as if the records were evenly spaced.
    pub fn estimate_time(&self, offset: i64) -> i64 {
        if self.attributes & (LOG_APPEND_TIME | DELETE_HORIZON) != 0 {
            return self.max_timestamp;
        }
        let steps = (self.next_offset - self.base_offset - 1).max(1);
        let share = (offset.saturating_sub(self.base_offset) as f64 / steps as f64).clamp(0.0, 1.0);
        let width = self.max_timestamp.saturating_sub(self.base_timestamp);
        self.base_timestamp.saturating_add((width as f64 * share) as i64)
    }

    /// Checks the batch, and if it is compressed inflates up to `limit` bytes into `buffer`.
    pub fn records<'b>(&self, buffer: &'b mut Vec<u8>, limit: usize) -> Decoded<Records<'b>>
    where
        'a: 'b,
    {
        buffer.clear();
        if crc32c::crc32c(self.checked) != self.crc {
            return Err(DecodeError::Invalid("a wrong checksum"));
        }
        let bytes = match self.attributes & CODEC_BITS {
            codec if codec == 0 || self.count == 0 => self.packed,
            codec => inflate(codec, self.packed, buffer, limit).map(|()| &buffer[..])?,
        };
        Ok(Records {
            r: Reader::new(bytes, 0, false),
            left: self.count,
            base_offset: self.base_offset,
            base_timestamp: self.base_timestamp,
            appended_at: self.has_append_time().then_some(self.max_timestamp),
        })
    }
}

impl<'a> Records<'a> {
    fn decode(&mut self) -> Decoded<Record<'a>> {
        let body = sized(&mut self.r)?.ok_or(DecodeError::Invalid("a negative length"))?;
        let mut r = Reader::new(body, 0, false);
        let (_attributes, time_delta, offset_delta) = (r.i8()?, r.varint()?, r.varint()?);
        Ok(Record {
            offset: self.base_offset.saturating_add(offset_delta),
            timestamp: self.appended_at.unwrap_or(self.base_timestamp.saturating_add(time_delta)),
            key: sized(&mut r)?,
            value: sized(&mut r)?,
            size: body.len(),
            headers: r.rest(),
        })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Decoded<Record<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        Some(self.decode().inspect_err(|_| self.left = 0))
    }
}

/// A name and a value.
type Header<'a> = (&'a [u8], Option<&'a [u8]>);

impl<'a> Record<'a> {
    pub fn headers(&self) -> Decoded<Vec<Header<'a>>> {
        let mut r = Reader::new(self.headers, 0, false);
        (0..r.varint()?).map(|_| Ok((sized(&mut r)?.unwrap_or_default(), sized(&mut r)?))).collect()
    }
}

#[inline]
fn sized<'a>(r: &mut Reader<'a>) -> Decoded<Option<&'a [u8]>> {
    usize::try_from(r.varint()?).ok().map(|length| r.take(length)).transpose()
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{Codec, TestBatch, chunk};
    use super::*;

    fn times(batch: &Batch<'_>, limit: usize) -> Decoded<Vec<(i64, i64)>> {
        batch.records(&mut Vec::new(), limit)?.map(|r| r.map(|r| (r.offset, r.timestamp))).collect()
    }

    #[test]
    fn every_codec_gives_the_same_records_and_respects_the_limit() {
        for codec in Codec::ALL {
            let chunk = chunk(&[TestBatch::at(10, &[500, 400, 900]).packed(codec)]);
            let batch = chunk.batches().next().unwrap().unwrap();
            assert_eq!(times(&batch, 1000), Ok(vec![(10, 500), (11, 400), (12, 900)]), "{codec:?}");
            assert_eq!(times(&batch, 20).is_err(), codec != Codec::None, "{codec:?}");
        }
    }

    #[test]
    fn a_batch_cut_short_is_dropped() {
        let mut chunk = chunk(&[TestBatch::at(0, &[1]), TestBatch::at(1, &[2])]);
        chunk.bytes.pop();
        assert_eq!(
            chunk.batches().map(|batch| batch.unwrap().next_offset).collect::<Vec<_>>(),
            [1]
        );
    }

    #[test]
    fn an_abort_covers_one_producer_until_its_marker() {
        let mut chunk = chunk(&[
            TestBatch::at(0, &[1]).by(7),
            TestBatch::marker(1, 7, Marker::Commit),
            TestBatch::at(2, &[1]).by(7),
            TestBatch::at(3, &[1]).by(8),
            TestBatch::marker(4, 7, Marker::Abort),
            TestBatch::at(5, &[1]).by(7),
        ]);
        chunk.aborted = vec![(7, 2)];
        let aborted = chunk.batches().flatten().filter(|batch| batch.aborted);
        assert_eq!(aborted.map(|batch| batch.base_offset).collect::<Vec<_>>(), [2]);
    }

    #[test]
    fn damage_gives_an_error_or_fewer_records_and_never_a_panic() {
        let mut rng = fastrand::Rng::with_seed(11);
        let mut refused = 0;
        for codec in Codec::ALL.into_iter().cycle().take(3000) {
            let mut chunk = chunk(&[TestBatch::at(5, &[9, 8, 7, 6]).packed(codec)]);
            let place = rng.usize(..chunk.bytes.len());
            chunk.bytes[place] ^= rng.u8(1..);
            // With the checksum made good again, the damage reaches the codecs.
            let crc = crc32c::crc32c(&chunk.bytes[21..]);
            chunk.bytes[17..21].copy_from_slice(&crc.to_be_bytes());
            for batch in chunk.batches() {
                match batch.and_then(|batch| times(&batch, 1 << 16)) {
                    Ok(records) => assert!(records.len() <= 4),
                    Err(_) => refused += 1,
                }
            }
        }
        assert!(refused > 300, "{refused}");
    }
}
