//! Which broker coordinates a group, found without creating anything.

use foldhash::{HashMap, HashSet};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use tokio::time::Instant;

use super::{Answer, Client, Connection, Route, Task, View, align};
use crate::model::{BrokerId, Fault, FaultKind, Name, OFFSETS_TOPIC, Reading};
use crate::wire::describe::{Classic, Describe};
use crate::wire::find_coordinator::FindCoordinator;
use crate::wire::{ErrorCode, GroupBatch};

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
        // FindCoordinator creates the offsets topic if there is none.
        if self.view().doubts_offsets_topic() {
            return self.canvass(groups, afresh, deadline).await;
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

    /// Asks every broker about the groups, and takes the one that does not disown each.
    async fn canvass<'a>(
        &self,
        groups: &[&'a str],
        afresh: bool,
        deadline: Instant,
    ) -> HashMap<&'a str, Fault> {
        let brokers = self.brokers();
        if let ([(only, _)], false) = (&brokers[..], afresh) {
            self.learn_coordinators(groups.iter().map(|&group| (group.into(), *only)));
            return HashMap::default();
        }
        let claims = async |connection: &Connection| {
            let reply = connection.send(&Describe::<Classic>::new(groups, false)).await?;
            let disowning = [ErrorCode::NOT_COORDINATOR, ErrorCode::COORDINATOR_NOT_AVAILABLE];
            let claimed =
                reply.decode()?.into_iter().filter(|group| !disowning.contains(&group.error));
            Ok(claimed.map(|group| Name::from(group.name)).collect::<Vec<_>>())
        };
        let ask = async |id: BrokerId| (id, self.on_broker(id, deadline, claims).await);
        let mut replies: FuturesUnordered<_> = brokers.iter().map(|&(id, _)| ask(id)).collect();
        let (mut unclaimed, mut silence): (HashSet<_>, _) =
            (groups.iter().copied().collect(), None);
        while !unclaimed.is_empty()
            && let Some((broker, reply)) = replies.next().await
        {
            let claimed = reply.map_err(|fault| silence = Some(fault)).unwrap_or_default();
            let claimed = claimed.into_iter().filter(|group| unclaimed.remove(&**group));
            self.learn_coordinators(claimed.map(|group| (group, broker)));
        }
        if unclaimed.is_empty() {
            return HashMap::default();
        }
        // Only a cluster that still has no offsets topic is sure to have no such group.
        let topic = self.topics(&[OFFSETS_TOPIC], false, deadline).await.remove(0);
        let is_unused = topic.is_err_and(|fault| fault.kind() == FaultKind::NotFound);
        let fault = |group| match &silence {
            Some(fault) => fault.clone(),
            None if is_unused => Fault::no_such_group(group),
            None => FIND.fault(Route::Coordinator(group), ErrorCode::COORDINATOR_NOT_AVAILABLE),
        };
        unclaimed.into_iter().map(|group| (group, fault(group))).collect()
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

    /// A large cluster that hides the topic is taken to have it, since a canvass would connect
    /// to every broker.
    fn doubts_offsets_topic(&self) -> bool {
        let is_small = self.brokers.len() <= super::MAX_SPECULATIVE_CONNECTIONS;
        let in_doubt = |fault: Fault| fault.kind() == FaultKind::NotFound || is_small;
        !self.may_create_offsets_topic && self.topic(OFFSETS_TOPIC).is_err_and(in_doubt)
    }
}
