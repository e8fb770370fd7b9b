//! `laggard top`.

use std::env;
use std::io::{IsTerminal, stderr, stdin, stdout};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::{Args, Subcommand};

use super::{
    Exit, Format, GroupArgs, IsolationArg, Session, TopicArgs, interruption, parse_interval,
};
use crate::client::Client;
use crate::config::{self, ConnectionArgs};
use crate::sample::Wants;
use crate::sample::log::AgeLimits;
use crate::sample::throttling::check_metrics_url;
use crate::tui::{self, Cluster, Feed, Look, Origin, Recording};

const EXAMPLES: &str = "\
It never writes to the cluster. Press ? inside for the keys, and q to leave.

Examples:
  laggard --demo top
  laggard -b kafka-1:9092 top --match '^billing' --interval 1s
  laggard top --replay incident.lag";

#[derive(Subcommand)]
pub enum Command {
    /// Watch lag, generations and throttling on one live screen
    #[command(after_help = EXAMPLES)]
    Top(TopArgs),
}

#[derive(Args, Clone)]
pub struct TopArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
    /// The time between samples; + and - change it
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = parse_interval)]
    interval: Duration,
    /// Which end lag is measured to
    #[arg(long, value_name = "LEVEL", default_value = "read-uncommitted")]
    isolation: IsolationArg,
    /// The principal that the consumers log in as, which decides their quota
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// A Prometheus page with throttle times, as for throttle-watch; repeatable
    #[arg(long = "metrics-url", value_name = "[BROKER=]URL")]
    metrics_urls: Vec<String>,
    /// Draw with ASCII only [default: in a locale that is not UTF-8]
    #[arg(long)]
    ascii: bool,
}

impl Command {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let Self::Top(args) = self;
        let instead = "for a pipe or a file, use `laggard lag --watch`";
        ensure!(session.out.format == Format::Table, "top has no other output format; {instead}");
        let is_dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
        ensure!(
            stdin().is_terminal() && stdout().is_terminal() && !is_dumb,
            "top needs a terminal; {instead}"
        );
        ensure!(
            !(session.connection.verbose && stderr().is_terminal()),
            "--verbose would write over the screen; send it to a file with 2>top.log"
        );
        for url in &args.metrics_urls {
            check_metrics_url(url).map_err(|cause| anyhow!("cannot use --metrics-url: {cause}"))?;
        }
        let (interval, look) = (args.interval, args.look());
        let feed = args.feed(session)?;
        tui::run(feed, interval, look, interruption()?).await.context("cannot use the terminal")?;
        Ok(Exit::Done)
    }
}

impl TopArgs {
    fn look(&self) -> Look {
        let set = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set);
        let is_utf8 = |locale: String| locale.to_lowercase().replace('-', "").contains("utf8");
        Look {
            ascii: self.ascii || !locale.is_none_or(is_utf8),
            no_color: set("NO_COLOR").is_some(),
        }
    }

    fn feed(self, session: &mut Session) -> anyhow::Result<Feed> {
        let scope = self.topics.narrow(self.groups.scope());
        if let Some(path) = session.replay.clone() {
            let origin = Origin {
                label: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                is_replay: true,
                ..Origin::default()
            };
            let wants = Wants { isolation: self.isolation.into(), ..session.wants_everything()? };
            return Ok(Feed::Replay(Box::new(Recording::open(origin.into(), path, scope, wants)?)));
        }
        let (limits, timeout) = (session.age_limits, session.connection.timeout);
        let first = self.cluster(session.client()?, &session.connection, limits);
        // What was given for the first cluster, credentials above all, is not sent to another.
        let general = Self { user: None, metrics_urls: Vec::new(), ..self };
        let connect = Box::new(move |name: &str| {
            let context = Some(name.to_owned());
            let connection = ConnectionArgs { context, timeout, ..ConnectionArgs::default() };
            Ok(general.cluster(Client::new(config::resolve(&connection)?)?, &connection, limits))
        });
        Ok(Feed::Live { first: Box::new(first), scope, connect })
    }

    fn cluster(
        &self,
        client: Client,
        connection: &ConnectionArgs,
        age_limits: AgeLimits,
    ) -> Cluster {
        let settings = client.settings();
        let mut wants =
            Wants { age_limits, isolation: self.isolation.into(), ..Wants::everything(settings) };
        if let Some(throttling) = &mut wants.throttling {
            throttling.user =
                self.user.as_deref().map(|it| it.strip_prefix("User:").unwrap_or(it).into());
            if !self.metrics_urls.is_empty() {
                throttling.metrics_urls.clone_from(&self.metrics_urls);
            }
        }
        let origin = Arc::new(Origin {
            label: settings.label.clone(),
            address: settings.bootstrap.first().map(ToString::to_string).unwrap_or_default(),
            options: connection.for_shell(),
            is_replay: false,
        });
        Cluster { origin, client, wants }
    }
}
