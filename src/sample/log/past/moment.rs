//! A group's commits as they were at a moment.
//!
//! Compaction removes a key's records oldest first. So a commit that survives from before the
//! moment is certainly the one that held then, and where none survives nothing can be said.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use super::super::fetch::{MIB, Pace};
use super::commits::Commits;
use super::digest::Filter;
use super::scan::{Scan, read_backward};
use super::{damaged, explained, locate, partitions_of_log};
use crate::client::Client;
use crate::model::past::Cut;
use crate::model::{EpochMs, Fault, FaultKind, OFFSETS_TOPIC, Offset, Reading, TopicPartition};

/// Several times what Kafka's defaults leave uncompacted in one partition.
const MAX_BYTES: usize = 1024 * MIB;
const MAX_TIME: Duration = Duration::from_secs(600);

/// A partition with its offset and metadata, `None` if it had no commit, or a fault where the
/// log cannot show which.
pub type CommitAt = (TopicPartition, Reading<Option<(Offset, String)>>);

/// Covers `current`, the partitions that have a commit now, and any whose commit was deleted
/// since `moment`. In the order of the partitions. `--timeout` bounds each fetch, not the whole.
pub async fn commits_at(
    client: &Client,
    group: &str,
    current: &[TopicPartition],
    moment: EpochMs,
) -> Reading<Vec<CommitAt>> {
    let mut pace = Pace::new(client, MAX_BYTES, Instant::now() + MAX_TIME);
    let partition = locate(group, partitions_of_log(client, pace.deadline()).await?)?;
    let scan = Scan::plan(client, &[partition], None, &pace).await.remove(0);
    let mut scans = [scan.without_floor()];
    let filter =
        Filter { groups: [group.into()].into_iter().collect(), keep: 0, moment: Some(moment) };
    let is_enough = |scan: &Scan| {
        scan.digest.ledgers.get(group).map(|ledger| &ledger.commits).is_some_and(|commits| {
            commits.iter().all(|(_, series)| !series.points.is_empty())
                && commits.partitions() > 0
                && current.iter().all(|partition| commits.get(partition).is_some())
        })
    };
    read_backward(&mut scans, &filter, is_enough, &mut pace).await;

    let [mut scan] = scans;
    if let Some(fault) = &scan.fault {
        return Err(explained(fault));
    }
    let ledger = scan.digest.ledgers.remove(group).unwrap_or_default();
    if let Some(error) = &ledger.damage {
        return Err(damaged(group, error));
    }
    let unproven = scan.unread().or(scan.coverage().1).map(unproven);
    Ok(answers(&ledger.commits, current, unproven.as_ref()))
}

fn answers(
    commits: &Commits,
    current: &[TopicPartition],
    unproven: Option<&Fault>,
) -> Vec<CommitAt> {
    let seen = commits.iter().map(|(partition, _)| partition);
    let partitions: BTreeSet<_> = seen.chain(current.iter().cloned()).collect();
    let answer = |partition: TopicPartition| {
        let series = commits.get(&partition);
        let commit =
            match series.and_then(|series| Some((series.points.last()?.1, &series.metadata))) {
                Some((offset, metadata)) => Ok(offset.map(|offset| (offset, metadata.clone()))),
                None => unproven.map_or(Ok(None), |fault| Err(fault.clone())),
            };
        (partition, commit)
    };
    partitions.into_iter().map(answer).collect()
}

fn unproven(cut: Cut) -> Fault {
    let cause = match cut {
        Cut::Compaction => "compaction has removed any commit from before it",
        Cut::Budget | Cut::Horizon => "none was found in the last 1 GiB of the group's partition",
        Cut::Interrupted => "reading it took too long; raise --timeout",
    };
    let message = format!("{OFFSETS_TOPIC} cannot show the commit at that time: {cause}");
    Fault::new(FaultKind::Unavailable, message)
}
