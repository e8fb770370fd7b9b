//! A list that is filtered and sorted once, when it changes. A frame reads only the rows in view.

mod column;

use std::borrow::Cow;
use std::sync::Arc;

pub use column::Column;
use column::{GAP, Size, Slot, place};

use super::style::{ACCENT, DIM, SELECTED, STRONG, WARNING};
use super::{Canvas, width};
use crate::analysis::assessment::LastKnown;
use crate::analysis::history::History;
use crate::model::text::{compact, duration, is_plain};
use crate::tui::moment::Moment;
use crate::tui::page::{Arrangement, Cursor, Key};

pub trait Row: Sized + 'static {
    /// What the row is about, whatever its place in the list.
    fn key(&self, moment: &Moment) -> Key;

    /// The lag that it had before a fault hid all of it.
    fn stale(&self, _: &Moment) -> Option<LastKnown> {
        None
    }
}

/// A table, whatever its rows are.
pub trait List {
    fn len(&self) -> usize;
    /// Before the filter.
    fn total(&self) -> usize;
    fn key(&self, index: usize) -> Option<Key>;
    fn titles(&self) -> Vec<&'static str>;
}

pub struct Table<R> {
    pub moment: Arc<Moment>,
    pub rows: Vec<R>,
    columns: Vec<Column<R>>,
    total: usize,
    /// The column, and the arrow beside its title.
    sorted: Option<(usize, char)>,
}

impl<R: Row> Table<R> {
    /// `rows` come in the order that the view has until the user sorts it.
    pub fn new(
        moment: &Arc<Moment>,
        mut columns: Vec<Column<R>>,
        mut rows: Vec<R>,
        arrangement: &Arrangement,
    ) -> Self {
        let total = rows.len();
        columns.iter_mut().for_each(|column| column.fit(moment, &rows));
        let filter = arrangement.filter.to_lowercase();
        for word in filter.split_whitespace() {
            let texts = columns.iter().filter(|it| !it.right_aligned && it.paint.is_none());
            let has_word = |column: &Column<R>, row: &R| {
                (column.read)(moment, row).words().to_lowercase().contains(word)
            };
            rows.retain(|row| texts.clone().any(|column| has_word(column, row)));
        }
        let mut sorted = None;
        if let Some(index) = arrangement.sort.filter(|&index| index < columns.len()) {
            let values: Vec<_> =
                rows.iter().map(|row| (columns[index].read)(moment, row)).collect();
            let mut order: Vec<_> = (0..rows.len()).collect();
            order.sort_by(|&a, &b| values[a].compare(&values[b]));
            let rises = values.iter().any(|value| value.is_name()) != arrangement.reversed;
            sorted = Some((index, if rises { '▲' } else { '▼' }));
            let mut unplaced: Vec<_> = rows.into_iter().map(Some).collect();
            rows = order.into_iter().filter_map(|index| unplaced[index].take()).collect();
        }
        if arrangement.reversed {
            rows.reverse();
        }
        Self { moment: moment.clone(), rows, columns, total, sorted }
    }

    /// `empty` is said in place of the rows when there are none, and no filter is to blame.
    pub fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor, empty: &str) {
        let slots = self.draw_titles(&mut canvas.top(1));
        if self.rows.is_empty() {
            let words = if self.total > 0 { "Nothing matches the filter." } else { empty };
            canvas.put(GAP, 0, words, DIM);
        }
        for (y, index) in cursor.window(self.rows.len(), canvas.height()).enumerate() {
            self.draw_row(canvas, history, &slots, y, &self.rows[index]);
            if index == cursor.index {
                canvas.glyph(0, y, '›', STRONG);
                canvas.restyle_row(y, SELECTED);
            }
        }
    }

    /// With no cursor.
    pub fn draw_first(&self, canvas: &mut Canvas, history: &History) {
        let slots = self.draw_titles(&mut canvas.top(1));
        for (y, row) in self.rows.iter().take(canvas.height()).enumerate() {
            self.draw_row(canvas, history, &slots, y, row);
        }
    }

    fn draw_titles(&self, canvas: &mut Canvas) -> Vec<Slot> {
        let sorted = self.sorted.map(|(column, _)| column);
        let slots = place(&self.columns, canvas.width().saturating_sub(1), sorted);
        for slot in &slots {
            let column = &self.columns[slot.column];
            let arrow = self.sorted.filter(|sorted| sorted.0 == slot.column);
            let style = if arrow.is_some() { ACCENT.bold() } else { STRONG };
            let x = slot.x + self.indent(slot, column.title);
            let end = canvas.put(x, 0, column.title, style);
            if let Some((_, arrow)) = arrow {
                canvas.glyph(end, 0, arrow, style);
            }
        }
        slots
    }

    fn draw_row(&self, canvas: &mut Canvas, history: &History, slots: &[Slot], y: usize, row: &R) {
        let stale = row.stale(&self.moment);
        let yields = |slot: &&Slot| stale.is_some() && self.columns[slot.column].yields_to_stale;
        for slot in slots.iter().filter(|slot| !yields(slot)) {
            let column = &self.columns[slot.column];
            if let Some(paint) = column.paint {
                let (picture, style) = paint(&self.moment, history, row, slot.width);
                canvas.glyphs(slot.x, y, picture.chars(), style);
            } else {
                let value = (column.read)(&self.moment, row);
                let words = value.words();
                let is_name = value.is_name() && column.size == Size::Fitted;
                let words = if is_name { shortened(words, slot.width) } else { words };
                let x = slot.x + self.indent(slot, &words);
                canvas.put_within(x, y, slot.width, &words, value.style);
            }
        }
        let (first, last) = (slots.iter().find(yields), slots.iter().rfind(yields));
        if let (Some(LastKnown { lag, ago_ms }), Some(first), Some(last)) = (stale, first, last) {
            let words = format!("was {}, {} ago", compact(lag as f64), duration(ago_ms));
            canvas.put_within(first.x, y, last.x + last.width - first.x, &words, WARNING);
        }
    }

    fn indent(&self, slot: &Slot, words: &str) -> usize {
        let right_aligned = self.columns[slot.column].right_aligned;
        if right_aligned { slot.width.saturating_sub(width(words)) } else { 0 }
    }
}

/// Cuts a name in the middle, since its end often tells it from its neighbours.
fn shortened(name: Cow<'_, str>, room: usize) -> Cow<'_, str> {
    if name.len() <= room || room < 8 || !is_plain(&name) {
        return name;
    }
    let tail = room / 3;
    format!("{}…{}", &name[..room - tail - 1], &name[name.len() - tail..]).into()
}

impl<R: Row> List for Table<R> {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn total(&self) -> usize {
        self.total
    }

    fn key(&self, index: usize) -> Option<Key> {
        Some(self.rows.get(index)?.key(&self.moment))
    }

    fn titles(&self) -> Vec<&'static str> {
        self.columns.iter().map(|column| column.title).collect()
    }
}
