//! `laggard cross-check`.

use std::time::Duration;

use clap::Args;

use crate::cli::{Exit, Format, GroupArgs, Session, unmatched_patterns};
use crate::client::transport::bearer_token;
use crate::config::Settings;
use crate::crosscheck::{Comparison, Facts, Librdkafka, Token};
use crate::model::{Fault, FaultKind, Snapshot};
use crate::report::cross_check::CrossCheckBody;
use crate::report::document::{Document, distinct};
use crate::sample::Wants;

/// The pauses before each further look at a difference. They are uneven, so that something which
/// happens at a fixed interval cannot fall into every look.
const PAUSES_MS: [u64; 3] = [70, 230, 530];

const EXAMPLES: &str = "\
Examples:
  laggard -b kafka-1:9092 cross-check
  laggard -b kafka-1:9092 cross-check billing -o json | jq .differences";

/// Read the same groups, members, commits and ends through librdkafka, and compare
///
/// It reads through laggard, then librdkafka, then laggard again, so an offset that moves meanwhile
/// is no difference. Exits 1 on a difference that shows four times in a row, and 3 if a fault kept
/// something from being compared.
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct CrossCheckArgs {
    #[command(flatten)]
    groups: GroupArgs,
}

impl CrossCheckArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        session.out.require(&[Format::Table, Format::Json])?;
        let scope = self.groups.scope();
        let wants = Wants { stable_end: true, ..Wants::default() };
        let client = session.client()?;
        let snapshot = session.snapshot(&scope, wants.clone()).await?;
        let first = Facts::of(&snapshot);
        let comparison = if snapshot.cluster.brokers.is_empty() {
            Comparison::new(&first, &first, &first)
        } else {
            let librdkafka = librdkafka(client.settings(), &first)?;
            let mut ours =
                async || anyhow::Ok(Facts::of(&session.snapshot(&scope, wants.clone()).await?));
            let theirs = librdkafka.read(&scope, &first);
            let mut comparison = Comparison::new(&first, &theirs, &ours().await?);
            for pause in PAUSES_MS {
                if comparison.is_in_doubt() {
                    tokio::time::sleep(Duration::from_millis(pause)).await;
                    let before = ours().await?;
                    let theirs = librdkafka.read(&scope, &before);
                    comparison.confirm(Comparison::new(&before, &theirs, &ours().await?));
                }
            }
            comparison
        };

        let faults = distinct(
            gaps(&snapshot, &comparison).into_iter().chain(unmatched_patterns(&scope, &snapshot)),
        );
        let body = CrossCheckBody::new(
            Librdkafka::version(),
            &comparison,
            first.blind_spots(),
            faults.is_empty(),
        );
        let exit = if body.differences.is_empty() { Exit::of_faults(&faults) } else { Exit::No };
        let out = &mut session.out;
        match out.format {
            Format::Json => {
                out.json(&Document::new(&snapshot.cluster, snapshot.time, &faults, body))?
            }
            _ if snapshot.cluster.brokers.is_empty() => {}
            _ => body.write(&mut out.data, out.layout)?,
        }
        session.explain(&snapshot, &faults).await;
        Ok(exit)
    }
}

fn librdkafka(settings: &Settings, ours: &Facts) -> anyhow::Result<Librdkafka> {
    let token = bearer_token(settings)?;
    let token = token.as_ref().map(|token| Token {
        value: token.value.expose(),
        expires_at: token.expires_at,
        extensions: &token.extensions,
    });
    Ok(Librdkafka::new(settings, token, ours.saw_a_group())?)
}

/// Why something that was asked about was not compared.
fn gaps(snapshot: &Snapshot, comparison: &Comparison) -> Vec<Fault> {
    let missing = snapshot.groups.iter().filter(|group| group.is_missing());
    let missing = missing.map(|group| Fault::no_such_group(&group.name));
    let restless = comparison.restless().map(|subject| {
        let of =
            subject.group.as_ref().map_or("a log".to_owned(), |group| format!("group {group:?}"));
        let message =
            format!("cannot compare the {} of {of}: it keeps changing; try again", subject.fact);
        Fault::new(FaultKind::Unavailable, message)
    });
    let nothing = (comparison.tallies().is_empty() && comparison.faults.is_empty())
        .then(|| Fault::new(FaultKind::NotFound, "there is nothing that both clients can see"));
    let faults = snapshot.faults.iter().chain(&comparison.faults).cloned();
    faults.chain(missing).chain(restless).chain(nothing).collect()
}
