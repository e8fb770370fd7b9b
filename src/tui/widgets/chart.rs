//! Amounts over time, as sparklines and charts. A sample that is missing leaves a gap.

use ratatui::style::Style;

use super::Canvas;
use super::style::{DIM, PLAIN, WARNING};
use crate::model::ClockMs;
use crate::model::text::duration;

const EIGHTHS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The lengths of time that a chart can span, so that its scale changes seldom.
const SPANS_S: [i64; 14] =
    [20, 40, 60, 120, 240, 600, 1200, 2400, 3600, 7200, 14_400, 43_200, 86_400, 604_800];
const LABEL_WIDTH: usize = 9;

/// The lowest block at 0. At 1 it is still short of full, so that rows stay apart.
pub fn block(share: f64) -> char {
    EIGHTHS[((share * 6.0 + 0.5) as usize).min(6)]
}

/// The latest samples, oldest first and flush right. Changes within `noise` stay low.
pub fn sparkline(
    newest_first: impl Iterator<Item = Option<f64>>,
    noise: f64,
    width: usize,
) -> String {
    let mut values = Vec::with_capacity(width);
    newest_first.take(width).for_each(|value| values.push(value));
    let (low, high) = bounds(values.iter().flatten().copied()).unwrap_or_default();
    let range = (high - low).max(noise).max(f64::MIN_POSITIVE);
    values.resize(width, None);
    let mut line = String::with_capacity(width * EIGHTHS[0].len_utf8());
    line.extend(values.iter().rev().map(|value| value.map_or(' ', |it| block((it - low) / range))));
    line
}

/// `share` of `width` columns. Only nothing at all is drawn as nothing.
pub fn bar(share: f64, width: usize) -> String {
    "■".repeat(((share * width as f64).ceil() as usize).min(width))
}

fn bounds(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

pub struct Chart {
    /// Oldest first. Each stands for the time since the one before.
    pub samples: Vec<(ClockMs, Option<f64>)>,
    /// Flagged on the time axis.
    pub marks: Vec<(ClockMs, String)>,
    /// A line across the chart, which then has dots in place of bars, and starts at zero.
    pub limit: Option<f64>,
    pub label: fn(f64) -> String,
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq)]
enum Slice {
    Unwatched,
    Gap,
    Value(f64),
}

/// Which column a time falls in.
struct Scale {
    start: ClockMs,
    span: i64,
    columns: usize,
}

impl Scale {
    fn column(&self, clock: ClockMs) -> Option<usize> {
        let since = i128::from(clock) - i128::from(self.start);
        let column = since * (self.columns as i128 - 1) / i128::from(self.span);
        (since >= 0).then(|| (column as usize).min(self.columns - 1))
    }
}

impl Chart {
    pub fn draw(&self, canvas: &mut Canvas) {
        let (Some(first), Some(last)) = (self.samples.first(), self.samples.last()) else { return };
        let columns = canvas.width().saturating_sub(LABEL_WIDTH + 2);
        if canvas.height() < 3 || columns < 8 {
            return;
        }
        let watched = last.0 - first.0;
        let span = SPANS_S.iter().map(|s| s * 1000).find(|&ms| ms >= watched).unwrap_or(watched);
        let scale = Scale { start: last.0 - span, span, columns };
        let slices = self.slices(&scale);
        self.draw_axis(&mut canvas.bottom(1), &scale, &slices);

        let (low, high) = self.range();
        let rows = canvas.height();
        let eighths =
            |value: f64| ((value - low) / (high - low) * (rows * 8) as f64).ceil() as usize;
        (0..rows).for_each(|y| canvas.glyph(LABEL_WIDTH, y, '│', DIM));
        if let Some(limit) = self.limit {
            let y = rows - eighths(limit).div_ceil(8).clamp(1, rows);
            (0..columns).for_each(|x| canvas.glyph(LABEL_WIDTH + 1 + x, y, '─', PLAIN));
        }
        for (y, value) in [(0, high), (rows - 1, low)] {
            let label = format!("{:>LABEL_WIDTH$}", (self.label)(value));
            canvas.put_within(0, y, LABEL_WIDTH, &label, PLAIN);
            canvas.glyph(LABEL_WIDTH, y, '┤', DIM);
        }
        for (slice, x) in slices.into_iter().zip(LABEL_WIDTH + 1..) {
            let Slice::Value(value) = slice else { continue };
            // Zero is a low line, so that it cannot be taken for a gap.
            let height = eighths(value).clamp(1, rows * 8);
            if self.limit.is_some() {
                canvas.glyph(x, rows - height.div_ceil(8), '•', self.style);
                continue;
            }
            for row in 0..height.div_ceil(8) {
                canvas.glyph(x, rows - 1 - row, EIGHTHS[(height - row * 8).min(8) - 1], self.style);
            }
        }
    }

    /// From zero, unless that would flatten the changes of a large backlog.
    fn range(&self) -> (f64, f64) {
        let values = self
            .samples
            .iter()
            .filter_map(|sample| sample.1)
            .chain(self.limit.map(|limit| limit * 1.25));
        let (low, high) = bounds(values).unwrap_or_default();
        let zooms = self.limit.is_none() && low > high / 2.0 && low < high;
        // A change of under a hundredth is not blown up to the full height.
        let floor = (low - (high - low) / 8.0).min(high * 0.99).floor();
        (if zooms { floor } else { 0.0 }, high.max(1.0))
    }

    /// Where samples share a column, a gap wins, and otherwise the highest.
    fn slices(&self, scale: &Scale) -> Vec<Slice> {
        let mut slices = vec![Slice::Unwatched; scale.columns];
        let mut next = None;
        for &(clock, value) in &self.samples {
            let Some(column) = scale.column(clock) else { continue };
            for slice in &mut slices[next.unwrap_or(column).min(column)..=column] {
                *slice = match (*slice, value) {
                    (Slice::Gap, _) | (_, None) => Slice::Gap,
                    (Slice::Value(other), Some(value)) => Slice::Value(value.max(other)),
                    (Slice::Unwatched, Some(value)) => Slice::Value(value),
                };
            }
            next = Some(column + 1);
        }
        slices
    }

    fn draw_axis(&self, canvas: &mut Canvas, scale: &Scale, slices: &[Slice]) {
        let since = format!("{:>LABEL_WIDTH$}└", format!("-{} ", duration(scale.span)));
        let left = canvas.put(0, 0, &since, DIM);
        let mut axis: Vec<_> = (slices.iter())
            .map(|&slice| if slice == Slice::Gap { ('?', WARNING) } else { ('─', DIM) })
            .collect();
        // From the newest back, each label is written only if it ends before the next mark.
        let mut free_until = axis.len();
        for (clock, label) in self.marks.iter().rev() {
            let Some(column) = scale.column(*clock) else { continue };
            axis[column] = ('▲', WARNING);
            if column + 1 + label.len() < free_until {
                label.chars().zip(column + 1..).for_each(|(it, x)| axis[x] = (it, WARNING));
            }
            free_until = column;
        }
        axis.into_iter().zip(left..).for_each(|((it, style), x)| canvas.glyph(x, 0, it, style));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparkline_tells_a_gap_from_zero_and_noise_from_change() {
        let line =
            |values: &[Option<f64>], noise| sparkline(values.iter().rev().copied(), noise, 5);
        assert_eq!(line(&[Some(0.0), None, Some(30.0), Some(70.0)], 0.0), " ▁ ▄▇");
        assert_eq!(line(&[Some(0.0), Some(3.0), Some(1.0)], 50.0), "  ▁▁▁");
        assert_eq!(line(&[None], 0.0), "     ");
    }
}
