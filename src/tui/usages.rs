//! Each quota's rate and throttle time over the latest samples.

use foldhash::HashMap;

use crate::analysis::history::History;
use crate::analysis::quotas::{Bucket, Quotas, Usage};
use crate::model::throttling::QuotaKind;
use crate::model::{BrokerId, ClockMs, Name};
use crate::report::throttle::candidates_in_words;

/// All usages share this many points, and none keeps more than the most.
const BUDGET_OF_POINTS: usize = 100_000;
const MOST_POINTS: usize = 1800;

#[derive(Default)]
pub struct Usages {
    pub tracks: Vec<UsageTrack>,
    /// Names the quotas that could apply, while the user is not known.
    pub doubt: Option<String>,
}

pub struct UsageTrack {
    pub usage: Usage,
    /// Oldest first.
    pub points: Vec<UsagePoint>,
}

/// `None` is a gap.
#[derive(Clone, Copy)]
pub struct UsagePoint {
    pub clock: ClockMs,
    pub rate: Option<f32>,
    pub throttle_ms: Option<f32>,
}

pub type UsageKey = (Option<Name>, Option<BrokerId>, QuotaKind, Bucket);

pub fn key_of(usage: &Usage) -> UsageKey {
    (usage.group.clone(), usage.broker, usage.kind, usage.bucket.clone())
}

impl Usages {
    /// With the history's latest sample added. A usage that it does not show is forgotten.
    pub fn after(&self, history: &History) -> Self {
        let quotas = Quotas::of(history, false);
        let clock = history.latest().map_or(0, |latest| latest.clock);
        let most = (BUDGET_OF_POINTS / quotas.iter().count().max(1)).clamp(16, MOST_POINTS);
        let before: HashMap<_, _> =
            self.tracks.iter().map(|track| (key_of(&track.usage), &track.points[..])).collect();
        let tracks = quotas.iter().map(|usage| {
            let earlier = before.get(&key_of(usage)).copied().unwrap_or_default();
            let rate = usage.rate.map(|rate| rate.value as f32);
            let now =
                UsagePoint { clock, rate, throttle_ms: usage.throttle_ms.map(|ms| ms as f32) };
            let points = [&earlier[earlier.len().saturating_sub(most - 1)..], &[now]].concat();
            UsageTrack { usage: usage.clone(), points }
        });
        Self { tracks: tracks.collect(), doubt: candidates_in_words(&quotas) }
    }
}
