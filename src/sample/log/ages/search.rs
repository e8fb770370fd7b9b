//! Settles many probes in few round trips, the most urgent first.
//!
//! A broker returns whole batches or nothing, and how large they are is not known beforehand.
//! So each pass asks for a little at many places, and the next asks for more where nothing came.

use std::cmp::Reverse;
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

use super::super::fetch::{Ask, KIB, MIB, Pace, undecodable, withheld};
use super::probe::{Inflater, Page, Probe, Urgency};
use crate::client::Client;
use crate::model::{Fault, FaultKind, Isolation, Name, Offset, Reading, TopicPartition};
use crate::sample::offsets::{self, Position};
use crate::wire::log::{Chunk, FetchPartition};

const MAX_PASSES: u32 = 16;
/// Holds a batch of the size that Java producers default to.
const USUAL_BYTES: usize = 20 * KIB;
const LEAST_BYTES: usize = KIB;
const MOST_BYTES: usize = 4 * MIB;
/// Each further ask of one partition takes a further request, as does each ask that is alone.
const MAX_ASKS_OF_A_PARTITION: usize = 32;
const MAX_ASKS_ALONE: usize = 64;
/// How long a denial, or the start of the local log, is believed.
const BELIEVED_FOR: Duration = Duration::from_secs(60);

/// The probes of one partition, and what reading it has taught.
pub(super) struct Shelf {
    pub partition: TopicPartition,
    /// By `from`, each once.
    pub probes: Vec<Probe>,
    pub bytes_per_offset: Option<f64>,
    /// What it takes to get a batch.
    fetch_bytes: Option<usize>,
    /// The last ask came back empty.
    starved: bool,
    /// An offset from which the broker held the log itself, and when it did.
    local: Option<(Offset, Instant)>,
    denied: Option<(Fault, Instant)>,
}

pub(super) struct Search<'a> {
    pub client: &'a Client,
    pub pace: Pace<'a>,
    pub isolation: Isolation,
    pub read_tiered: bool,
}

/// What fetches have shown of a topic.
#[derive(Clone, Copy)]
struct Grain {
    largest_batch: usize,
    bytes_per_offset: f64,
}

/// What one fetch should settle: a probe, and those close behind it.
struct Stretch {
    probe: usize,
    bytes: usize,
    urgency: Urgency,
}

struct Pick {
    shelf: usize,
    probe: usize,
    offset: Offset,
    committed: bool,
    bytes: usize,
    alone: bool,
}

impl Search<'_> {
    /// Probes that the budget or the deadline did not reach stay open. The shelves are in order.
    pub async fn run(&mut self, shelves: &mut [&mut Shelf]) {
        for shelf in shelves.iter_mut() {
            shelf.denied.take_if(|(_, at)| at.elapsed() > BELIEVED_FOR);
            if let Some((fault, _)) = shelf.denied.clone() {
                shelf.fail(&fault);
            }
        }
        if !self.read_tiered {
            self.keep_off_tiered_storage(shelves).await;
        }
        let mut inflater = Inflater::default();
        let mut grains: HashMap<Name, Grain> = HashMap::default();
        for pass in 0..MAX_PASSES {
            let Some(allowance) = self.pace.allowance() else { break };
            let picks = pick(shelves, pass, allowance, &grains);
            if picks.is_empty() {
                break;
            }
            let asks: Vec<_> = picks.iter().map(|pick| pick.ask(shelves[pick.shelf])).collect();
            let chunks = self.pace.pass(&asks).await;
            picks.iter().for_each(|pick| shelves[pick.shelf].starved = false);
            for (pick, chunk) in picks.iter().zip(chunks) {
                let shelf = &mut shelves[pick.shelf];
                match shelf.take(pick, chunk, self.isolation, &mut inflater) {
                    Ok(None) => {}
                    Ok(Some(seen)) => {
                        let grain = grains.entry(shelf.partition.topic.clone()).or_insert(seen);
                        grain.largest_batch = grain.largest_batch.max(seen.largest_batch);
                    }
                    Err(fault) if fault.kind() == FaultKind::Denied => {
                        shelf.fail(&fault);
                        shelf.denied = Some((fault, Instant::now()));
                    }
                    Err(fault) if fault.kind() == FaultKind::TimedOut => shelf.fail(&fault),
                    Err(_) if shelf.probes[pick.probe].found.is_some() => {}
                    Err(fault) => shelf.probes[pick.probe].fail(fault),
                }
            }
        }
    }

    /// A fetch below the local start makes the broker read remote storage, slowly and at a price.
    async fn keep_off_tiered_storage(&self, shelves: &mut [&mut Shelf]) {
        let is_in_doubt = |shelf: &Shelf| {
            let believed = shelf.local.filter(|(_, at)| at.elapsed() < BELIEVED_FOR);
            shelf.open().any(|(_, probe)| believed.is_none_or(|(start, _)| probe.next < start))
        };
        let mut doubtful: Vec<_> = shelves.iter_mut().filter(|shelf| is_in_doubt(shelf)).collect();
        let keys: Vec<_> =
            doubtful.iter().map(|s| (&*s.partition.topic, s.partition.partition)).collect();
        let starts =
            offsets::bounds(self.client, &keys, Position::LocalStart, self.pace.deadline()).await;
        for (shelf, start) in doubtful.iter_mut().zip(starts) {
            match start {
                Ok(start) => shelf.hold_from(start),
                // Brokers that cannot tell are older than tiered storage.
                Err(fault) if fault.kind() == FaultKind::Unsupported => shelf.hold_from(0),
                Err(fault) => shelf.fail(&fault),
            }
        }
    }
}

