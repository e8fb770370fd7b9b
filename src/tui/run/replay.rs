//! Plays a recording at the pace at which it was made, and seeks in it.

use std::iter::Peekable;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Link;
use crate::config::ConfigError;
use crate::model::{ClockMs, Fault, FaultKind, Scope};
use crate::sample::Wants;
use crate::sample::recording::Replay;
use crate::tui::app::{Event, Order, Seek};
use crate::tui::moment::{Fold, Origin};

/// During a long seek, the screen shows where it has got to this often.
const PROGRESS: Duration = Duration::from_millis(250);

pub struct Recording {
    pub(super) origin: Arc<Origin>,
    source: (PathBuf, Scope, Wants),
    rest: Peekable<Replay>,
    fold: Fold,
    /// Of each sample in the history.
    clocks: Vec<ClockMs>,
    /// Why the samples stop before the file does.
    damage: Arc<OnceLock<String>>,
}

/// The last sample to take: by count, or by its clock.
#[derive(Clone, Copy)]
enum Goal {
    Samples(usize),
    Clock(ClockMs),
}

impl Recording {
    pub fn open(
        origin: Arc<Origin>,
        path: PathBuf,
        scope: Scope,
        wants: Wants,
    ) -> Result<Self, ConfigError> {
        let damage = Arc::new(OnceLock::new());
        let noted = damage.clone();
        let on_damage = move |remark| drop(noted.set(remark));
        let rest = Replay::open(&path, scope.clone(), wants.clone(), on_damage)?.peekable();
        let (fold, clocks) = Default::default();
        Ok(Self { origin, source: (path, scope, wants), rest, fold, clocks, damage })
    }

    fn clock(&self) -> ClockMs {
        self.clocks.last().copied().unwrap_or(0)
    }

    fn goal(&mut self, seek: Seek) -> Goal {
        match seek {
            Seek::Start => Goal::Samples(1),
            Seek::End => Goal::Samples(usize::MAX),
            Seek::Samples(by) => Goal::Samples(self.clocks.len().saturating_add_signed(by)),
            Seek::Millis(by) => {
                // A seek forward always gets somewhere, however far apart the samples are.
                let next = self.rest.peek().filter(|_| by > 0).map_or(0, |next| next.clock);
                Goal::Clock((self.clock() + by).max(next))
            }
        }
    }

    /// A history only grows, so the way back is to read again from the start.
    fn go_to(&mut self, seek: Seek, link: &Link) {
        let goal = self.goal(seek);
        let includes = |count: usize, clock: ClockMs| match goal {
            Goal::Samples(most) => count <= most.max(1),
            Goal::Clock(latest) => count <= 1 || clock <= latest,
        };
        if !includes(self.clocks.len(), self.clock()) {
            let (path, scope, wants) = self.source.clone();
            match Self::open(self.origin.clone(), path, scope, wants) {
                Ok(rewound) => *self = rewound,
                Err(cause) => drop(link.events.send(Event::Notice(cause.to_string()))),
            }
        }
        let mut shown = Instant::now();
        while let Some(next) = self.rest.next_if(|next| includes(self.clocks.len() + 1, next.clock))
        {
            self.clocks.push(next.clock);
            self.fold.push(next);
            if shown.elapsed() > PROGRESS {
                self.publish(link);
                shown = Instant::now();
            }
        }
        self.publish(link);
    }

    fn publish(&mut self, link: &Link) {
        let mut moment = self.fold.moment(&self.origin);
        moment.is_last = self.rest.peek().is_none();
        moment.faults.extend(self.damage.get().map(|why| Fault::new(FaultKind::Malformed, why)));
        link.moments.send_replace(Arc::new(moment));
    }
}

pub(super) async fn play(mut recording: Recording, mut link: Link) {
    let (mut speed, mut pending, mut shown) = (Some(1.0), Some(Seek::Start), Instant::now());
    loop {
        if let Some(seek) = pending.take_if(|_| link.orders.is_empty()) {
            shown = Instant::now();
            recording.go_to(seek, &link);
        }
        let clock = recording.clock();
        let gap_s = recording.rest.peek().map(|next| (next.clock - clock) as f64 / 1000.0);
        let wait = gap_s.zip(speed).map(|(gap_s, speed)| Duration::from_secs_f64(gap_s / speed));
        let order = tokio::select! {
            biased;
            order = link.orders.recv() => order,
            () = sleep_until(shown + wait.unwrap_or_default()), if wait.is_some() => {
                Some(Order::Seek(Seek::Samples(1)))
            }
        };
        match (order, pending) {
            (Some(Order::Play(new)), _) => speed = new,
            // Seeks of one kind that were asked for during a long one add up.
            (Some(Order::Seek(Seek::Samples(by))), Some(Seek::Samples(more))) => {
                pending = Some(Seek::Samples(by + more));
            }
            (Some(Order::Seek(Seek::Millis(by))), Some(Seek::Millis(more))) => {
                pending = Some(Seek::Millis(by + more));
            }
            (Some(Order::Seek(seek)), _) => {
                pending.replace(seek).into_iter().for_each(|first| recording.go_to(first, &link));
            }
            (Some(Order::Interval(_) | Order::Ask(..) | Order::Switch(_)), _) => {}
            (None, _) => return,
        }
    }
}
