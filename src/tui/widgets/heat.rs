//! Every partition of a group at a glance.

use ratatui::style::Style;
use ratatui::text::Span;

use super::Canvas;
use super::chart::block;
use super::style::{ACCENT, BAD, DIM, GOOD, SELECTED, WARNING};
use crate::analysis::assessment::{CatchUp, RowAssessment};
use crate::analysis::lag::Lag;

/// A partition is hot when it is behind by this many times the median.
const HOT: i64 = 4;
const MARGIN: usize = 2;

/// From the least to the most in need of a look.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Abandoned,
    KeepingUp,
    Behind,
    NoCommit,
    Hot,
    Unknown,
    Stuck,
    OutsideLog,
}

/// When there are more partitions than cells, each cell shows the worst of a run of them.
pub struct HeatMap {
    cells: Vec<(State, i64)>,
    per_cell: usize,
    per_row: usize,
    cell_width: usize,
    worst: i64,
    median: i64,
}

impl HeatMap {
    pub fn new(rows: &[RowAssessment], width: usize, most_rows: usize) -> Self {
        let mut lags: Vec<_> = rows.iter().filter_map(|row| row.lag.value()).collect();
        let worst = lags.iter().copied().max().unwrap_or(0);
        let middle = lags.len().saturating_sub(1) / 2;
        let median = if lags.is_empty() { 0 } else { *lags.select_nth_unstable(middle).1 };
        let width = width.saturating_sub(2 * MARGIN).max(1);
        let cell_width = (width / rows.len().max(1)).clamp(1, 3);
        let per_row = width / cell_width;
        let per_cell = rows.len().div_ceil(per_row * most_rows.max(1)).max(1);
        let heat = |row: &RowAssessment| (State::of(row, median), row.lag.value().unwrap_or(0));
        let cells = rows.chunks(per_cell).filter_map(|run| run.iter().map(heat).max()).collect();
        Self { cells, per_cell, per_row, cell_width, worst, median }
    }

    pub fn height(&self) -> usize {
        self.cells.len().div_ceil(self.per_row)
    }

    pub fn stands_out(&self, row: &RowAssessment) -> bool {
        State::of(row, self.median) > State::Behind
    }

    /// Explains the letters that are on the map, and no others.
    pub fn legend(&self) -> Vec<Span<'static>> {
        let scale = match self.per_cell {
            1 => "height is lag".to_owned(),
            many => format!("worst of each {many}"),
        };
        let mut legend = vec![Span::styled(scale, DIM)];
        for state in [State::OutsideLog, State::Stuck, State::Unknown, State::Hot, State::NoCommit]
        {
            if self.cells.iter().any(|cell| cell.0 == state) {
                let (glyph, style, meaning) = state.look();
                let glyph = Span::styled(glyph.unwrap_or('▇').to_string(), style);
                legend.extend([Span::raw("  "), glyph, Span::raw(format!(" {meaning}"))]);
            }
        }
        legend
    }

    /// `selected` is an index into the rows that the map was made of.
    pub fn draw(&self, canvas: &mut Canvas, selected: Option<usize>) {
        for (index, &(state, lag)) in self.cells.iter().enumerate() {
            let (glyph, style, _) = state.look();
            let glyph = glyph.unwrap_or_else(|| block(lag as f64 / self.worst.max(1) as f64));
            let is_selected = selected.is_some_and(|row| row / self.per_cell == index);
            let style = if is_selected { SELECTED } else { style };
            let (x, y) = (MARGIN + index % self.per_row * self.cell_width, index / self.per_row);
            for x in x..x + (self.cell_width - 1).max(1) {
                canvas.glyph(x, y, glyph, style);
            }
        }
    }
}

impl State {
    fn of(row: &RowAssessment, median: i64) -> Self {
        match row.lag {
            _ if row.abandoned => Self::Abandoned,
            Lag::Unknown(_) => Self::Unknown,
            Lag::BeforeLogStart { .. } | Lag::PastLogEnd { .. } => Self::OutsideLog,
            Lag::NoCommit { retained: 0 } | Lag::Behind(0) => Self::KeepingUp,
            Lag::NoCommit { .. } => Self::NoCommit,
            _ if row.blocked.is_some_and(|blocked| blocked.is_stalled()) => Self::Stuck,
            _ if row.flow.catch_up == CatchUp::Done => Self::KeepingUp,
            Lag::Behind(lag) if lag > median.max(25).saturating_mul(HOT) => Self::Hot,
            Lag::Behind(_) => Self::Behind,
        }
    }

    /// With no glyph of its own, a state is drawn as high as its lag.
    fn look(self) -> (Option<char>, Style, &'static str) {
        match self {
            Self::Abandoned => (Some('·'), DIM, "not subscribed"),
            Self::KeepingUp => (Some('▁'), GOOD, "keeping up"),
            Self::Behind => (None, ACCENT, "behind"),
            Self::NoCommit => (Some('-'), WARNING, "no commit"),
            Self::Hot => (None, WARNING, "hot"),
            Self::Unknown => (Some('?'), WARNING, "unknown"),
            Self::Stuck => (Some('S'), BAD.reversed(), "stuck"),
            Self::OutsideLog => (Some('!'), BAD.reversed(), "outside the log"),
        }
    }
}
