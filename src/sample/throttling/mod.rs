//! Reads quotas, metrics pages and probes. A fault in one costs only its own values.

mod metrics;
mod probe;
mod scrape;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join3;
use tokio::time::Instant;

pub use self::metrics::Page;
use self::probe::Prober;
use self::scrape::Scraper;
pub use self::scrape::check_metrics_url;
use crate::client::{Client, Connection};
use crate::config::Settings;
use crate::model::throttling::{Party, Quota, QuotaKind, Throttling};
use crate::model::{Fault, FaultKind, Name, Reading};
use crate::wire::ErrorCode;
use crate::wire::quota::{DescribeClientQuotas, QuotaEntry};

const QUOTAS_BELIEVED_FOR: Duration = Duration::from_secs(10);

/// Has no derived `Debug`, since a URL may hold a password.
#[derive(Clone, Default)]
pub struct ThrottlingOptions {
    pub user: Option<Name>,
    pub client_ids: Vec<Name>,
    /// Each is `URL` or `BROKER_ID=URL`. `{host}` in a URL stands for each broker's host.
    pub metrics_urls: Vec<String>,
    /// Send empty requests under each of `client_ids`.
    pub probe: bool,
}

pub struct ThrottlingReader {
    options: ThrottlingOptions,
    quotas: Option<(Instant, Reading<Arc<[Quota]>>)>,
    scraper: Scraper,
    prober: Prober,
}

impl ThrottlingOptions {
    /// Quotas, and the metrics pages of the context.
    pub fn of(settings: &Settings) -> Self {
        Self { metrics_urls: settings.metrics_urls.clone(), ..Self::default() }
    }
}

impl std::fmt::Debug for ThrottlingOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ThrottlingOptions").finish_non_exhaustive()
    }
}

impl ThrottlingReader {
    pub fn new(options: ThrottlingOptions) -> Self {
        Self { options, quotas: None, scraper: Scraper::default(), prober: Prober::default() }
    }

    /// Needs nothing from the round, so it can run beside it.
    pub async fn sample(&mut self, client: &Client, deadline: Instant) -> Arc<Throttling> {
        let Self { options, quotas: cached, scraper, prober } = self;
        let ThrottlingOptions { user, client_ids, metrics_urls, probe } = &*options;
        // Probes and URLs need the brokers. The round reports a cluster that cannot be reached.
        let discovered = client.discover(deadline).await;
        let quotas = async {
            discovered?;
            match cached.as_ref().filter(|(read, _)| read.elapsed() < QUOTAS_BELIEVED_FOR) {
                Some((_, quotas)) => quotas.clone(),
                None => {
                    let quotas = describe(client, deadline).await;
                    *cached = is_lasting(&quotas).then(|| (Instant::now(), quotas.clone()));
                    quotas
                }
            }
        };
        let scraped = scraper.read(client, metrics_urls, deadline);
        let probed = prober.read(client, if *probe { client_ids } else { &[] }, deadline);
        let (quotas, (measurements, mut unread), (probes, unprobed)) =
            join3(quotas, scraped, probed).await;
        unread.extend(unprobed);
        let (user, client_ids) = (user.clone(), client_ids.clone());
        Arc::new(Throttling { user, client_ids, quotas, measurements, probes, unread })
    }
}

fn is_lasting<T>(reading: &Reading<T>) -> bool {
    let kind = reading.as_ref().err().map(|fault| fault.kind());
    matches!(kind, None | Some(FaultKind::Denied | FaultKind::Unsupported))
}

async fn describe(client: &Client, deadline: Instant) -> Reading<Arc<[Quota]>> {
    let ask = async |connection: &Connection| {
        let reply = connection.send(&DescribeClientQuotas).await?;
        Ok(reply.decode()?.map(|entries| entries.iter().flat_map(quotas_of).collect::<Vec<_>>()))
    };
    let refused = |code| match code {
        ErrorCode::CLUSTER_AUTHORIZATION_FAILED => {
            Fault::new(FaultKind::Denied, "denied; it needs DescribeConfigs on the cluster")
        }
        code => Fault::new(FaultKind::Rejected, format!("the broker answered {code}")),
    };
    let answer = client.ask_any(deadline, ask).await.and_then(|answer| answer.map_err(refused));
    let mut quotas =
        answer.map_err(|fault| fault.reworded(format!("cannot read the quotas: {fault}")))?;
    quotas.sort_by(|a, b| a.key().cmp(&b.key()));
    Ok(quotas.into())
}

/// Quotas on IP addresses and on controller mutations slow no consumer, and are left out.
fn quotas_of(entry: &QuotaEntry<'_>) -> Vec<Quota> {
    let party = |wanted: &str| {
        let (_, name) = entry.entity.iter().find(|(kind, _)| *kind == wanted)?;
        Some(name.map_or(Party::Default, |name| Party::Named(name.into())))
    };
    let (user, client_id) = (party("user"), party("client-id"));
    let is_understood = user.iter().chain(&client_id).count() == entry.entity.len().max(1);
    let quotas = entry.values.iter().filter_map(|&(key, limit)| {
        let kind = QuotaKind::ALL.into_iter().find(|kind| kind.config_key() == key)?;
        let quota = Quota { kind, user: user.clone(), client_id: client_id.clone(), limit };
        (is_understood && limit.is_finite() && limit > 0.0).then_some(quota)
    });
    quotas.collect()
}
