//! Quotas, usage and throttle time, as a table and as JSON.

use schemars::JsonSchema;
use serde::Serialize;

use super::table::{Cell, Column, Table, Tone};
use crate::analysis::quotas::{Basis, Evidence, Quotas, Usage};
use crate::model::text::duration;
use crate::model::throttling::{Quota, QuotaKind};
use crate::model::{BrokerId, Cluster, Name};

/// Further names in a cell or a remark are counted. JSON has more.
const MOST_NAMES: usize = 3;
/// Keeps the output linear when thousands of groups share one bucket.
const MOST_SHARERS: usize = 100;

#[derive(Serialize, JsonSchema)]
pub struct ThrottleReport<'a> {
    pub rows: Vec<ThrottleRow<'a>>,
    /// Quotas of named users that could apply. `--user` settles it.
    pub candidates: Vec<Candidate>,
    /// The throttle time in the replies to laggard itself. It says nothing of other clients.
    pub own_throttle: Vec<OwnThrottle>,
}

#[derive(Serialize, JsonSchema)]
pub struct ThrottleRow<'a> {
    pub group: Option<&'a str>,
    /// Null for a client's own mean over all brokers, and for the page of an unknown broker.
    pub broker: Option<BrokerId>,
    pub kind: QuotaKind,
    /// Null when the row has several, or none.
    pub client_id: Option<&'a str>,
    pub client_ids: &'a [Name],
    /// The bucket's user, if it has one and the name is known.
    pub user: Option<&'a str>,
    /// Whom the quota is set on.
    pub quota: Option<String>,
    /// Otherwise another quota may apply instead, depending on who the user is.
    pub certain: bool,
    /// Whom the broker counts together.
    pub bucket: String,
    /// Up to 100 other watched groups in the bucket.
    pub shared_with: Vec<&'a str>,
    pub limit: Option<f64>,
    pub rate: Option<f64>,
    /// Of `limit` and `rate`.
    pub unit: &'static str,
    /// The rate is the broker's own figure, and no estimate.
    pub rate_exact: bool,
    pub throttle_ms: Option<f64>,
    /// Zero proves nothing.
    pub probe_ms: Option<i32>,
    pub evidence: Evidence,
    pub basis: Basis,
    /// True when measured or suspected, and false only when measured.
    pub throttled: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Candidate {
    pub kind: QuotaKind,
    pub quota: String,
    pub limit: f64,
    pub unit: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct OwnThrottle {
    pub broker: BrokerId,
    pub throttle_ms: i32,
}

impl<'a> ThrottleReport<'a> {
    pub fn new(quotas: &'a Quotas, cluster: &Cluster) -> Self {
        let candidate = |quota: &Quota| {
            let Quota { kind, limit, .. } = *quota;
            Candidate { kind, quota: quota.to_string(), limit, unit: unit(kind) }
        };
        let answering = cluster.brokers.iter().filter(|broker| broker.fault.is_none());
        let own =
            answering.map(|it| OwnThrottle { broker: it.id, throttle_ms: it.own_throttle_ms });
        Self {
            rows: ranked(quotas).into_iter().map(ThrottleRow::new).collect(),
            candidates: quotas.candidates.iter().map(candidate).collect(),
            own_throttle: own.collect(),
        }
    }
}

impl<'a> ThrottleRow<'a> {
    fn new(usage: &'a Usage) -> Self {
        Self {
            group: usage.group.as_deref(),
            broker: usage.broker,
            kind: usage.kind,
            client_id: usage
                .client_ids
                .first()
                .filter(|_| usage.client_ids.len() == 1)
                .map(|id| &**id),
            client_ids: &usage.client_ids,
            user: usage.bucket.user_name().map(|name| &**name),
            quota: usage.quota.as_ref().map(Quota::to_string),
            certain: usage.certain,
            bucket: usage.bucket.to_string(),
            shared_with: other_sharers(usage).take(MOST_SHARERS).collect(),
            limit: usage.quota.as_ref().map(|quota| quota.limit),
            rate: usage.rate.map(|rate| rate.value),
            unit: unit(usage.kind),
            rate_exact: usage.rate.is_some_and(|rate| rate.exact),
            throttle_ms: usage.throttle_ms,
            probe_ms: usage.probe_ms,
            evidence: usage.evidence(),
            basis: usage.basis,
            throttled: usage.throttled(),
        }
    }
}

fn unit(kind: QuotaKind) -> &'static str {
    if kind == QuotaKind::Request { "percent" } else { "bytes_per_second" }
}

fn other_sharers(usage: &Usage) -> impl Iterator<Item = &str> {
    usage.sharers.iter().filter(|&name| Some(name) != usage.group.as_ref()).map(|name| &**name)
}

