//! Columns defined once, written as an aligned table or as CSV.

mod cell;

use std::io::{self, Write};

pub use cell::{Cell, Tone};
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, presets};

use crate::model::text::printable;

const GAP: usize = 2;
/// Wrapping holds every cell in memory, so a longer table streams with long lines instead.
const MAX_WRAPPED_ROWS: usize = 5000;
const RESET: &str = "\x1b[0m";

/// Where text goes. The default is a pipe: every column, and no colour.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// The width of the terminal.
    pub width: Option<u16>,
    pub color: bool,
}

/// `R` is a row, usually a reference.
pub struct Column<'a, R> {
    title: Option<&'static str>,
    field: Option<&'static str>,
    right_aligned: bool,
    expendable: u8,
    cell: Box<dyn Fn(R) -> Cell<'a> + 'a>,
}

pub struct Table<'a, R>(pub Vec<Column<'a, R>>);

impl Layout {
    /// Text that is safe for a terminal, in colour if that is on.
    pub fn paint(self, tone: Tone, text: &str) -> String {
        match tone.escape().filter(|_| self.color) {
            Some(escape) => format!("{escape}{}{RESET}", printable(text)),
            None => printable(text).into_owned(),
        }
    }
}

impl<'a, R> Column<'a, R> {
    /// `title` heads the table and `field` the CSV. An empty one leaves the column out there.
    pub fn left(
        title: &'static str,
        field: &'static str,
        cell: impl Fn(R) -> Cell<'a> + 'a,
    ) -> Self {
        let [title, field] = [title, field].map(|name| (!name.is_empty()).then_some(name));
        Self { title, field, right_aligned: false, expendable: 0, cell: Box::new(cell) }
    }

    pub fn right(
        title: &'static str,
        field: &'static str,
        cell: impl Fn(R) -> Cell<'a> + 'a,
    ) -> Self {
        Self { right_aligned: true, ..Self::left(title, field, cell) }
    }

    /// A narrow terminal drops such columns, the highest rank first.
    #[must_use]
    pub fn expendable(self, rank: u8) -> Self {
        Self { expendable: rank, ..self }
    }
}

impl<'a, R: Copy> Table<'a, R> {
    pub fn write(
        &self,
        out: &mut impl Write,
        rows: impl Iterator<Item = R> + Clone,
        layout: Layout,
    ) -> io::Result<()> {
        let titled = self.0.iter().filter_map(|column| Some((column, column.title?.len())));
        let mut columns: Vec<_> = titled.collect();
        let (mut digits, mut count) = (itoa::Buffer::new(), 0);
        for row in rows.clone() {
            count += 1;
            for (column, width) in &mut columns {
                *width = (*width).max((column.cell)(row).shown(&mut digits).1);
            }
        }
        if let Some(width) = layout.width
            && !fit(&mut columns, width.into())
            && count <= MAX_WRAPPED_ROWS
        {
            return write_wrapped(out, &columns, rows, width);
        }

        let mut line = Vec::new();
        let title =
            |column: &Column<'a, R>| Cell::text(column.title.unwrap_or("")).toned(Tone::Strong);
        out.write_all(padded(&mut line, &columns, layout, title))?;
        for row in rows {
            out.write_all(padded(&mut line, &columns, layout, |column| (column.cell)(row)))?;
        }
        Ok(())
    }

    /// A stream of samples has its header only before the first.
    pub fn write_csv(
        &self,
        out: &mut impl Write,
        rows: impl Iterator<Item = R>,
        header: bool,
    ) -> io::Result<()> {
        let columns: Vec<_> = self.0.iter().filter(|column| column.field.is_some()).collect();
        let mut csv = csv::Writer::from_writer(out);
        if header {
            csv.write_record(columns.iter().filter_map(|column| column.field))?;
        }
        let (mut record, mut digits) = (csv::ByteRecord::new(), itoa::Buffer::new());
        for row in rows {
            record.clear();
            for column in &columns {
                record.push_field((column.cell)(row).field(&mut digits).as_bytes());
            }
            csv.write_byte_record(&record)?;
        }
        csv.flush()
    }
}

/// Drops expendable columns until the rest fit. False if they still do not.
fn fit<R>(columns: &mut Vec<(&Column<'_, R>, usize)>, available: usize) -> bool {
    while columns.iter().map(|(_, width)| width + GAP).sum::<usize>() > available + GAP {
        let ranks = columns.iter().map(|(column, _)| column.expendable).zip(0..);
        match ranks.max() {
            Some((1.., index)) => columns.remove(index),
            _ => return false,
        };
    }
    true
}

#[inline]
fn padded<'a, 'l, R>(
    line: &'l mut Vec<u8>,
    columns: &[(&Column<'a, R>, usize)],
    layout: Layout,
    cell: impl Fn(&Column<'a, R>) -> Cell<'a>,
) -> &'l [u8] {
    line.clear();
    let (mut digits, mut spaces) = (itoa::Buffer::new(), 0);
    for &(column, width) in columns {
        let cell = cell(column);
        let (text, used) = cell.shown(&mut digits);
        let padding = width.saturating_sub(used);
        let (before, after) = if column.right_aligned { (padding, 0) } else { (0, padding) };
        line.resize(line.len() + spaces + before, b' ');
        match cell.tone.escape().filter(|_| layout.color) {
            Some(escape) => line.extend([escape, &text, RESET].concat().bytes()),
            None => line.extend_from_slice(text.as_bytes()),
        }
        spaces = after + GAP;
    }
    line.push(b'\n');
    line
}

/// Long names wrap inside their columns. Numbers are never split.
fn write_wrapped<R: Copy>(
    out: &mut impl Write,
    columns: &[(&Column<'_, R>, usize)],
    rows: impl Iterator<Item = R>,
    width: u16,
) -> io::Result<()> {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_width(width).set_header(columns.iter().filter_map(|(column, _)| column.title));
    let shown = |column: &Column<'_, R>, row| {
        (column.cell)(row).shown(&mut itoa::Buffer::new()).0.into_owned()
    };
    table.add_rows(
        rows.map(|row| columns.iter().map(|(column, _)| shown(column, row)).collect::<Vec<_>>()),
    );
    for (styled, (column, _)) in table.column_iter_mut().zip(columns) {
        styled.set_padding((0, GAP as u16));
        if column.right_aligned {
            styled.set_constraint(ColumnConstraint::ContentWidth);
            styled.set_cell_alignment(CellAlignment::Right);
        }
    }
    writeln!(out, "{}", table.trim_fmt())
}
