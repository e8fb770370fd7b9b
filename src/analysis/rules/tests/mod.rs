//! Timelines for each rule, with its near misses.

mod healthy;
mod load;
mod offsets;
mod rebalances;
mod stalls;

use std::sync::Arc;

use crate::analysis::assessment::{Finding, Severity};
use crate::analysis::history::timeline::Timeline;
use crate::model::TopicPartition;
use crate::model::past::{Past, PastCommits, PastGeneration, PastMember};

impl Timeline {
    /// The ids of its warnings and critical findings, worst first.
    fn alarms(&self) -> Vec<&'static str> {
        let findings = self.assess().findings.into_iter();
        findings.filter(|it| it.severity > Severity::Info).map(|it| it.id.as_str()).collect()
    }

    fn notes(&self) -> Vec<&'static str> {
        let findings = self.assess().findings.into_iter();
        findings.filter(|it| it.severity == Severity::Info).map(|it| it.id.as_str()).collect()
    }

    #[track_caller]
    fn assert_calm(&self) {
        assert!(self.alarms().is_empty(), "at {} s: {:#?}", self.second, self.assess().findings);
    }

    /// Steps until there is an alarm, which must be this one alone, and come in time.
    #[track_caller]
    fn raises(&mut self, id: &str, within: i64, mut step: impl FnMut(&mut Self)) -> Finding {
        let deadline = self.second + within;
        while self.second < deadline
            && (self.history.latest().is_none() || self.alarms().is_empty())
        {
            step(self);
        }
        assert_eq!(self.alarms(), [id], "at {} s: {:#?}", self.second, self.assess());
        self.assess().findings.swap_remove(0)
    }

    /// Steps until so many seconds have passed, with no alarm at any time.
    #[track_caller]
    fn stays_calm(&mut self, seconds: i64, mut step: impl FnMut(&mut Self)) {
        let end = self.second + seconds;
        while self.second < end {
            step(self);
            if self.history.latest().is_some() {
                self.assert_calm();
            }
        }
    }

    fn past(&mut self) -> &mut Past {
        let past = self.now.pasts.entry("g".into()).or_insert_with(|| Ok(Arc::default()));
        Arc::make_mut(past.as_mut().unwrap())
    }

    /// Writes the present members to the offsets log, as a generation so many seconds ago.
    fn log_generation(&mut self, ago: i64, rebalance_timeout_ms: i32) {
        let member = |member| PastMember {
            member,
            session_timeout_ms: Some(10_000),
            rebalance_timeout_ms: Some(rebalance_timeout_ms),
        };
        let members = self.group().members().iter().cloned().map(member).collect();
        let (time, generations) = (self.time() - ago * 1000, &mut self.past().generations);
        let number = generations.len() as i32 + 1;
        let record = PastGeneration {
            generation: number,
            position: number.into(),
            time,
            members,
            ..Default::default()
        };
        generations.push(record);
    }

    /// Writes commits to the offsets log, each as seconds ago and an offset. Partitions in order.
    fn log_commits(&mut self, partition: i32, commits: &[(i64, i64)]) {
        let commits =
            commits.iter().map(|&(ago, offset)| (self.time() - ago * 1000, Some(offset))).collect();
        self.past()
            .commits
            .push(PastCommits { partition: TopicPartition::new("t", partition), commits });
    }
}

#[track_caller]
fn assert_says(finding: &Finding, words: &str) {
    assert!(format!("{finding:?}").contains(words), "no {words:?} in {finding:#?}");
}
