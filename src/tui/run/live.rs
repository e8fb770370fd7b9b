//! Samples a cluster, and answers the screen's questions beside that. Nothing here writes.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;

use super::Link;
use crate::client::Client;
use crate::config::ConfigError;
use crate::config::contexts::Contexts;
use crate::model::{Scope, Snapshot};
use crate::reset::preview;
use crate::sample::log::excerpt;
use crate::sample::{Sampler, Source, Wants};
use crate::tui::app::{Event, Order};
use crate::tui::moment::{Fold, Moment, Origin};
use crate::tui::page::{Answer, Question};

const RECORDS: usize = 50;

pub struct Cluster {
    pub origin: Arc<Origin>,
    pub client: Client,
    pub wants: Wants,
}

/// Resolves the name of a context.
pub type Connect = Box<dyn Fn(&str) -> Result<Cluster, ConfigError> + Send>;

/// One cluster's samples on their way to the screen.
struct Outlet<'a> {
    origin: &'a Arc<Origin>,
    moments: &'a watch::Sender<Arc<Moment>>,
    fold: Fold,
    /// Samples are then kept, and not assessed.
    paused: bool,
    /// When the latest sample came.
    came: Option<Instant>,
    /// The moment before the one on the screen. It is freed here, just before the next is made,
    /// which then finds that memory in the processor's cache.
    retired: Option<Arc<Moment>>,
}

impl Outlet<'_> {
    fn push(&mut self, snapshot: Snapshot) {
        self.fold.push(snapshot);
        self.came = Some(Instant::now());
        self.show();
    }

    fn pause(&mut self, paused: bool) {
        if std::mem::replace(&mut self.paused, paused) != paused {
            // The screen keeps what it shows. No other moment is held, since each is large.
            self.retired = None;
            self.moments.send_replace(Arc::new(Moment::awaiting(self.origin.clone())));
            self.show();
        }
    }

    fn show(&mut self) {
        if let Some(came) = self.came.filter(|_| !self.paused) {
            let held_ms = came.elapsed().as_millis() as i64;
            self.retired = None;
            let moment = Moment { held_ms, ..self.fold.moment(self.origin) };
            self.retired = Some(self.moments.send_replace(Arc::new(moment)));
        }
    }
}

pub(super) async fn follow(
    mut cluster: Cluster,
    scope: &Scope,
    connect: &Connect,
    interval: Duration,
    Link { moments, events, mut orders }: Link,
) {
    let interval = watch::Sender::new(interval);
    loop {
        cluster = {
            let outlet = RefCell::new(Outlet {
                origin: &cluster.origin,
                moments: &moments,
                fold: Fold::default(),
                paused: false,
                came: None,
                retired: None,
            });
            let mut sampling = pin!(sample(&cluster, scope, interval.subscribe(), &outlet));
            let mut errands = FuturesUnordered::new();
            loop {
                let order = tokio::select! {
                    () = &mut sampling => return,
                    Some(answered) = errands.next() => {
                        drop(events.send(answered));
                        continue;
                    }
                    order = orders.recv() => order,
                };
                match order {
                    Some(Order::Interval(new)) => drop(interval.send_replace(new)),
                    Some(Order::Ask(ticket, question)) => {
                        errands.push(answer(&cluster.client, ticket, question));
                    }
                    Some(Order::Switch(name)) => match connect(&name) {
                        Ok(other) => break other,
                        Err(cause) => {
                            let words = format!("Cannot switch to {name}: {cause}");
                            drop(events.send(Event::Notice(words)));
                        }
                    },
                    Some(Order::Play(speed)) => outlet.borrow_mut().pause(speed.is_none()),
                    Some(Order::Seek(_)) => {}
                    None => return,
                }
            }
        };
        moments.send_replace(Arc::new(Moment::awaiting(cluster.origin.clone())));
    }
}

async fn sample(
    cluster: &Cluster,
    scope: &Scope,
    mut interval: watch::Receiver<Duration>,
    outlet: &RefCell<Outlet<'_>>,
) {
    let sampler = Sampler::new(cluster.client.clone(), scope.clone(), cluster.wants.clone());
    let mut source = Source::live(sampler, *interval.borrow());
    loop {
        tokio::select! {
            Some(snapshot) = source.next() => outlet.borrow_mut().push(snapshot),
            Ok(()) = interval.changed() => source.set_interval(*interval.borrow()),
        }
    }
}

async fn answer(client: &Client, ticket: u64, question: Question) -> Event {
    let answer = match question {
        Question::Records(partition, offset) => {
            let read = excerpt(client, &partition, offset, RECORDS, client.deadline()).await;
            read.map(|excerpt| Answer::Records(excerpt.into())).map_err(|fault| fault.to_string())
        }
        Question::Plan(reset) => {
            let planned = preview(client, &reset.request(), None).await;
            planned.map(|plan| Answer::Plan(plan.into())).map_err(|fault| fault.to_string())
        }
        Question::Contexts => Contexts::load().map_err(|error| error.to_string()).map(|file| {
            let contexts = file.contexts.iter().map(|(name, context)| {
                let addresses = context.addresses(&file).into_iter().map(|it| it.to_string());
                (name.clone(), addresses.collect::<Vec<_>>().join(","))
            });
            Answer::Contexts(contexts.collect())
        }),
    };
    Event::Answered(ticket, answer.unwrap_or_else(Answer::Failed))
}
