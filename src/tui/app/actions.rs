//! Which actions a screen offers, and what they do.

use std::sync::Arc;
use std::time::Duration;

use super::prompt::Prompt;
use super::{App, Effect, Order, Seek};
use crate::model::text::{duration, printable};
use crate::reset::request::Guards;
use crate::tui::keys::Action;
use crate::tui::page::{Page, Screen};

const INTERVALS_MS: [u64; 10] =
    [250, 500, 1000, 2000, 5000, 10_000, 15_000, 30_000, 60_000, 300_000];
const SEEK_MS: i64 = 30_000;

impl App {
    pub(super) fn offers(&self, action: Action) -> bool {
        use Action::*;
        let (page, is_replay) = (&self.screen.page, self.moment().origin.is_replay);
        match action {
            Down | Up | PageDown | PageUp | First | Last => true,
            Pause => self.moment().samples > 0,
            Redraw | Suspend | Help | Quit => true,
            Open => self.can_open(),
            Back => !self.trail.is_empty() || !self.screen.arrangement.filter.is_empty(),
            Filter | SortNext | SortPrevious | Reverse => self.view.list().is_some(),
            Findings | Members | Timeline | Throttle | Brokers | Reset | Faults | Contexts => {
                self.destination(action).is_some()
            }
            Regroup => matches!(page, Page::Group { .. }),
            Payloads => !is_replay && matches!(page, Page::Partition { .. }),
            AllowSkip | OnlyBackward | Clamp => matches!(page, Page::Plan(_)),
            Reread => !is_replay && matches!(page, Page::Partition { .. } | Page::Plan(_)),
            Copy => self.copy().is_some(),
            Longer | Shorter => !is_replay,
            Faster | Slower | StepBack | StepOn | SeekBack | SeekOn | SeekStart | SeekEnd => {
                is_replay
            }
        }
    }

    pub(super) fn act(&mut self, action: Action) {
        use Action::*;
        let page = self.screen.cursor.room.max(2) as isize - 1;
        match action {
            Down => self.move_by(1),
            Up => self.move_by(-1),
            PageDown => self.move_by(page),
            PageUp => self.move_by(-page),
            First => (self.screen.cursor.index, self.screen.cursor.key) = (0, None),
            Last => self.move_by(isize::MAX),
            Open => self.open(),
            Back => self.back(),
            Help if matches!(self.screen.page, Page::Help) => self.back(),
            Help => self.enter(Page::Help),
            Findings | Members | Timeline | Throttle | Brokers | Reset | Faults | Contexts => {
                self.destination(action).into_iter().for_each(|page| self.enter(page));
            }
            Filter => self.prompt = Some(Prompt::filter(&self.screen.arrangement.filter)),
            SortNext => self.sort_by_neighbour(1),
            SortPrevious => self.sort_by_neighbour(-1),
            Reverse => self.rearrange(|screen| screen.arrangement.reversed ^= true),
            Regroup => self.rearrange(|screen| {
                if let Page::Group { group, by } = screen.page.clone() {
                    *screen = Screen::new(Page::Group { group, by: by.next() });
                }
            }),
            Payloads => self.rearrange(|screen| {
                if let Page::Partition { payloads, .. } = &mut screen.page {
                    *payloads ^= true;
                }
            }),
            AllowSkip => self.toggle(|guards| &mut guards.allow_skip),
            OnlyBackward => self.toggle(|guards| &mut guards.only_backward),
            Clamp => self.toggle(|guards| &mut guards.clamp),
            Reread => self.ask(),
            Copy => {
                let Some(text) = self.copy() else { return };
                self.notify(format!("Sent to the clipboard: {text}"));
                self.effects.push(Effect::Copy(text));
            }
            Pause => self.pause(!self.paused),
            Longer | Shorter => self.change_interval(action == Longer),
            Faster => self.change_speed(2.0),
            Slower => self.change_speed(0.5),
            StepBack | StepOn => {
                self.pause(true);
                self.order(Order::Seek(Seek::Samples(if action == StepOn { 1 } else { -1 })));
            }
            SeekBack => self.order(Order::Seek(Seek::Millis(-SEEK_MS))),
            SeekOn => self.order(Order::Seek(Seek::Millis(SEEK_MS))),
            SeekStart => self.order(Order::Seek(Seek::Start)),
            SeekEnd => self.order(Order::Seek(Seek::End)),
            Redraw => self.effects.push(Effect::Redraw),
            Suspend => self.effects.push(Effect::Suspend),
            Quit => self.effects.push(Effect::Quit),
        }
    }

    pub(super) fn rearrange(&mut self, change: impl FnOnce(&mut Screen)) {
        change(&mut self.screen);
        self.rebuild();
    }

    /// Escaped, since it will be pasted into a terminal.
    fn copy(&self) -> Option<String> {
        let text = self.view.command().or_else(|| Some(self.selected()?.words()))?;
        Some(printable(&text).into_owned())
    }

    /// The page's own order lies between the last column and the first.
    fn sort_by_neighbour(&mut self, step: isize) {
        let titles = self.view.list().map(|list| list.titles()).unwrap_or_default();
        let place = self.screen.arrangement.sort.map_or(0, |column| column as isize + 1);
        let sort = ((place + step).rem_euclid(titles.len() as isize + 1) as usize).checked_sub(1);
        self.rearrange(|screen| {
            (screen.arrangement.sort, screen.arrangement.reversed) = (sort, false);
        });
    }

    fn toggle(&mut self, guard: fn(&mut Guards) -> &mut bool) {
        if let Page::Plan(preview) = &mut self.screen.page {
            *guard(&mut preview.guards) ^= true;
        }
        self.ask();
    }

    pub(super) fn pause(&mut self, paused: bool) {
        self.paused = paused;
        self.change_speed(1.0);
        if paused && !self.moment().origin.is_replay {
            self.shown.0 = Arc::new(self.moment().frozen());
        }
        self.rebuild();
    }

    fn change_speed(&mut self, factor: f64) {
        self.speed = (self.speed * factor).clamp(0.25, 64.0);
        self.order(Order::Play((!self.paused).then_some(self.speed)));
    }

    fn change_interval(&mut self, longer: bool) {
        let mut steps = INTERVALS_MS.into_iter().map(Duration::from_millis);
        let next = match longer {
            true => steps.find(|&step| step > self.interval),
            false => steps.rfind(|&step| step < self.interval),
        };
        self.interval = next.unwrap_or(self.interval);
        self.order(Order::Interval(self.interval));
        self.notify(format!("Sampling every {}", duration(self.interval.as_millis() as i64)));
    }
}
