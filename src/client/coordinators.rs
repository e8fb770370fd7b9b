//! Which broker coordinates a group, found without creating anything.

use foldhash::HashMap;
use futures_util::future::{join_all, try_join_all};
use tokio::time::Instant;

use super::{Answer, Client, Connection, Route, Task, View, align};
use crate::model::{BrokerId, Fault, FaultKind, Name, OFFSETS_TOPIC, Reading};
use crate::wire::GroupBatch;
use crate::wire::find_coordinator::FindCoordinator;
use crate::wire::list_groups::ListGroups;

const FIND: Task = Task { action: "find the coordinator of", needs: "Describe" };

impl Client {
    /// A broker lists only the groups that it coordinates, which saves looking each one up.
    pub fn learn_coordinators(&self, groups: impl IntoIterator<Item = (Name, BrokerId)>) {
        self.view().coordinators.extend(groups);
    }

    pub fn coordinator(&self, group: &str) -> Option<BrokerId> {
        self.view().coordinators.get(group).copied()
    }

    /// For a write that creates the first group of a cluster.
    pub fn allow_creating_offsets_topic(&self) {
        let mut view = self.view();
        view.may_create_offsets_topic = true;
        view.coordinators.clear();
    }

    /// Notes the coordinators that it finds, and returns the faults of the other groups.
    pub(super) async fn locate<'a>(
        &self,
        groups: &[&'a str],
        afresh: bool,
        deadline: Instant,
    ) -> HashMap<&'a str, Fault> {
        if groups.is_empty() {
            return HashMap::default();
        }
        // FindCoordinator would create the offsets topic. Services that only imitate Kafka have
        // groups without that topic, so any broker is tried first, and then the lists decide.
        if self.view().lacks_offsets_topic() {
            let first_broker = self.view().brokers.keys().next().copied();
            if let Some(broker) = first_broker.filter(|_| !afresh) {
                self.learn_coordinators(groups.iter().map(|&group| (group.into(), broker)));
                return HashMap::default();
            }
            match self.has_any_group(deadline).await {
                Ok(true) => {}
                Ok(false) => return groups.iter().map(|&g| (g, Fault::no_such_group(g))).collect(),
                Err(fault) => return groups.iter().map(|&group| (group, fault.clone())).collect(),
            }
        }
        let answers = match self.ask_any(deadline, async |c| self.find(c, groups).await).await {
            Ok(answers) => answers,
            Err(fault) => return groups.iter().map(|&group| (group, fault.clone())).collect(),
        };
        let mut faults = HashMap::default();
        for (&group, answer) in groups.iter().zip(answers) {
            match answer {
                Ok(broker) => self.learn_coordinators([(group.into(), broker)]),
                Err(refusal) => {
                    drop(faults.insert(group, FIND.fault(Route::Coordinator(group), refusal)))
                }
            }
        }
        faults
    }

    async fn find(
        &self,
        connection: &Connection,
        groups: &[&str],
    ) -> Reading<Vec<Answer<BrokerId>>> {
        let batches = connection.batches::<FindCoordinator<'_>>(groups).await?;
        let ask = async |groups| connection.send(&FindCoordinator { groups }).await;
        let replies = try_join_all(batches.iter().copied().map(ask)).await?;
        let mut answers = Vec::new();
        for (batch, reply) in batches.iter().zip(&replies) {
            for found in reply.decode()? {
                let broker = found.error.check().map(|()| found.endpoint.id);
                if broker.is_ok() {
                    self.view().learn_broker(found.endpoint);
                }
                answers.push((found.group.unwrap_or(batch[0]), broker.map_err(Into::into)));
            }
        }
        Ok(align(groups.iter().copied(), answers))
    }

    async fn has_any_group(&self, deadline: Instant) -> Reading<bool> {
        self.describe_topics(Some(&[OFFSETS_TOPIC]), false, deadline).await?;
        if !self.view().lacks_offsets_topic() {
            return Ok(true);
        }
        let lists_some = async |connection: &Connection| {
            Ok(connection.send(&ListGroups).await?.decode()?.is_ok_and(|groups| !groups.is_empty()))
        };
        let asked =
            self.brokers().into_iter().map(|(id, _)| self.on_broker(id, deadline, lists_some));
        let answers: Reading<Vec<bool>> = join_all(asked).await.into_iter().collect();
        Ok(answers?.contains(&true))
    }
}

impl Connection {
    /// Splits groups into requests: one for all, or one each where the broker cannot batch.
    pub async fn batches<'a, R: GroupBatch>(
        &self,
        groups: &'a [&'a str],
    ) -> Reading<Vec<&'a [&'a str]>> {
        let batched = self.version::<R>().await? >= R::BATCHED_FROM;
        Ok(groups.chunks(if batched { usize::MAX } else { 1 }).collect())
    }
}

impl View {
    pub(super) fn coordinator(&self, group: &str) -> Reading<BrokerId> {
        let unknown = || FIND.fault(Route::Coordinator(group), super::Refusal::LeftOut);
        self.coordinators.get(group).copied().ok_or_else(unknown)
    }

    fn lacks_offsets_topic(&self) -> bool {
        let missing = self.topic(OFFSETS_TOPIC).is_err_and(|f| f.kind() == FaultKind::NotFound);
        missing && !self.may_create_offsets_topic
    }
}
