//! The difference between two lists of members.

use std::sync::Arc;

use foldhash::HashMap;

use crate::model::{Member, Name, TopicPartition, TopicPartitions};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub joined: Vec<Arc<Member>>,
    /// As they last were, with the partitions that they owned.
    pub left: Vec<Arc<Member>>,
    /// Static members that came back under a new member id. They neither left nor joined.
    pub restarted: Vec<Restart>,
    /// By topic and partition. `None` when an assignment on either side is unknown.
    pub moved: Option<Vec<Move>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Restart {
    pub before: Arc<Member>,
    pub after: Arc<Member>,
}

/// `None` is no owner, as between the two rounds of a cooperative rebalance.
#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub partition: TopicPartition,
    pub from: Option<Arc<Member>>,
    pub to: Option<Arc<Member>>,
}

impl Change {
    pub(super) fn of_members(before: &[Arc<Member>], after: &[Arc<Member>]) -> Self {
        let (earlier, later) = (by_identity(before), by_identity(after));
        let mut change = Self::default();
        for member in after {
            match earlier.get(&identity(member)) {
                None => change.joined.push(member.clone()),
                Some(&old) if old.id != member.id => {
                    change.restarted.push(Restart { before: old.clone(), after: member.clone() });
                }
                Some(_) => {}
            }
        }
        let gone = before.iter().filter(|member| !later.contains_key(&identity(member)));
        change.left = gone.cloned().collect();
        change
    }

    /// The moves that are known.
    pub fn moves(&self) -> &[Move] {
        self.moved.as_deref().unwrap_or_default()
    }

    /// Something changed that a classic group cannot change without a new generation.
    pub fn is_rebalance(&self) -> bool {
        !(self.joined.is_empty() && self.left.is_empty() && self.moves().is_empty())
    }

    pub fn is_empty(&self) -> bool {
        !self.is_rebalance() && self.restarted.is_empty()
    }
}

pub(super) fn share<'a>(members: impl IntoIterator<Item = &'a Member>) -> Vec<Arc<Member>> {
    members.into_iter().cloned().map(Arc::new).collect()
}

/// What the member owns, or will own once it has followed the coordinator.
pub fn due(member: &Member) -> Option<&[TopicPartitions]> {
    member.target.as_deref().or(member.assignment.as_deref())
}

/// Whether the member is static, and the name that outlives its restarts.
type Identity<'a> = (bool, &'a str);

fn identity(member: &Member) -> Identity<'_> {
    member.instance_id.as_deref().map_or((false, &member.id), |instance| (true, instance))
}

fn by_identity(members: &[Arc<Member>]) -> HashMap<Identity<'_>, &Arc<Member>> {
    members.iter().map(|member| (identity(member), member)).collect()
}

/// One member's claim to one partition, on one side of the change.
struct Claim<'a> {
    partition: (&'a Name, i32),
    member: &'a Arc<Member>,
    is_new: bool,
}

/// A share group's partition has several owners, so claims are compared, not owners.
pub(super) fn moves(before: &[Arc<Member>], after: &[Arc<Member>]) -> Option<Vec<Move>> {
    let mut claims = Vec::new();
    for (side, other, is_new) in [(before, after, false), (after, before, true)] {
        let other = by_identity(other);
        for member in side {
            let topics = due(member)?;
            if other.get(&identity(member)).is_some_and(|same| due(same) == Some(topics)) {
                continue;
            }
            for TopicPartitions { topic, partitions } in topics {
                let claim = |&number| Claim { partition: (topic, number), member, is_new };
                claims.extend(partitions.iter().map(claim));
            }
        }
    }
    claims.sort_by_key(|claim| (claim.partition, identity(claim.member)));
    let mut moved = Vec::new();
    for claims in claims.chunk_by(|a, b| a.partition == b.partition) {
        let changed = |is_new| {
            let by_member = claims.chunk_by(|a, b| identity(a.member) == identity(b.member));
            let one_sided = by_member.filter(move |own| own.iter().all(|c| c.is_new == is_new));
            one_sided.map(|own| own[0].member.clone())
        };
        let (mut losers, mut winners) = (changed(false), changed(true));
        let (topic, number) = claims[0].partition;
        while let (from, to) = (losers.next(), winners.next())
            && (from.is_some() || to.is_some())
        {
            moved.push(Move { partition: TopicPartition::new(topic.clone(), number), from, to });
        }
    }
    Some(moved)
}

