//! The lines of a journal file, version 1.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Fate;
use crate::model::{Name, TopicPartition};
use crate::reset::plan::{GroupPlan, Outcome, Plan};
use crate::reset::request::{Origin, Target};
use crate::reset::stored::{StoredGroup, topic_ids};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    version: u32,
    pub id: String,
    pub time: Timestamp,
    pub cluster: Name,
    pub cluster_id: Option<Name>,
    /// What was asked for.
    pub description: String,
    pub origin: Option<Origin>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    Intent {
        topic_ids: BTreeMap<Name, Name>,
        groups: Vec<StoredGroup>,
        deleted_groups: Vec<Name>,
        /// Group and instance id.
        evicted: Vec<(Name, Name)>,
    },
    /// Everything in the intent before it was written and read back, except these.
    Outcome { except: Vec<Exception> },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Exception {
    pub group: Name,
    /// `None` for the deletion of the group, or an eviction from it.
    pub partition: Option<TopicPartition>,
    pub fate: Fate,
}

impl Header {
    pub(super) fn new(id: String, time: Timestamp, plan: &Plan, target: &Target) -> Self {
        let (cluster, cluster_id) = (plan.cluster.label.clone(), plan.cluster.id.clone());
        let (description, origin) = (target.to_string(), target.origin().cloned());
        Self { version: 1, id, time, cluster, cluster_id, description, origin }
    }

    pub fn undoes(&self) -> Option<&str> {
        match &self.origin {
            Some(Origin::Undo(id)) => Some(id),
            _ => None,
        }
    }
}

impl Line {
    pub fn intent(plan: &Plan) -> Self {
        let deleted = plan.groups.iter().filter(|group| group.deletion.is_some());
        let evicted = plan.groups.iter().flat_map(|group| {
            let instances = group.evictions.iter().filter_map(|(it, _)| it.instance_id.clone());
            instances.map(|instance| (group.group.clone(), instance))
        });
        Self::Intent {
            topic_ids: topic_ids(&plan.groups),
            groups: plan.groups.iter().map(StoredGroup::of).collect(),
            deleted_groups: deleted.map(|group| group.group.clone()).collect(),
            evicted: evicted.collect(),
        }
    }

    pub fn outcome(plan: &Plan) -> Self {
        Self::Outcome { except: plan.groups.iter().flat_map(exceptions).collect() }
    }
}

fn exceptions(plan: &GroupPlan) -> impl Iterator<Item = Exception> {
    let outrun = plan.was_outrun();
    let partitions = plan.steps.iter().map(|step| Some(&step.partition));
    let partitions = partitions.chain(std::iter::repeat(None));
    plan.outcomes().zip(partitions).filter_map(move |(outcome, partition)| {
        let fate = match outcome {
            Outcome::Applied | Outcome::Left => return None,
            // The members that turned the rest away are about to move this commit too.
            Outcome::Unchanged if outrun => Fate::Rejected,
            Outcome::Unchanged => return None,
            Outcome::Planned | Outcome::Rejected(_) | Outcome::Outrun => Fate::Rejected,
            Outcome::Unconfirmed(_) => Fate::Unconfirmed,
        };
        Some(Exception { group: plan.group.clone(), partition: partition.cloned(), fate })
    })
}
