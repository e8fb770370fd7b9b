//! The past of groups, from `__consumer_offsets`. Each of its partitions is read once for all
//! the groups in it: backward when a group is first seen, and from then on along its tail.

mod commits;
mod digest;
mod moment;
mod roster;
mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use digest::{Digest, Filter};
use foldhash::{HashMap, HashSet};
pub use moment::{CommitAt, commits_at};
use roster::{Context, Roster};
use scan::{Scan, Window, read_backward, read_tails};
use tokio::time::Instant;

use super::fetch::{MIB, Pace};
use crate::client::Client;
use crate::model::past::{Cut, Past};
use crate::model::{
    EpochMs, Fault, FaultKind, Generation, GenerationSource, Group, GroupKind, Name, OFFSETS_TOPIC,
    Offset, Reading, Snapshot, TopicId,
};
use crate::wire::DecodeError;
use crate::wire::log::offsets_log::partition_of;

/// What all groups together may hold in memory.
const MAX_COMMITS: usize = 400_000;
const MAX_GENERATION_BYTES: usize = 64 * MIB;
const MAX_TOPIC_NAMES: usize = 200_000;
/// What one round may fetch along the tails, and for groups that are new since the first round.
const TAIL_BYTES: usize = 32 * MIB;
const NEWCOMER_BYTES: usize = 4 * MIB;
/// Each denied request is a line in the broker's audit log.
const DENIAL_BELIEVED_FOR: Duration = Duration::from_secs(60);

/// How far back to read. Within the budget, reading goes on past `reach` until each group's
/// generation and last commits have been seen.
#[derive(Clone, Copy, Debug)]
pub struct Depth {
    /// `None` is the whole log.
    pub reach: Option<Duration>,
    /// For each partition of the log. All together get four times as much.
    pub bytes: usize,
    /// The most that are kept for a group.
    pub generations: usize,
    /// Takes the place of the round's deadline. The client's timeout still bounds each fetch.
    pub time: Option<Duration>,
}

impl Default for Depth {
    fn default() -> Self {
        Self {
            reach: Some(Duration::from_secs(30 * 60)),
            bytes: 8 * MIB,
            generations: 64,
            time: None,
        }
    }
}

/// Fills `Snapshot::pasts`, and makes the generation of classic groups exact.
#[derive(Default)]
pub struct PastReader {
    depth: Depth,
    partitions: BTreeMap<i32, Followed>,
    topic_names: HashMap<TopicId, Name>,
    denied: Option<(Fault, Instant)>,
}

/// A partition of the log, read up to `next`.
#[derive(Default)]
struct Followed {
    next: Offset,
    digest: Digest,
    groups: HashMap<Name, GroupPast>,
    /// Why its tail was not read to the end in this round.
    fault: Option<Fault>,
}

struct GroupPast {
    roster: Roster,
    whole_since: Option<EpochMs>,
    cut: Option<Cut>,
    /// `None` when records have arrived since it was built.
    built: Option<Reading<Arc<Past>>>,
}

/// A group to read, with its live state if that is known.
type Wanted<'a> = (&'a Name, Option<&'a Group>);

/// The past of each group since a time and no further, in their order. `whole_since` says
/// whether all of that time could be read.
pub async fn pasts_since(
    client: &Client,
    groups: &[Name],
    since: EpochMs,
    deadline: Instant,
) -> Vec<Reading<Past>> {
    let wanted: Vec<_> = groups.iter().map(|name| (name, None)).collect();
    let pasts = PastReader::default().pasts(client, &wanted, Some(since), deadline).await;
    pasts.into_iter().map(|past| past.map(Arc::unwrap_or_clone)).collect()
}

impl PastReader {
    pub fn new(depth: Depth) -> Self {
        Self { depth, ..Self::default() }
    }

