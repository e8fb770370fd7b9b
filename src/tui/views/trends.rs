//! Lag over time, from the history, as sparklines and charts.

use ratatui::style::Style;
use ratatui::text::Span;

use super::measures::trend_style;
use crate::analysis::assessment::{Flow, noise};
use crate::analysis::history::{GroupTrack, History, RowPoint, What};
use crate::model::ClockMs;
use crate::model::text::{compact, duration};
use crate::tui::widgets::Canvas;
use crate::tui::widgets::chart::{Chart, sparkline};
use crate::tui::widgets::style::{DIM, STRONG, WARNING};

const REWIND: &str = "rewind";

/// Lag as of each partition's last commit, since the climb between commits is no trend.
pub fn of_group(history: &History, group: &str, flow: Flow, width: usize) -> (String, Style) {
    let Some(track) = history.group(group) else {
        return line(history, [].into_iter(), flow, width);
    };
    let lags = track.series().rev().map(|point| point.lag.map(|_| point.settled_lag as f64));
    line(history, lags, flow, width)
}

pub fn of_row(history: &History, row: RowName<'_>, flow: Flow, width: usize) -> (String, Style) {
    let lags = row_series(history, row).rev().map(|point| point.lag.map(|lag| lag as f64));
    line(history, lags, flow, width)
}

fn line(
    history: &History,
    newest_first: impl Iterator<Item = Option<f64>>,
    flow: Flow,
    width: usize,
) -> (String, Style) {
    let noise = noise(flow.rate_in.unwrap_or(0.0), history.sample_gap_ms());
    // A trend that the analysis has confirmed is worth drawing however slight it is.
    let (noise, style) = match flow.slope == 0.0 {
        true => (noise * 3.0, DIM),
        false => (noise / 4.0, trend_style(flow.trend)),
    };
    (sparkline(newest_first, noise, width), style)
}

/// A group, a topic and a partition.
pub type RowName<'a> = (&'a str, &'a str, i32);

fn row_series(
    history: &History,
    (group, topic, partition): RowName<'_>,
) -> impl DoubleEndedIterator<Item = RowPoint> {
    let series = || {
        let snapshot = history.latest()?;
        let listed = snapshot.group(group)?;
        let index = listed.rows.element_offset(snapshot.row(listed, topic, partition)?)?;
        Some(history.group(group)?.row_series(index))
    };
    series().into_iter().flatten()
}

pub fn group_chart(canvas: &mut Canvas, history: &History, group: &str, flow: Flow) {
    let points = history.group(group).into_iter().flat_map(GroupTrack::series);
    chart(canvas, history, group, points.map(|point| (point.clock, point.lag)), flow);
}

pub fn row_chart(canvas: &mut Canvas, history: &History, row: RowName<'_>, flow: Flow) {
    let points = row_series(history, row).map(|point| (point.clock, point.lag));
    chart(canvas, history, row.0, points, flow);
}

fn chart(
    canvas: &mut Canvas,
    history: &History,
    group: &str,
    lags: impl Iterator<Item = (ClockMs, Option<i64>)>,
    flow: Flow,
) {
    let samples: Vec<_> = lags.map(|(clock, lag)| (clock, lag.map(|lag| lag as f64))).collect();
    let marks = marks(history, group, samples.first().map_or(0, |first| first.0));
    let mut aside = Vec::new();
    if marks.iter().any(|mark| mark.1 != REWIND) {
        aside.push(Span::styled("▲ generation  ", WARNING));
    }
    if samples.iter().any(|sample| sample.1.is_none()) {
        aside.push(Span::styled("? no value  ", WARNING));
    }
    let watched = history.watched_ms();
    aside.push(Span::styled(format!("watched {}", duration(watched - watched % 1000)), DIM));
    let style = trend_style(flow.trend);
    let mut title = vec![Span::styled("Lag", STRONG)];
    if flow.slope != 0.0 {
        let (sign, slope) = (if flow.slope > 0.0 { "+" } else { "" }, compact(flow.slope.into()));
        title.push(Span::styled(format!(" {} {sign}{slope}/s", flow.trend.as_str()), style));
    }
    canvas.heading(&title, &aside);
    let label = |lag: f64| if lag < 1e8 { format!("{lag:.0} ") } else { compact(lag) + " " };
    Chart { samples, marks, limit: None, label, style }.draw(canvas);
}

fn marks(history: &History, group: &str, since: ClockMs) -> Vec<(ClockMs, String)> {
    let began = history.latest().map_or(0, |latest| latest.time - latest.clock);
    let events = history.group(group).into_iter().flat_map(GroupTrack::events);
    let marks = events.filter_map(|event| {
        let clock = Some(event.time.saturating_sub(began)).filter(|&clock| clock >= since)?;
        match &event.what {
            What::Generation(it) if it.rebalances() > 0 => {
                Some((clock, it.generation.map(|number| number.to_string()).unwrap_or_default()))
            }
            What::Rewind(_) => Some((clock, REWIND.to_owned())),
            _ => None,
        }
    });
    marks.collect()
}
