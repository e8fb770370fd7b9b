//! The one sampler behind every command and the TUI.

use futures_util::future::{OptionFuture, join};
use tokio::time::Instant;

use super::log::{AgeLimits, AgeReader, Depth, PastReader};
use super::round::{Known, Round};
use super::surroundings::SurroundingsReader;
use super::throttling::{ThrottlingOptions, ThrottlingReader};
use super::{Clock, now, share_of};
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
    /// Rows that lag by no more than this need no age.
    pub ages_above_lag: i64,
    pub age_limits: AgeLimits,
    pub pasts: bool,
    pub depth: Depth,
    pub surroundings: bool,
    pub throttling: Option<ThrottlingOptions>,
}

pub struct Sampler {
    client: Client,
    scope: Scope,
    wants: Wants,
    clock: Clock,
    known: Known,
    ages: AgeReader,
    pasts: PastReader,
    surroundings: SurroundingsReader,
    throttling: Option<ThrottlingReader>,
}

impl Wants {
    /// What `diagnose` and `top` use, and so what a recording holds.
    pub fn everything(settings: &Settings) -> Self {
        let throttling = Some(ThrottlingOptions::of(settings));
        Self {
            stable_end: true,
            ages: true,
            pasts: true,
            surroundings: true,
            throttling,
            ..Self::default()
        }
    }

    fn has_extras(&self) -> bool {
        self.ages || self.pasts || self.surroundings
    }
}

impl Sampler {
    pub fn new(client: Client, scope: Scope, wants: Wants) -> Self {
        Self {
            client,
            scope,
            clock: Clock(Instant::now()),
            known: Known::default(),
            ages: AgeReader::new(wants.age_limits, wants.ages_above_lag),
            pasts: PastReader::new(wants.depth),
            surroundings: SurroundingsReader::default(),
            throttling: wants.throttling.clone().map(ThrottlingReader::new),
            wants,
        }
    }

    /// Never fails, and ends within the client's timeout: what went wrong is in the snapshot.
    pub async fn sample(&mut self) -> Snapshot {
        let Self { client, scope, wants, clock, known, throttling, .. } = self;
        let deadline = client.deadline();
        let round = Round {
            client,
            scope,
            members_only: wants.members_only,
            stable_end: wants.stable_end
                || wants.ages
                || wants.isolation == Isolation::ReadCommitted,
            clock: *clock,
            deadline: share_of(deadline, if wants.has_extras() { 0.8 } else { 1.0 }),
        };
        let facts = async { (round.run(known).await, now(), clock.now()) };
        let throttling =
            throttling.as_mut().map(|reader| reader.sample(client, share_of(deadline, 0.5)));
        let ((snapshot, time, clock), throttling) =
            join(facts, OptionFuture::from(throttling)).await;
        let mut snapshot = Snapshot { time, clock, throttling, ..snapshot };
        snapshot.isolation = wants.isolation;
        snapshot.cluster = client.cluster();
        if client.is_discovered() {
            self.add_extras(&mut snapshot, deadline).await;
        }
        snapshot
    }

    /// Each leaves time to those after it, and a fault in one costs only its own values.
    async fn add_extras(&mut self, snapshot: &mut Snapshot, deadline: Instant) {
        let Self { client, wants, .. } = self;
        if wants.ages {
            self.ages
                .read(client, snapshot, share_of(deadline, if wants.pasts { 0.5 } else { 1.0 }))
                .await;
        }
        if wants.surroundings {
            self.surroundings.read(client, snapshot, share_of(deadline, 0.3)).await;
        }
        if wants.pasts {
            self.pasts.read(client, snapshot, deadline).await;
        }
    }
}
