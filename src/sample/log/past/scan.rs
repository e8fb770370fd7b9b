//! Reading offsets partitions: backward in windows, since Fetch only goes forward, and forward
//! along their tails. All partitions advance together, one round trip a pass.

use futures_util::future::join3;

use super::super::fetch::{Ask, KIB, MIB, Pace, undecodable, withheld};
use super::digest::{Digest, Filter};
use crate::client::Client;
use crate::model::past::Cut;
use crate::model::{EpochMs, Fault, OFFSETS_TOPIC, Offset, Reading};
use crate::sample::offsets::{self, Position};
use crate::wire::log::{Chunk, FetchPartition};

const LEAST_BYTES: usize = 256 * KIB;
const MOST_BYTES: usize = 8 * MIB;
/// A commit in a batch of its own. The first window corrects the guess.
const GUESSED_BYTES_PER_OFFSET: f64 = 128.0;

/// A stretch of one partition, read forward.
pub(super) struct Window {
    partition: i32,
    /// The first offset that it covers, which is that of a batch.
    from: Offset,
    pub next: Offset,
    /// Lowered to the high watermark when that is less.
    until: Offset,
    bytes: usize,
    starved: bool,
    pub digest: Digest,
}

/// One partition, read backward from `until`.
pub(super) struct Scan {
    pub partition: i32,
    pub until: Offset,
    /// Covers the offsets from `reached` to `until`.
    pub digest: Digest,
    pub fault: Option<Fault>,
    cut: Cut,
    start: Offset,
    /// Reading down to here covers the time that was asked for.
    floor: Offset,
    reached: Offset,
    window: Option<Window>,
    window_bytes: usize,
    bytes_per_offset: f64,
}

impl Window {
    pub fn new(partition: i32, from: Offset, until: Offset) -> Self {
        let digest = Digest::default();
        Self { partition, from, next: from, until, bytes: 0, starved: false, digest }
    }

    pub fn is_read(&self) -> bool {
        self.next >= self.until
    }

    /// Uncommitted, so that a hanging transaction of one group cannot hide the rest.
    fn ask(&self, max_bytes: usize) -> Ask<'static> {
        let (topic, partition, offset) = (OFFSETS_TOPIC, self.partition, self.next);
        let from = FetchPartition { topic, partition, offset, max_bytes };
        Ask { from, committed: false, alone: self.starved }
    }

    fn take(&mut self, chunk: Reading<Chunk>, filter: &Filter) -> Reading<()> {
        let (chunk, asked, mut buffer) = (chunk?, self.next, Vec::new());
        self.until = self.until.min(chunk.high_watermark);
        for batch in chunk.batches() {
            let batch = batch.map_err(|error| undecodable(OFFSETS_TOPIC, &error))?;
            if self.is_read() {
                break;
            } else if batch.base_offset > self.next {
                self.digest.note_hole();
                self.next = batch.base_offset.min(self.until);
            }
            if batch.base_offset < self.until && batch.next_offset > self.next {
                let taken = self.digest.take(&batch, filter, &mut buffer);
                taken.map_err(|error| undecodable(OFFSETS_TOPIC, &error))?;
                (self.from, self.next) = (self.from.min(batch.base_offset), batch.next_offset);
                self.bytes += batch.size;
            }
        }
        let was_starved = self.starved;
        self.starved = self.next == asked && !self.is_read();
        if self.starved && was_starved { Err(withheld(OFFSETS_TOPIC)) } else { Ok(()) }
    }

    fn bytes_per_offset(&self) -> f64 {
        self.bytes as f64 / (self.next - self.from).max(1) as f64
    }
}

/// Reads each window as far as the pace allows. Returns the fault that stopped each.
pub(super) async fn read_tails(
    windows: &mut [Window],
    filter: &Filter,
    pace: &mut Pace<'_>,
) -> Vec<Option<Fault>> {
    let mut faults = vec![None; windows.len()];
    while let Some(allowance) = pace.allowance() {
        let all = windows.iter_mut().zip(&mut faults);
        let open: Vec<_> =
            all.filter(|(window, fault)| !window.is_read() && fault.is_none()).collect();
        let Some(share) = allowance.checked_div(open.len()) else { break };
        let asks: Vec<_> = open.iter().map(|(window, _)| window.ask(share.max(KIB))).collect();
        for ((window, fault), chunk) in open.into_iter().zip(pace.pass(&asks).await) {
            *fault = window.take(chunk, filter).err();
        }
    }
    faults
}

