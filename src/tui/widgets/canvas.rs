//! A part of the screen. All text passes through it, so all text is escaped and clipped.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::style::DIM;
use crate::model::text::{is_plain, printable};

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    area: Rect,
}

/// The columns that `text` takes once it is escaped.
pub fn width(text: &str) -> usize {
    if is_plain(text) { text.len() } else { printable(text).width() }
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer) -> Self {
        Self { area: buffer.area, buffer }
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    pub fn height(&self) -> usize {
        self.area.height.into()
    }

    /// Gives away the first rows, or as many as there are.
    pub fn top(&mut self, rows: usize) -> Canvas<'_> {
        let height = rows.min(self.height()) as u16;
        let area = Rect { height, ..self.area };
        (self.area.y, self.area.height) = (area.bottom(), self.area.height - height);
        Canvas { buffer: self.buffer, area }
    }

    pub fn bottom(&mut self, rows: usize) -> Canvas<'_> {
        let height = rows.min(self.height()) as u16;
        self.area.height -= height;
        Canvas { area: Rect { y: self.area.bottom(), height, ..self.area }, buffer: self.buffer }
    }

    pub fn left(&mut self, columns: usize) -> Canvas<'_> {
        let width = columns.min(self.width()) as u16;
        let area = Rect { width, ..self.area };
        (self.area.x, self.area.width) = (area.right(), self.area.width - width);
        Canvas { buffer: self.buffer, area }
    }

    /// Returns the column after the text.
    pub fn put(&mut self, x: usize, y: usize, text: &str, style: Style) -> usize {
        self.put_within(x, y, usize::MAX, text, style)
    }

    /// Text that does not fit ends in an ellipsis, so that a cut number cannot be misread.
    pub fn put_within(
        &mut self,
        x: usize,
        y: usize,
        room: usize,
        text: &str,
        style: Style,
    ) -> usize {
        let room = room.min(self.width().saturating_sub(x));
        if room == 0 || y >= self.height() {
            return x;
        }
        if text.len() <= room && is_plain(text) {
            // Nearly all text is so, and needs no search for graphemes.
            self.glyphs(x, y, text.bytes().map(char::from), style);
            return x + text.len();
        }
        let is_cut = width(text) > room;
        let (left, top) = (self.area.x + x as u16, self.area.y + y as u16);
        let kept = room - usize::from(is_cut);
        let (mut end, _) = self.buffer.set_stringn(left, top, printable(text), kept, style);
        if is_cut {
            (end, _) = self.buffer.set_stringn(end, top, "…", 1, style);
        }
        (end - self.area.x).into()
    }

    pub fn spans(&mut self, x: usize, y: usize, spans: &[Span<'_>]) -> usize {
        spans.iter().fold(x, |x, span| self.put(x, y, &span.content, span.style))
    }

    /// One narrow character of our own.
    pub fn glyph(&mut self, x: usize, y: usize, glyph: char, style: Style) {
        self.glyphs(x, y, [glyph], style);
    }

    /// As many as fit.
    pub fn glyphs(
        &mut self,
        x: usize,
        y: usize,
        glyphs: impl IntoIterator<Item = char>,
        style: Style,
    ) {
        if x < self.width() && y < self.height() {
            let first = self.buffer.index_of(self.area.x + x as u16, self.area.y + y as u16);
            let room = self.width() - x;
            for (cell, glyph) in self.buffer.content[first..][..room].iter_mut().zip(glyphs) {
                cell.set_char(glyph).set_style(style);
            }
        }
    }

    pub fn restyle_row(&mut self, y: usize, style: Style) {
        if y < self.height() {
            self.buffer
                .set_style(Rect { y: self.area.y + y as u16, height: 1, ..self.area }, style);
        }
    }

    /// Uses up the first row for `─ title ───── aside ─`. The aside goes if there is no room.
    pub fn heading(&mut self, title: &[Span<'_>], aside: &[Span<'_>]) {
        let mut row = self.top(1);
        let mut x = row.put(0, 0, "─ ", DIM);
        x = row.spans(x, 0, title) + 1;
        let wanted: usize = aside.iter().map(|span| width(&span.content)).sum();
        let start = row.width().checked_sub(wanted + 3).filter(|&start| wanted > 0 && start > x);
        (x..start.unwrap_or(row.width())).for_each(|x| row.glyph(x, 0, '─', DIM));
        if let Some(start) = start {
            let end = row.spans(start + 1, 0, aside);
            row.glyph(end + 1, 0, '─', DIM);
        }
    }
}
