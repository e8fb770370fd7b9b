//! The output of `diagnose`: groups ranked worst first, and their findings.

mod json;
mod text;

use std::cmp::Reverse;

pub use json::DiagnoseBody;
pub use text::first_look;

use super::document::{age_faults_of, distinct};
use super::table::{Cell, Column, Table};
use crate::analysis::assessment::{Assessment, Finding, GroupAssessment};
use crate::model::{Fault, Group, Scope};

/// Each kind of missing evidence is remarked on this often. JSON has the same lines.
const MOST_UNSEEN: usize = 2;

pub struct Diagnosis<'a> {
    assessment: &'a Assessment,
    scope: &'a Scope,
    /// Worst first. A group that never existed has nothing to show.
    ranked: Vec<(&'a Group, &'a GroupAssessment)>,
    cluster_options: String,
}

impl<'a> Diagnosis<'a> {
    /// `cluster_options` are added to each suggested command.
    pub fn new(assessment: &'a Assessment, scope: &'a Scope, cluster_options: String) -> Self {
        let exists = |(group, it): &(&Group, &GroupAssessment)| {
            !group.is_missing() || !it.findings.is_empty()
        };
        let mut ranked: Vec<_> = assessment.iter().filter(exists).collect();
        ranked.sort_by_key(|(_, assessed)| assessed.rank());
        Self { assessment, scope, ranked, cluster_options }
    }

    /// Worst first.
    pub fn findings(&self) -> Vec<&'a Finding> {
        let mut findings: Vec<_> = self.ranked.iter().flat_map(|(_, it)| &it.findings).collect();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        findings
    }

    fn pasteable(&self, command: &str) -> String {
        // No option can follow the mark that ends options.
        match command.contains(" -- ") {
            true => command.replacen("laggard", &format!("laggard{}", self.cluster_options), 1),
            false => format!("{command}{}", self.cluster_options),
        }
    }

    /// Evidence that could not be read, and what that costs. Lag itself is not affected.
    pub fn unseen(&self) -> Vec<String> {
        let snapshot = &self.assessment.snapshot;
        let pasts = snapshot
            .pasts
            .iter()
            .filter(|(name, _)| snapshot.group(name).is_some_and(|it| !it.is_missing()));
        let pasts = pasts.filter_map(|(_, past)| past.clone().err());
        let around = snapshot.surroundings.as_deref();
        let retention = around.into_iter().flat_map(|it| it.retention.values().cloned());
        let quotas = snapshot.throttling.iter().flat_map(|it| it.faults());
        let kinds: [(&str, Vec<Fault>); 4] = [
            ("without an age, a short tail is not called a stall", age_faults_of(&snapshot.groups)),
            ("only what happened while watching is known", distinct(pasts)),
            ("no warning of retention by age", distinct(retention.filter_map(Result::err))),
            ("a throttled consumer may pass for a stalled one", distinct(quotas.cloned())),
        ];
        let lines = kinds.into_iter().flat_map(|(cost, faults)| {
            faults.into_iter().take(MOST_UNSEEN).map(move |fault| format!("{cost}: {fault}"))
        });
        lines.collect()
    }

    pub fn csv(&self) -> Table<'_, &'a Finding> {
        Table(vec![
            Column::left("", "group", |it: &Finding| Cell::text(&*it.group)),
            Column::left("", "id", |it: &Finding| Cell::text(it.id.as_str())),
            Column::left("", "severity", |it: &Finding| Cell::text(it.severity.as_str())),
            Column::left("", "summary", |it: &Finding| Cell::text(&it.summary)),
            Column::left("", "evidence", |it: &Finding| Cell::text(it.seen.join("; "))),
            Column::left("", "likely", |it: &Finding| Cell::text(&*it.likely)),
            Column::left("", "next", |it: &Finding| Cell::text(self.pasteable(&it.next))),
        ])
    }
}
