//! A plan saved for review: resolved offsets, bound to one cluster and its topics.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::FileError;
use super::plan::Plan;
use super::request::{Guards, Listed, ListedGroup, Listing, Origin};
use super::stored::{StoredGroup, from_versioned_json, topic_ids};
use crate::model::Name;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PlanFile {
    version: u32,
    time: Timestamp,
    /// What it was made from, for the reviewer.
    description: String,
    cluster: Name,
    cluster_id: Name,
    topic_ids: BTreeMap<Name, Name>,
    guards: Guards,
    groups: Vec<StoredGroup>,
}

pub fn to_text(plan: &Plan, guards: Guards, description: String) -> Result<String, FileError> {
    let unbound = || FileError("cannot make a plan: the cluster has no id to bind it to".into());
    let mut groups: Vec<_> = plan.groups.iter().map(StoredGroup::of).collect();
    groups.retain(|group| !group.partitions.is_empty());
    let file = PlanFile {
        version: 1,
        time: Timestamp::from_millisecond(plan.time).unwrap_or_default(),
        description,
        cluster: plan.cluster.label.clone(),
        cluster_id: plan.cluster.id.clone().ok_or_else(unbound)?,
        topic_ids: topic_ids(&plan.groups),
        guards,
        groups,
    };
    Ok(serde_json::to_string_pretty(&file).expect("every key is a string") + "\n")
}

/// Returns the plan's offsets, and the guards that it was made with.
pub fn parse(path: &str, text: &str) -> Result<(Listing, Guards), FileError> {
    let wrong = |cause: String| {
        FileError(format!("cannot use the plan {path:?}: {cause}; plans are made with --plan"))
    };
    let file: PlanFile = from_versioned_json(text).map_err(wrong)?;
    // Of the content, so that an edited plan is a new one and a reformatted plan is not.
    let digest = openssl::sha::sha256(&serde_json::to_vec(&file).expect("every key is a string"));
    let id = digest[..12].iter().map(|byte| format!("{byte:02x}")).collect();
    let mut groups = BTreeMap::<Name, ListedGroup>::new();
    for stored in file.groups {
        let group = groups.entry(stored.group.clone()).or_default();
        group.kind = stored.kind;
        for step in stored.partitions {
            let (key, name) = (step.key(), &stored.group);
            if key.partition < 0 || step.after.as_ref().is_some_and(|after| after.offset < 0) {
                return Err(wrong(format!("{key} of group {name:?} has a negative number")));
            }
            let expected = step.before.map(|commit| commit.offset);
            let listed = Listed { commit: step.after, expected, ..Listed::default() };
            if group.rows.insert(key.clone(), listed).is_some() {
                return Err(wrong(format!("it lists {key} twice for group {name:?}")));
            }
        }
    }
    if groups.values().all(|group| group.rows.is_empty()) {
        return Err(wrong("it lists no partition".into()));
    }
    let (origin, cluster_id) = (Origin::Plan(id), Some(file.cluster_id));
    Ok((Listing { origin, cluster_id, topic_ids: file.topic_ids, groups }, file.guards))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TopicId;
    use crate::reset::facts::Facts;
    use crate::reset::plan::fixtures::{facts, request};
    use crate::reset::plan::{Reason, plan};
    use crate::reset::request::Target;

    /// Moves t:0 from 50 back to 40, and t:1 from 30 on to 40.
    const VERSION_1: &str = include_str!("samples/plan-v1.json");

    fn refusals_on(facts: &Facts) -> Vec<Reason> {
        let (listing, _) = parse("p", VERSION_1).unwrap();
        let plan = plan(&request(Target::Listed(listing)), facts);
        plan.refusals.iter().map(|refusal| refusal.reason).collect()
    }

    #[test]
    fn a_new_plan_is_the_stored_sample_whatever_its_layout() {
        let mut request = request(Target::Offset(40));
        request.scope.topics.clear();
        let plan = plan(&request, &facts([Some(50), Some(30), None]));
        let text = to_text(&plan, Guards::default(), "to offset 40".into()).unwrap();
        assert_eq!(parse("p", &text), parse("p", &VERSION_1.replace('\n', "\r\n")));
        let edited = parse("p", &text.replace("40\n", "41\n")).unwrap().0;
        assert_ne!(edited.origin, parse("p", &text).unwrap().0.origin);
    }

    #[test]
    fn it_is_checked_against_the_cluster_and_the_commits_of_the_moment() {
        assert_eq!(refusals_on(&facts([Some(90), Some(35), None])), []);
        assert_eq!(refusals_on(&facts([Some(25), Some(30), None])), [Reason::Skips]);

        let mut elsewhere = facts([Some(50), Some(30), None]);
        elsewhere.topics.get_mut("t").unwrap().as_mut().unwrap().id = TopicId::new([8; 16]);
        assert_eq!(refusals_on(&elsewhere), [Reason::TopicRecreated]);
        elsewhere.cluster.id = Some("c2".into());
        assert_eq!(refusals_on(&elsewhere), [Reason::OtherCluster]);
    }

    #[test]
    fn a_damaged_plan_is_refused_with_the_cause() {
        for (from, to, expected) in [
            ("\"version\": 1", "\"version\": 2", "version 2"),
            ("\"partition\": 1", "\"partition\": 0", "t:0 twice"),
            ("{\"offset\": 40}", "{\"offset\": -1}", "negative"),
            ("{\"offset\": 40}", "{\"offset\": 1.2E+07}", "line 12"),
            (", \"after\": {\"offset\": 40}", "", "missing field `after`"),
        ] {
            let error = parse("p", &VERSION_1.replace(from, to)).unwrap_err().0;
            assert!(error.contains(expected), "{error}");
        }
    }
}
