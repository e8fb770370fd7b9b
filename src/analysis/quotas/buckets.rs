//! Puts each client into the buckets that it may be counted in, with their measurements.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::precedence::{Book, Bucket};
use super::usage::{Basis, Rate, Usage};
use crate::model::throttling::{Measurement, Party, Quota, QuotaKind, Reporter, Throttling};
use crate::model::{BrokerId, Name};

/// Of more users' quotas than this, one would fit a group's pace by chance.
const MOST_CANDIDATES: usize = 3;

/// The rows that one client reads from each broker.
pub(super) type Reads = BTreeMap<BrokerId, Vec<usize>>;

pub(super) struct Buckets<'a> {
    pub book: Book<'a>,
    throttling: &'a Throttling,
    by_brokers: HashMap<(QuotaKind, Bucket), Vec<&'a Measurement>>,
    by_clients: HashMap<(QuotaKind, Name), f64>,
    /// The users whom brokers count together with each client id.
    users_seen: HashMap<(QuotaKind, Name), Vec<&'a Name>>,
}

/// A bucket that a client may be in.
struct Choice<'a> {
    bucket: Bucket,
    quota: Option<&'a Quota>,
}

impl<'a> Buckets<'a> {
    pub fn new(throttling: &'a Throttling) -> Self {
        let mut it = Self {
            book: Book::new(throttling.quotas.as_deref().unwrap_or_default()),
            throttling,
            by_brokers: HashMap::default(),
            by_clients: HashMap::default(),
            users_seen: HashMap::default(),
        };
        for measured in throttling.measurements.iter() {
            let Measurement { reporter, kind, user, client_id, throttle_ms, .. } = measured;
            if let (Reporter::Client, Some(id)) = (reporter, client_id) {
                let worst = it.by_clients.entry((*kind, id.clone())).or_default();
                *worst = worst.max(*throttle_ms);
                continue;
            }
            let bucket = Bucket::new(user.as_ref(), client_id.as_ref());
            it.by_brokers.entry((*kind, bucket)).or_default().push(measured);
            if let (Some(user), Some(id)) = (user, client_id) {
                it.users_seen.entry((*kind, id.clone())).or_default().push(user);
            }
        }
        it
    }

    /// One usage for each broker and bucket of these clients. A client with no id stands for
    /// the user as a whole.
    pub fn usages(&self, kind: QuotaKind, clients: &[(Option<Name>, Reads)]) -> Vec<Usage> {
        let (mut usages, mut means) = (BTreeMap::new(), Vec::new());
        for (client_id, reads) in clients {
            let (choices, certain) = self.choices(kind, client_id.as_ref());
            for choice in &choices {
                let measured = self.measured(kind, &choice.bucket).iter().map(|it| broker_of(it));
                let mut brokers: Vec<_> = reads.keys().copied().map(Some).chain(measured).collect();
                brokers.sort_unstable();
                brokers.dedup();
                for broker in brokers {
                    let usage = (usages.entry((broker, choice.bucket.clone())))
                        .or_insert_with(|| self.blank(kind, broker, choice, certain));
                    usage.client_ids.extend(client_id.clone());
                    usage.rows.extend(broker.and_then(|id| reads.get(&id)).into_iter().flatten());
                }
            }
            if let Some(ms) = self.client_mean(kind, client_id.as_ref()).filter(|&ms| ms > 0.0) {
                means.push(Usage {
                    client_ids: client_id.iter().cloned().collect(),
                    rows: reads.values().flatten().copied().collect(),
                    throttle_ms: Some(ms),
                    basis: Basis::ClientMetrics,
                    ..self.blank(kind, None, &choices[0], certain)
                });
            }
        }
        usages.into_values().map(|usage| self.measure(usage)).chain(means).collect()
    }

    /// A measurement as a usage of its own, apart from any group.
    pub fn alone(&self, measured: &Measurement) -> Usage {
        let Measurement { reporter, kind, user, client_id, .. } = measured;
        let bucket = Bucket::new(user.as_ref(), client_id.as_ref());
        let quota = self.book.resolve(*kind, user.as_ref(), client_id.as_ref());
        let is_client = *reporter == Reporter::Client;
        let is_its_own =
            |quota: &&Quota| Bucket::under(quota, user.as_ref(), client_id.as_ref()) == bucket;
        let choice = Choice { quota: quota.filter(is_its_own), bucket };
        let mut usage = self.blank(*kind, broker_of(measured), &choice, !is_client);
        usage.client_ids.extend(client_id.clone());
        take_figures(&mut usage, measured);
        usage
    }

