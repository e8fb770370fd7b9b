//! Makes a recorded sample what a live one would have been for the same scope and wants.

use std::sync::Arc;

use crate::model::{Fault, FaultKind, Scope, Snapshot};
use crate::sample::Wants;
use crate::sample::groups::unread;
use crate::sample::listing::{Candidate, INCOMPLETE};

pub(super) fn narrow(mut snapshot: Snapshot, scope: &Scope, wants: &Wants) -> Snapshot {
    let absent = |what: &str, name: &str| {
        Fault::new(FaultKind::NotFound, format!("{what} {name:?} is not in the recording"))
    };
    snapshot.isolation = wants.isolation;
    snapshot.groups.retain(|group| scope.has_group(&group.name));
    snapshot.pasts.retain(|group, _| wants.pasts && scope.has_group(group));
    snapshot.throttling.take_if(|_| wants.throttling.is_none());
    if let (Some(recorded), Some(named)) = (&mut snapshot.throttling, &wants.throttling) {
        let recorded = Arc::make_mut(recorded);
        recorded.user = named.user.clone().or(recorded.user.take());
        recorded.client_ids.clone_from(&named.client_ids);
    }
    for name in &scope.groups {
        if let Err(place) = snapshot.groups.binary_search_by(|group| group.name.cmp(name)) {
            let group = unread(&Candidate::new(name.clone(), None), absent("group", name));
            snapshot.groups.insert(place, group);
        }
    }
    // Groups that are named do not depend on the list of groups.
    if !scope.needs_listing() {
        snapshot.faults.retain(|fault| !fault.message().starts_with(INCOMPLETE));
    }
    let unrecorded =
        scope.topics.iter().filter(|named| snapshot.topic_named(&named.topic).is_none());
    let unrecorded: Vec<_> = unrecorded.map(|named| absent("topic", &named.topic)).collect();
    snapshot.faults.extend(unrecorded);

    for group in &mut snapshot.groups {
        group.rows.retain_mut(|row| {
            row.waiting.take_if(|_| !wants.ages);
            let topic = &snapshot.topics[row.topic as usize].name;
            !wants.members_only && scope.has_partition(topic, row.partition)
        });
    }
    snapshot
}
