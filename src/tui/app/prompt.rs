//! The line that takes a filter, or the value of a reset's target.

use crossterm::event::KeyCode;

use super::App;
use crate::tui::keys::{Action, ctrl};
use crate::tui::page::Page;
use crate::tui::reset::{Choice, Preview};
use crate::tui::views::frame::Foot;

pub(super) struct Prompt {
    /// `None` for the filter.
    choice: Option<Choice>,
    text: String,
    complaint: Option<String>,
}

impl Prompt {
    pub fn filter(text: &str) -> Self {
        Self { choice: None, text: text.to_owned(), complaint: None }
    }

    pub fn target(choice: Choice) -> Self {
        Self { choice: Some(choice), ..Self::filter("") }
    }

    pub fn foot(&self) -> Foot<'_> {
        let label = self.choice.and_then(Choice::prompt).unwrap_or("Filter");
        Foot::Prompt { label, text: &self.text, complaint: self.complaint.as_deref() }
    }
}

impl App {
    pub(super) fn type_into(&mut self, mut prompt: Prompt, code: KeyCode) {
        prompt.complaint = None;
        match code {
            KeyCode::Enter => return self.submit(prompt),
            KeyCode::Esc => prompt.text.clear(),
            KeyCode::Down => self.act(Action::Down),
            KeyCode::Up => self.act(Action::Up),
            _ if code == ctrl(b'u') => prompt.text.clear(),
            _ if code == KeyCode::Backspace || code == ctrl(b'h') => drop(prompt.text.pop()),
            KeyCode::Char(typed) if !typed.is_control() => prompt.text.push(typed),
            _ => {}
        }
        if prompt.choice.is_none() && prompt.text != self.screen.arrangement.filter {
            self.rearrange(|screen| screen.arrangement.filter.clone_from(&prompt.text));
        }
        self.prompt = (code != KeyCode::Esc).then_some(prompt);
    }

    /// Asks for the target's value first, if it has one.
    pub(super) fn choose(&mut self, prompt: Prompt) {
        match prompt.choice.and_then(Choice::prompt) {
            Some(_) => self.prompt = Some(prompt),
            None => self.submit(prompt),
        }
    }

    fn submit(&mut self, prompt: Prompt) {
        let (Some(choice), Page::Targets { group, topic }) = (prompt.choice, &self.screen.page)
        else {
            return;
        };
        // The time of day, also during a pause.
        let (shown, received) = &self.shown;
        let now = shown.snapshot().time + (self.now - received);
        match Preview::new(group.clone(), topic.clone(), choice, &prompt.text, now) {
            Ok(preview) => self.enter(Page::Plan(preview)),
            Err(complaint) => self.prompt = Some(Prompt { complaint: Some(complaint), ..prompt }),
        }
    }
}