impl Scan {
    /// Finds where each partition begins and ends, and where `since` lies in it.
    pub async fn plan(
        client: &Client,
        partitions: &[i32],
        since: Option<EpochMs>,
        pace: &Pace<'_>,
    ) -> Vec<Self> {
        let keys: Vec<_> = partitions.iter().map(|&partition| (OFFSETS_TOPIC, partition)).collect();
        let (timed, deadline) = (if since.is_some() { &keys[..] } else { &[] }, pace.deadline());
        let (starts, times, ends) = join3(
            offsets::bounds(client, &keys, Position::Start, deadline),
            offsets::at_time(client, timed, since.unwrap_or(0), deadline),
            offsets::bounds(client, &keys, Position::End, deadline),
        )
        .await;
        let mut times = times.into_iter();
        let scan = |((&partition, start), end): ((&i32, Reading<Offset>), Reading<Offset>)| {
            let time = times.next().transpose();
            let bounds = start.and_then(|start| Ok((start, end?, time?)));
            let (start, until, time) = bounds.clone().unwrap_or_default();
            // The batch before the first one in time shows that nothing between them is gone.
            let floor = time.map_or(start, |found| found.map_or(until, |(offset, _)| offset) - 1);
            Self {
                partition,
                until,
                digest: Digest::default(),
                fault: bounds.err(),
                cut: Cut::Budget,
                start,
                floor: floor.max(start),
                reached: until,
                window: None,
                window_bytes: LEAST_BYTES,
                bytes_per_offset: GUESSED_BYTES_PER_OFFSET,
            }
        };
        partitions.iter().zip(starts).zip(ends).map(scan).collect()
    }

    /// Begins at an earlier end, where other groups' reading of this partition has got to.
    pub fn begin_at(&mut self, until: Offset) {
        (self.until, self.reached) = (until, until);
    }

    /// Lifts the floor, for a search that ends as soon as it has what it needs.
    pub fn without_floor(self) -> Self {
        Self { floor: self.until, ..self }
    }

    /// The fault, if it came before anything was read.
    pub fn failure(&self) -> Option<&Fault> {
        self.fault.as_ref().filter(|_| self.reached == self.until)
    }

    /// Since when nothing is missing, and why not since earlier.
    pub fn coverage(&self) -> (Option<EpochMs>, Option<Cut>) {
        let is_at_start = self.reached <= self.start && self.fault.is_none();
        match self.digest.unbroken_since {
            since if self.digest.has_holes || (is_at_start && self.start > 0) => {
                (since, Some(Cut::Compaction))
            }
            _ if is_at_start => (Some(0), None),
            since => (since, Some(self.cut)),
        }
    }

    /// Why there may be earlier records that were not read.
    pub fn unread(&self) -> Option<Cut> {
        (self.reached > self.start).then_some(self.cut)
    }

    fn ask(&mut self, share: usize, is_enough: bool) -> Ask<'static> {
        let bytes = self.window_bytes.min(share);
        let window = self.window.get_or_insert_with(|| {
            let span = (bytes as f64 * 0.8 / self.bytes_per_offset) as i64;
            let lowest = if is_enough { self.floor } else { self.start };
            let from = self.reached.saturating_sub(span.max(1)).max(lowest);
            Window::new(self.partition, from, self.reached)
        });
        // What a fetch returns past the window's end is wasted.
        let left = ((window.until - window.next) as f64 * self.bytes_per_offset * 1.25) as usize;
        window.ask(if window.until == self.until { bytes } else { left.max(16 * KIB).min(bytes) })
    }

    fn take(&mut self, chunk: Reading<Chunk>, filter: &Filter) {
        let Some(mut window) = self.window.take() else { return };
        if let Err(fault) = window.take(chunk, filter) {
            (self.fault, self.cut) = (Some(fault), Cut::Interrupted);
            return;
        }
        if window.is_read() {
            // A compacted stretch has many offsets and few bytes, and the next may be dense again.
            self.bytes_per_offset = window.bytes_per_offset().max(self.bytes_per_offset / 16.0);
            self.window_bytes = (window.bytes * 4).clamp(LEAST_BYTES, MOST_BYTES);
            self.reached = window.from;
            let newer = std::mem::replace(&mut self.digest, window.digest);
            self.digest.append(newer, filter);
            return;
        }
        self.bytes_per_offset = window.bytes_per_offset().max(self.bytes_per_offset);
        let left = (window.until - window.next) as f64 * window.bytes_per_offset();
        // A window counts only once it is read to its end, so one far too large is begun again.
        if left <= 4.0 * self.window_bytes.max(window.bytes) as f64 {
            self.window = Some(window);
        }
    }
}

/// Reads each partition down to its floor, and on until it `is_enough` or the pace ends.
pub(super) async fn read_backward(
    scans: &mut [Scan],
    filter: &Filter,
    is_enough: impl Fn(&Scan) -> bool,
    pace: &mut Pace<'_>,
) {
    loop {
        let mut open = Vec::new();
        for scan in scans.iter_mut().filter(|s| s.fault.is_none() && s.reached > s.start) {
            match is_enough(scan) {
                true if scan.reached <= scan.floor => scan.cut = Cut::Horizon,
                is_enough => open.push((scan, is_enough)),
            }
        }
        let Some(share) = pace.allowance().and_then(|bytes| bytes.checked_div(open.len())) else {
            let cut = if pace.is_out_of_bytes() { Cut::Budget } else { Cut::Interrupted };
            open.into_iter().for_each(|(scan, _)| scan.cut = cut);
            break;
        };
        let share = share.max(16 * KIB);
        let asks: Vec<_> =
            open.iter_mut().map(|(scan, is_enough)| scan.ask(share, *is_enough)).collect();
        for ((scan, _), chunk) in open.into_iter().zip(pace.pass(&asks).await) {
            scan.take(chunk, filter);
        }
    }
    scans.iter_mut().for_each(|scan| scan.digest.seal());
}
