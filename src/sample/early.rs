//! The bounds of logs, asked of every broker before it is known which leads what.
//!
//! That saves the round trip for the leaders. A broker refuses the partitions that it does not
//! lead, and counts each as an error, so it is done only where the wait is long and the waste small.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use super::Clock;
use super::groups::GroupFacts;
use crate::client::{Client, Connection, Pending};
use crate::model::{Address, ClockMs, Name};
use crate::wire::list_offsets::{ListOffsets, Position};

/// What the four round trips up to the commits must have taken.
const SLOW: Duration = Duration::from_millis(60);
const MOST_BROKERS: usize = 6;
const MOST_PARTITIONS: usize = 500;

pub(super) struct EarlyBounds<'a> {
    partitions: &'a [(&'a str, i32)],
    pub asked_at: ClockMs,
    pending: RefCell<Vec<(Address, Position, Pending<ListOffsets<'a>>)>>,
}

/// The partitions that the groups have committed or are assigned, in order, if it pays to ask early.
pub(super) fn candidates(
    client: &Client,
    facts: &[GroupFacts],
    waited: Duration,
) -> Vec<(Name, i32)> {
    if waited < SLOW || client.brokers().len() > MOST_BROKERS {
        return Vec::new();
    }
    let committed = facts.iter().flat_map(|it| &it.commits).flat_map(|of| {
        of.partitions.iter().map(|committed| (of.topic.clone(), committed.partition))
    });
    let members = facts.iter().flat_map(|it| it.group.members());
    let assigned = (members.flat_map(|member| member.assignment.iter().flatten()))
        .flat_map(|of| of.partitions.iter().map(|&partition| (of.topic.clone(), partition)));
    let mut partitions = BTreeSet::new();
    for partition in committed.chain(assigned) {
        partitions.insert(partition);
        if partitions.len() > MOST_PARTITIONS {
            return Vec::new();
        }
    }
    partitions.into_iter().collect()
}

impl<'a> EarlyBounds<'a> {
    /// The end is asked for last, so that no other bound passes it.
    pub fn start(
        client: &Client,
        partitions: &'a [(&'a str, i32)],
        stable_end: bool,
        clock: Clock,
    ) -> Option<Self> {
        partitions.first()?;
        let positions =
            [Some(Position::Start), stable_end.then_some(Position::StableEnd), Some(Position::End)];
        let (asked_at, mut pending) = (clock.now(), Vec::new());
        for connection in client.connect_ahead() {
            for position in positions.iter().flatten().copied() {
                let sent = connection.start(&ListOffsets { partitions, position })?;
                pending.push((connection.address().clone(), position, sent));
            }
        }
        Some(Self { partitions, asked_at, pending: pending.into() })
    }

    pub fn covers(&self, partitions: &[(&str, i32)]) -> bool {
        partitions.iter().all(|key| self.partitions.binary_search(key).is_ok())
    }

    /// Only once, so that a retry asks afresh.
    pub fn take(
        &self,
        connection: &Connection,
        wanted: Position,
    ) -> Option<Pending<ListOffsets<'a>>> {
        let mut pending = self.pending.borrow_mut();
        let is_wanted = |(address, position, _): &(Address, Position, _)| {
            address == connection.address() && *position == wanted
        };
        let index = pending.iter().position(is_wanted)?;
        Some(pending.swap_remove(index).2)
    }
}
