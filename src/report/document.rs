//! What every JSON document has in common, and the faults that go into it.

use std::borrow::Cow;

use foldhash::HashSet;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

use crate::analysis::lag::Lag;
use crate::model::text::instant;
use crate::model::waiting::Waiting;
use crate::model::{BrokerId, Cluster, EpochMs, Fault, FaultKind, Group, Name, Snapshot};

const SCHEMA: u32 = 1;

#[derive(Serialize, JsonSchema)]
pub struct Document<B> {
    /// Rises only when a field is removed or changes its meaning.
    pub schema: u32,
    pub cluster_id: Option<Name>,
    /// The cluster is laggard's simulated one.
    pub simulated: bool,
    /// RFC 3339, in UTC.
    pub time: String,
    /// No fault hid any part of the answer.
    pub complete: bool,
    pub faults: Vec<FaultEntry>,
    #[serde(flatten)]
    pub body: B,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FaultEntry {
    pub kind: FaultKind,
    pub message: String,
    pub broker: Option<BrokerId>,
}

/// A JSON array whose items are made while it is written, and never all held at once.
pub struct Lazy<'a, T>(Box<dyn Fn() -> Box<dyn Iterator<Item = T> + 'a> + 'a>);

impl<B> Document<B> {
    /// Complete when there are no faults.
    pub fn new(cluster: &Cluster, time: EpochMs, faults: &[Fault], body: B) -> Self {
        Self {
            schema: SCHEMA,
            cluster_id: cluster.id.clone(),
            simulated: cluster.simulated,
            time: instant(time),
            complete: faults.is_empty(),
            faults: faults.iter().map(FaultEntry::from).collect(),
            body,
        }
    }
}

impl From<&Fault> for FaultEntry {
    fn from(fault: &Fault) -> Self {
        Self { kind: fault.kind(), message: fault.message().to_owned(), broker: fault.broker() }
    }
}

/// Each distinct fault that hides a group, a member, a commit or an end.
pub fn faults_of(snapshot: &Snapshot) -> Vec<Fault> {
    faults_among(snapshot, snapshot.groups.iter())
}

/// The same, for a caller that knows the other groups to be whole.
pub fn faults_among<'a>(
    snapshot: &Snapshot,
    groups: impl Iterator<Item = &'a Group> + Clone,
) -> Vec<Fault> {
    let of_groups = groups.clone().flat_map(|group| group.faults());
    let rows = groups.flat_map(|group| &group.rows);
    let of_rows = rows.filter_map(|row| match Lag::of(snapshot, row) {
        Lag::Unknown(fault) => Some(fault),
        _ => None,
    });
    distinct(snapshot.faults.iter().chain(of_groups).cloned().chain(of_rows))
}

/// Each distinct fault that hides an age.
pub fn age_faults_of<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Vec<Fault> {
    let rows = groups.into_iter().flat_map(|group| &group.rows);
    distinct(rows.filter_map(|row| match row.waiting.as_ref()? {
        Waiting::Unknown(fault) => Some(fault.clone()),
        _ => None,
    }))
}

/// Folds repeats, and keeps the order.
pub fn distinct(faults: impl IntoIterator<Item = Fault>) -> Vec<Fault> {
    let mut seen = HashSet::default();
    faults.into_iter().filter(|fault| seen.insert(fault.clone())).collect()
}

impl<'a, T> Lazy<'a, T> {
    pub fn new<I: Iterator<Item = T> + 'a>(items: impl Fn() -> I + 'a) -> Self {
        Self(Box::new(move || Box::new(items())))
    }
}

impl<T: Serialize> Serialize for Lazy<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

impl<T: JsonSchema> JsonSchema for Lazy<'_, T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Vec::<T>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<T>::json_schema(generator)
    }
}
