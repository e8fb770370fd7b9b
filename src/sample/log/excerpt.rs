//! The records of one partition from an offset on, payloads included.

use tokio::time::Instant;

use super::fetch::{Ask, KIB, MAX_INFLATED_BYTES, MIB, fetch, undecodable, withheld};
use crate::client::Client;
use crate::model::waiting::{Excerpt, Record, RecordKind};
use crate::model::{Offset, Reading, TopicPartition};
use crate::wire::Decoded;
use crate::wire::log::{Batch, Chunk, FetchPartition, Marker};

/// An excerpt ends early once its records take this much memory.
const MAX_HELD_BYTES: usize = 16 * MIB;
const MAX_FETCH_BYTES: usize = 4 * MIB;

/// Up to `max_records` records from `offset` on, markers and aborted records among them.
/// It may hold fewer although the log goes on: compare its `next` with its `high_watermark`.
pub async fn excerpt(
    client: &Client,
    partition: &TopicPartition,
    offset: Offset,
    max_records: usize,
    deadline: Instant,
) -> Reading<Excerpt> {
    let excerpt = Excerpt { next: offset, ..Excerpt::default() };
    let mut reader = Collector { excerpt, max_records, held: 0 };
    let (topic, partition) = (&*partition.topic, partition.partition);
    let (mut max_bytes, mut committed) = (64 * KIB, true);
    loop {
        let offset = reader.excerpt.next;
        let from = FetchPartition { topic, partition, offset, max_bytes };
        let ask = Ask { from, committed, alone: true };
        let chunk = fetch(client, &[ask], deadline).await.remove(0)?;
        reader.take(&chunk, committed).map_err(|error| undecodable(topic, &error))?;
        let next = reader.excerpt.next;
        if reader.is_full() || next >= chunk.high_watermark {
            return Ok(reader.excerpt);
        }
        // Only a fetch of committed records says what was aborted, and it stops at the stable end.
        let was_committed = std::mem::replace(&mut committed, next < chunk.last_stable);
        if next == offset && committed == was_committed {
            return Err(withheld(topic));
        }
        max_bytes = (max_bytes * 4).min(MAX_FETCH_BYTES);
    }
}

struct Collector {
    excerpt: Excerpt,
    max_records: usize,
    held: usize,
}

impl Collector {
    fn is_full(&self) -> bool {
        self.excerpt.records.len() >= self.max_records || self.held >= MAX_HELD_BYTES
    }

    fn take(&mut self, chunk: &Chunk, committed: bool) -> Decoded<()> {
        self.excerpt.high_watermark = chunk.high_watermark;
        self.excerpt.last_stable = chunk.last_stable;
        let mut buffer = Vec::new();
        for batch in chunk.batches() {
            if self.is_full() {
                break;
            }
            let batch = batch?;
            // Its transaction ended between two fetches. The next one will say how.
            if !committed && batch.base_offset < chunk.last_stable {
                break;
            }
            let kind = kind_of(&batch, committed)?;
            for record in batch.records(&mut buffer, MAX_INFLATED_BYTES)? {
                let record = record?;
                if self.is_full() {
                    return Ok(());
                } else if record.offset < self.excerpt.next {
                    continue;
                }
                let own = |bytes: Option<&[u8]>| bytes.map(<[u8]>::to_vec);
                let headers = record.headers()?.into_iter();
                self.held += record.size + size_of::<Record>();
                self.excerpt.next = record.offset.saturating_add(1);
                self.excerpt.records.push(Record {
                    offset: record.offset,
                    kind,
                    timestamp: (record.timestamp >= 0).then_some(record.timestamp),
                    append_time: batch.has_append_time(),
                    size: record.size,
                    key: own(record.key),
                    value: own(record.value),
                    headers: headers.map(|(name, value)| (name.to_vec(), own(value))).collect(),
                });
            }
            self.excerpt.next = self.excerpt.next.max(batch.next_offset);
        }
        Ok(())
    }
}

fn kind_of(batch: &Batch<'_>, committed: bool) -> Decoded<RecordKind> {
    Ok(match batch.marker()? {
        Some(Marker::Commit) => RecordKind::CommitMarker,
        Some(Marker::Abort) => RecordKind::AbortMarker,
        None if batch.is_control() => RecordKind::Control,
        None if batch.aborted => RecordKind::Aborted,
        None if batch.is_transactional() && !committed => RecordKind::Undecided,
        None => RecordKind::Data,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::log::fixtures::{TestBatch, chunk};

    #[test]
    fn starts_and_stops_inside_batches_and_names_each_kind() {
        let mut chunk = chunk(&[
            TestBatch::at(0, &[1, 2]).by(7),
            TestBatch::marker(2, 7, Marker::Abort),
            TestBatch::at(9, &[3, 4, 5]),
        ]);
        chunk.aborted = vec![(7, 0)];
        let excerpt = Excerpt { next: 1, ..Excerpt::default() };
        let mut reader = Collector { excerpt, max_records: 3, held: 0 };
        reader.take(&chunk, true).unwrap();
        let seen: Vec<_> = reader.excerpt.records.iter().map(|r| (r.offset, r.kind)).collect();
        let expected =
            [(1, RecordKind::Aborted), (2, RecordKind::AbortMarker), (9, RecordKind::Data)];
        assert_eq!((seen, reader.excerpt.next), (expected.to_vec(), 10));
    }
}