/// The asks of one pass, by shelf.
fn pick(
    shelves: &[&mut Shelf],
    pass: u32,
    allowance: usize,
    grains: &HashMap<Name, Grain>,
) -> Vec<Pick> {
    // When bytes are short, one ask of each partition first shows how far a fetch reaches.
    let is_short =
        shelves.iter().flat_map(|shelf| shelf.open()).nth(allowance / USUAL_BYTES).is_some();
    let breadth = is_short.then(|| 4usize.saturating_pow(pass));
    // A topic that is yet to be read is taken to be like the coarsest of the others.
    let coarsest = grains.values().copied().max_by_key(|grain| grain.largest_batch);
    let guess = coarsest.filter(|grain| with_margin(grain.largest_batch) < USUAL_BYTES);
    let of_shelf = |(index, shelf): (usize, &&mut Shelf)| {
        let grain = grains.get(&shelf.partition.topic).copied().or(guess);
        let stretches = shelf.stretches(breadth, grain).into_iter();
        stretches.map(move |stretch| (index, stretch))
    };
    let mut candidates: Vec<_> = shelves.iter().enumerate().flat_map(of_shelf).collect();
    candidates.sort_by_key(|(_, stretch)| Reverse(stretch.urgency));

    let (mut picks, mut reserved, mut asks_alone) = (Vec::new(), 0, 0);
    for (index, Stretch { probe, bytes, .. }) in candidates {
        let shelf = &shelves[index];
        reserved += bytes;
        if reserved > allowance && !picks.is_empty() {
            break;
        }
        let alone = shelf.starved && (asks_alone < MAX_ASKS_ALONE || bytes >= MOST_BYTES);
        asks_alone += usize::from(alone);
        let Probe { next: offset, past_stable, .. } = shelf.probes[probe];
        picks.push(Pick { shelf: index, probe, offset, committed: !past_stable, bytes, alone });
    }
    picks.sort_by_key(|pick| (pick.shelf, pick.probe));
    picks
}

fn with_margin(batch_size: usize) -> usize {
    (batch_size + batch_size / 4).clamp(LEAST_BYTES, MOST_BYTES)
}

impl Pick {
    fn ask<'a>(&self, shelf: &'a Shelf) -> Ask<'a> {
        let TopicPartition { ref topic, partition } = shelf.partition;
        let max_bytes = if self.alone { 1 } else { self.bytes };
        let from = FetchPartition { topic, partition, offset: self.offset, max_bytes };
        Ask { from, committed: self.committed, alone: self.alone }
    }
}

impl Shelf {
    pub fn new(partition: TopicPartition) -> Self {
        Self {
            partition,
            probes: Vec::new(),
            bytes_per_offset: None,
            fetch_bytes: None,
            starved: false,
            local: None,
            denied: None,
        }
    }

    pub fn probe(&self, from: Offset) -> Option<&Probe> {
        let found = self.probes.binary_search_by_key(&from, |probe| probe.from);
        found.ok().map(|index| &self.probes[index])
    }

