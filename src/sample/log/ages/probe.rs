//! The search for the first record at or after one offset, as chunks of the log arrive.

use super::super::fetch::{MAX_INFLATED_BYTES, MIB};
use crate::model::waiting::Waiting;
use crate::model::{EpochMs, Fault, FaultKind, Isolation, Offset};
use crate::wire::Decoded;
use crate::wire::log::{Batch, Chunk};

#[derive(Clone, Debug)]
pub(super) struct Probe {
    pub from: Offset,
    /// Nothing waits between `from` and here.
    pub next: Offset,
    pub urgency: Urgency,
    /// Offsets were passed over unread, because only tiered storage has them.
    pub skipped: bool,
    /// The search has reached an open transaction, which only an uncommitted fetch returns.
    pub past_stable: bool,
    pub found: Option<Waiting>,
    /// A row has a memo of its answer, and so does not ask for it.
    pub is_copied: bool,
}

/// The greater is read first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Urgency {
    /// It stood through a round unread. Busy commits must not keep the budget from it for ever.
    pub overdue: bool,
    pub worst_of_a_group: bool,
    pub lag: i64,
}

/// Inflates batches until a round has had its share, after which headers give estimates.
pub(super) struct Inflater {
    buffer: Vec<u8>,
    bytes_left: usize,
}

/// A chunk's batches. Each is unpacked at most once, however many commits rest in it.
pub(super) struct Page<'a> {
    chunk: &'a Chunk,
    committed: bool,
    pub batches: Vec<Batch<'a>>,
    pub bytes_per_offset: f64,
    /// A batch, and its times unless it could not be unpacked.
    unpacked: Option<(usize, Option<Times>)>,
}

type Times = Vec<(Offset, EpochMs)>;

impl Probe {
    pub fn new(from: Offset, urgency: Urgency) -> Self {
        Self {
            from,
            next: from,
            urgency,
            skipped: false,
            past_stable: false,
            found: None,
            is_copied: false,
        }
    }

    /// For a further round, in which the log can be read up to `end`.
    pub fn renewed(self, urgency: Urgency, end: Offset, is_still_open: bool) -> Self {
        let holds = self.found.as_ref().is_some_and(|found| match found {
            Waiting::Record { .. } => !self.past_stable || is_still_open,
            Waiting::Drained => self.next >= end,
            Waiting::Unknown(fault) => {
                matches!(fault.kind(), FaultKind::Malformed | FaultKind::Unsupported)
            }
        });
        let urgency = Urgency { overdue: self.found.is_none(), ..urgency };
        if holds { self } else { Self { urgency, past_stable: false, found: None, ..self } }
    }

    pub fn fail(&mut self, fault: Fault) {
        self.found = Some(Waiting::Unknown(fault));
    }

    /// Goes on through a page that begins at or before `next`.
    pub fn advance(&mut self, page: &mut Page<'_>, isolation: Isolation, inflater: &mut Inflater) {
        let first = page.batches.partition_point(|batch| batch.next_offset <= self.next);
        for index in first..page.batches.len() {
            if let Some((offset, timestamp, exact)) = page.first_record(index, self.next, inflater)
            {
                if timestamp < 0 {
                    let message = "a waiting record has no timestamp; its producer gave it none";
                    return self.fail(Fault::new(FaultKind::Unsupported, message));
                }
                let (exact, bytes_per_offset) =
                    (exact && !self.skipped, page.bytes_per_offset as f32);
                let mid_batch = self.from > page.batches[index].base_offset;
                let record =
                    Waiting::Record { offset, timestamp, exact, bytes_per_offset, mid_batch };
                self.found = Some(record);
                return;
            }
            self.next = page.batches[index].next_offset;
        }
        let Chunk { high_watermark, last_stable, .. } = *page.chunk;
        let end = if isolation == Isolation::ReadCommitted { last_stable } else { high_watermark };
        self.past_stable = self.next >= last_stable && self.next < end;
        if self.next >= end && self.skipped {
            let message =
                "waiting records are only in tiered storage; add --read-tiered to read them";
            self.fail(Fault::new(FaultKind::Unsupported, message));
        } else if self.next >= end {
            self.found = Some(Waiting::Drained);
        }
    }
}

impl Default for Inflater {
    fn default() -> Self {
        Self { buffer: Vec::new(), bytes_left: 1024 * MIB }
    }
}

impl Inflater {
    fn times(&mut self, batch: &Batch<'_>) -> Decoded<Times> {
        let records = batch.records(&mut self.buffer, MAX_INFLATED_BYTES.min(self.bytes_left));
        let times =
            records.and_then(|all| all.map(|r| r.map(|r| (r.offset, r.timestamp))).collect());
        self.bytes_left = self.bytes_left.saturating_sub(self.buffer.len());
        times
    }
}

