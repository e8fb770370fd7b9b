//! A table's columns, and how they share its width.

use ratatui::style::Style;

use crate::analysis::history::History;
use crate::tui::moment::Moment;
use crate::tui::widgets::Value;

pub(super) const GAP: usize = 2;
const ROOMY: usize = 100;
/// From this rank on, a column appears only once the text before it is whole, up to a length.
const EXTRA: u8 = 5;
const LONG_TEXT: usize = 44;

pub type Read<R> = for<'a> fn(&'a Moment, &'a R) -> Value<'a>;
/// Draws a row's cell in so many columns.
pub type Paint<R> = fn(&Moment, &History, &R, usize) -> (String, Style);

pub struct Column<R> {
    pub(super) title: &'static str,
    pub(super) read: Read<R>,
    pub(super) paint: Option<Paint<R>>,
    pub(super) right_aligned: bool,
    pub(super) size: Size,
    /// The width that it has to have, and the width that it can use.
    pub(super) least: usize,
    pub(super) most: usize,
    /// How many rows decide the width of a fitted column.
    fitted_to: usize,
    pub(super) expendable: u8,
    pub(super) yields_to_stale: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    /// Whatever the rows hold, so that changing numbers move nothing.
    Given,
    /// As wide as its widest cell, but it can be cut down to `least`.
    Fitted,
}

/// A column on the screen.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub column: usize,
    pub x: usize,
    pub width: usize,
}

impl<R> Column<R> {
    /// Text, which a narrow screen may cut down to `least` columns.
    pub fn text(title: &'static str, least: usize, read: Read<R>) -> Self {
        Self {
            title,
            read,
            paint: None,
            right_aligned: false,
            size: Size::Fitted,
            least,
            most: usize::MAX,
            fitted_to: usize::MAX,
            expendable: 0,
            yields_to_stale: false,
        }
    }

    /// A sentence that takes whatever room is left.
    pub fn rest(title: &'static str, least: usize, read: Read<R>) -> Self {
        Self { size: Size::Given, ..Self::text(title, least, read) }
    }

    pub fn number(title: &'static str, width: usize, read: Read<R>) -> Self {
        Self { right_aligned: true, most: width, ..Self::rest(title, width, read) }
    }

    /// A number that shows all its digits.
    pub fn exact(title: &'static str, read: Read<R>) -> Self {
        Self { right_aligned: true, ..Self::text(title, usize::MAX, read) }
    }

    /// `read` only sorts it.
    pub fn picture(title: &'static str, read: Read<R>, paint: Paint<R>) -> Self {
        Self { paint: Some(paint), most: 16, ..Self::rest(title, title.len().max(6), read) }
    }

    #[must_use]
    pub fn at_most(self, most: usize) -> Self {
        Self { most, ..self }
    }

    /// For text that is costly to make. Later rows are cut to the width of the first ones.
    #[must_use]
    pub fn fitted_to(self, rows: usize) -> Self {
        Self { fitted_to: rows, ..self }
    }

    /// A narrow screen drops such columns, the highest rank first.
    #[must_use]
    pub fn expendable(self, rank: u8) -> Self {
        Self { expendable: rank, ..self }
    }

    /// On a stale row, its place goes to the last known value and that value's age.
    #[must_use]
    pub fn yielding(self) -> Self {
        Self { yields_to_stale: true, ..self }
    }

    pub(super) fn fit(&mut self, moment: &Moment, rows: &[R]) {
        if self.size == Size::Fitted {
            let widths =
                rows.iter().take(self.fitted_to).map(|row| (self.read)(moment, row).width());
            self.most = widths.fold(self.title.len(), usize::max).min(self.most);
            self.least = self.least.clamp(self.title.len(), self.most);
        }
    }
}

/// The sorted column always stays, so sorting brings up a column that had no room.
pub(super) fn place<R>(columns: &[Column<R>], room: usize, sorted: Option<usize>) -> Vec<Slot> {
    // On a narrow screen numbers move up, since their own padding mostly keeps them apart.
    let gap = |column: usize| {
        if room < ROOMY && columns[column].right_aligned && column > 0 { 1 } else { GAP }
    };
    let needed = |slots: &[Slot]| slots.iter().map(|it| gap(it.column) + it.width).sum::<usize>();
    let rank = |column: usize| if sorted == Some(column) { 0 } else { columns[column].expendable };
    let mut wanted: Vec<_> = (0..columns.len()).collect();
    wanted.sort_by_key(|&column| rank(column));
    let lack = |slot: &Slot| {
        let column = &columns[slot.column];
        let is_text = !column.right_aligned && column.paint.is_none();
        // The rest of a line is given half as much again as it must have.
        let enough = if column.size == Size::Fitted { column.most } else { column.least * 3 / 2 };
        if is_text { enough.min(LONG_TEXT).saturating_sub(slot.width) } else { 0 }
    };
    let mut slots = Vec::new();
    for column in wanted {
        let width = columns[column].least;
        let reserved = if rank(column) >= EXTRA { slots.iter().map(lack).sum() } else { 0 };
        if rank(column) > 0 && needed(&slots) + reserved + gap(column) + width > room {
            break;
        }
        slots.push(Slot { column, x: 0, width });
    }
    slots.sort_by_key(|slot| slot.column);
    let (mut spare, mut x) = (room.saturating_sub(needed(&slots)), 0);
    for slot in &mut slots {
        let extra = spare.min(columns[slot.column].most - slot.width);
        (slot.x, slot.width) = (x + gap(slot.column), slot.width + extra);
        (spare, x) = (spare - extra, slot.x + slot.width);
    }
    slots
}
