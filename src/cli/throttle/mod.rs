//! `laggard throttle-watch`.

use std::io::Write;
use std::pin::pin;
use std::sync::Arc;

use anyhow::anyhow;
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand, ValueHint};

use super::{Exit, Format, GroupArgs, Session, StreamArgs, interruption, unmatched_patterns};
use crate::analysis::history::History;
use crate::analysis::quotas::{Basis, Quotas};
use crate::model::text::{instant, time_of_day};
use crate::model::{Fault, FaultKind, Scope, Snapshot};
use crate::report::document::{Document, age_faults_of, distinct, faults_of};
use crate::report::throttle::{
    ThrottleReport, candidates_in_words, own_throttle_in_words, ranked, table,
};
use crate::sample::Wants;
use crate::sample::throttling::{ThrottlingOptions, check_metrics_url};

const EXAMPLES: &str = "\
Without metrics, a verdict takes about 20 s of watching.

Examples:
  laggard -b kafka-1:9092 throttle-watch billing --user svc-billing
  laggard -b kafka-1:9092 throttle-watch --metrics-url 'http://{host}:9404/metrics'
  laggard -b kafka-1:9092 throttle-watch --client-id importer --probe";

#[derive(Subcommand)]
pub enum Command {
    ThrottleWatch(ThrottleArgs),
}

/// Show whether a quota slows a group or client, on which broker, and by how much
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct ThrottleArgs {
    #[command(flatten)]
    groups: GroupArgs,
    /// The principal that the clients log in as, which Kafka does not tell
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    user: Option<String>,
    /// Only this client id, which may also be a producer's; repeatable
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    client_id: Vec<String>,
    /// A broker's or client's Prometheus page; {host} stands for each broker's host; repeatable
    #[arg(long, value_name = "[BROKER=]URL", value_hint = ValueHint::Url)]
    metrics_url: Vec<String>,
    /// Send empty requests under --client-id; a throttled reply is evidence, and zero is not
    #[arg(long, requires = "client_id")]
    probe: bool,
    #[command(flatten)]
    stream: StreamArgs,
}

impl Command {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let Self::ThrottleWatch(args) = self;
        args.run(session).await
    }
}

