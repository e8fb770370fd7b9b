//! What the rules say at each sample of a recording. A group's name says what to expect of it:
//! `healthy.HOW`, or `FINDING.HOW`.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use laggard::analysis::assessment::{Assessment, Finding, Severity};
use laggard::analysis::history::History;
use laggard::sample::recording::Samples;

/// This group is made when the others begin to misbehave.
const CUE: &str = "healthy.cue";
/// These are information, at least for the first minute. The others must be warnings.
const NOTES: [&str; 4] = ["abandoned-topic", "idle-members", "no-commits", "unbalanced"];

#[derive(Default)]
pub struct Replayed {
    pub watched_ms: i64,
    cue_ms: Option<i64>,
    /// For each group, each sample's time and findings.
    groups: BTreeMap<String, Vec<(i64, Vec<Finding>)>>,
}

fn expected(group: &str) -> &str {
    group.split('.').next().unwrap()
}

impl Replayed {
    /// A recording that is still being written is read as far as it goes.
    pub fn open(path: &Path) -> Self {
        let (mut it, mut history) = (Self::default(), History::default());
        let Ok(mut samples) = Samples::new(File::open(path).unwrap()) else { return it };
        while let Ok(Some(snapshot)) = samples.read() {
            history.push(Arc::new(snapshot));
            it.watched_ms = history.watched_ms();
            for group in Assessment::of(&history).groups {
                let moments = it.groups.entry(group.name.to_string()).or_default();
                moments.push((it.watched_ms, group.findings));
            }
        }
        it.cue_ms = it.groups.get(CUE).map(|moments| moments[0].0);
        it
    }

    /// For each group that misbehaves, how long after the cue its finding was first the top one.
    pub fn delays_ms(&self) -> BTreeMap<&str, Option<i64>> {
        let sick = self.groups.iter().filter(|(group, _)| expected(group) != "healthy");
        let delays = sick.map(|(group, moments)| {
            let is_top = |findings: &[Finding]| {
                findings.first().is_some_and(|top| {
                    top.id.as_str() == expected(group)
                        && (top.severity > Severity::Info || NOTES.contains(&expected(group)))
                })
            };
            let raised = moments.iter().find(|(_, findings)| is_top(findings));
            (&**group, raised.zip(self.cue_ms).map(|((ms, _), cue)| (ms - cue).max(0)))
        });
        delays.collect()
    }

    /// The first warning of each group that its name does not call for.
    pub fn false_alarms(&self) -> Vec<String> {
        let alarms = self.groups.iter().filter_map(|(group, moments)| {
            let mut tops =
                moments.iter().filter_map(|(ms, findings)| Some((ms, findings.first()?)));
            let (ms, wrong) = tops.find(|(_, top)| {
                top.severity > Severity::Info && top.id.as_str() != expected(group)
            })?;
            Some(format!("at {ms} ms: {wrong:#?}"))
        });
        alarms.collect()
    }
}
