//! The whole state of a simulated cluster: how to build one, change it and look at it.
//!
//! A change that names a missing topic, partition or group panics, since the test is wrong.

use std::collections::BTreeMap;

use kafka_protocol::messages::ApiKey;

use super::flow::{Commit, Ms};
use super::group::Group;
use super::member::Member;
use super::offsets_log::{self, OffsetsLog};
use super::topic::{Partition, Topic};
use super::trouble::{Trouble, Troubles};
use super::versions::{self, Release};
use crate::model::{Address, BrokerId, Cluster, EpochMs, OFFSETS_TOPIC, Offset};

#[derive(Clone, Debug)]
pub struct Scenario {
    pub cluster_id: String,
    pub(super) brokers: Vec<Broker>,
    pub(super) topics: BTreeMap<String, Topic>,
    pub(super) groups: BTreeMap<String, Group>,
    pub quotas: Vec<Quota>,
    pub(super) offsets_logs: Vec<OffsetsLog>,
    pub(super) offered: Vec<(ApiKey, i16)>,
    pub(super) troubles: Troubles,
    /// The wall clock at the start.
    pub(super) epoch: EpochMs,
    pub(super) now: Ms,
    topics_made: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Broker {
    pub id: BrokerId,
    pub listens: Address,
    pub advertises: Option<Address>,
    /// Whether Metadata lists it.
    pub registered: bool,
}

/// One limit. An entity is `user` or `client-id` with a name, or with none for the default.
#[derive(Clone, Debug)]
pub struct Quota {
    pub entity: Vec<(&'static str, Option<String>)>,
    pub key: &'static str,
    pub value: f64,
}

/// Building.
impl Scenario {
    /// Brokers 1 to `brokers` of the newest Kafka, with no groups and no topic but their own.
    pub fn new(brokers: usize) -> Self {
        let listens = Address { host: "127.0.0.1".to_owned(), port: 0 };
        let broker =
            |id| Broker { id, listens: listens.clone(), advertises: None, registered: true };
        let scenario = Self {
            cluster_id: format!("{}cluster", Cluster::SIMULATED_ID_PREFIX),
            brokers: (1..).take(brokers).map(broker).collect(),
            topics: BTreeMap::new(),
            groups: BTreeMap::new(),
            quotas: Vec::new(),
            offsets_logs: vec![OffsetsLog::default(); offsets_log::PARTITIONS],
            offered: versions::offered(Release::V4_4),
            troubles: Troubles::default(),
            epoch: 0,
            now: 0,
            topics_made: 0,
        };
        scenario.topic(Topic::new(OFFSETS_TOPIC, offsets_log::PARTITIONS))
    }

    #[must_use]
    pub fn topic(mut self, topic: Topic) -> Self {
        self.put_topic(topic);
        self
    }

    #[must_use]
    pub fn group(mut self, group: Group) -> Self {
        self.groups.insert(group.name.clone(), group);
        self
    }

    /// A limit, such as `consumer_byte_rate`, on one client id. It is described, not enforced.
    #[must_use]
    pub fn client_quota(mut self, client_id: &str, key: &'static str, value: f64) -> Self {
        let entity = vec![("client-id", Some(client_id.to_owned()))];
        self.quotas.push(Quota { entity, key, value });
        self
    }

    /// Offers the API versions of `release`.
    #[must_use]
    pub fn release(mut self, release: Release) -> Self {
        self.offered = versions::offered(release);
        self
    }

    #[must_use]
    pub fn capped(mut self, api: ApiKey, highest: i16) -> Self {
        for (_, version) in self.offered.iter_mut().filter(|(offered, _)| *offered == api) {
            *version = highest.min(*version);
        }
        self
    }

    #[must_use]
    pub fn without(mut self, api: ApiKey) -> Self {
        self.offered.retain(|(offered, _)| *offered != api);
        self
    }
}

/// Changing.
impl Scenario {
    pub fn inject(&mut self, trouble: Trouble) {
        self.troubles.0.push(trouble);
    }

