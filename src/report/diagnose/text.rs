//! `diagnose` for people.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::Diagnosis;
use crate::analysis::assessment::{
    Assessment, CatchUp, Finding, GroupAssessment, Health, Severity,
};
use crate::analysis::rules::span;
use crate::model::Group;
use crate::model::text::{compact, group_argument, plural};
use crate::report::groups::lag_in_words;
use crate::report::lag::columns::total_age;
use crate::report::table::{Cell, Column, Layout, Table, Tone};

/// Of groups that were not named, this many are shown in full. The ranking lists the others.
const MOST_IN_FULL: usize = 20;
const MOST_AT_FIRST_LOOK: usize = 5;

type Entry<'a> = (&'a Group, &'a GroupAssessment);

/// What one sample already shows.
pub fn first_look(assessment: &Assessment) -> Vec<String> {
    let existing = assessment.iter().filter(|(group, _)| !group.is_missing());
    let mut lines: Vec<_> = match existing.clone().count() {
        count if count > MOST_AT_FIRST_LOOK => {
            let lagging = existing.filter(|(_, it)| it.total.lag() > Some(0)).count();
            vec![format!("now: {}, {lagging} with lag", plural(count, "group"))]
        }
        _ => existing
            .map(|(group, it)| format!("now: {} is {}; {}", group.name, state(group), backlog(it)))
            .collect(),
    };
    let current = assessment.groups.iter().filter(|it| !it.long_abandoned);
    let alarms = current.flat_map(|it| &it.findings).filter(|it| it.severity > Severity::Info);
    let alarms = alarms.map(|it| format!("now: {} {}: {}", it.group, it.id, it.summary));
    lines.extend(alarms.take(MOST_AT_FIRST_LOOK));
    lines
}

fn state(group: &Group) -> &str {
    group.state().map_or("unknown", |state| state.as_str())
}

