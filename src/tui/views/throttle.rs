//! Quotas: the limit, the rate and the throttle time on each broker, and how well they are known.

use std::cmp::Reverse;

use ratatui::style::Style;
use ratatui::text::Span;

use super::{Scene, View};
use crate::analysis::history::History;
use crate::analysis::quotas::{Basis, Evidence, Usage};
use crate::model::Name;
use crate::model::text::{bytes, compact, duration, group_argument};
use crate::model::throttling::QuotaKind;
use crate::tui::moment::Moment;
use crate::tui::page::{Cursor, Key};
use crate::tui::usages::{UsagePoint, UsageTrack, key_of};
use crate::tui::widgets::chart::{Chart, bar};
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::{ACCENT, BAD, DIM, PLAIN, STRONG, WARNING};
use crate::tui::widgets::table::{Column, List, Row, Table};
use crate::tui::widgets::{Canvas, Value};

struct Throttle {
    group: Option<Name>,
    remarks: Prose,
    table: Table<UsageRow>,
}

/// An index into the moment's usages.
struct UsageRow(usize);

impl UsageRow {
    fn track<'a>(&self, moment: &'a Moment) -> &'a UsageTrack {
        &moment.usages.tracks[self.0]
    }

    fn usage<'a>(&self, moment: &'a Moment) -> &'a Usage {
        &self.track(moment).usage
    }
}

impl Row for UsageRow {
    fn key(&self, moment: &Moment) -> Key {
        Key::Usage(key_of(self.usage(moment)))
    }
}

pub fn build(scene: Scene<'_>, group: Option<&Name>) -> Box<dyn View> {
    let moment = scene.moment;
    let mut rows: Vec<_> = (0..moment.usages.tracks.len()).map(UsageRow).collect();
    rows.retain(|row| group.is_none() || row.usage(moment).group.as_ref() == group);
    rows.sort_by_key(|row| Reverse(row.usage(moment).throttled() == Some(true)));
    let mut remarks = Prose::new(scene.width);
    for fault in moment.snapshot().throttling.iter().flat_map(|it| it.faults()).take(3) {
        remarks.say(fault.message(), WARNING);
    }
    moment.usages.doubt.iter().for_each(|doubt| remarks.say(doubt, WARNING));
    let table = scene.table(columns(group.is_none(), scene.width >= 120), rows);
    Box::new(Throttle { group: group.cloned(), remarks, table })
}

fn columns(names_groups: bool, is_wide: bool) -> Vec<Column<UsageRow>> {
    type C = Column<UsageRow>;
    let group = C::text("GROUP", 12, |moment, row| {
        let usage = row.usage(moment);
        let bucket = || Value::text(usage.bucket.to_string());
        usage.group.as_deref().map_or_else(bucket, Value::text)
    });
    let used = C::picture(
        "OF LIMIT",
        |moment, row| used(row.usage(moment)).map_or_else(Value::too_early, Value::compact),
        |moment, _, row, width| {
            let usage = row.usage(moment);
            let words = |share: f64| {
                format!("{:>3.0}% {}", share * 100.0, bar(share, width.saturating_sub(5)))
            };
            (used(usage).filter(|&share| share < 9.9).map(words).unwrap_or_default(), style(usage))
        },
    );
    let rest = [
        C::number("BROKER", 6, |moment, row| {
            row.usage(moment).broker.map_or_else(Value::none, Value::exact)
        }),
        C::text("KIND", 7, |moment, row| Value::text(row.usage(moment).kind.as_str()))
            .expendable(4),
        C::text("QUOTA", 16, |moment, row| {
            row.usage(moment)
                .quota
                .as_ref()
                .map_or_else(Value::none, |it| Value::text(it.to_string()))
        })
        .expendable(2),
        C::number("LIMIT", 10, |moment, row| limit(row.usage(moment))),
        C::number("RATE", 11, |moment, row| {
            let Usage { rate, kind, .. } = *row.usage(moment);
            rate.map_or_else(Value::too_early, |rate| Value::ranked(rate.words(kind), rate.value))
        }),
        used.expendable(3),
        C::number("THROTTLE", 8, |moment, row| {
            let usage = row.usage(moment);
            let known = |ms: f64| Value::duration(ms.ceil() as i64).styled(style(usage));
            usage.throttle_ms.map_or_else(Value::too_early, known)
        }),
        if is_wide {
            C::text("EVIDENCE", 24, |moment, row| evidence(row.usage(moment), Usage::grade))
        } else {
            C::text("EVIDENCE", 9, |moment, row| {
                evidence(row.usage(moment), |usage| usage.evidence().as_str().to_owned())
            })
        },
    ];
    names_groups.then_some(group).into_iter().chain(rest).collect()
}