    pub fn open(&self) -> impl Iterator<Item = (usize, &Probe)> {
        self.probes.iter().enumerate().filter(|(_, probe)| probe.found.is_none())
    }

    /// The broker holds the log from `start` on.
    pub fn hold_from(&mut self, start: Offset) {
        self.local = Some((start, Instant::now()));
        for probe in self.probes.iter_mut().filter(|p| p.found.is_none() && p.next < start) {
            (probe.next, probe.skipped) = (start, true);
        }
    }

    fn fail(&mut self, fault: &Fault) {
        let open = self.probes.iter_mut().filter(|probe| probe.found.is_none());
        open.for_each(|probe| probe.fail(fault.clone()));
    }

    /// Under a `breadth` they are few and do not overlap. Without one, each probe has its own.
    fn stretches(&self, breadth: Option<usize>, grain: Option<Grain>) -> Vec<Stretch> {
        let of_topic = grain.map(|grain| with_margin(grain.largest_batch));
        let one_batch = match (self.fetch_bytes, of_topic) {
            (Some(own), Some(of_topic)) if self.starved => own.max(of_topic),
            (own, of_topic) => {
                own.or(of_topic.filter(|_| breadth.is_some())).unwrap_or(USUAL_BYTES)
            }
        };
        let each = self.bytes_per_offset.or(grain.map(|grain| grain.bytes_per_offset));
        let each = each.filter(|_| breadth.is_some());
        let most = breadth.unwrap_or(usize::MAX).min(MAX_ASKS_OF_A_PARTITION);
        let mut stretches: Vec<Stretch> = Vec::new();
        for (index, probe) in self.open() {
            if let Some(last) = stretches.last_mut() {
                let offsets = probe.next.saturating_sub(self.probes[last.probe].next);
                let between = each.map(|each| (offsets as f64 * each) as usize);
                if offsets <= 0 || between.is_some_and(|bytes| bytes < last.bytes / 5 * 4) {
                    let reaching = (between.unwrap_or(0) + one_batch).min(USUAL_BYTES);
                    last.bytes = last.bytes.max(reaching);
                    last.urgency = last.urgency.max(probe.urgency);
                    continue;
                }
            }
            if stretches.len() == most {
                break;
            }
            stretches.push(Stretch { probe: index, bytes: one_batch, urgency: probe.urgency });
        }
        stretches
    }

    /// Settles every probe that the chunk reaches. `None` if it held no batch.
    fn take(
        &mut self,
        pick: &Pick,
        chunk: Reading<Chunk>,
        isolation: Isolation,
        inflater: &mut Inflater,
    ) -> Reading<Option<Grain>> {
        let (chunk, topic) = (chunk?, &self.partition.topic);
        let mut page =
            Page::new(&chunk, pick.committed).map_err(|error| undecodable(topic, &error))?;
        let reached =
            page.batches.last().map_or(pick.offset, |last| last.next_offset).max(pick.offset);
        let begun =
            page.batches.first().map_or(pick.offset, |first| first.base_offset).min(pick.offset);
        let first = self.probes.partition_point(|probe| probe.from < begun).min(pick.probe);
        for probe in self.probes[first..].iter_mut().take_while(|probe| probe.from <= reached) {
            if page.serves(probe) && (begun..=reached).contains(&probe.next) {
                probe.advance(&mut page, isolation, inflater);
            }
        }
        let probe = &self.probes[pick.probe];
        let is_unsettled = probe.found.is_none() && probe.past_stable != pick.committed;
        let largest = page.batches.iter().map(|batch| batch.size).max();
        if largest.is_some() {
            self.bytes_per_offset = Some(page.bytes_per_offset);
        }
        if is_unsettled && reached == pick.offset && pick.alone {
            return Err(withheld(topic));
        } else if is_unsettled {
            self.starved |= reached == pick.offset;
            self.fetch_bytes = Some((pick.bytes * 4).clamp(USUAL_BYTES, MOST_BYTES));
        } else if let Some(largest) = largest.filter(|_| !self.starved) {
            self.fetch_bytes = Some(with_margin(largest));
        }
        let bytes_per_offset = page.bytes_per_offset;
        Ok(largest.map(|largest_batch| Grain { largest_batch, bytes_per_offset }))
    }
}
