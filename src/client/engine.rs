//! Fan-out and retry. Keys are batched by broker, all brokers are asked at once, only the keys
//! that failed are routed again, and one deadline bounds it all.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Answer, Client, Connection, Route, Task};
use crate::model::{Address, BrokerId, Fault, FaultKind, Reading};

const FIRST_BACKOFF: Duration = Duration::from_millis(25);

/// Keys, by their index, that travel together.
struct Batch {
    indices: Vec<usize>,
    retries: u32,
}

enum Step<T> {
    Routed(Batch, Vec<Reading<BrokerId>>),
    Answered(Batch, BrokerId, Reading<Vec<Answer<T>>>),
}

impl Client {
    /// Gets an answer or a fault for every key, in the order of `keys`.
    ///
    /// `ask` gets one broker's keys, in their original order, and returns one answer for each
    /// (see `align`). It may be called again for the same keys, so it must be safe to repeat.
    pub async fn fan_out<K, T>(
        &self,
        task: Task,
        keys: &[K],
        route: impl Fn(&K) -> Route<'_>,
        deadline: Instant,
        ask: impl AsyncFn(&Connection, &[&K]) -> Reading<Vec<Answer<T>>>,
    ) -> Vec<Reading<T>> {
        if keys.is_empty() {
            return Vec::new();
        }
        let (route, ask) = (&route, &ask);
        let find_brokers = async |batch: Batch, pause: Duration| {
            if !pause.is_zero() {
                sleep(pause).await;
            }
            let routes: Vec<_> = batch.indices.iter().map(|&index| route(&keys[index])).collect();
            let brokers = self.resolve(&routes, batch.retries > 0, deadline).await;
            Step::Routed(batch, brokers)
        };
        let ask_broker = async |batch: Batch, broker: BrokerId| {
            let keys: Vec<_> = batch.indices.iter().map(|&index| &keys[index]).collect();
            let answers = self.on_broker(broker, deadline, async |c| ask(c, &keys).await).await;
            Step::Answered(batch, broker, answers)
        };

        let unanswered = Fault::new(FaultKind::Malformed, "a broker left a part out of its reply");
        let mut results: Vec<Reading<T>> = keys.iter().map(|_| Err(unanswered.clone())).collect();
        let everything = Batch { indices: (0..keys.len()).collect(), retries: 0 };
        let mut steps = FuturesUnordered::new();
        steps.push(find_brokers(everything, Duration::ZERO).boxed_local());
        while let Some(step) = steps.next().await {
            let mut again = Vec::new();
            let (Step::Routed(batch, _) | Step::Answered(batch, ..)) = &step;
            let retries = batch.retries;
            let mut settle = |index: usize, result: Reading<T>, worth_retries: u32| {
                results[index] = result;
                if retries < worth_retries {
                    again.push(index);
                }
            };
            match step {
                Step::Routed(batch, brokers) => {
                    let mut shards: BTreeMap<BrokerId, Vec<usize>> = BTreeMap::new();
                    for (index, broker) in batch.indices.into_iter().zip(brokers) {
                        match broker {
                            Ok(broker) => shards.entry(broker).or_default().push(index),
                            Err(fault) => settle(index, Err(fault.clone()), retries_for(&fault)),
                        }
                    }
                    for (broker, indices) in shards {
                        steps.push(ask_broker(Batch { indices, retries }, broker).boxed_local());
                    }
                }
                Step::Answered(batch, _, Err(fault)) => {
                    for index in batch.indices {
                        settle(index, Err(fault.clone()), retries_for(&fault));
                    }
                }
                Step::Answered(batch, broker, Ok(answers)) => {
                    for (index, answer) in batch.indices.into_iter().zip(answers) {
                        let worth_retries = answer.as_ref().err().map_or(0, |r| r.retries());
                        let fault = |refusal| task.fault(route(&keys[index]), refusal).at(broker);
                        settle(index, answer.map_err(fault), worth_retries);
                    }
                }
            }
            let pause = backoff(retries);
            // A retry with no time to finish would only replace the cause with "timed out".
            if !again.is_empty() && Instant::now() + pause * 2 < deadline {
                let batch = Batch { indices: again, retries: retries + 1 };
                steps.push(find_brokers(batch, pause).boxed_local());
            }
        }
        results
    }

    /// The connection that a route leads to, for a request that must not be repeated blindly.
    /// `afresh` looks the route up again, as after NOT_COORDINATOR.
    pub async fn connection(
        &self,
        route: Route<'_>,
        afresh: bool,
        deadline: Instant,
    ) -> Reading<Connection> {
        let broker = self.resolve(&[route], afresh, deadline).await.remove(0)?;
        let greeted =
            async |connection: &Connection| connection.greeting().await.map(|_| connection.clone());
        self.on_broker(broker, deadline, greeted).await
    }

