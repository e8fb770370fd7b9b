//! Moving within a page and between pages.

use std::mem::discriminant;
use std::sync::Arc;

use super::prompt::Prompt;
use super::{App, Order};
use crate::model::{Name, TopicPartition, TopicScope};
use crate::tui::keys::Action;
use crate::tui::page::{Answer, By, Key, Page, Part, Question, Screen};

/// Past this many screens, the oldest but the first are forgotten.
const LONGEST_TRAIL: usize = 16;

impl App {
    pub(super) fn selected(&self) -> Option<Key> {
        self.view.list()?.key(self.screen.cursor.index)
    }

    pub(super) fn move_by(&mut self, rows: isize) {
        // A text learns where it ends when it is drawn.
        let last = self.view.list().map_or(usize::MAX, |list| list.len().saturating_sub(1));
        self.screen.cursor.index = self.screen.cursor.index.saturating_add_signed(rows).min(last);
        self.screen.cursor.key = self.selected();
    }

    pub(super) fn can_open(&self) -> bool {
        self.selected().is_some() && !matches!(self.screen.page, Page::Plan(_))
    }

    pub(super) fn open(&mut self) {
        let Some(key) = self.selected() else { return };
        let page = match (key, self.screen.page.group().cloned()) {
            (Key::Context(name), _) => {
                self.notify(format!("Switching to {name}"));
                return self.order(Order::Switch(name));
            }
            (Key::Choice(choice), _) => return self.choose(Prompt::target(choice)),
            (Key::Group(group) | Key::Event { group, .. } | Key::Usage((Some(group), ..)), _) => {
                Page::Group { group, by: By::Partition }
            }
            (Key::Partition(partition), Some(group)) => {
                Page::Partition { group, partition, payloads: false }
            }
            (Key::Part(part), Some(group)) => Page::Part { group, part },
            (Key::Part(Part::Broker(broker)), None) => Page::Broker(broker),
            (Key::Record(offset), _) => {
                let Some(Answer::Records(excerpt)) = &self.screen.answer else { return };
                let Some(record) = excerpt.records.iter().find(|it| it.offset == offset) else {
                    return;
                };
                Page::Record(Arc::new(record.clone()))
            }
            (Key::Partition(_) | Key::Part(_), None) | (Key::Usage(_), _) => return,
        };
        self.screen.cursor.key = self.selected();
        self.enter(page);
    }

    /// The page that a view's key leads to from here, if it leads anywhere new.
    pub(super) fn destination(&self, action: Action) -> Option<Page> {
        let here = &self.screen.page;
        let group = || here.group().cloned().or_else(|| self.selected()?.group().cloned());
        let is_live = !self.moment().origin.is_replay;
        let page = match action {
            Action::Faults => Page::Faults,
            _ if matches!(here, Page::Plan(_) | Page::Targets { .. }) => return None,
            _ if matches!(here, Page::Help | Page::Contexts | Page::Record(_)) => return None,
            Action::Findings => Page::Findings(group()?),
            Action::Members => Page::Members(group()?),
            Action::Timeline => Page::Timeline(here.group().cloned()),
            Action::Throttle => Page::Throttle(here.group().cloned()),
            Action::Brokers if here.group().is_none() => Page::Brokers,
            Action::Reset if is_live => {
                Page::Targets { group: group()?, topic: self.reset_scope() }
            }
            Action::Contexts if is_live && here.group().is_none() => Page::Contexts,
            _ => return None,
        };
        (discriminant(&page) != discriminant(here)).then_some(page)
    }

    /// A reset covers what the page does: a partition, a topic, or else the group.
    fn reset_scope(&self) -> Option<TopicScope> {
        let scope =
            |topic: &Name, partitions| Some(TopicScope { topic: topic.clone(), partitions });
        match &self.screen.page {
            Page::Partition { partition, .. } => {
                scope(&partition.topic, Some(vec![partition.partition]))
            }
            Page::Part { part: Part::Topic(topic), .. } => scope(topic, None),
            _ => None,
        }
    }

    pub(super) fn enter(&mut self, page: Page) {
        self.trail.push(std::mem::replace(&mut self.screen, Screen::new(page)));
        if self.trail.len() > LONGEST_TRAIL {
            self.trail.remove(1);
        }
        self.ask();
    }

    pub(super) fn back(&mut self) {
        if std::mem::take(&mut self.screen.arrangement.filter).is_empty()
            && let Some(screen) = self.trail.pop()
        {
            self.screen = screen;
        }
        self.rebuild();
    }

    /// Asks for what the page needs besides samples, and shows it as awaited.
    pub(super) fn ask(&mut self) {
        let question = match &self.screen.page {
            Page::Partition { group, partition, .. } => Some(self.records(group, partition)),
            Page::Plan(preview) => Some(Ok(Question::Plan(preview.clone()))),
            Page::Contexts => Some(Ok(Question::Contexts)),
            _ => None,
        };
        (self.screen.ticket, self.screen.answer) = (None, None);
        match question {
            Some(Ok(question)) => {
                self.tickets += 1;
                self.screen.ticket = Some(self.tickets);
                self.order(Order::Ask(self.tickets, question));
            }
            Some(Err(cause)) => self.screen.answer = Some(Answer::Failed(cause)),
            None => {}
        }
        self.rebuild();
    }

    /// From the commit, or from the log start where there is no commit within the log.
    fn records(&self, group: &str, partition: &TopicPartition) -> Result<Question, String> {
        if self.moment().origin.is_replay {
            return Err("A recording holds no records.".to_owned());
        }
        let snapshot = self.moment().snapshot();
        let row = snapshot
            .group(group)
            .and_then(|group| snapshot.row(group, &partition.topic, partition.partition));
        let row = row.ok_or("The group has no such partition now.")?;
        let commit = row.commit.as_ref().map_err(ToString::to_string)?;
        let start = snapshot.log(row).and_then(|log| log.start.clone().ok());
        Ok(Question::Records(partition.clone(), start.max(*commit).unwrap_or(0)))
    }
}
