//! What a stretch of one offsets partition says of some groups. Stretches are read newest first
//! and joined, so a transaction may begin in one and end in another.

use foldhash::{HashMap, HashSet};

use super::super::fetch::MAX_INFLATED_BYTES;
use super::commits::Commits;
use crate::model::{EpochMs, Name, Offset};
use crate::wire::log::offsets_log::{Commit, Entry, Key};
use crate::wire::log::{Batch, Marker, Record};
use crate::wire::{DecodeError, Decoded};

/// What to take from the log.
pub(super) struct Filter {
    pub groups: HashSet<Name>,
    /// The commits kept for each partition.
    pub keep: usize,
    /// Only commits up to this time are kept, with their metadata, and nothing of members.
    pub moment: Option<EpochMs>,
}

#[derive(Default)]
pub(super) struct Digest {
    pub ledgers: HashMap<Name, Ledger>,
    /// Compaction has removed records from the stretch.
    pub has_holes: bool,
    /// The time of the first batch after the last hole.
    pub unbroken_since: Option<EpochMs>,
    /// Commits that wait for their producer's marker.
    open: HashMap<i64, Vec<OpenCommit>>,
    /// Each producer's first marker, which ends what an older stretch left open.
    first_markers: HashMap<i64, (Marker, EpochMs)>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub commits: Commits,
    /// The records about members, which can only be understood oldest first.
    pub steps: Vec<Step>,
    pub damage: Option<DecodeError>,
}

pub(super) struct Step {
    pub time: EpochMs,
    pub position: Offset,
    /// The records of one change are never split between batches.
    pub batch: Offset,
    key: Vec<u8>,
    value: Option<Vec<u8>>,
}

struct OpenCommit {
    group: Name,
    topic: String,
    partition: i32,
    offset: Offset,
    metadata: String,
    position: Offset,
}

impl Digest {
    pub fn note_hole(&mut self) {
        (self.has_holes, self.unbroken_since) = (true, None);
    }

    pub fn take(
        &mut self,
        batch: &Batch<'_>,
        filter: &Filter,
        buffer: &mut Vec<u8>,
    ) -> Decoded<()> {
        if batch.is_intact() {
            self.unbroken_since.get_or_insert(batch.max_timestamp);
        } else {
            self.note_hole();
        }
        if let Some(marker) = batch.marker()? {
            let ending = (marker, batch.max_timestamp);
            self.first_markers.entry(batch.producer_id).or_insert(ending);
            self.end_transaction(batch.producer_id, ending, filter);
        } else if !batch.is_control() {
            for record in batch.records(buffer, MAX_INFLATED_BYTES)? {
                self.take_record(batch, &record?, filter);
            }
        }
        Ok(())
    }

    fn take_record(&mut self, batch: &Batch<'_>, record: &Record<'_>, filter: &Filter) {
        let bytes = record.key.unwrap_or_default();
        let Ok(Some(key)) = Key::decode(bytes) else { return };
        let Some(group) = filter.groups.get(key.group) else { return };
        let ledger = self.ledgers.entry(group.clone()).or_default();
        let (time, position) = (record.timestamp, record.offset);
        if !key.is_commit() {
            if filter.moment.is_none() {
                let (key, value) = (bytes.to_vec(), record.value.map(<[u8]>::to_vec));
                ledger.steps.push(Step { time, position, batch: batch.base_offset, key, value });
            }
            return;
        }
        match key.entry(record.value) {
            Ok(Some(Entry::Commit { topic, partition, commit: Some(commit) }))
                if batch.is_transactional() =>
            {
                self.open.entry(batch.producer_id).or_default().push(OpenCommit {
                    group: group.clone(),
                    topic: topic.to_owned(),
                    partition,
                    offset: commit.offset,
                    metadata: commit.metadata.to_owned(),
                    position,
                });
            }
            Ok(Some(Entry::Commit { topic, partition, commit })) => {
                ledger.commit((topic, partition), commit, (time, position), filter);
            }
            Ok(_) => {}
            Err(error) => ledger.damage = Some(error),
        }
    }

    /// A transactional commit takes effect at its marker.
    fn end_transaction(
        &mut self,
        producer: i64,
        (marker, time): (Marker, EpochMs),
        filter: &Filter,
    ) {
        let open = self.open.remove(&producer).filter(|_| marker == Marker::Commit);
        for open in open.into_iter().flatten().filter(|open| filter.groups.contains(&open.group)) {
            let commit = Some(Commit { offset: open.offset, metadata: &open.metadata });
            let ledger = self.ledgers.entry(open.group.clone()).or_default();
            ledger.commit((&open.topic, open.partition), commit, (time, open.position), filter);
        }
    }

