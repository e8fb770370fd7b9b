//! What a command is given: its cluster or recording, and its output.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};

use super::output::{self, Output};
use crate::client::Client;
use crate::config::{self, ConnectionArgs, Settings};
use crate::demo::{Demo, Scenario};
use crate::model::text::group_argument;
use crate::model::{Cluster, Fault, FaultKind, Scope, Snapshot};
use crate::sample::log::AgeLimits;
use crate::sample::recording::Replay;
use crate::sample::{Sampler, Source, Wants, listing};

pub struct Session {
    pub connection: ConnectionArgs,
    pub replay: Option<PathBuf>,
    pub age_limits: AgeLimits,
    pub out: Output,
    demo: Option<Demo>,
    client: Option<Client>,
    said_simulated: bool,
}

impl Session {
    pub(super) fn new(
        connection: ConnectionArgs,
        replay: Option<PathBuf>,
        age_limits: AgeLimits,
        out: Output,
    ) -> Self {
        Self {
            connection,
            replay,
            age_limits,
            out,
            demo: None,
            client: None,
            said_simulated: false,
        }
    }

    /// Starts the simulated cluster under `--demo`.
    pub fn settings(&mut self) -> anyhow::Result<Settings> {
        ensure!(
            self.replay.is_none(),
            "this command needs a live cluster, and cannot take --replay"
        );
        let mut settings = config::resolve(&self.connection)?;
        if self.connection.demo {
            let demo = self.demo.take().map_or_else(|| Demo::start(Scenario::lively()), Ok);
            settings.bootstrap =
                self.demo.insert(demo.context("cannot start the simulated cluster")?).bootstrap();
        }
        Ok(settings)
    }

    /// Connects to nothing yet. Every call gives the same client.
    pub fn client(&mut self) -> anyhow::Result<Client> {
        if let Some(client) = &self.client {
            return Ok(client.clone());
        }
        let client = Client::new(self.settings()?)?;
        Ok(self.client.insert(client).clone())
    }

    /// What `diagnose` and `top` use, and so what a recording holds.
    pub fn wants_everything(&mut self) -> anyhow::Result<Wants> {
        // A recording has what it has, so its settings do not matter.
        let settings = match self.replay {
            Some(_) => Settings::plaintext(Vec::new()),
            None => self.client()?.settings().clone(),
        };
        Ok(Wants { age_limits: self.age_limits, ..Wants::everything(&settings) })
    }

    /// The cluster at an interval, or the recording under `--replay`.
    pub fn source(
        &mut self,
        scope: Scope,
        wants: Wants,
        interval: Duration,
    ) -> anyhow::Result<Source> {
        let wants = Wants { age_limits: self.age_limits, ..wants };
        Ok(match &self.replay {
            Some(path) => {
                let on_damage = |remark| output::remark(format_args!("laggard: {remark}"));
                Source::replay(Replay::open(path, scope, wants, on_damage)?)
            }
            None => Source::live(Sampler::new(self.client()?, scope, wants), interval),
        })
    }

    /// One sample of now, or the last of the recording.
    pub async fn snapshot(&mut self, scope: &Scope, wants: Wants) -> anyhow::Result<Snapshot> {
        let mut source = self.source(scope.clone(), wants, Duration::ZERO)?;
        let snapshot = source.latest().await.context("the recording holds no sample")?;
        self.label(&snapshot.cluster);
        Ok(snapshot)
    }

    /// Says once that the cluster is simulated. A command that streams calls this as it goes.
    pub fn label(&mut self, cluster: &Cluster) {
        if cluster.simulated && !std::mem::replace(&mut self.said_simulated, true) {
            self.out.remark("laggard: this is a simulated cluster");
        }
    }

    pub(super) fn label_if_unsaid(&mut self) {
        if let Some(client) = self.client.clone() {
            self.label(&client.cluster());
        }
    }

    /// Suggests the nearest names for each group that does not exist.
    pub async fn suggest_groups<'a>(&mut self, missing: impl IntoIterator<Item = &'a str>) {
        let mut missing = missing.into_iter().take(5).peekable();
        let Some(client) = self.client.clone().filter(|_| missing.peek().is_some()) else { return };
        // A suggestion is not worth a long wait for a silent broker.
        let deadline = crate::sample::share_of(client.deadline(), 0.1);
        let listing = listing::list(&client, listing::EarlyLists::default(), deadline).await;
        for name in missing {
            let nearest = nearest(name, listing.groups.iter().map(|group| &*group.name));
            if !nearest.is_empty() {
                self.out.remark(format_args!(
                    "laggard: instead of {name:?}, did you mean {}?",
                    nearest.join(" or ")
                ));
            }
        }
    }

    /// Remarks on the faults, with suggestions for mistyped groups.
    pub async fn explain(&mut self, snapshot: &Snapshot, faults: &[Fault]) {
        self.out.remark_faults(faults);
        self.suggest_missing(snapshot).await;
    }

    pub async fn suggest_missing(&mut self, snapshot: &Snapshot) {
        let missing = snapshot.groups.iter().filter(|group| group.is_missing());
        self.suggest_groups(missing.map(|group| &*group.name)).await;
    }
}

/// A pattern that matches nothing is a mistake, not an empty answer.
pub fn unmatched_patterns(scope: &Scope, snapshot: &Snapshot) -> Vec<Fault> {
    let listed = !snapshot.cluster.brokers.is_empty();
    let unmatched = scope
        .patterns
        .iter()
        .filter(|p| listed && !snapshot.groups.iter().any(|g| p.is_match(&g.name)));
    unmatched
        .map(|p| Fault::new(FaultKind::NotFound, format!("no group matches {:?}", p.as_str())))
        .collect()
}

fn nearest<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let wanted = wanted.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let floor = if name.contains(&wanted) { 0.8 } else { 0.0 };
        strsim::jaro_winkler(&name, &wanted).max(floor)
    };
    let mut alike: Vec<_> =
        names.map(|name| (likeness(name), name)).filter(|(score, _)| *score >= 0.8).collect();
    alike.sort_by(|a, b| b.0.total_cmp(&a.0));
    alike.into_iter().take(3).map(|(_, name)| group_argument(name)).collect()
}