/// Lag and age, and then the rates that are known.
fn backlog(assessed: &GroupAssessment) -> String {
    let flow = &assessed.flow;
    let facts = [
        Some(format!("lag {}", lag_in_words(&assessed.total))),
        flow.rate_in.map(|rate| format!("{}/s in", compact(rate))),
        flow.rate_out.map(|rate| format!("{}/s out", compact(rate))),
        flow.catch_up.ms().filter(|&ms| ms >= 1000).map(|ms| format!("caught up in {}", span(ms))),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn tone(assessed: &GroupAssessment) -> Tone {
    match (assessed.severity(), assessed.health) {
        (Some(Severity::Critical), _) => Tone::Bad,
        (Some(Severity::Warning), _) | (_, Health::Unknown) => Tone::Warning,
        (_, Health::Ok | Health::CatchingUp) => Tone::Good,
        _ => Tone::Strong,
    }
}

impl Diagnosis<'_> {
    pub fn write(&self, out: &mut impl Write, layout: Layout) -> io::Result<()> {
        let is_named =
            |group: &Group| self.ranked.len() == 1 || self.scope.groups.contains(&group.name);
        let is_notable = |it: &GroupAssessment| {
            !it.long_abandoned && !matches!(it.health, Health::Ok | Health::Idle | Health::Watching)
        };
        let (listed, folded): (Vec<Entry>, Vec<Entry>) =
            self.ranked.iter().partition(|(group, it)| is_named(group) || is_notable(it));
        let is_survey = self.ranked.len() > 1;
        if is_survey {
            let label = &self.assessment.snapshot.cluster.label;
            let watched = span(self.assessment.watched_ms);
            let heading =
                format!("{label}  {}  watched {watched}", plural(self.ranked.len(), "group"));
            writeln!(out, "{}", layout.paint(Tone::Strong, &heading))?;
            if !listed.is_empty() {
                ranking().write(out, listed.iter().copied(), layout)?;
            }
            for line in folded_lines(&folded) {
                writeln!(out, "{}", layout.paint(Tone::Plain, &line))?;
            }
        }
        let mut room = MOST_IN_FULL;
        for &(group, assessed) in &listed {
            if !is_named(group) {
                if assessed.health.is_fine() || assessed.findings.is_empty() || room == 0 {
                    continue;
                }
                room -= 1;
            }
            if is_survey {
                writeln!(out)?;
            }
            self.write_group(out, layout, (group, assessed), is_named(group))?;
        }
        Ok(())
    }

    fn write_group(
        &self,
        out: &mut impl Write,
        layout: Layout,
        entry: Entry,
        is_named: bool,
    ) -> io::Result<()> {
        let (group, assessed) = entry;
        writeln!(out, "{}", layout.paint(Tone::Strong, &self.heading(entry)))?;
        for finding in &assessed.findings {
            self.write_finding(out, layout, finding, is_named)?;
        }
        if assessed.severity() <= Some(Severity::Info) {
            let verdict = layout.paint(tone(assessed), assessed.health.label());
            let facts = match (group.consumes(), assessed.health) {
                (false, _) => "it consumes nothing, so only its rebalances are judged".to_owned(),
                (_, Health::Unknown) => format!("a fault hides part of it; {}", backlog(assessed)),
                _ => format!("no warning; {}", backlog(assessed)),
            };
            writeln!(out, "{verdict} {}", layout.paint(Tone::Plain, &facts))?;
        }
        if !is_named {
            return Ok(());
        }
        for (id, doubt) in &assessed.undecided {
            write_line(out, layout, "unsure", &format!("{id}: {}", doubt.reason))?;
        }
        let longest = assessed.undecided.iter().filter_map(|(_, doubt)| doubt.wait_ms).max();
        if let Some(wait_ms) = longest {
            // A new run starts from nothing.
            let time = span((self.assessment.watched_ms + wait_ms + 5000).max(30_000));
            let command = format!("laggard diagnose {} --for {time}", group_argument(&group.name));
            write_line(out, layout, "next", &self.pasteable(&command))?;
        }
        Ok(())
    }

    fn heading(&self, (group, assessed): Entry) -> String {
        let (total, alone) = (&assessed.total, self.ranked.len() == 1);
        let facts = [
            alone.then(|| self.assessment.snapshot.cluster.label.to_string()),
            Some(group.name.to_string()),
            Some(state(group).to_owned()),
            group.membership.as_ref().ok().map(|known| plural(known.members.len(), "member")),
            assessed.generation.map(|generation| format!("generation {generation}")),
            alone.then(|| format!("watched {}", span(self.assessment.watched_ms))),
            Some(format!(
                "{}/{} partitions seen",
                total.partitions - total.unknown,
                total.partitions
            )),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join("  ")
    }

    fn write_finding(
        &self,
        out: &mut impl Write,
        layout: Layout,
        finding: &Finding,
        is_named: bool,
    ) -> io::Result<()> {
        let tone = match finding.severity {
            Severity::Critical => Tone::Bad,
            Severity::Warning => Tone::Warning,
            Severity::Info => Tone::Strong,
        };
        let title = format!("{} {}", finding.severity.as_str().to_uppercase(), finding.id);
        writeln!(
            out,
            "{}  {}",
            layout.paint(tone, &title),
            layout.paint(Tone::Plain, &finding.summary)
        )?;
        if finding.severity == Severity::Info && !is_named {
            return Ok(());
        }
        let seen = finding.seen.iter().map(|line| ("seen", line));
        let unseen = finding.unseen.iter().map(|line| ("unseen", line));
        let advice = finding.advice.iter().map(|line| ("advice", line));
        for (label, line) in seen.chain([("likely", &finding.likely)]).chain(unseen).chain(advice) {
            write_line(out, layout, label, line)?;
        }
        write_line(out, layout, "next", &self.pasteable(&finding.next))
    }
}

fn write_line(out: &mut impl Write, layout: Layout, label: &str, text: &str) -> io::Result<()> {
    writeln!(
        out,
        "  {}{}",
        layout.paint(Tone::Dim, &format!("{label:8}")),
        layout.paint(Tone::Plain, text)
    )
}

fn ranking<'a>() -> Table<'a, Entry<'a>> {
    let rate = |rate: Option<f64>| rate.map_or(Cell::UNKNOWN, |rate| Cell::text(compact(rate)));
    Table(vec![
        Column::left("VERDICT", "", |(_, it): Entry| Cell::text(it.health.label()).toned(tone(it))),
        Column::left("GROUP", "", |(group, _): Entry| Cell::text(&*group.name)),
        Column::right("AGE", "", |(_, it): Entry| total_age(&it.total)),
        Column::right("LAG", "", |(_, it): Entry| match (it.total.lag(), it.total.is_complete()) {
            (Some(lag), true) => Cell::text(compact(lag as f64)),
            (Some(lag), false) => Cell::text(format!(">={}", compact(lag as f64))),
            (None, true) => Cell::NONE,
            (None, false) => Cell::UNKNOWN,
        }),
        Column::right("IN/s", "", move |(_, it): Entry| rate(it.flow.rate_in)).expendable(2),
        Column::right("OUT/s", "", move |(_, it): Entry| rate(it.flow.rate_out)).expendable(2),
        Column::right("ETA", "", |(_, it): Entry| match it.flow.catch_up {
            CatchUp::Never => Cell::missing("never"),
            other => other.ms().map_or(Cell::UNKNOWN, |ms| Cell::text(span(ms))),
        })
        .expendable(1),
        Column::left("FINDINGS", "", |(_, it): Entry| {
            Cell::text(it.findings.iter().map(|it| it.id.as_str()).collect::<Vec<_>>().join(", "))
        }),
    ])
}

/// `12 healthy: a, b, c and 9 more`, for each reason to fold a group away.
fn folded_lines(folded: &[Entry]) -> Vec<String> {
    let mut kinds: BTreeMap<(u8, String), Vec<&str>> = BTreeMap::new();
    for (group, assessed) in folded {
        let kind = match (assessed.findings.first(), assessed.health) {
            _ if assessed.long_abandoned => (4, "abandoned for over a day".into()),
            (Some(finding), _) => (1, format!("with the note {}", finding.id)),
            (None, Health::Watching) => (0, "too early to judge".into()),
            (None, Health::Idle) => (3, "idle".into()),
            (None, _) => (2, "healthy".into()),
        };
        kinds.entry(kind).or_default().push(&group.name);
    }
    let lines = kinds.into_iter().map(|((_, kind), names)| {
        let more = if names.len() > 3 { ", ..." } else { "" };
        format!("{} {kind}: {}{more}", names.len(), names[..names.len().min(3)].join(", "))
    });
    lines.collect()
}
