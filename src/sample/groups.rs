//! The members and commits of groups, read side by side.

use futures_util::future::join;
use tokio::time::Instant;

use super::Clock;
use super::commits::{self, TopicCommits};
use super::listing::Candidate;
use super::members::{self, Description};
use crate::client::{Client, Route};
use crate::model::{Fault, FaultKind, Group, GroupKind, GroupState, Membership, Reading};

/// A group that has no rows yet, and the commits to make them from.
pub(super) struct GroupFacts {
    pub group: Group,
    pub commits: Vec<TopicCommits>,
    digest: Option<u64>,
}

impl GroupFacts {
    /// How the next round asks for it.
    pub fn candidate(&self) -> Candidate {
        let Group { name, kind, membership, .. } = &self.group;
        let described = self.digest.zip(membership.as_ref().ok().cloned());
        Candidate { described, ..Candidate::new(name.clone(), *kind) }
    }
}

pub(super) async fn read(
    client: &Client,
    groups: &[Candidate],
    with_commits: bool,
    clock: Clock,
    deadline: Instant,
) -> Vec<GroupFacts> {
    if groups.is_empty() {
        return Vec::new();
    }
    // Looked up here once, and not by each of the requests below. They report any faults.
    let routes: Vec<_> = groups.iter().map(|group| Route::Coordinator(&group.name)).collect();
    client.resolve(&routes, false, deadline).await;

    let expects_share: Vec<_> = groups.iter().map(|g| g.kinds == [GroupKind::Share]).collect();
    let wanted: Vec<_> = expects_share.iter().map(|&share| with_commits.then_some(share)).collect();
    let mut commits = vec![Ok(Vec::new()); groups.len()];
    // A broker reads commits when it is asked. A slow one elsewhere must not shift this time.
    let read_at = clock.now();
    let fetch = read_commits(client, groups, &wanted, &mut commits, deadline);
    let ((), descriptions) = join(fetch, members::describe(client, groups, false, deadline)).await;

    // Share groups keep their offsets behind another API, so a surprise needs a second read.
    let surprise = |(description, &expected): (&Reading<Description>, &bool)| {
        let is_share = description.as_ref().ok()?.kind == GroupKind::Share;
        (with_commits && is_share != expected).then_some(is_share)
    };
    let wanted: Vec<_> = descriptions.iter().zip(&expects_share).map(surprise).collect();
    read_commits(client, groups, &wanted, &mut commits, deadline).await;

    let facts = groups.iter().zip(descriptions).zip(commits);
    facts
        .map(|((g, description), commits)| combine(client, g, description, commits, read_at))
        .collect()
}

/// `is_share` says for each group which API to ask, or `None` to leave its commits as they are.
async fn read_commits(
    client: &Client,
    groups: &[Candidate],
    is_share: &[Option<bool>],
    commits: &mut [Reading<Vec<TopicCommits>>],
    deadline: Instant,
) {
    let pick = |share: bool| -> (Vec<usize>, Vec<&str>) {
        let picked = (0..groups.len()).filter(|&index| is_share[index] == Some(share));
        picked.map(|index| (index, &*groups[index].name)).unzip()
    };
    let ((plain_at, plain), (share_at, share)) = (pick(false), pick(true));
    let (plain, share) = join(
        commits::read(client, &plain, false, deadline),
        commits::read_share(client, &share, deadline),
    )
    .await;
    for (index, read) in plain_at.into_iter().zip(plain).chain(share_at.into_iter().zip(share)) {
        commits[index] = read;
    }
}

fn combine(
    client: &Client,
    candidate: &Candidate,
    description: Reading<Description>,
    commits: Reading<Vec<TopicCommits>>,
    read_at: i64,
) -> GroupFacts {
    let mut group = unread(candidate, Fault::no_such_group(&candidate.name));
    group.coordinator = client.coordinator(&candidate.name);
    group.read_at = read_at;
    let (commits, fault) = commits.map_or_else(|f| (Vec::new(), Some(f)), |all| (all, None));
    let digest = description.as_ref().ok().map(|description| description.digest);
    match description {
        Ok(description) => {
            group.kind = Some(description.kind);
            group.generation = description.generation;
            group.membership = Ok(description.membership);
            group.fault = fault;
        }
        Err(unseen) if unseen.kind() != FaultKind::NotFound => {
            (group.membership, group.fault) = (Err(unseen), fault);
        }
        // Some services keep the commits of a group that they no longer describe.
        Err(_) if !commits.is_empty() => {
            group.kind = Some(GroupKind::Classic);
            group.fault = None;
            group.membership = Ok(Membership {
                state: GroupState::Dead,
                protocol_type: "".into(),
                assignor: None,
                members: [].into(),
                assignment_epoch: None,
            });
        }
        Err(_) => {
            group.kind = None;
            group.fault = fault.or(group.fault);
        }
    }
    GroupFacts { group, commits, digest }
}

/// A group of which nothing could be read.
pub(super) fn unread(candidate: &Candidate, fault: Fault) -> Group {
    Group {
        name: candidate.name.clone(),
        kind: (candidate.kinds.len() == 1).then(|| candidate.kinds[0]),
        coordinator: None,
        membership: Err(fault.clone()),
        generation: None,
        rows: Vec::new(),
        fault: Some(fault),
        read_at: 0,
    }
}
