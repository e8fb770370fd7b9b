//! Ties quotas to groups and clients: for each broker and bucket, the limit and the evidence that
//! it bites.

mod buckets;
mod estimate;
mod precedence;
#[cfg(test)]
mod tests;
mod usage;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
pub use precedence::Bucket;
pub use usage::{Basis, Evidence, Rate, Usage};

use self::buckets::{Buckets, Reads};
use self::estimate::Consumption;
use super::history::History;
use crate::model::throttling::{Quota, QuotaKind, Throttling};
use crate::model::{Group, Name, Snapshot, Subscribed};

#[derive(Clone, Debug, Default)]
pub struct Quotas {
    /// Parallel to the latest snapshot's groups, unless there is nothing to say of any.
    groups: Vec<Vec<Usage>>,
    /// Of named clients and measured buckets that no group accounts for.
    others: Vec<Usage>,
    /// Quotas of named users that could apply, while the user is not known.
    pub candidates: Vec<Quota>,
}

impl Quotas {
    /// `groups_named` says that these very groups were asked about. They then have usages even
    /// where no quota applies, and those without members are taken to be the named client's.
    pub fn of(history: &History, groups_named: bool) -> Self {
        let Some(snapshot) = history.latest() else { return Self::default() };
        let Some(throttling) = snapshot.throttling.as_deref() else { return Self::default() };
        let has_quotas = throttling.quotas.as_ref().is_ok_and(|quotas| !quotas.is_empty());
        let is_focused = groups_named || !throttling.client_ids.is_empty();
        if !has_quotas && throttling.measurements.is_empty() && !is_focused {
            return Self::default();
        }
        let buckets = Buckets::new(throttling);
        let of_group = |group: &Group| {
            let clients = clients_of(snapshot, group, &throttling.client_ids, groups_named);
            let kinds = [QuotaKind::Fetch, QuotaKind::Request].into_iter();
            let usages = kinds.flat_map(|kind| buckets.usages(kind, &clients));
            usages.map(|usage| Usage { group: Some(group.name.clone()), ..usage }).collect()
        };
        let mut it =
            Self { groups: snapshot.groups.iter().map(of_group).collect(), ..Self::default() };
        it.add_named_clients(snapshot, throttling, &buckets, groups_named);
        it.add_measured(throttling, &buckets, groups_named);
        it.list_candidates(&buckets);
        it.add_probes(throttling);
        for usages in it.groups.iter_mut().chain([&mut it.others]) {
            usages.retain(|usage| {
                usage.quota.is_some()
                    || usage.throttled() == Some(true)
                    || usage.probe_ms > Some(0)
                    || (is_focused && usage.kind == QuotaKind::Fetch)
            });
        }
        it.estimate(history, snapshot);
        it
    }

