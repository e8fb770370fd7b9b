//! Drives the screen's state with scripted samples and keys, and no terminal or cluster.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyCode;
use laggard::model::Snapshot;
use laggard::tui::{Answer, App, Effect, Event, Fold, Look, Moment, Order, Origin};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::world;

pub const NARROW: (u16, u16) = (80, 24);
pub const WIDE: (u16, u16) = (150, 36);

pub struct Rehearsal {
    pub app: App,
    pub effects: Vec<Effect>,
    pub second: i64,
    origin: Arc<Origin>,
    fold: Fold,
    size: (u16, u16),
}

impl Rehearsal {
    pub fn before_any_sample(look: Look) -> Self {
        let origin = Arc::new(Origin {
            label: "prod-eu".into(),
            address: "kafka-1:9092".into(),
            options: " --context prod-eu".into(),
            is_replay: false,
        });
        let awaited = Arc::new(Moment::awaiting(origin.clone()));
        let app = App::new(awaited, Duration::from_secs(2), look, NARROW);
        Self { app, effects: Vec::new(), second: 0, origin, fold: Fold::default(), size: NARROW }
    }

    /// After 40 s of watching.
    pub fn new() -> Self {
        let mut it = Self::before_any_sample(Look::default());
        it.samples(20, |sample| sample);
        it
    }

    pub fn samples(&mut self, count: usize, alter: impl Fn(Snapshot) -> Snapshot) -> &mut Self {
        for _ in 0..count {
            self.second += 2;
            self.fold.push(alter(world::sample(self.second)));
            let moment = world::with_given_findings(self.fold.moment(&self.origin));
            self.send(Event::Sampled(Arc::new(moment)));
        }
        self
    }

    pub fn send(&mut self, event: Event) -> &mut Self {
        self.effects.extend(self.app.update(event, self.second * 1000));
        self
    }

    /// `\n` is Enter, `\t` Tab and `\x1b` Esc.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x1b' => KeyCode::Esc,
                other => KeyCode::Char(other),
            };
            self.send(Event::Key(code.into())).buffer();
        }
        self
    }

    pub fn resize(&mut self, size: (u16, u16)) -> &mut Self {
        self.size = size;
        self.send(Event::Resize(size.0, size.1))
    }

    /// Of the latest question, if one was asked.
    pub fn ticket(&self) -> Option<u64> {
        self.effects.iter().rev().find_map(|effect| match effect {
            Effect::Order(Order::Ask(ticket, _)) => Some(*ticket),
            _ => None,
        })
    }

    pub fn answer(&mut self, answer: Answer) -> &mut Self {
        self.send(Event::Answered(self.ticket().expect("a question was asked"), answer))
    }

    pub fn buffer(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1));
        self.app.draw(&mut buffer);
        buffer
    }

    pub fn text(&mut self) -> String {
        let buffer = self.buffer();
        let lines = buffer.content.chunks(buffer.area.width.max(1).into()).map(|cells| {
            cells.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned()
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn selected(&mut self) -> String {
        self.text()
            .lines()
            .find(|line| line.starts_with('›'))
            .expect("a row is selected")
            .to_owned()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        assert!(screen.contains(text), "expected {text:?} on\n{screen}");
        self
    }

    #[track_caller]
    pub fn hides(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        assert!(!screen.contains(text), "did not expect {text:?} on\n{screen}");
        self
    }
}
