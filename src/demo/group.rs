//! Simulated groups: their members, generations and commits at any moment.

use std::collections::BTreeMap;

use super::flow::{Commit, MINUTE, Ms};
use super::member::Member;
use super::topic::Topic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Classic,
    /// KIP-848.
    Consumer,
    Share,
    Streams,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub(super) name: String,
    pub kind: Kind,
    pub protocol_type: String,
    pub assignor: String,
    pub(super) members: Vec<Member>,
    /// In place of Stable or Empty.
    pub state: Option<String>,
    pub(super) generation: i32,
    /// When `generation` began.
    pub(super) since: Ms,
    /// Left out of ListGroups, as some compatible services do with idle groups.
    pub hidden: bool,
    /// How often the last member leaves or comes back.
    pub(super) churn: Option<Ms>,
    pub(super) commits: BTreeMap<String, BTreeMap<i32, Commit>>,
    /// Whether the offsets log has a record of `generation` yet.
    pub(super) logged: bool,
}

impl Group {
    /// A classic consumer group. Without members, it is one whose consumers have left.
    pub fn classic(name: &str) -> Self {
        Self::new(name, Kind::Classic, "consumer", "range")
    }

    /// A group that never had members, as `assign()` consumers make.
    pub fn standalone(name: &str) -> Self {
        Self::new(name, Kind::Classic, "", "").generation(0, -MINUTE)
    }

    /// A classic group that only borrows the coordinator, such as Connect's workers.
    pub fn foreign(name: &str, protocol_type: &str) -> Self {
        Self::new(name, Kind::Classic, protocol_type, "sessioned")
    }

    /// A KIP-848 group.
    pub fn consumer(name: &str) -> Self {
        Self::new(name, Kind::Consumer, "consumer", "uniform")
    }

    pub fn share(name: &str) -> Self {
        Self::new(name, Kind::Share, "share", "simple")
    }

    pub fn streams(name: &str) -> Self {
        Self::new(name, Kind::Streams, "streams", "sticky")
    }

    fn new(name: &str, kind: Kind, protocol_type: &str, assignor: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            protocol_type: protocol_type.to_owned(),
            assignor: assignor.to_owned(),
            members: Vec::new(),
            state: None,
            generation: 3,
            since: -MINUTE,
            hidden: false,
            churn: None,
            commits: BTreeMap::new(),
            logged: false,
        }
    }

    #[must_use]
    pub fn member(mut self, member: Member) -> Self {
        self.members.push(member);
        self
    }

    /// Members `NAME-1`, `NAME-2` and so on, each on its own host, that share `topics` by range.
    #[must_use]
    pub fn consumers<'a>(
        mut self,
        count: usize,
        topics: impl IntoIterator<Item = &'a str> + Clone,
    ) -> Self {
        for number in 1..=count {
            let member = Member::new(&format!("{}-{number}", self.name), topics.clone());
            self.members.push(member.host(&format!("10.0.{}.{}", number / 250, number % 250)));
        }
        self
    }

    /// For a share group, the start offset.
    #[must_use]
    pub fn commit(mut self, topic: &str, partition: i32, commit: impl Into<Commit>) -> Self {
        self.commits.entry(topic.to_owned()).or_default().insert(partition, commit.into());
        self
    }

    /// The commits of the first partitions, in order.
    #[must_use]
    pub fn commits(
        mut self,
        topic: &str,
        commits: impl IntoIterator<Item = impl Into<Commit>>,
    ) -> Self {
        let numbered = (0..).zip(commits.into_iter().map(Into::into));
        self.commits.entry(topic.to_owned()).or_default().extend(numbered);
        self
    }

    /// The generation or epoch, and when it began. By default 3, since a minute before the start.
    #[must_use]
    pub fn generation(mut self, generation: i32, since: Ms) -> Self {
        (self.generation, self.since) = (generation, since);
        self
    }

    #[must_use]
    pub fn state(mut self, state: &str) -> Self {
        self.state = Some(state.to_owned());
        self
    }

    #[must_use]
    pub fn assignor(mut self, assignor: &str) -> Self {
        assignor.clone_into(&mut self.assignor);
        self
    }

    #[must_use]
    pub fn hidden(mut self) -> Self {
        self.hidden = true;
        self
    }

    /// From the start of its generation on, the last member leaves or comes back this often.
    #[must_use]
    pub fn churning(mut self, every: Ms) -> Self {
        self.churn = Some(every);
        self
    }

    pub(super) fn state_at(&self, time: Ms) -> &str {
        let rebalancing =
            self.churn.is_some_and(|every| (time - self.since) % every > every * 3 / 4);
        match &self.state {
            Some(state) => state,
            None if self.members.is_empty() => "Empty",
            None if !rebalancing => "Stable",
            None if self.kind == Kind::Classic => "PreparingRebalance",
            None => "Reconciling",
        }
    }

    pub(super) fn generation_at(&self, time: Ms) -> i32 {
        self.generation + self.churn.map_or(0, |every| ((time - self.since) / every) as i32)
    }

    /// When generations began by churn, later than `after` and up to `now`.
    pub(super) fn rebalances(&self, after: Ms, now: Ms) -> impl Iterator<Item = Ms> + use<> {
        let (since, churn) = (self.since, self.churn);
        let latest = churn.map(|every| now - (now - since) % every);
        std::iter::successors(latest, move |time| Some(time - churn?))
            .take_while(move |&time| time > after.max(since))
    }

    /// The members, each with its assignment filled in.
    pub(super) fn members_at(&self, time: Ms, topics: &BTreeMap<String, Topic>) -> Vec<Member> {
        let mut members = self.members.clone();
        let rounds = self.generation_at(time) - self.generation;
        if rounds % 2 == 1 {
            members.pop();
        } else if let Some(returned) = members.last_mut().filter(|_| rounds > 0) {
            returned.id = format!("{}{rounds:x}", returned.id);
        }
        let mut sharing: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (index, member) in members.iter().enumerate().filter(|it| it.1.assignment.is_none()) {
            for topic in &member.topics {
                sharing.entry(topic.clone()).or_default().push(index);
            }
        }
        for (topic, sharers) in sharing {
            let count = topics.get(&topic).map_or(0, |topic| topic.partitions.len());
            let bound = |rank: usize| (rank * count).div_ceil(sharers.len()) as i32;
            for (rank, &index) in sharers.iter().enumerate() {
                let range: Vec<_> = (bound(rank)..bound(rank + 1)).collect();
                if !range.is_empty() {
                    members[index].assignment.get_or_insert_default().push((topic.clone(), range));
                }
            }
        }
        members
    }

    /// Starts a new generation, ahead of a change of members.
    pub(super) fn rebalance(&mut self, now: Ms) {
        (self.generation, self.since) = (self.generation_at(now) + 1, now);
        self.logged = false;
    }
}

impl Kind {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Share => "share",
            Self::Streams => "streams",
        }
    }
}