impl<'a> Page<'a> {
    pub fn new(chunk: &'a Chunk, committed: bool) -> Decoded<Self> {
        let batches: Vec<_> = chunk.batches().collect::<Decoded<_>>()?;
        let bytes: usize = batches.iter().map(|batch| batch.size).sum();
        let ends = batches.first().zip(batches.last());
        let offsets = ends.map_or(1, |(first, last)| last.next_offset - first.base_offset).max(1);
        let bytes_per_offset = bytes as f64 / offsets as f64;
        Ok(Self { chunk, committed, batches, bytes_per_offset, unpacked: None })
    }

    /// A page of uncommitted records cannot show what was aborted.
    pub fn serves(&self, probe: &Probe) -> bool {
        probe.found.is_none() && (self.committed || probe.past_stable)
    }

    /// The offset and time of the batch's first record from `from` on, and whether they are exact.
    fn first_record(
        &mut self,
        index: usize,
        from: Offset,
        inflater: &mut Inflater,
    ) -> Option<(Offset, EpochMs, bool)> {
        let batch = &self.batches[index];
        if batch.is_control() || batch.aborted || batch.count == 0 {
            return None;
        }
        self.unpacked.take_if(|(unpacked, _)| *unpacked != index);
        match self.unpacked.get_or_insert_with(|| (index, inflater.times(batch).ok())) {
            (_, Some(times)) => {
                let &(offset, time) =
                    times.get(times.partition_point(|&(offset, _)| offset < from))?;
                Some((offset, time, true))
            }
            (_, None) => Some((from.max(batch.base_offset), batch.estimate_time(from), false)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::log::Marker;
    use crate::wire::log::fixtures::{Codec, TestBatch, chunk};

    fn probe(chunk: &Chunk, from: Offset, isolation: Isolation, inflatable: usize) -> Probe {
        let mut probe = Probe::new(from, Urgency::default());
        let mut inflater = Inflater { bytes_left: inflatable, ..Inflater::default() };
        probe.advance(&mut Page::new(chunk, true).unwrap(), isolation, &mut inflater);
        probe
    }

    fn first(chunk: &Chunk, from: Offset, inflatable: usize) -> Option<(Offset, EpochMs, bool)> {
        match probe(chunk, from, Isolation::ReadUncommitted, inflatable).found.unwrap() {
            Waiting::Record { offset, timestamp, exact, .. } => Some((offset, timestamp, exact)),
            other => {
                assert_eq!(other, Waiting::Drained);
                None
            }
        }
    }

    #[test]
    fn passes_over_holes_markers_and_aborted_records() {
        let mut chunk = chunk(&[
            TestBatch::at(0, &[10, 90, 30]).packed(Codec::Zstd),
            TestBatch::at(3, &[40]).by(7),
            TestBatch::marker(4, 7, Marker::Abort),
            TestBatch::at(8, &[50]).by(7),
            TestBatch::marker(9, 7, Marker::Commit),
        ]);
        chunk.aborted = vec![(7, 3)];
        assert_eq!(first(&chunk, 1, MIB), Some((1, 90, true)));
        assert_eq!(first(&chunk, 3, MIB), Some((8, 50, true)));
        assert_eq!(first(&chunk, 9, MIB), None);
        let is_mid_batch = |from| {
            let found = probe(&chunk, from, Isolation::ReadUncommitted, MIB).found;
            matches!(found, Some(Waiting::Record { mid_batch: true, .. }))
        };
        assert_eq!([0, 1, 3].map(is_mid_batch), [false, true, false]);
    }

    #[test]
    fn a_batch_too_large_to_inflate_gives_a_marked_estimate() {
        let chunk = chunk(&[TestBatch::at(0, &[100, 110, 300]).packed(Codec::Gzip)]);
        assert_eq!(first(&chunk, 1, 10), Some((1, 200, false)));
    }

    #[test]
    fn an_open_transaction_waits_only_for_readers_of_uncommitted_records() {
        let chunk =
            Chunk { high_watermark: 9, ..chunk(&[TestBatch::marker(4, 7, Marker::Commit)]) };
        let uncommitted = probe(&chunk, 4, Isolation::ReadUncommitted, MIB);
        assert_eq!((uncommitted.next, uncommitted.past_stable, uncommitted.found), (5, true, None));
        let committed = probe(&chunk, 4, Isolation::ReadCommitted, MIB);
        assert_eq!(committed.found.as_ref(), Some(&Waiting::Drained));
    }
}