    pub fn heal(&mut self) {
        self.troubles.0.clear();
    }

    /// Creates a topic, or recreates it under a new id. Commits on its namesake stay.
    pub fn put_topic(&mut self, mut topic: Topic) {
        let live = self.registered();
        // Not counting the offsets topic, the first topic starts on the first broker.
        let leaders = live.iter().cycle().skip(self.topics_made.saturating_sub(1) % live.len());
        for (partition, &leader) in topic.partitions.iter_mut().zip(leaders) {
            partition.leader = Some(leader);
        }
        self.topics_made += 1;
        topic.id =
            (self.topics_made as u128).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
        self.topics.insert(topic.name.clone(), topic);
    }

    /// Its commits stay, as they do on Kafka until the coordinator hears of it.
    pub fn delete_topic(&mut self, topic: &str) {
        self.topics.remove(topic).expect("the topic exists");
    }

    pub fn add_partitions(&mut self, topic: &str, count: usize) {
        let leader = self.registered().first().copied();
        let added = Topic::new(topic, count).partitions.into_iter();
        let topic = self.topics.get_mut(topic).expect("the topic exists");
        topic.partitions.extend(added.map(|partition| Partition { leader, ..partition }));
    }

    /// To move or remove its leader, delete records or change its transactions.
    pub fn partition_mut(&mut self, topic: &str, partition: i32) -> &mut Partition {
        &mut self.topics.get_mut(topic).expect("the topic exists").partitions[partition as usize]
    }

    pub fn produce(&mut self, topic: &str, partition: i32, records: i64) {
        let now = self.now;
        self.partition_mut(topic, partition).flow.continue_at(now, records, None);
    }

    pub fn set_rate(&mut self, topic: &str, partition: i32, per_second: f64) {
        let now = self.now;
        self.partition_mut(topic, partition).flow.continue_at(now, 0, Some(per_second));
    }

    pub fn put_group(&mut self, group: Group) {
        self.offsets_log(offsets_log::partition_of(&group.name));
        self.groups.insert(group.name.clone(), group);
    }

    pub fn delete_group(&mut self, group: &str) {
        let (partition, now) = (offsets_log::partition_of(group), self.now);
        self.offsets_log(partition);
        let group = self.groups.remove(group).expect("the group exists");
        self.offsets_logs[partition].delete_group(&group, now);
    }

    /// To change its state or kind, or to hide it.
    pub fn group_mut(&mut self, group: &str) -> &mut Group {
        // The past is written down before it is changed.
        self.offsets_log(offsets_log::partition_of(group));
        self.groups.get_mut(group).expect("the group exists")
    }

    /// Commits `offset` now, as the group's own consumer would.
    pub fn commit(&mut self, group: &str, topic: &str, partition: i32, offset: Offset) {
        self.set_commit(group, topic, partition, Commit::at(offset).until(self.now));
    }

    pub fn set_commit(&mut self, group: &str, topic: &str, partition: i32, commit: Commit) {
        let commits = &mut self.group_mut(group).commits;
        commits.entry(topic.to_owned()).or_default().insert(partition, commit);
    }

    /// Adds a member, in a new generation.
    pub fn join(&mut self, group: &str, member: Member) {
        self.rebalance(group).members.push(member);
    }

    /// Removes a member, in a new generation.
    pub fn leave(&mut self, group: &str, member_id: &str) {
        self.rebalance(group).members.retain(|member| member.id != member_id);
    }

    /// Removes every member. Commits that were moving stand from now on.
    pub fn stop(&mut self, group: &str) {
        let now = self.now;
        let group = self.rebalance(group);
        group.members.clear();
        group.churn = None;
        for commit in group.commits.values_mut().flat_map(BTreeMap::values_mut) {
            *commit = commit.clone().until(commit.made(now));
        }
    }

    /// Starts a new generation.
    pub fn rebalance(&mut self, group: &str) -> &mut Group {
        let now = self.now;
        let group = self.group_mut(group);
        group.rebalance(now);
        group
    }

