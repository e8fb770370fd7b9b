//! Credentials that expire: fetched once for all brokers, and again before they run out.

use std::sync::{Arc, Mutex, PoisonError};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::model::{EpochMs, Fault, FaultKind, Reading};

/// Below the share of a session after which a connection is replaced, so that its successor
/// never logs in with the credentials that are running out.
const REFRESH_AFTER_PERCENT: i64 = 70;
/// For a failure, and for credentials that do not say when they expire: long enough for the
/// connections of one round to share them.
const BRIEFLY_MS: i64 = 1000;

pub(super) trait Expiring: Clone + Send + Sync + 'static {
    fn expires_at(&self) -> Option<EpochMs>;
}

pub(super) struct Cache<T> {
    fetch: Arc<dyn Fn() -> Result<T, String> + Send + Sync>,
    latest: Mutex<Option<Shared<BoxFuture<'static, Fetched<T>>>>>,
}

#[derive(Clone)]
struct Fetched<T> {
    outcome: Result<T, String>,
    stale_at: EpochMs,
}

pub(super) fn now() -> EpochMs {
    jiff::Timestamp::now().as_millisecond()
}

impl<T: Expiring> Cache<T> {
    /// `fetch` may block.
    pub fn new(fetch: impl Fn() -> Result<T, String> + Send + Sync + 'static) -> Self {
        Self { fetch: Arc::new(fetch), latest: Mutex::default() }
    }

    /// A fetch outlives a caller that gives up, so a slow source is not started twice.
    pub async fn get(&self) -> Reading<T> {
        let fetching = {
            let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
            let stale = latest.take_if(|latest| {
                latest.clone().now_or_never().is_some_and(|done| done.stale_at <= now())
            });
            let previous = stale.and_then(|stale| stale.now_or_never()?.outcome.ok());
            latest.get_or_insert_with(|| self.refresh(previous).shared()).clone()
        };
        fetching.await.outcome.map_err(|message| Fault::new(FaultKind::Handshake, message))
    }

    /// After a broker has refused them.
    pub fn forget(&self) {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    fn refresh(&self, previous: Option<T>) -> BoxFuture<'static, Fetched<T>> {
        let fetch = self.fetch.clone();
        let fetching = tokio::task::spawn_blocking(move || Fetched::new(fetch(), previous, now()));
        fetching
            .map(|done| done.unwrap_or_else(|error| Fetched::new(Err(error.to_string()), None, 0)))
            .boxed()
    }
}

impl<T: Expiring> Fetched<T> {
    /// While the source is down, the previous credentials serve for as long as they last.
    fn new(outcome: Result<T, String>, previous: Option<T>, now: EpochMs) -> Self {
        let usable = |previous: &T| previous.expires_at().is_some_and(|end| end > now + BRIEFLY_MS);
        let life_ms =
            outcome.as_ref().ok().and_then(T::expires_at).map(|end| end.saturating_sub(now));
        let fresh_ms =
            life_ms.filter(|&ms| ms > 0).map_or(BRIEFLY_MS, |ms| ms / 100 * REFRESH_AFTER_PERCENT);
        Self {
            outcome: outcome.or_else(|error| previous.filter(usable).ok_or(error)),
            stale_at: now + fresh_ms,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Expiring for EpochMs {
        fn expires_at(&self) -> Option<EpochMs> {
            Some(*self)
        }
    }

    #[test]
    fn credentials_are_replaced_early_and_outlast_an_outage_of_their_source() {
        assert_eq!(Fetched::new(Ok(110_000), None, 10_000).stale_at, 80_000);
        let during_outage = |now| Fetched::new(Err("down".to_owned()), Some(110_000), now);
        assert_eq!(during_outage(90_000).outcome, Ok(110_000));
        assert_eq!(during_outage(90_000).stale_at, 91_000);
        assert_eq!(during_outage(109_500).outcome, Err("down".to_owned()));
    }
}