    pub async fn read(&mut self, client: &Client, snapshot: &mut Snapshot, deadline: Instant) {
        let named =
            snapshot.topics.iter().filter_map(|topic| Some((topic.id?, topic.name.clone())));
        if self.topic_names.len() > MAX_TOPIC_NAMES {
            self.topic_names.clear();
        }
        self.topic_names.extend(named);
        let deadline = self.depth.time.map_or(deadline, |time| Instant::now() + time);
        let reach_ms = |reach: Duration| i64::try_from(reach.as_millis()).unwrap_or(i64::MAX);
        let since = self.depth.reach.map(|reach| snapshot.time.saturating_sub(reach_ms(reach)));
        let wanted: Vec<_> =
            snapshot.groups.iter().map(|group| (&group.name, Some(group))).collect();
        let pasts = self.pasts(client, &wanted, since, deadline).await;
        for (group, past) in snapshot.groups.iter_mut().zip(&pasts) {
            if let Some(exact) = past.as_ref().ok().and_then(|past| exact_generation(group, past)) {
                group.generation = Some(exact);
            }
        }
        snapshot.pasts =
            snapshot.groups.iter().map(|group| group.name.clone()).zip(pasts).collect();
    }

    async fn pasts(
        &mut self,
        client: &Client,
        wanted: &[Wanted<'_>],
        since: Option<EpochMs>,
        deadline: Instant,
    ) -> Vec<Reading<Arc<Past>>> {
        if wanted.is_empty() {
            return Vec::new();
        }
        let count = match self.denied.as_ref().filter(|(_, at)| at.elapsed() < DENIAL_BELIEVED_FOR)
        {
            Some((fault, _)) => return vec![Err(fault.clone()); wanted.len()],
            None => partitions_of_log(client, deadline.min(client.deadline())).await,
        };
        let homes: Vec<_> = wanted.iter().map(|(name, _)| locate(name, count.clone()?)).collect();
        let rows: usize =
            wanted.iter().map(|(_, live)| live.map_or(1, |group| group.rows.len())).sum();
        let keep = (MAX_COMMITS / rows.max(1)).min(64);

        let is_first = self.partitions.is_empty();
        self.forget_all_but(wanted);
        self.follow_tails(client, keep, deadline).await;
        let mut newcomers: BTreeMap<i32, Vec<Wanted<'_>>> = BTreeMap::new();
        for (&group, &home) in
            wanted.iter().zip(&homes).filter_map(|(g, h)| Some((g, h.as_ref().ok()?)))
        {
            if !self.partitions.get(&home).is_some_and(|known| known.groups.contains_key(group.0)) {
                newcomers.entry(home).or_default().push(group);
            }
        }
        let bytes = self.depth.bytes.saturating_mul(newcomers.len().min(4));
        let pace =
            Pace::new(client, if is_first { bytes } else { bytes.min(NEWCOMER_BYTES) }, deadline);
        let failures = self.admit(client, &newcomers, since, keep, pace).await;
        self.name_topics(client, deadline).await;

        let past = |(&(name, _), home): (&Wanted<'_>, Reading<i32>)| {
            let (home, topic_names) = (home?, &self.topic_names);
            let (max_generations, max_bytes) =
                (self.depth.generations, MAX_GENERATION_BYTES / wanted.len());
            let context = Context { group: name, topic_names, max_generations, max_bytes };
            let past = self.partitions.get_mut(&home).and_then(|followed| followed.past(&context));
            past.unwrap_or_else(|| Err(failures[&home].clone()))
        };
        let pasts: Vec<_> = wanted.iter().zip(homes).map(past).collect();
        let denial = pasts
            .iter()
            .filter_map(|past| past.as_ref().err())
            .find(|f| f.kind() == FaultKind::Denied);
        self.denied = denial.map(|fault| (fault.clone(), Instant::now()));
        pasts
    }

    fn forget_all_but(&mut self, wanted: &[Wanted<'_>]) {
        let names: HashSet<&Name> = wanted.iter().map(|&(name, _)| name).collect();
        self.partitions.retain(|_, followed| {
            followed.groups.retain(|name, _| names.contains(name));
            followed.digest.ledgers.retain(|name, _| names.contains(name));
            // After an offset out of range, or damage, only a new start can help.
            let is_lost =
                |f: &Fault| matches!(f.kind(), FaultKind::Rejected | FaultKind::Malformed);
            !followed.groups.is_empty() && !followed.fault.as_ref().is_some_and(is_lost)
        });
    }

    async fn follow_tails(&mut self, client: &Client, keep: usize, deadline: Instant) {
        let groups = self.partitions.values().flat_map(|followed| followed.groups.keys().cloned());
        let filter = Filter { groups: groups.collect(), keep, moment: None };
        let tail = |(&partition, followed): (&i32, &Followed)| {
            Window::new(partition, followed.next, Offset::MAX)
        };
        let mut windows: Vec<_> = self.partitions.iter().map(tail).collect();
        let faults =
            read_tails(&mut windows, &filter, &mut Pace::new(client, TAIL_BYTES, deadline)).await;
        for ((followed, window), fault) in self.partitions.values_mut().zip(windows).zip(faults) {
            let behind = || {
                let message = format!("{OFFSETS_TOPIC} grows faster than it can be read");
                (!window.is_read()).then(|| Fault::new(FaultKind::TimedOut, message))
            };
            (followed.next, followed.fault) =
                (window.next, fault.as_ref().map(explained).or_else(behind));
            for name in window.digest.changed_groups(&followed.digest) {
                followed.groups.entry(name.clone()).and_modify(|group| group.built = None);
            }
            followed.digest.append(window.digest, &filter);
            followed.digest.seal();
        }
    }

    /// Reads the past of groups not followed yet. Returns the partitions where that failed.
    async fn admit(
        &mut self,
        client: &Client,
        newcomers: &BTreeMap<i32, Vec<Wanted<'_>>>,
        since: Option<EpochMs>,
        keep: usize,
        mut pace: Pace<'_>,
    ) -> BTreeMap<i32, Fault> {
        let groups = newcomers.values().flatten().map(|&(name, _)| name.clone()).collect();
        let filter = Filter { groups, keep, moment: None };
        let partitions: Vec<_> = newcomers.keys().copied().collect();
        let mut scans = Scan::plan(client, &partitions, since, &pace).await;
        for scan in &mut scans {
            if let Some(followed) = self.partitions.get(&scan.partition) {
                scan.begin_at(followed.next);
            }
        }
        let is_enough = |scan: &Scan| {
            let mut live = newcomers[&scan.partition].iter().filter_map(|&(_, live)| live);
            live.all(|group| is_accounted_for(group, &scan.digest, since.unwrap_or(0)))
        };
        read_backward(&mut scans, &filter, is_enough, &mut pace).await;

        let mut failures = BTreeMap::new();
        for scan in scans {
            if let Some(fault) = scan.failure() {
                failures.insert(scan.partition, explained(fault));
                continue;
            }
            let (followed, (whole_since, cut)) =
                (self.partitions.entry(scan.partition).or_default(), scan.coverage());
            for &(name, live) in &newcomers[&scan.partition] {
                let steps = scan.digest.ledgers.get(name).map_or(&[][..], |ledger| &ledger.steps);
                let roster =
                    if cut.is_some() { Roster::before(steps, live) } else { Roster::new(live) };
                followed
                    .groups
                    .insert(name.clone(), GroupPast { roster, whole_since, cut, built: None });
            }
            followed.next = scan.until;
            followed.digest.append(scan.digest, &filter);
        }
        failures
    }

    /// Looks up the topics that targets name and no row does. Those that are gone keep their id.
    async fn name_topics(&mut self, client: &Client, deadline: Instant) {
        let ledgers =
            self.partitions.values().flat_map(|followed| followed.digest.ledgers.values());
        let ids = ledgers.flat_map(|ledger| roster::topic_ids(&ledger.steps));
        let unknown: BTreeSet<_> =
            ids.filter(|id| !self.topic_names.contains_key(id)).map(|id| id.0).collect();
        if unknown.is_empty() {
            return;
        }
        self.topic_names
            .extend(unknown.iter().map(|&id| (TopicId(id), TopicId(id).to_string().into())));
        let all = client.describe_topics(None, false, deadline.min(client.deadline())).await;
        for topic in
            all.iter().flat_map(|names| names.iter()).filter_map(|name| client.topic(name).ok())
        {
            if let Some(id) = topic.id.filter(|id| unknown.contains(&id.0)) {
                self.topic_names.insert(id, topic.name.clone());
            }
        }
    }
}

impl Followed {
    /// `None` when the group is not followed.
    fn past(&mut self, context: &Context<'_>) -> Option<Reading<Arc<Past>>> {
        let GroupPast { roster, whole_since, cut, built } = self.groups.get_mut(context.group)?;
        let build = || {
            let mut past = Past { whole_since: *whole_since, cut: *cut, ..Past::default() };
            if let Some(ledger) = self.digest.ledgers.get_mut(context.group) {
                let applied = roster.apply(&std::mem::take(&mut ledger.steps), context);
                ledger.damage = applied.err().or(ledger.damage.take());
                ledger
                    .damage
                    .as_ref()
                    .map_or(Ok(()), |error| Err(damaged(context.group, error)))?;
                ledger.commits.forget_deleted();
                past.commits = ledger.commits.to_model();
            }
            past.generations = roster.generations.iter().cloned().collect();
            if let Some(first) = past.generations.first().filter(|_| roster.is_trimmed) {
                (past.whole_since, past.cut) =
                    (past.whole_since.max(Some(first.time)), Some(Cut::Budget));
            }
            Ok(Arc::new(past))
        };
        let past = built.get_or_insert_with(build).clone();
        Some(self.fault.clone().map_or(past, Err))
    }
}

/// The digest holds the group's generation at `since`, if it ever had members, and all its last commits.
fn is_accounted_for(group: &Group, digest: &Digest, since: EpochMs) -> bool {
    let ledger = digest.ledgers.get(&group.name);
    let had_members = group.membership.as_ref().is_ok_and(|live| !live.protocol_type.is_empty());
    let committed = group.rows.iter().filter(|row| matches!(row.commit, Ok(Some(_)))).count();
    // A share group keeps its progress in another topic.
    let committed = if group.kind == Some(GroupKind::Share) { 0 } else { committed };
    ledger.map_or(0, |ledger| ledger.commits.partitions()) >= committed
        && (!had_members
            || ledger.is_some_and(|ledger| roster::has_generation_by(&ledger.steps, since)))
}

/// The last generation that was completed. Members can know of one that is not in the log yet.
fn exact_generation(group: &Group, past: &Past) -> Option<Generation> {
    let last = past.generations.last().filter(|last| !last.deleted)?;
    let is_latest = group.generation.is_none_or(|bound| bound.value <= last.generation);
    let exact =
        Generation { value: last.generation, exact: true, source: GenerationSource::OffsetsLog };
    (group.kind == Some(GroupKind::Classic) && is_latest).then_some(exact)
}

async fn partitions_of_log(client: &Client, deadline: Instant) -> Reading<usize> {
    let topic = match client.topic(OFFSETS_TOPIC) {
        Ok(known) => Ok(known),
        Err(_) => client.topics(&[OFFSETS_TOPIC], false, deadline).await.remove(0),
    };
    topic.map(|topic| topic.partitions.len()).map_err(|fault| explained(&fault))
}

fn locate(group: &str, partitions: usize) -> Reading<i32> {
    partition_of(group, partitions).ok_or_else(|| Fault::no_such_partition(OFFSETS_TOPIC, 0))
}

/// Whichever request was denied, Read is the permission that helps.
fn explained(fault: &Fault) -> Fault {
    match fault.kind() {
        FaultKind::Denied => {
            let message = format!(
                "cannot read the past of groups: denied; it needs Read on topic {OFFSETS_TOPIC}"
            );
            Fault::new(FaultKind::Denied, message)
        }
        _ => fault.clone(),
    }
}

fn damaged(group: &str, error: &DecodeError) -> Fault {
    let message = format!("cannot decode a record of group {group:?} in {OFFSETS_TOPIC}: {error}");
    Fault::new(FaultKind::Malformed, message)
}
