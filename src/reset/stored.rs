//! The form in which plan files and the journal keep a group's old and new offsets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::facts::Commit;
use super::plan::{GroupPlan, Outcome};
use crate::model::{GroupKind, Name, TopicPartition};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredGroup {
    pub group: Name,
    #[serde(rename = "type")]
    pub kind: Option<GroupKind>,
    pub existed: bool,
    pub partitions: Vec<StoredStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredStep {
    pub topic: Name,
    pub partition: i32,
    pub before: Option<Commit>,
    /// Null deletes the commit, so the field may not simply be absent.
    #[serde(deserialize_with = "Option::deserialize")]
    pub after: Option<Commit>,
}

impl StoredGroup {
    pub fn of(plan: &GroupPlan) -> Self {
        let selected = plan.steps.iter().filter(|step| step.outcome != Outcome::Left);
        let partitions = selected.map(|step| StoredStep {
            topic: step.partition.topic.clone(),
            partition: step.partition.partition,
            before: step.before.clone(),
            after: step.after.clone(),
        });
        let (group, partitions) = (plan.group.clone(), partitions.collect());
        Self { group, kind: plan.kind, existed: !plan.missing, partitions }
    }
}

impl StoredStep {
    pub fn key(&self) -> TopicPartition {
        TopicPartition::new(self.topic.clone(), self.partition)
    }
}

pub fn topic_ids(groups: &[GroupPlan]) -> BTreeMap<Name, Name> {
    let mut ids = BTreeMap::new();
    for step in groups.iter().flat_map(|group| &group.steps) {
        if let Some(id) = step.topic_id {
            ids.entry(step.partition.topic.clone()).or_insert_with(|| id.to_string().into());
        }
    }
    ids
}

/// Checks the version before anything else, since another version may have another shape.
pub fn from_versioned_json<T: for<'de> Deserialize<'de>>(text: &str) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    match serde_json::from_str(text).map_err(|error| error.to_string())? {
        Versioned { version: 1 } => serde_json::from_str(text).map_err(|error| error.to_string()),
        Versioned { version } => Err(format!("it has version {version}; use a newer laggard")),
    }
}