    /// By kind, broker and bucket.
    pub fn of_group(&self, index: usize) -> &[Usage] {
        self.groups.get(index).map_or(&[], Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Usage> + Clone {
        self.groups.iter().flatten().chain(&self.others)
    }

    /// A producer is in no group, so each named client is looked up for itself.
    fn add_named_clients(
        &mut self,
        snapshot: &Snapshot,
        throttling: &Throttling,
        buckets: &Buckets,
        groups_named: bool,
    ) {
        let everywhere: Reads = snapshot.cluster.brokers.iter().map(|it| (it.id, vec![])).collect();
        let mut named: Vec<_> = throttling.client_ids.iter().cloned().map(Some).collect();
        if named.is_empty() && throttling.user.is_some() && !groups_named {
            named.push(None);
        }
        for client_id in named {
            for kind in QuotaKind::ALL {
                let is_covered = |usage: &Usage| match &client_id {
                    Some(id) => usage.client_ids.contains(id),
                    None => usage.bucket.client_id.is_none(),
                };
                if !self.iter().any(|usage| usage.kind == kind && is_covered(usage)) {
                    let client = (client_id.clone(), everywhere.clone());
                    self.others.extend(buckets.usages(kind, &[client]));
                }
            }
        }
    }

    fn add_measured(&mut self, throttling: &Throttling, buckets: &Buckets, groups_named: bool) {
        let Throttling { user, client_ids, measurements, .. } = throttling;
        let keys = |usage: &Usage| match usage.basis {
            Basis::ClientMetrics => {
                let own = |id| (usage.kind, None, Bucket::new(None, Some(id)), true);
                usage.client_ids.iter().map(own).collect()
            }
            Basis::BrokerMetrics => vec![(usage.kind, usage.broker, usage.bucket.clone(), false)],
            _ => Vec::new(),
        };
        let mut shown: HashSet<_> = self.iter().flat_map(keys).collect();
        for measured in measurements.iter() {
            let is_wanted = match (&measured.user, &measured.client_id) {
                (Some(other), _) if user.as_ref().is_some_and(|user| user != other) => false,
                // It could be the bucket of the groups or clients that were asked about.
                (_, None) if groups_named || !client_ids.is_empty() => {
                    user.is_none() && measured.throttle_ms > 0.0
                }
                (_, Some(_)) if groups_named || !client_ids.is_empty() => false,
                (of_user, _) => user.is_none() || of_user.is_some(),
            };
            let usage = is_wanted.then(|| buckets.alone(measured));
            self.others
                .extend(usage.filter(|it| keys(it).into_iter().all(|key| shown.insert(key))));
        }
    }

    fn list_candidates(&mut self, buckets: &Buckets) {
        let doubtful = self.iter().filter(|usage| !usage.certain);
        let mut clients: HashSet<(QuotaKind, &Name)> = HashSet::default();
        doubtful.for_each(|it| clients.extend(it.client_ids.iter().map(|id| (it.kind, id))));
        let kinds: HashSet<_> = clients.iter().map(|client| client.0).collect();
        let could_apply = |quota: &&Quota| match quota.client_id.as_ref().and_then(|id| id.name()) {
            Some(id) => clients.contains(&(quota.kind, id)),
            None => kinds.contains(&quota.kind),
        };
        self.candidates = buckets.book.of_named_users().filter(could_apply).cloned().collect();
    }

    fn add_probes(&mut self, throttling: &Throttling) {
        let usages = self.groups.iter_mut().flatten().chain(&mut self.others);
        for usage in usages.filter(|_| !throttling.probes.is_empty()) {
            let probes = throttling.probes.iter().filter(|probe| {
                (probe.kind, Some(probe.broker)) == (usage.kind, usage.broker)
                    && usage.client_ids.contains(&probe.client_id)
            });
            let Some(probe) = probes.max_by_key(|probe| probe.throttle_ms) else { continue };
            usage.probe_ms = Some(probe.throttle_ms);
            // A request quota delays every kind of probe, which says nothing of bytes.
            let has_no_quota = usage.quota.is_none() && throttling.quotas.is_ok();
            let is_telling = probe.throttle_ms > 0 && !probe.ours_too && !has_no_quota;
            if is_telling && usage.evidence() < Evidence::Measured {
                (usage.throttle_ms, usage.basis) = (Some(probe.throttle_ms.into()), Basis::Probe);
            }
        }
    }

    /// Adds up the groups that share each bucket, and judges their commits against its limit.
    fn estimate(&mut self, history: &History, snapshot: &Snapshot) {
        let mut shared: HashMap<_, Vec<(usize, &mut Usage)>> = HashMap::default();
        for (group, usages) in self.groups.iter_mut().enumerate() {
            for usage in usages.iter_mut().filter(|usage| usage.broker.is_some()) {
                let apart = (!Buckets::is_shared(usage)).then_some(group);
                let key = (usage.kind, usage.broker, usage.bucket.clone(), apart);
                shared.entry(key).or_default().push((group, usage));
            }
        }
        let sizes = estimate::topic_sizes(snapshot);
        for ((kind, ..), mut usages) in shared {
            let sharers: Arc<[Name]> = usages.iter().filter_map(|it| it.1.group.clone()).collect();
            usages.iter_mut().for_each(|(_, usage)| usage.sharers = sharers.clone());
            usages.retain(|(_, usage)| kind == QuotaKind::Fetch && !usage.rows.is_empty());
            let mut consumption = Consumption::new(history, snapshot);
            let add = |&(group, ref usage): &(usize, &mut Usage)| {
                let of_group = (&snapshot.groups[group].rows[..], &history.tracks()[group]);
                consumption.add(snapshot, of_group, &usage.rows, &sizes)
            };
            let behind: Vec<_> = usages.iter().map(add).collect();
            let limit = usages.first().and_then(|it| it.1.quota.as_ref()).map(|quota| quota.limit);
            let verdict = limit.map(|limit| consumption.judge(limit));
            let rate = consumption.rate().map(|value| Rate { value, exact: false });
            for ((_, usage), is_behind) in usages.into_iter().zip(behind) {
                usage.rate = usage.rate.or(rate);
                if let Some(verdict) = verdict.filter(|_| usage.evidence() == Evidence::None) {
                    let is_affected = is_behind || verdict.0 == Basis::SizesUnknown;
                    (usage.basis, usage.wait_ms) =
                        if is_affected { verdict } else { (Basis::NoBacklog, None) };
                }
            }
        }
    }
}

/// The client ids of a group's members, narrowed to those that were named, and what each reads.
fn clients_of(
    snapshot: &Snapshot,
    group: &Group,
    named: &[Name],
    group_is_named: bool,
) -> Vec<(Option<Name>, Reads)> {
    let mut clients: BTreeMap<&Name, Reads> = BTreeMap::new();
    let mut leaders = Reads::new();
    // `assign()` consumers are no members, so only the operator can tell their id.
    let stand_in = named.first().filter(|_| group_is_named && group.members().is_empty());
    for (index, row) in group.rows.iter().enumerate() {
        let leader = snapshot.log(row).and_then(|log| log.leader);
        let Some(leader) = leader.filter(|_| row.subscribed != Subscribed::No) else { continue };
        leaders.entry(leader).or_default();
        if let Some(id) = group.owner(row).map(|owner| &owner.client_id).or(stand_in) {
            clients.entry(id).or_default().entry(leader).or_default().push(index);
        }
    }
    for member in group.members().iter().filter(|member| member.assignment.is_none()) {
        clients.entry(&member.client_id).or_insert_with(|| leaders.clone());
    }
    clients.retain(|&id, _| named.is_empty() || named.contains(id));
    clients.into_iter().map(|(id, reads)| (Some(id.clone()), reads)).collect()
}
