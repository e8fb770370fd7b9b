//! Wrapped text, with labels hanging in the margin.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthChar;

use super::style::{DIM, PLAIN};
use super::{Canvas, width};
use crate::model::text::printable;
use crate::tui::page::Cursor;

const MARGIN: usize = 2;

pub struct Prose {
    width: usize,
    lines: Vec<Vec<Span<'static>>>,
}

impl Prose {
    /// `width` is that of the canvas that it will be drawn on.
    pub fn new(width: usize) -> Self {
        Self { width: width.saturating_sub(MARGIN + 1), lines: Vec::new() }
    }

    pub fn height(&self) -> usize {
        self.lines.len()
    }

    /// An empty line, unless nothing is above it.
    pub fn space(&mut self) {
        if !self.lines.is_empty() {
            self.lines.push(Vec::new());
        }
    }

    pub fn say(&mut self, text: &str, style: Style) {
        self.hang(Span::raw(""), text, style);
    }

    pub fn item(&mut self, label: &str, text: &str) {
        self.hang(Span::styled(format!("{label:<8} "), DIM), text, PLAIN);
    }

    pub fn hang(&mut self, label: Span<'static>, text: &str, style: Style) {
        let indent = width(&label.content);
        let text = printable(text);
        let mut label = Some(label);
        for line in wrap(&text, self.width.saturating_sub(indent).max(8)) {
            let label = label.take().unwrap_or_else(|| Span::raw(" ".repeat(indent)));
            self.lines.push(vec![label, Span::styled(line.to_owned(), style)]);
        }
    }

    /// As much as fits. If that is not all, the last line says so, with `more`.
    pub fn draw(&self, canvas: &mut Canvas, more: &str) {
        let (lines, room) = (self.lines.len(), canvas.height());
        let shown = if lines > room && room > 1 { room - 1 } else { room };
        self.draw_lines(canvas, 0..shown);
        if shown < lines {
            canvas.put(MARGIN, shown, &format!("… {more}"), DIM);
        }
    }

    pub fn draw_scrolled(&self, canvas: &mut Canvas, cursor: &mut Cursor) {
        self.draw_lines(canvas, cursor.scroll(self.lines.len(), canvas.height()));
    }

    pub fn draw_lines(&self, canvas: &mut Canvas, range: Range<usize>) {
        for (y, line) in self.lines.iter().skip(range.start).take(range.len()).enumerate() {
            canvas.spans(MARGIN, y, line);
        }
    }
}

/// Breaks at spaces, and inside a word only if it is longer than a line.
fn wrap(mut text: &str, room: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    loop {
        let mut used = 0;
        let overflow = text.char_indices().find(|&(_, c)| {
            used += c.width().unwrap_or(0);
            used > room
        });
        let Some((end, first_over)) = overflow else { break };
        let space = if first_over == ' ' { Some(end) } else { text[..end].rfind(' ') };
        let (line, rest) = space.map_or(text.split_at(end), |at| (&text[..at], &text[at + 1..]));
        lines.push(line);
        text = rest;
    }
    lines.push(text);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_only_spaces_and_never_overflows() {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let alphabet = ['a', 'b', ' ', '界', 'é'];
            let text: String = (0..rng.usize(..80)).filter_map(|_| rng.choice(alphabet)).collect();
            let room = rng.usize(2..20);
            let lines = wrap(&text, room);
            assert!(lines.iter().all(|line| width(line) <= room), "{lines:?}");
            assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }
}
