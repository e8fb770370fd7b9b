//! Asks the cluster what these credentials may do, without doing any of it.

use std::collections::BTreeSet;

use crate::client::Client;
use crate::model::{Fault, FaultKind, Group, Name, OFFSETS_TOPIC, Reading, Scope, Snapshot};
use crate::report::doctor::{Grants, Rights};
use crate::report::document::faults_of;
use crate::sample::listing::Candidate;
use crate::sample::{Sampler, Wants, members};
use crate::wire::ErrorCode;
use crate::wire::describe_cluster::DescribeCluster;
use crate::wire::metadata::Operations;
use crate::wire::quota::DescribeClientQuotas;

/// With the faults, other than denials, that left a right unknown.
pub async fn find(client: &Client, scope: Scope) -> (Rights, Vec<Fault>) {
    let named_topics: Vec<Name> = scope.topics.iter().map(|topic| topic.topic.clone()).collect();
    let snapshot = Sampler::new(client.clone(), scope, Wants::default()).sample().await;
    let topics: BTreeSet<&str> = snapshot
        .topics
        .iter()
        .map(|topic| &*topic.name)
        .chain(named_topics.iter().map(|name| &**name))
        .collect();
    let topics: Vec<_> = topics.into_iter().collect();
    let (groups, topics, mut offsets_topic, cluster) = tokio::join!(
        of_groups(client, &snapshot),
        of_topics(client, &topics),
        of_topics(client, &[OFFSETS_TOPIC]),
        of_cluster(client),
    );
    let mut faults = faults_of(&snapshot);
    faults.retain(|fault| fault.kind() != FaultKind::Denied);
    (Rights { groups, topics, offsets_topic: offsets_topic.remove(0), cluster }, faults)
}

async fn of_groups(client: &Client, snapshot: &Snapshot) -> Vec<Grants> {
    let candidates: Vec<_> = snapshot
        .groups
        .iter()
        .map(|group| Candidate::new(group.name.clone(), group.kind))
        .collect();
    let described = members::describe(client, &candidates, true, client.deadline()).await;
    let of_group = |(group, described): (&Group, Reading<members::Description>)| {
        let operations = match described {
            // A group whose commits can be read is hidden only by a topic's ACL.
            Err(fault) if fault.kind() == FaultKind::Denied && group.fault.is_none() => Ok(None),
            other => other.map(|description| description.authorized_operations),
        };
        grants(&group.name, operations)
    };
    snapshot.groups.iter().zip(described).map(of_group).collect()
}

async fn of_topics(client: &Client, names: &[&str]) -> Vec<Grants> {
    let described = client.topics(names, true, client.deadline()).await;
    let operations =
        described.into_iter().map(|topic| topic.map(|topic| topic.authorized_operations));
    names.iter().zip(operations).map(|(name, operations)| grants(name, operations)).collect()
}

/// Without Describe a broker reports no operation, so DescribeConfigs is tried on the quotas.
async fn of_cluster(client: &Client) -> Grants {
    let operations = client.ask_any(client.deadline(), async |connection| {
        connection.send(&DescribeCluster).await?.decode()
    });
    let quotas = client.ask_any(client.deadline(), async |connection| {
        Ok(connection.send(&DescribeClientQuotas).await?.decode()?.map(drop))
    });
    let (operations, quotas) = tokio::join!(operations, quotas);
    Grants {
        describe: operations.ok().flatten().map(Operations::may_describe),
        describe_configs: match quotas {
            Ok(Ok(())) => Some(true),
            Ok(Err(ErrorCode::CLUSTER_AUTHORIZATION_FAILED)) => Some(false),
            _ => None,
        },
        ..Grants::default()
    }
}

fn grants(name: &str, operations: Reading<Option<Operations>>) -> Grants {
    let (describe, operations) = match operations {
        Ok(operations) => (Some(true), operations),
        Err(fault) if fault.kind() == FaultKind::Denied => (Some(false), None),
        // A broker checks the ACL before it looks for the name.
        Err(fault) => ((fault.kind() == FaultKind::NotFound).then_some(true), None),
    };
    // Read and Delete each imply Describe, and no name is of use without it.
    let may = |test: fn(Operations) -> bool| {
        operations.map(test).or(describe.filter(|&allowed| !allowed))
    };
    Grants {
        name: name.into(),
        describe,
        read: may(Operations::may_read),
        delete: may(Operations::may_delete),
        describe_configs: may(Operations::may_describe_configs),
    }
}