    /// Asks one broker, and further ones if it fails or is slow. The first answer wins.
    pub async fn ask_any<T>(
        &self,
        deadline: Instant,
        ask: impl AsyncFn(&Connection) -> Reading<T>,
    ) -> Reading<T> {
        self.discover(deadline).await?;
        let mut candidates = self.candidates().into_iter();
        let mut attempts = FuturesUnordered::new();
        let mut first_fault = None;
        loop {
            let next = candidates.next();
            let more = next.is_some();
            if let Some(address) = next {
                let ask = &ask;
                attempts.push(async move { self.on_address(&address, deadline, ask).await });
            }
            let outcome = tokio::select! {
                biased;
                outcome = attempts.next() => outcome,
                () = sleep(self.patience()), if more => continue,
            };
            match outcome {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(fault)) if Instant::now() >= deadline => {
                    return Err(first_fault.unwrap_or(fault));
                }
                Some(Err(fault)) => drop(first_fault.get_or_insert(fault)),
                None => {
                    let none = || Fault::new(FaultKind::Unreachable, "the cluster has no brokers");
                    return Err(first_fault.unwrap_or_else(none));
                }
            }
        }
    }

    /// Open connections first. The bootstrap addresses are there in case every broker has moved.
    fn candidates(&self) -> Vec<Address> {
        let mut addresses: Vec<_> = self.view().brokers.values().cloned().collect();
        for seed in &self.settings().bootstrap {
            if !addresses.contains(seed) {
                addresses.push(seed.clone());
            }
        }
        let mut pool = self.pool();
        pool.retain(|address| addresses.contains(address));
        addresses.sort_by_key(|a| (!pool.is_ready(a), pool.silent_since(a).is_some()));
        addresses
    }

    /// The broker for each route. What is not known, or `afresh` all of it, is looked up.
    pub async fn resolve(
        &self,
        routes: &[Route<'_>],
        afresh: bool,
        deadline: Instant,
    ) -> Vec<Reading<BrokerId>> {
        if let Err(fault) = self.discover(deadline).await {
            return vec![Err(fault); routes.len()];
        }
        let (mut groups, mut topics) = (Vec::new(), Vec::new());
        {
            let view = self.view();
            for route in routes {
                match *route {
                    Route::Coordinator(group)
                        if afresh || !view.coordinators.contains_key(group) =>
                    {
                        groups.push(group);
                    }
                    Route::Leader(topic, _) if topics.last() == Some(&topic) => {}
                    Route::Leader(topic, _) if afresh || !view.has_topic(topic) => {
                        topics.push(topic)
                    }
                    _ => {}
                }
            }
        }
        for names in [&mut groups, &mut topics] {
            names.sort_unstable();
            names.dedup();
        }
        let described = self.describe_topics(Some(&topics), false, deadline);
        let (unlocated, described) = join(self.locate(&groups, afresh, deadline), described).await;
        let view = self.view();
        let broker = |route: &Route<'_>| match *route {
            Route::Broker(id) => Ok(id),
            Route::Coordinator(group) => match unlocated.get(group) {
                Some(fault) => Err(fault.clone()),
                None => view.coordinator(group),
            },
            Route::Leader(topic, partition) => match &described {
                Err(fault) if !view.has_topic(topic) => Err(fault.clone()),
                _ => view.leader(topic, partition),
            },
        };
        routes.iter().map(broker).collect()
    }

    /// Runs `ask` on a broker's connection, and notes whether the broker answered.
    pub async fn on_broker<T>(
        &self,
        broker: BrokerId,
        deadline: Instant,
        ask: impl AsyncFnOnce(&Connection) -> Reading<T>,
    ) -> Reading<T> {
        let outcome = self.on_address(&self.address(broker)?, deadline, ask).await;
        let outcome = outcome.map_err(|fault| {
            let fault = self.with_route_advice(fault, broker);
            fault.reworded(format!("broker {broker}: {fault}")).at(broker)
        });
        match &outcome {
            Err(fault) if fault.kind() == FaultKind::Unsupported => None,
            Err(fault) => self.view().broker_faults.insert(broker, fault.clone()),
            Ok(_) => self.view().broker_faults.remove(&broker),
        };
        outcome
    }

    async fn on_address<T>(
        &self,
        address: &Address,
        deadline: Instant,
        ask: impl AsyncFnOnce(&Connection) -> Reading<T>,
    ) -> Reading<T> {
        if Instant::now() >= deadline {
            return Err(self.silence(address));
        }
        let connection = self.pool().connection(address);
        // A frozen broker costs one wait, not one for each request. It is back once it greets.
        let silent_since = self.pool().silent_since(address);
        if let Some(since) = silent_since {
            let given_up = (since + self.patience()).min(deadline);
            timeout_at(given_up, connection.greeting())
                .await
                .map_err(|_| self.silence(address))??;
        }
        timeout_at(deadline, ask(&connection)).await.unwrap_or_else(|_| {
            let silence = self.silence(address);
            if connection.is_throttled() {
                return Err(
                    silence.reworded(format!("{silence}: a quota throttles laggard itself"))
                );
            }
            self.pool().abandon(&connection);
            Err(silence)
        })
    }
}

/// Few, so that the rest of an answer is not held up by a broker that is down.
fn retries_for(fault: &Fault) -> u32 {
    match fault.kind() {
        FaultKind::Unreachable | FaultKind::Unavailable => 2,
        _ => 0,
    }
}

/// Doubles, with jitter so that many copies of the tool do not retry in step.
fn backoff(retries: u32) -> Duration {
    (FIRST_BACKOFF * (1 << retries)).mul_f64(0.75 + fastrand::f64() / 2.0)
}
