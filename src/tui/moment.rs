//! What the sampling thread hands to the screen after each sample.

use std::sync::{Arc, PoisonError, RwLock};

use super::usages::Usages;
use crate::analysis::assessment::{Assessment, GroupAssessment, Severity};
use crate::analysis::history::History;
use crate::model::{Fault, Group, Snapshot};
use crate::report::document::{age_faults_of, distinct, faults_among};

/// Where samples come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The context, the address or the recording.
    pub label: String,
    /// The first bootstrap address. Empty for a recording.
    pub address: String,
    /// The options that make another command read the same cluster, each after a space.
    pub options: String,
    pub is_replay: bool,
}

#[derive(Clone, Default)]
pub struct Moment {
    pub origin: Arc<Origin>,
    pub assessment: Arc<Assessment>,
    pub(super) history: SharedHistory,
    pub(super) usages: Arc<Usages>,
    /// How many samples led here. Zero while the first is awaited.
    pub samples: usize,
    /// How long a pause kept the sample from the screen.
    pub held_ms: i64,
    /// A recording has no further sample.
    pub is_last: bool,
    /// What hides groups, commits or ends.
    pub faults: Vec<Fault>,
    /// What hides only ages, the past or throttling.
    pub lesser_faults: Vec<Fault>,
    pub tally: Tally,
}

/// Counts of groups, taken once for each sample and not for each frame.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub known: usize,
    pub seen: usize,
    pub critical: usize,
    pub warning: usize,
}

/// The history is too large to copy for each sample, so the screen reads the sampling thread's.
/// It may be a sample ahead of the assessment: look things up by name, never by index.
#[derive(Clone, Default)]
pub(super) struct SharedHistory(Arc<RwLock<History>>);

/// The samples so far, on the sampling thread.
#[derive(Default)]
pub struct Fold {
    history: SharedHistory,
    usages: Arc<Usages>,
    samples: usize,
}

impl SharedHistory {
    fn push(&self, snapshot: Snapshot) {
        // The sample before is freed after the lock is.
        let _before = self.read(|history| history.latest().cloned());
        self.0.write().unwrap_or_else(PoisonError::into_inner).push(Arc::new(snapshot));
    }

    pub fn read<T>(&self, read: impl FnOnce(&History) -> T) -> T {
        read(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn frozen(&self) -> Self {
        Self(Arc::new(RwLock::new(self.read(History::for_drawing))))
    }
}

impl Fold {
    pub fn push(&mut self, snapshot: Snapshot) {
        self.history.push(snapshot);
        self.usages = Arc::new(self.history.read(|history| self.usages.after(history)));
        self.samples += 1;
    }

    pub fn moment(&self, origin: &Arc<Origin>) -> Moment {
        let assessment = Arc::new(self.history.read(Assessment::of));
        let snapshot = &assessment.snapshot;
        let of_pasts = snapshot.pasts.values().filter_map(|past| past.as_ref().err().cloned());
        let count = |wanted: fn(&GroupAssessment) -> bool| {
            assessment.groups.iter().filter(|group| wanted(group)).count()
        };
        let of_quotas = snapshot.throttling.iter().flat_map(|it| it.faults()).cloned();
        // A total says nothing of abandoned rows.
        let doubtful = assessment.iter().filter_map(|(group, GroupAssessment { total, .. })| {
            (!total.has_every_age() || total.abandoned > 0).then_some(group)
        });
        Moment {
            origin: origin.clone(),
            history: self.history.clone(),
            usages: self.usages.clone(),
            samples: self.samples,
            held_ms: 0,
            is_last: false,
            faults: faults_among(snapshot, doubtful.clone()),
            lesser_faults: distinct(
                age_faults_of(doubtful).into_iter().chain(of_pasts).chain(of_quotas),
            ),
            tally: Tally {
                known: assessment.groups.len() + assessment.hidden.len(),
                seen: count(|group| group.total.is_complete()),
                critical: count(|it| {
                    it.severity() == Some(Severity::Critical) && !it.long_abandoned
                }),
                warning: count(|it| it.severity() == Some(Severity::Warning) && !it.long_abandoned),
            },
            assessment,
        }
    }
}

impl Moment {
    pub fn awaiting(origin: Arc<Origin>) -> Self {
        Self { origin, ..Self::default() }
    }

    pub fn frozen(&self) -> Self {
        Self { history: self.history.frozen(), ..self.clone() }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.assessment.snapshot
    }

    pub fn group_index(&self, name: &str) -> Option<usize> {
        self.assessment.groups.binary_search_by(|group| (*group.name).cmp(name)).ok()
    }

    pub fn group(&self, index: usize) -> (&Group, &GroupAssessment) {
        (&self.snapshot().groups[index], &self.assessment.groups[index])
    }

    /// Makes a `laggard ...` command reach the cluster that is on the screen.
    pub fn command(&self, command: &str) -> String {
        let placed = |rest| format!("laggard{} {rest}", self.origin.options);
        command.strip_prefix("laggard ").map_or_else(|| command.to_owned(), placed)
    }
}