#[cfg(test)]
pub(super) mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// `id` or `id@instance`, owning partitions of topic `t`.
    pub fn member(name: &str, partitions: &[i32]) -> Member {
        let (id, instance) = name.split_once('@').map_or((name, None), |(id, i)| (id, Some(i)));
        let owned = TopicPartitions { topic: "t".into(), partitions: partitions.to_vec() };
        let (instance_id, assignment) = (instance.map(Into::into), Some(vec![owned]));
        Member { id: id.into(), instance_id, assignment, ..Member::default() }
    }

    fn between(before: &[Member], after: &[Member]) -> Change {
        let (before, after) = (share(before), share(after));
        Change { moved: moves(&before, &after), ..Change::of_members(&before, &after) }
    }

    pub fn brief(change: &Change) -> String {
        let id = |member: &Option<Arc<Member>>| member.as_ref().map_or("".into(), |m| m.id.clone());
        let words = (change.joined.iter().map(|member| format!("+{}", member.id)))
            .chain(change.left.iter().map(|member| format!("-{}", member.id)))
            .chain(change.restarted.iter().map(|r| format!("{}={}", r.before.id, r.after.id)))
            .chain(change.moved.is_none().then(|| "?".into()))
            .chain((change.moves().iter()).map(|moved| {
                format!("{}:{}>{}", moved.partition.partition, id(&moved.from), id(&moved.to))
            }));
        words.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn names_who_came_and_went_and_what_moved() {
        let before = [member("a", &[0, 1]), member("b", &[2, 3])];
        let after = [member("a", &[2, 0]), member("c", &[1, 4])];
        let change = between(&before, &after);
        assert_eq!(brief(&change), "+c -b 1:a>c 2:b>a 3:b> 4:>c");
    }

    #[test]
    fn a_static_restart_moves_nothing() {
        let change = between(&[member("a@one", &[0])], &[member("b@one", &[0])]);
        assert_eq!(brief(&change), "a=b");
        assert!(!change.is_rebalance() && !change.is_empty());
    }

    #[test]
    fn an_unknown_assignment_is_not_an_empty_one() {
        let unknown = Member { assignment: None, ..member("a", &[]) };
        assert_eq!(brief(&between(&[member("a", &[0])], &[unknown])), "?");
    }

    #[test]
    fn the_moves_turn_one_assignment_into_the_other() {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut members = || -> Vec<Member> {
            let mut owned = || (0..6).filter(|_| rng.u8(..3) == 0).collect::<Vec<_>>();
            let all = ["a", "b", "c", "d"].map(|id| member(id, &owned()));
            all.into_iter().filter(|_| rng.bool()).collect()
        };
        let claims = |members: &[Member]| -> BTreeSet<(i32, Name)> {
            let of = |m: &Member| due(m).unwrap()[0].partitions.clone();
            members.iter().flat_map(|m| of(m).into_iter().map(|p| (p, m.id.clone()))).collect()
        };
        for _ in 0..500 {
            let (before, after) = (members(), members());
            let mut state = claims(&before);
            for Move { partition, from, to } in between(&before, &after).moved.unwrap() {
                assert!(from.is_none_or(|m| state.remove(&(partition.partition, m.id.clone()))));
                assert!(to.is_none_or(|m| state.insert((partition.partition, m.id.clone()))));
            }
            assert_eq!(state, claims(&after));
        }
    }
}
