//! `laggard doctor`: the connection step by step, then what these credentials may do.

mod rights;

use clap::Args;
use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};

use crate::cli::{Exit, Format, GroupArgs, Session, TopicArgs};
use crate::client::{Client, Connection};
use crate::model::{BrokerId, Fault, FaultKind};
use crate::report::doctor::{Checkup, Path, StepResult};
use crate::report::document::{Document, distinct};
use crate::sample::now;

const EXAMPLES: &str = "\
It writes nothing. It exits 3 if a step fails; a missing ACL alone is not a failure.

Examples:
  laggard -b kafka-1:9093 --command-config client.properties doctor
  laggard --context prod doctor billing --topic payments    the rights on these alone";

/// Check the connection step by step, and list what these credentials allow
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct DoctorArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
}

impl DoctorArgs {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        session.out.require(&[Format::Table, Format::Json])?;
        let client = session.client()?;
        let deadline = client.deadline();
        let seeds = client.seeds();
        let mut walks =
            join_all(seeds.iter().map(|seed| walk(&client, seed, None, deadline))).await;
        let (mut features, mut faults) = (Vec::new(), Vec::new());
        if walks.iter().any(|(_, fault)| fault.is_none()) {
            // The first bootstrap address that works has answered already.
            faults.extend(client.discover(client.deadline()).await.err());
            walks.extend(walk_brokers(&client).await);
            let (rights, unread) =
                rights::find(&client, self.topics.narrow(self.groups.scope())).await;
            features = rights.features(client.settings().read_only);
            faults.extend(unread);
        }
        let (paths, failures): (Vec<_>, Vec<_>) = walks.into_iter().unzip();
        let failed: Vec<_> = failures.iter().flatten().filter_map(Fault::broker).collect();
        faults.retain(|fault| fault.broker().is_none_or(|broker| !failed.contains(&broker)));
        let faults = distinct(failures.into_iter().flatten().chain(faults));

        let checkup = Checkup { settings: client.settings().provenance.clone(), paths, features };
        let (cluster, out) = (client.cluster(), &mut session.out);
        match out.format {
            Format::Json => out.json(&Document::new(&cluster, now(), &faults, checkup))?,
            _ => checkup.write(&mut out.data, &cluster, out.layout)?,
        }
        out.remark_faults(&faults);
        Ok(if faults.is_empty() { Exit::Done } else { Exit::CouldNotTell })
    }
}

async fn walk_brokers(client: &Client) -> Vec<(Path, Option<Fault>)> {
    let deadline = client.deadline();
    let connections =
        client.brokers().into_iter().map(|(id, address)| (id, client.connection_to(&address)));
    join_all(
        connections
            .map(async |(id, connection)| walk(client, &connection, Some(id), deadline).await),
    )
    .await
}

async fn walk(
    client: &Client,
    connection: &Connection,
    broker: Option<BrokerId>,
    deadline: Instant,
) -> (Path, Option<Fault>) {
    let progress = connection.progress();
    let outcome = timeout_at(deadline, connection.ready()).await.unwrap_or_else(|_| {
        let cause =
            format!("did not answer within --timeout{}", client.stuck_in(connection.address()));
        Err(progress.fault(FaultKind::TimedOut, cause))
    });
    let fault = outcome.err().map(|fault| match broker {
        Some(id) => client.with_route_advice(fault, id).at(id),
        None => fault,
    });
    let steps = progress.steps().into_iter().map(|step| StepResult {
        step: step.stage.to_string(),
        ok: step.outcome.is_some(),
        took_ms: step.outcome.as_ref().map(|(took, _)| took.as_millis() as i64),
        detail: step
            .outcome
            .map_or_else(|| fault.iter().map(Fault::message).collect(), |(_, finding)| finding),
    });
    let (address, dialled) = (progress.advertised.to_string(), progress.dialled.to_string());
    (Path { broker, address, dialled, ok: fault.is_none(), steps: steps.collect() }, fault)
}