/// The throttled ones first, and otherwise by group.
pub fn ranked(quotas: &Quotas) -> Vec<&Usage> {
    let mut usages: Vec<_> = quotas.iter().collect();
    usages.sort_by_key(|usage| usage.throttled() != Some(true));
    usages
}

fn some_of(names: impl Iterator<Item = impl ToString>, count: usize, separator: &str) -> String {
    let names: Vec<_> = names.take(MOST_NAMES).map(|name| name.to_string()).collect();
    match count.saturating_sub(MOST_NAMES) {
        0 => names.join(separator),
        more => format!("{} and {more} more", names.join(separator)),
    }
}

pub fn columns<'a>(probes: bool) -> Vec<Column<'a, &'a Usage>> {
    let without_quota = |it: &Usage| {
        if it.certain && it.basis != Basis::QuotasUnknown { Cell::NONE } else { Cell::UNKNOWN }
    };
    vec![
        Column::left("GROUP", "group", |it: &Usage| {
            it.group.as_deref().map_or(Cell::NONE, Cell::text)
        }),
        Column::left("BROKER", "broker", |it: &Usage| match (it.broker, it.basis) {
            (None, Basis::ClientMetrics) => Cell::missing("all"),
            (broker, _) => broker.map_or(Cell::UNKNOWN, Cell::int),
        }),
        Column::left("CLIENT", "client_id", |it: &Usage| {
            Cell::text(some_of(it.client_ids.iter(), it.client_ids.len(), ","))
        })
        .expendable(2),
        Column::left("KIND", "kind", |it: &Usage| Cell::text(it.kind.as_str())).expendable(1),
        Column::left("QUOTA", "quota", move |it: &Usage| match &it.quota {
            Some(quota) => Cell::text(format!("{quota}{}", if it.certain { "" } else { "?" })),
            None => without_quota(it),
        }),
        Column::left("SHARED BY", "shared_by", |it: &Usage| match it.sharers.len() {
            _ if it.quota.is_none() => Cell::NONE,
            ..=1 => Cell::text(it.bucket.to_string()),
            all => Cell::text(format!(
                "{}; also {}",
                it.bucket,
                some_of(other_sharers(it), all - 1, ",")
            )),
        })
        .expendable(3),
        Column::right("LIMIT", "limit", move |it: &Usage| match &it.quota {
            Some(quota) => Cell::worded(it.kind.amount(quota.limit), quota.limit),
            None => without_quota(it),
        }),
        Column::right("RATE", "rate", |it: &Usage| {
            it.rate.map_or(Cell::UNKNOWN, |rate| Cell::worded(rate.words(it.kind), rate.value))
        }),
        Column::right("THROTTLE", "throttle_ms", |it: &Usage| {
            let is_exact = it.evidence() == Evidence::Measured;
            it.throttle_ms.map_or(Cell::UNKNOWN, |ms| Cell::duration(ms.ceil() as i64, is_exact))
        }),
        Column::right(if probes { "PROBE" } else { "" }, "probe_ms", |it: &Usage| {
            it.probe_ms.map_or(Cell::NONE, |ms| Cell::duration(ms.into(), true))
        }),
        Column::left("", "throttled", |it: &Usage| {
            it.throttled().map_or(Cell::UNKNOWN, |throttled| Cell::text(throttled.to_string()))
        }),
        Column::left("EVIDENCE", "evidence", |it: &Usage| {
            let tone = match (it.throttled(), it.evidence()) {
                (Some(true), Evidence::Measured) => Tone::Bad,
                (Some(true), _) => Tone::Warning,
                _ => Tone::Plain,
            };
            Cell::text(it.grade()).toned(tone)
        }),
    ]
}

/// A stream of CSV says in each row when it was sampled.
pub fn table<'a>(time: &'a str, probes: bool) -> Table<'a, &'a Usage> {
    let time = Column::left("", "time", move |_| Cell::text(time));
    Table([time].into_iter().chain(columns(probes)).collect())
}

pub fn candidates_in_words(quotas: &Quotas) -> Option<String> {
    let each = |it: &Quota| format!("{it} ({} {})", it.kind.as_str(), it.kind.amount(it.limit));
    let all = &quotas.candidates;
    let listed = some_of(all.iter().map(each), all.len(), ", ");
    (!all.is_empty())
        .then(|| format!("Kafka does not tell a client's user; give --user. Candidates: {listed}"))
}

pub fn own_throttle_in_words(cluster: &Cluster) -> Option<String> {
    let worst = cluster.brokers.iter().max_by_key(|broker| broker.own_throttle_ms)?;
    let time = duration(worst.own_throttle_ms.into());
    let words = format!("laggard itself is throttled, for {time} on broker {}", worst.id);
    (worst.own_throttle_ms > 0).then_some(words + "; that says nothing of other clients")
}
