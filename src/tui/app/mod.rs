//! The state of the screen. An event changes it, and says what `run` is to do.

mod actions;
mod navigation;
mod prompt;

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;

use self::prompt::Prompt;
use super::keys::{self, Action};
use super::moment::Moment;
use super::page::{Answer, Page, Question, Screen};
use super::views::frame::{self, Foot, Status};
use super::views::{self, Scene, View};
use super::widgets::{Canvas, Look};
use crate::model::ClockMs;

const NOTICE_MS: i64 = 5000;

pub enum Event {
    Key(KeyEvent),
    Resize(u16, u16),
    /// Time has passed, and nothing else has happened.
    Tick,
    Sampled(Arc<Moment>),
    Answered(u64, Answer),
    Notice(String),
}

#[derive(Debug)]
pub enum Effect {
    Order(Order),
    Copy(String),
    Redraw,
    Suspend,
    Quit,
}

/// What the sampling thread is to do.
#[derive(Debug)]
pub enum Order {
    Interval(Duration),
    Ask(u64, Question),
    Switch(String),
    /// How many times faster than it was recorded. `None` is a pause, of live samples too.
    Play(Option<f64>),
    Seek(Seek),
}

#[derive(Clone, Copy, Debug)]
pub enum Seek {
    Start,
    End,
    Samples(isize),
    Millis(i64),
}

pub struct App {
    /// What is on the screen, and when it came.
    shown: (Arc<Moment>, ClockMs),
    paused: bool,
    interval: Duration,
    speed: f64,
    screen: Screen,
    /// The screens that Esc goes back to.
    trail: Vec<Screen>,
    view: Box<dyn View>,
    prompt: Option<Prompt>,
    notice: Option<(String, ClockMs)>,
    tickets: u64,
    size: (u16, u16),
    look: Look,
    now: ClockMs,
    effects: Vec<Effect>,
    needs_drawing: bool,
}

impl App {
    pub fn new(moment: Arc<Moment>, interval: Duration, look: Look, size: (u16, u16)) -> Self {
        let screen = Screen::new(Page::Groups);
        Self {
            view: views::build(Scene::new(&moment, &screen, size)),
            shown: (moment, 0),
            paused: false,
            interval,
            speed: 1.0,
            screen,
            trail: Vec::new(),
            prompt: None,
            notice: None,
            tickets: 0,
            size,
            look,
            now: 0,
            effects: Vec::new(),
            needs_drawing: true,
        }
    }

    /// `now` is on any monotonic clock.
    pub fn update(&mut self, event: Event, now: ClockMs) -> Vec<Effect> {
        let age = self.status().age_in_words();
        self.now = now;
        let expired = self.notice.take_if(|notice| now - notice.1 > NOTICE_MS).is_some();
        self.needs_drawing |=
            expired || !matches!(event, Event::Tick) || age != self.status().age_in_words();
        match event {
            Event::Key(key) => self.press(key),
            Event::Resize(width, height) => {
                self.size = (width, height);
                self.rebuild();
            }
            Event::Tick => {}
            Event::Sampled(moment) => self.receive(moment),
            Event::Answered(ticket, answer) => {
                let screens = self.trail.iter_mut().chain([&mut self.screen]);
                if let Some(screen) = screens.into_iter().find(|it| it.ticket == Some(ticket)) {
                    screen.answer = Some(answer);
                }
                self.rebuild();
            }
            Event::Notice(words) => self.notify(words),
        }
        std::mem::take(&mut self.effects)
    }

    pub fn needs_drawing(&self) -> bool {
        self.needs_drawing
    }

    pub fn draw(&mut self, buffer: &mut Buffer) {
        let mut canvas = Canvas::new(buffer);
        frame::header(&mut canvas, &self.status());
        frame::foot(&mut canvas.bottom(1), self.foot());
        frame::trail(&mut canvas, &self.trail, &self.screen, &*self.view);
        let (view, cursor) = (&self.view, &mut self.screen.cursor);
        self.shown.0.history.read(|history| view.draw(&mut canvas, history, cursor));
        self.look.apply(buffer);
        self.needs_drawing = false;
    }

    fn moment(&self) -> &Moment {
        &self.shown.0
    }

    fn status(&self) -> Status<'_> {
        let Self { paused, interval, speed, .. } = *self;
        Status { moment: self.moment(), age_ms: self.now - self.shown.1, paused, interval, speed }
    }

    fn foot(&self) -> Foot<'_> {
        match (&self.prompt, &self.notice) {
            (Some(prompt), _) => prompt.foot(),
            (None, Some((words, _))) => Foot::Notice(words),
            (None, None) => {
                Foot::Hints(keys::bindings().filter(|it| self.offers(it.action)).collect())
            }
        }
    }

    fn press(&mut self, key: KeyEvent) {
        let code = keys::code_of(key);
        self.notice = None;
        if code == keys::ctrl(b'c') {
            self.act(Action::Quit);
        } else if let Some(prompt) = self.prompt.take() {
            self.type_into(prompt, code);
        } else if let Some(action) = keys::actions_of(code).find(|&action| self.offers(action)) {
            self.act(action);
        }
    }

    fn receive(&mut self, moment: Arc<Moment>) {
        if !Arc::ptr_eq(&moment.origin, &self.moment().origin) {
            (self.screen, self.trail) = (Screen::new(Page::Groups), Vec::new());
            (self.prompt, self.notice) = (None, None);
            if self.paused {
                self.pause(false);
            }
        } else if moment.samples == 0 || (self.paused && !moment.origin.is_replay) {
            // The end of a pause brings the latest sample. A paused replay sends what was sought.
            return;
        }
        let came = self.now - moment.held_ms;
        self.shown = (moment, came);
        self.rebuild();
    }

    /// Makes the view anew, and finds the cursor's row in it.
    fn rebuild(&mut self) {
        self.view = views::build(Scene::new(&self.shown.0, &self.screen, self.size));
        let (Some(list), cursor) = (self.view.list(), &mut self.screen.cursor) else { return };
        let is_its_row = |&index: &usize| list.key(index) == cursor.key;
        cursor.index = match cursor.key {
            None => 0,
            // If a fault or a filter took the row away, the key is kept for when it returns.
            Some(_) => ([cursor.index].into_iter().chain(0..list.len()).find(is_its_row))
                .unwrap_or(cursor.index.min(list.len().saturating_sub(1))),
        };
    }

    fn notify(&mut self, words: String) {
        self.notice = Some((words, self.now));
    }

    fn order(&mut self, order: Order) {
        self.effects.push(Effect::Order(order));
    }
}