fn evidence(usage: &Usage, words: fn(&Usage) -> String) -> Value<'_> {
    let style = if usage.throttled() == Some(true) { style(usage) } else { PLAIN };
    Value::ranked(words(usage), f64::from(usage.evidence() as u8)).styled(style)
}

fn limit(usage: &Usage) -> Value<'_> {
    let words =
        |limit| Value::ranked(usage.kind.amount(limit), limit).marked_if(!usage.certain, "~");
    let is_known = usage.certain && usage.basis != Basis::QuotasUnknown;
    let absent = if is_known { Value::none } else { Value::unknown };
    usage.quota.as_ref().map_or_else(absent, |quota| words(quota.limit))
}

fn used(usage: &Usage) -> Option<f64> {
    Some(usage.rate?.value / usage.quota.as_ref()?.limit.max(f64::MIN_POSITIVE))
}

fn style(usage: &Usage) -> Style {
    match (usage.throttled(), usage.evidence()) {
        (Some(true), Evidence::Measured) => BAD,
        (Some(true), _) => WARNING,
        _ => ACCENT,
    }
}

fn draw_charts(canvas: &mut Canvas, track: &UsageTrack) {
    let usage = &track.usage;
    let chart = |pick: fn(&UsagePoint) -> Option<f32>, limit, label| {
        let known = track.points.iter().skip_while(|point| pick(point).is_none());
        let samples = known.map(|point| (point.clock, pick(point).map(f64::from))).collect();
        Chart { samples, marks: Vec::new(), limit, label, style: style(usage) }
    };
    let throttled = chart(|point| point.throttle_ms, None, |ms| duration(ms as i64) + " ");
    if !throttled.samples.is_empty() {
        let mut half = canvas.left(canvas.width() / 2);
        half.heading(&[Span::styled("Throttle time", STRONG)], &[]);
        throttled.draw(&mut half);
        canvas.left(1);
    }
    let label: fn(f64) -> String = match usage.kind {
        QuotaKind::Request => |percent| compact(percent) + "% ",
        QuotaKind::Fetch | QuotaKind::Produce => |rate| bytes(rate) + " ",
    };
    let limit = usage.quota.as_ref().map(|quota| quota.limit);
    let legend =
        limit.map(|limit| Span::styled(format!("─ limit {}", usage.kind.amount(limit)), PLAIN));
    canvas.heading(&[Span::styled("Rate", STRONG)], legend.as_slice());
    chart(|point| point.rate, limit, label).draw(canvas);
}

impl View for Throttle {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor) {
        let moment = &self.table.moment;
        self.remarks.draw(&mut canvas.top(self.remarks.height().min(4)), "! shows all");
        let empty = match moment.snapshot().throttling.as_ref().map(|it| it.quotas.as_ref()) {
            None => "Quotas have not been read.",
            Some(Err(_)) => "Whether any quota applies is not known.",
            Some(Ok(quotas)) if quotas.is_empty() => "The cluster lists no quotas.",
            Some(Ok(_)) => "No listed quota is known to apply to the members seen.",
        };
        let rows = (self.table.total().max(1) + 2).min(canvas.height() / 2);
        let rows = rows.max(canvas.height().saturating_sub(22).min(self.table.total() + 2));
        self.table.draw(&mut canvas.top(rows), history, cursor, empty);
        let Some(track) = self.table.rows.get(cursor.index).map(|row| row.track(moment)) else {
            return;
        };
        let mut about = Prose::new(canvas.width());
        about.say(&track.usage.describe(), PLAIN);
        if track.usage.evidence() < Evidence::Measured {
            about.say("Only metrics can measure throttling: give --metrics-url.", DIM);
        }
        let mut panel = canvas.top(22);
        about.draw(&mut panel.bottom(about.height().min(4)), "");
        draw_charts(&mut panel, track);
    }

    fn list(&self) -> Option<&dyn List> {
        Some(&self.table)
    }

    fn command(&self) -> Option<String> {
        let group = self.group.as_deref().map(group_argument)?;
        Some(self.table.moment.command(&format!("laggard throttle-watch {group}")))
    }
}