    /// Adds the stretch that follows this one.
    pub fn append(&mut self, newer: Self, filter: &Filter) {
        for (&producer, &ending) in &newer.first_markers {
            self.end_transaction(producer, ending, filter);
            self.first_markers.entry(producer).or_insert(ending);
        }
        if newer.has_holes || self.unbroken_since.is_none() {
            self.unbroken_since = newer.unbroken_since;
        }
        self.has_holes |= newer.has_holes;
        for (producer, commits) in newer.open {
            self.open.entry(producer).or_default().extend(commits);
        }
        for (group, newer) in newer.ledgers {
            let ledger = self.ledgers.entry(group).or_default();
            ledger.commits.append(newer.commits, filter.keep);
            ledger.steps.extend(newer.steps);
            ledger.damage = newer.damage.or(ledger.damage.take());
        }
    }

    /// The groups of `older` that appending this stretch changes.
    pub fn changed_groups<'a>(&'a self, older: &'a Self) -> impl Iterator<Item = &'a Name> {
        let ended = self.first_markers.keys().filter_map(|producer| older.open.get(producer));
        self.ledgers.keys().chain(ended.flatten().map(|open| &open.group))
    }

    /// No older stretch will be joined to this one.
    pub fn seal(&mut self) {
        self.first_markers = HashMap::default();
    }
}

impl Ledger {
    fn commit(
        &mut self,
        (topic, partition): (&str, i32),
        commit: Option<Commit<'_>>,
        (time, position): (EpochMs, Offset),
        filter: &Filter,
    ) {
        let series = self.commits.series(topic, partition);
        // Of two commits, the coordinator keeps the one written later, whenever it took effect.
        if position < series.position || filter.moment.is_some_and(|moment| time > moment) {
            return;
        }
        series.position = position;
        if filter.moment.is_some() {
            commit.as_ref().map_or("", |commit| commit.metadata).clone_into(&mut series.metadata);
        }
        let offset = commit.map(|commit| commit.offset).filter(|&offset| offset >= 0);
        series.push((time, offset), filter.keep);
    }
}

impl Step {
    pub fn entry(&self) -> Decoded<Option<Entry<'_>>> {
        Key::decode(&self.key)?.map_or(Ok(None), |key| key.entry(self.value.as_deref()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::log::fixtures::{TestBatch, chunk, written};

    /// Of `t:0` by `group`, stamped with its position in seconds.
    fn commit(position: Offset, group: &str, offset: Offset) -> TestBatch {
        let key = written(|w| {
            w.i16(1);
            [group, "t"].into_iter().for_each(|name| w.string(name));
            w.i32(0);
        });
        let value = written(|w| {
            w.i16(2);
            w.i64(offset);
            w.string("");
        });
        TestBatch::new(position, vec![(position * 1000, key, Some(value))])
    }

    fn digest(batches: &[TestBatch], filter: &Filter) -> Digest {
        let mut digest = Digest::default();
        for batch in chunk(batches).batches() {
            digest.take(&batch.unwrap(), filter, &mut Vec::new()).unwrap();
        }
        digest
    }

    #[test]
    fn transactions_end_the_same_wherever_the_log_is_split() {
        let log = [
            commit(0, "g", 10),
            commit(1, "g", 20).by(7),
            commit(2, "other", 99),
            TestBatch::marker(3, 7, Marker::Commit),
            commit(4, "g", 30).by(7),
            TestBatch::marker(5, 7, Marker::Abort),
            commit(6, "g", 40).by(7),
        ];
        let filter =
            Filter { groups: [Name::from("g")].into_iter().collect(), keep: 9, moment: None };
        for (first, second) in (0..=log.len()).flat_map(|b| (0..=b).map(move |a| (a, b))) {
            let mut later = digest(&log[first..second], &filter);
            later.append(digest(&log[second..], &filter), &filter);
            let mut whole = digest(&log[..first], &filter);
            whole.append(later, &filter);
            let commits = whole.ledgers["g"].commits.to_model().remove(0).commits;
            assert_eq!(commits, [(0, Some(10)), (3000, Some(20))], "{first} {second}");
            assert_eq!(whole.ledgers.len(), 1);
        }
    }
}