impl ThrottleArgs {
    async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        session.out.require(&[Format::Table, Format::Json, Format::Csv])?;
        let scope = self.groups.scope();
        let wants = Wants {
            ages: true,
            // Past commits shorten the watch, but for a whole cluster they are much to read.
            pasts: !scope.is_all_groups(),
            throttling: Some(self.options(session)?),
            ..Wants::default()
        };
        let mut source = session.source(scope.clone(), wants, self.stream.interval)?;
        let mut interrupted = pin!(interruption()?);
        let (mut history, mut said, mut exit) =
            (History::default(), Vec::new(), Exit::CouldNotTell);
        for number in 0..self.stream.count.unwrap_or(u64::MAX) {
            let sample = tokio::select! {
                () = &mut interrupted => None,
                sample = source.next() => sample,
            };
            let Some(snapshot) = sample.map(Arc::new) else { break };
            session.label(&snapshot.cluster);
            history.push(snapshot.clone());
            let quotas = Quotas::of(&history, !scope.groups.is_empty());
            let faults = faults(&snapshot, &scope, &quotas);
            self.print(session, &snapshot, &quotas, &faults, number == 0)?;
            session.out.remark_new_faults(&faults);
            let hints = hints(&snapshot, &scope, &quotas, &faults);
            for hint in hints.iter().filter(|&hint| !said.contains(hint)) {
                session.out.remark(format_args!("laggard: {hint}"));
            }
            said = hints;
            if number == 0 || !faults.is_empty() {
                exit = Exit::of_faults(&faults);
            }
            if session.out.is_closed() {
                break;
            }
        }
        Ok(exit)
    }

    fn options(&self, session: &mut Session) -> anyhow::Result<ThrottlingOptions> {
        for url in &self.metrics_url {
            check_metrics_url(url).map_err(|cause| anyhow!("cannot use --metrics-url: {cause}"))?;
        }
        // A recording can answer neither a probe nor a URL, and asking for the client says so.
        let is_live = session.replay.is_none() || self.probe || !self.metrics_url.is_empty();
        let client = is_live.then(|| session.client()).transpose()?;
        let of_context = client.map(|it| it.settings().metrics_urls.clone()).unwrap_or_default();
        let user = self.user.as_deref().map(|user| user.strip_prefix("User:").unwrap_or(user));
        Ok(ThrottlingOptions {
            user: user.map(Into::into),
            client_ids: self.client_id.iter().map(|id| id.as_str().into()).collect(),
            metrics_urls: if self.metrics_url.is_empty() {
                of_context
            } else {
                self.metrics_url.clone()
            },
            probe: self.probe,
        })
    }

    fn print(
        &self,
        session: &mut Session,
        snapshot: &Snapshot,
        quotas: &Quotas,
        faults: &[Fault],
        is_first: bool,
    ) -> anyhow::Result<()> {
        let (out, time, rows) = (&mut session.out, instant(snapshot.time), ranked(quotas));
        match out.format {
            Format::Json => {
                let body = ThrottleReport::new(quotas, &snapshot.cluster);
                out.json_line(&Document::new(&snapshot.cluster, snapshot.time, faults, body))?;
            }
            Format::Csv => {
                table(&time, self.probe).write_csv(&mut out.data, rows.into_iter(), is_first)?
            }
            _ if rows.is_empty() => {}
            _ => {
                let gap = if is_first { "" } else { "\n" };
                writeln!(out.data, "{gap}{}", time_of_day(snapshot.time))?;
                out.table(&table(&time, self.probe), rows.iter().copied())?;
            }
        }
        if let Some(words) = own_throttle_in_words(&snapshot.cluster) {
            out.remark(format_args!("laggard: {words}"));
        }
        Ok(out.data.flush()?)
    }
}

fn faults(snapshot: &Snapshot, scope: &Scope, quotas: &Quotas) -> Vec<Fault> {
    let of_throttling = match &snapshot.throttling {
        Some(throttling) => throttling.faults().cloned().collect(),
        None if snapshot.cluster.brokers.is_empty() => Vec::new(),
        None => vec![Fault::new(FaultKind::NotFound, "this sample holds no quotas")],
    };
    let needs_sizes = quotas.iter().any(|usage| usage.basis == Basis::SizesUnknown);
    let of_sizes = if needs_sizes { age_faults_of(&snapshot.groups) } else { Vec::new() };
    let all = [faults_of(snapshot), unmatched_patterns(scope, snapshot), of_throttling, of_sizes];
    let mut all = distinct(all.concat());
    // An unreachable cluster is one fault, not one for each thing that it hides.
    all.truncate(if snapshot.cluster.brokers.is_empty() { 1 } else { usize::MAX });
    all
}

/// Why rows are missing or in doubt. Each is said once, while it lasts.
fn hints(snapshot: &Snapshot, scope: &Scope, quotas: &Quotas, faults: &[Fault]) -> Vec<String> {
    let mut hints = Vec::from_iter(candidates_in_words(quotas));
    for (index, group) in snapshot.groups.iter().enumerate() {
        if scope.groups.contains(&group.name)
            && quotas.of_group(index).is_empty()
            && group.faults().next().is_none()
        {
            let why = match group.members() {
                [] => "has no members; if it uses assign(), give its --client-id",
                _ => "has no member in scope that owns a partition",
            };
            hints.push(format!("group {:?} {why}", group.name));
        }
    }
    if quotas.iter().any(|usage| usage.broker.is_none() && usage.basis == Basis::BrokerMetrics) {
        hints.push(
            "a metrics page does not say which broker it is; write --metrics-url ID=URL".into(),
        );
    }
    if hints.is_empty() && faults.is_empty() && quotas.iter().next().is_none() {
        hints.push("no listed quota applies to a member of any group in scope".into());
    }
    hints
}
