//! The one sampler behind every command and the TUI.

use tokio::time::Instant;

use super::round::{Known, Round};
use super::{Clock, now};
use crate::client::Client;
use crate::config::Settings;
use crate::model::{Isolation, Scope, Snapshot};

/// What a sample holds besides members, commits and the bounds of logs.
#[derive(Clone, Debug, Default)]
pub struct Wants {
    /// Groups and their members, and no rows.
    pub members_only: bool,
    pub isolation: Isolation,
    pub stable_end: bool,
    pub ages: bool,
    pub pasts: bool,
    pub surroundings: bool,
}

impl Wants {
    /// What `diagnose` and `top` use, and so what a recording holds.
    pub fn everything(_: &Settings) -> Self {
        Self { stable_end: true, ages: true, pasts: true, surroundings: true, ..Self::default() }
    }
}

pub struct Sampler {
    client: Client,
    scope: Scope,
    wants: Wants,
    clock: Clock,
    known: Known,
}

impl Sampler {
    pub fn new(client: Client, scope: Scope, wants: Wants) -> Self {
        Self { client, scope, wants, clock: Clock(Instant::now()), known: Known::default() }
    }

    /// Never fails, and ends within the client's timeout: what went wrong is in the snapshot.
    pub async fn sample(&mut self) -> Snapshot {
        let Self { client, scope, wants, clock, known } = self;
        let deadline = client.deadline();
        let round = Round {
            client,
            scope,
            members_only: wants.members_only,
            stable_end: wants.stable_end
                || wants.ages
                || wants.isolation == Isolation::ReadCommitted,
            clock: *clock,
            deadline,
        };
        let mut snapshot = round.run(known).await;
        (snapshot.time, snapshot.clock) = (now(), self.clock.now());
        snapshot.isolation = self.wants.isolation;
        snapshot.cluster = self.client.cluster();
        snapshot
    }
}