    /// Never empty. The flag says whether the first is known to be the one.
    fn choices(&self, kind: QuotaKind, client_id: Option<&Name>) -> (Vec<Choice<'a>>, bool) {
        let choice = |user| self.choice(kind, user, client_id);
        if let Some(user) = &self.throttling.user {
            return (vec![choice(Some(user))], true);
        }
        let seen = client_id.and_then(|id| self.users_seen.get(&(kind, id.clone())));
        let mut users = seen.cloned().unwrap_or_default();
        let candidates = self.book.candidates(kind, client_id);
        let too_many = candidates.clone().nth(MOST_CANDIDATES).is_some();
        let were_seen = !users.is_empty();
        if !too_many && !were_seen {
            users.extend(candidates.filter_map(|quota| quota.user.as_ref()?.name()));
        }
        users.sort_unstable();
        users.dedup();

        let mut choices: Vec<_> = users.into_iter().map(|user| choice(Some(user))).collect();
        let other = choice(None);
        let is_measured = !self.measured(kind, &other.bucket).is_empty();
        if choices.is_empty() || is_measured || (other.quota.is_some() && !were_seen) {
            choices.push(other);
        }
        let has_candidates = self.book.candidates(kind, client_id).next().is_some();
        let certain = choices.len() == 1 && (were_seen || !has_candidates);
        (choices, certain)
    }

    fn choice(&self, kind: QuotaKind, user: Option<&Name>, client_id: Option<&Name>) -> Choice<'a> {
        let quota = self.book.resolve(kind, user, client_id);
        let bucket =
            quota.map(|quota| Bucket::under(quota, user, client_id)).unwrap_or_else(|| {
                // With no quota to go by, the broker's own series show how it counts the client.
                let forms = [(user, client_id), (user, None), (None, client_id)];
                let mut forms = forms.into_iter().map(|(user, id)| Bucket::new(user, id));
                let measured = forms.find(|bucket| !self.measured(kind, bucket).is_empty());
                measured
                    .unwrap_or_else(|| Bucket::new(user.filter(|_| client_id.is_none()), client_id))
            });
        Choice { bucket, quota }
    }

    fn measured(&self, kind: QuotaKind, bucket: &Bucket) -> &[&'a Measurement] {
        self.by_brokers.get(&(kind, bucket.clone())).map_or(&[], Vec::as_slice)
    }

    fn client_mean(&self, kind: QuotaKind, client_id: Option<&Name>) -> Option<f64> {
        self.by_clients.get(&(kind, client_id?.clone())).copied()
    }

    fn blank(
        &self,
        kind: QuotaKind,
        broker: Option<BrokerId>,
        of: &Choice,
        certain: bool,
    ) -> Usage {
        Usage {
            group: None,
            broker,
            kind,
            bucket: of.bucket.clone(),
            quota: of.quota.cloned(),
            certain,
            client_ids: Vec::new(),
            rows: Vec::new(),
            sharers: Arc::default(),
            rate: None,
            throttle_ms: None,
            probe_ms: None,
            basis: match of.quota {
                Some(_) => Basis::NeedsMetrics,
                None if self.throttling.quotas.is_err() => Basis::QuotasUnknown,
                None if certain => Basis::NoQuota,
                None => Basis::NeedsUser,
            },
            wait_ms: None,
        }
    }

    fn measure(&self, mut usage: Usage) -> Usage {
        let here = self.measured(usage.kind, &usage.bucket).iter();
        let worst = (here.filter(|it| broker_of(it) == usage.broker))
            .max_by(|a, b| a.throttle_ms.total_cmp(&b.throttle_ms));
        // That some user is throttled does not show that these clients are that user's.
        let is_theirs = usage.certain || usage.bucket.client_id.is_some();
        let is_clear = |id| self.client_mean(usage.kind, Some(id)) == Some(0.0);
        match worst {
            Some(measured) if is_theirs => take_figures(&mut usage, measured),
            _ if !usage.client_ids.is_empty() && usage.client_ids.iter().all(is_clear) => {
                (usage.throttle_ms, usage.basis) = (Some(0.0), Basis::ClientMetrics);
            }
            _ => {}
        }
        usage
    }

    /// Whether the bucket counts these very clients together with those of other groups.
    pub fn is_shared(usage: &Usage) -> bool {
        match usage.bucket.user {
            None => true,
            Some(Party::Named(_)) => usage.certain,
            Some(Party::Default) => false,
        }
    }
}

fn broker_of(measured: &Measurement) -> Option<BrokerId> {
    match measured.reporter {
        Reporter::Broker(broker) => broker,
        Reporter::Client => None,
    }
}

fn take_figures(usage: &mut Usage, measured: &Measurement) {
    usage.throttle_ms = Some(measured.throttle_ms);
    usage.rate = measured.rate.map(|value| Rate { value, exact: true });
    usage.basis = match measured.reporter {
        Reporter::Broker(_) => Basis::BrokerMetrics,
        Reporter::Client => Basis::ClientMetrics,
    };
}
