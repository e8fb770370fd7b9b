//! The event loop. Keys and drawing stay on this thread; the cluster is read on another.

mod console;
mod live;
mod replay;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{self, KeyEventKind};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};

pub use self::console::Console;
pub use self::live::{Cluster, Connect};
pub use self::replay::Recording;
use super::app::{App, Effect, Event, Order};
use super::moment::{Moment, Origin};
use super::widgets::Look;
use crate::model::Scope;

/// How often the age of the data, and whether the terminal is still there, are checked.
const TICK: Duration = Duration::from_millis(250);

pub enum Feed {
    Live { first: Box<Cluster>, scope: Scope, connect: Connect },
    Replay(Box<Recording>),
}

/// The sampling thread's ends of the channels.
struct Link {
    /// Holds only the latest, so a terminal that stalls holds up nothing and piles up nothing.
    moments: watch::Sender<Arc<Moment>>,
    events: mpsc::UnboundedSender<Event>,
    orders: mpsc::UnboundedReceiver<Order>,
}

/// Runs until the user quits, `interrupted` completes or the terminal goes away.
pub async fn run(
    feed: Feed,
    interval: Duration,
    look: Look,
    interrupted: impl Future<Output = ()>,
) -> io::Result<()> {
    let (mut hangup, mut quit) = (signal(SignalKind::hangup())?, signal(SignalKind::quit())?);
    let stopped = async {
        tokio::select! {
            () = interrupted => {}
            _ = hangup.recv() => {}
            _ = quit.recv() => {}
        }
    };
    let mut console = Console::open()?;
    let outcome = tokio::select! {
        outcome = serve(&mut console, feed, interval, look) => outcome,
        () = stopped => Ok(()),
    };
    if console.is_gone() { Ok(()) } else { outcome }
}

async fn serve(
    console: &mut Console,
    feed: Feed,
    interval: Duration,
    look: Look,
) -> io::Result<()> {
    let awaited = Arc::new(Moment::awaiting(feed.origin().clone()));
    let mut app = App::new(awaited.clone(), interval, look, console.size()?);
    console.draw(&mut app)?;

    let (moments, mut sampled) = watch::channel(awaited);
    let (events, mut happened) = mpsc::unbounded_channel();
    let (ordered, orders) = mpsc::unbounded_channel();
    read_keys(events.clone())?;
    feed.spawn(interval, Link { moments, events, orders })?;

    let (started, mut ticks) = (Instant::now(), tokio::time::interval(TICK));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    loop {
        let event = tokio::select! {
            Some(event) = happened.recv() => event,
            Ok(()) = sampled.changed() => Event::Sampled(sampled.borrow_and_update().clone()),
            _ = ticks.tick() => Event::Tick,
        };
        if console.is_gone() {
            return Ok(());
        }
        for effect in app.update(event, started.elapsed().as_millis() as i64) {
            match effect {
                Effect::Order(order) => drop(ordered.send(order)),
                Effect::Copy(text) => console.copy(&text)?,
                Effect::Redraw => console.clear()?,
                Effect::Suspend => console.suspend()?,
                Effect::Quit => return Ok(()),
            }
        }
        // A held key, or a paste, gets one frame for all that is waiting.
        if app.needs_drawing() && happened.is_empty() {
            console.draw(&mut app)?;
        }
    }
}

/// The thread ends with the process. After a hang-up crossterm's read spins and never returns,
/// which is why the loop looks for that itself.
fn read_keys(events: mpsc::UnboundedSender<Event>) -> io::Result<()> {
    let read = move || {
        while let Ok(input) = event::read() {
            let event = match input {
                event::Event::Key(key) if key.kind != KeyEventKind::Release => Event::Key(key),
                event::Event::Resize(width, height) => Event::Resize(width, height),
                _ => continue,
            };
            if events.send(event).is_err() {
                break;
            }
        }
    };
    std::thread::Builder::new().name("keys".into()).spawn(read).map(drop)
}

impl Feed {
    fn origin(&self) -> &Arc<Origin> {
        match self {
            Self::Live { first, .. } => &first.origin,
            Self::Replay(recording) => &recording.origin,
        }
    }

    /// Nothing waits for the thread, so a broker or a name lookup that hangs cannot delay the exit.
    fn spawn(self, interval: Duration, link: Link) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let sample = move || match self {
            Self::Live { first, scope, connect } => {
                runtime.block_on(live::follow(*first, &scope, &connect, interval, link));
            }
            Self::Replay(recording) => runtime.block_on(replay::play(*recording, link)),
        };
        std::thread::Builder::new().name("sampler".into()).spawn(sample).map(drop)
    }
}