    /// Moves the group's partition of the offsets topic. `None` leaves it with no coordinator.
    pub fn move_coordinator(&mut self, group: &str, to: Option<BrokerId>) {
        self.partition_mut(OFFSETS_TOPIC, offsets_log::partition_of(group) as i32).leader = to;
    }

    /// Drops a broker from Metadata and hands what it led to the others.
    pub fn fail_over(&mut self, broker: BrokerId) {
        self.brokers[broker as usize - 1].registered = false;
        let mut heirs = self.registered().into_iter().cycle();
        let partitions = self.topics.values_mut().flat_map(|topic| &mut topic.partitions);
        partitions.filter(|it| it.leader == Some(broker)).for_each(|it| it.leader = heirs.next());
    }

    /// Gives clients another address for a broker than the one it listens on.
    pub fn advertise(&mut self, broker: BrokerId, address: Address) {
        self.brokers[broker as usize - 1].advertises = Some(address);
    }
}

/// Looking.
impl Scenario {
    pub fn now(&self) -> Ms {
        self.now
    }

    pub fn committed(&self, group: &str, topic: &str, partition: i32) -> Option<Offset> {
        let commit = self.groups.get(group)?.commits.get(topic)?.get(&partition)?;
        Some(commit.offset(self.partition(topic, partition).map(|it| &it.flow), self.now))
    }

    pub fn commit_metadata(&self, group: &str, topic: &str, partition: i32) -> Option<String> {
        Some(self.groups.get(group)?.commits.get(topic)?.get(&partition)?.metadata.to_string())
    }

    pub fn end(&self, topic: &str, partition: i32) -> Option<Offset> {
        Some(self.partition(topic, partition)?.flow.at(self.now))
    }

    /// The timestamp of the record at `offset`.
    pub fn timestamp(&self, topic: &str, partition: i32, offset: Offset) -> Option<EpochMs> {
        Some(self.epoch + self.partition(topic, partition)?.flow.time_of(offset, self.now))
    }

    pub fn leader(&self, topic: &str, partition: i32) -> Option<BrokerId> {
        self.partition(topic, partition)?.leader
    }

    pub fn coordinator(&self, group: &str) -> Option<BrokerId> {
        self.leader(OFFSETS_TOPIC, offsets_log::partition_of(group) as i32)
    }

    pub fn generation(&self, group: &str) -> Option<i32> {
        Some(self.groups.get(group)?.generation_at(self.now))
    }

    pub fn member_ids(&self, group: &str) -> Vec<String> {
        let members = self.groups.get(group).map(|it| it.members_at(self.now, &self.topics));
        members.into_iter().flatten().map(|member| member.id).collect()
    }

    pub fn group_names(&self) -> Vec<String> {
        self.groups.keys().cloned().collect()
    }

    pub fn topic_names(&self) -> Vec<String> {
        self.topics.keys().cloned().collect()
    }

    pub(super) fn partition(&self, topic: &str, partition: i32) -> Option<&Partition> {
        self.topics.get(topic)?.partition(partition)
    }

    /// The brokers that Metadata lists.
    pub fn registered(&self) -> Vec<BrokerId> {
        self.brokers.iter().filter(|broker| broker.registered).map(|broker| broker.id).collect()
    }

    pub(super) fn advertised(&self, broker: BrokerId) -> &Address {
        let broker = &self.brokers[broker as usize - 1];
        broker.advertises.as_ref().unwrap_or(&broker.listens)
    }

    pub(super) fn highest(&self, api: ApiKey) -> Option<i16> {
        self.offered.iter().find(|(offered, _)| *offered == api).map(|&(_, version)| version)
    }

    /// One partition of the offsets topic, brought up to date.
    pub(super) fn offsets_log(&mut self, partition: usize) -> &mut OffsetsLog {
        let held = |group: &&mut Group| offsets_log::partition_of(&group.name) == partition;
        let log = &mut self.offsets_logs[partition];
        log.catch_up(self.groups.values_mut().filter(held), &self.topics, self.epoch, self.now);
        log
    }
}
