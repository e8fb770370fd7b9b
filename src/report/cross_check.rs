//! The outcome of `cross-check`, for people and as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::table::{Cell, Column, Layout, Table, Tone};
use crate::crosscheck::{BlindSpot, Comparison, Difference, Fact, Subject, Tally, Value};
use crate::model::Name;
use crate::model::text::plural;

/// Further names are counted. JSON has them all.
const MAX_NAMES: usize = 3;

#[derive(Serialize, JsonSchema)]
pub struct CrossCheckBody {
    pub librdkafka_version: String,
    /// `false` on a difference, and `null` when there is none but some of it went unchecked.
    pub agree: Option<bool>,
    pub facts: Vec<FactEntry>,
    pub differences: Vec<DifferenceEntry>,
    /// The groups that librdkafka cannot describe.
    pub blind_spots: Vec<BlindSpotEntry>,
}

#[derive(Serialize, JsonSchema)]
pub struct FactEntry {
    pub fact: Fact,
    #[serde(flatten)]
    pub tally: Tally,
}

/// A value of `null` means that the client found no such thing.
#[derive(Serialize, JsonSchema)]
pub struct DifferenceEntry {
    pub fact: Fact,
    pub group: Option<Name>,
    pub member: Option<Name>,
    pub topic: Option<Name>,
    pub partition: Option<i32>,
    pub laggard_before: Value,
    pub librdkafka: Value,
    pub laggard_after: Value,
}

#[derive(Serialize, JsonSchema)]
pub struct BlindSpotEntry {
    pub group: Name,
    pub reason: BlindSpot,
}

impl CrossCheckBody {
    pub fn new(
        librdkafka_version: String,
        comparison: &Comparison,
        blind_spots: &BTreeMap<Name, BlindSpot>,
        complete: bool,
    ) -> Self {
        let differences: Vec<_> = comparison.differences().map(DifferenceEntry::new).collect();
        let blind_spots = blind_spots
            .iter()
            .map(|(group, &reason)| BlindSpotEntry { group: group.clone(), reason });
        Self {
            librdkafka_version,
            agree: if differences.is_empty() { complete.then_some(true) } else { Some(false) },
            facts: comparison
                .tallies()
                .into_iter()
                .map(|(fact, tally)| FactEntry { fact, tally })
                .collect(),
            differences,
            blind_spots: blind_spots.collect(),
        }
    }

    pub fn write(&self, out: &mut impl Write, layout: Layout) -> io::Result<()> {
        if !self.facts.is_empty() {
            tally_table().write(out, self.facts.iter(), layout)?;
            writeln!(out)?;
        }
        if !self.differences.is_empty() {
            difference_table().write(out, self.differences.iter(), layout)?;
            writeln!(out)?;
        }
        for line in self.blind_spot_lines() {
            writeln!(out, "{}", layout.paint(Tone::Dim, &line))?;
        }
        let both = format!("laggard and librdkafka {}", self.librdkafka_version);
        let agreed =
            plural(self.facts.iter().map(|it| it.tally.equal + it.tally.moving).sum(), "fact");
        let (tone, verdict) = match self.agree {
            Some(true) => (Tone::Good, format!("{both} agree on {agreed}")),
            Some(false) => {
                (Tone::Bad, format!("{both} DIFFER on {}", plural(self.differences.len(), "fact")))
            }
            None => (
                Tone::Warning,
                format!("INCOMPLETE: {both} agree on {agreed}, and the rest is unchecked"),
            ),
        };
        writeln!(out, "{}", layout.paint(tone, &verdict))
    }

    fn blind_spot_lines(&self) -> impl Iterator<Item = String> {
        [
            (BlindSpot::Share, "share groups, so only their logs were compared"),
            (BlindSpot::Streams, "streams groups, so only their commits and logs were compared"),
            (BlindSpot::NotConsumers, "groups that are not consumers, which were left out"),
        ]
        .into_iter()
        .filter_map(|(reason, what)| {
            let groups = self.blind_spots.iter().filter(|it| it.reason == reason);
            let names: Vec<_> = groups.clone().take(MAX_NAMES).map(|it| &*it.group).collect();
            let more = groups.skip(MAX_NAMES).count();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            (!names.is_empty())
                .then(|| format!("librdkafka cannot describe {what}: {}{more}", names.join(", ")))
        })
    }
}

impl DifferenceEntry {
    fn new((subject, difference): (&Subject, &Difference)) -> Self {
        Self {
            fact: subject.fact,
            group: subject.group.clone(),
            member: subject.member.clone(),
            topic: subject.partition.as_ref().map(|it| it.topic.clone()),
            partition: subject.partition.as_ref().map(|it| it.partition),
            laggard_before: difference.before.clone(),
            librdkafka: difference.theirs.clone(),
            laggard_after: difference.after.clone(),
        }
    }
}

fn tally_table<'a>() -> Table<'a, &'a FactEntry> {
    let count = |title, tone, pick: fn(&Tally) -> usize| {
        Column::right(title, "", move |entry: &FactEntry| match pick(&entry.tally) {
            0 => Cell::int(0),
            count => Cell::int(count).toned(tone),
        })
    };
    Table(vec![
        Column::left("FACT", "", |entry: &FactEntry| Cell::text(entry.fact.to_string())),
        count("EQUAL", Tone::Plain, |tally| tally.equal),
        count("MOVING", Tone::Plain, |tally| tally.moving),
        count("DIFFERENT", Tone::Bad, |tally| tally.different),
        count("UNCHECKED", Tone::Warning, |tally| tally.unchecked),
    ])
}

fn difference_table<'a>() -> Table<'a, &'a DifferenceEntry> {
    let value = |title, pick: fn(&DifferenceEntry) -> &Value| {
        Column::left(title, "", move |entry: &'a DifferenceEntry| match pick(entry) {
            Value::Absent => Cell::missing("none"),
            Value::Offset(offset) => Cell::int(*offset),
            Value::Text(text) => Cell::text(&**text),
        })
    };
    Table(vec![
        Column::left("FACT", "", |entry: &DifferenceEntry| Cell::text(entry.fact.to_string())),
        Column::left("GROUP", "", |entry: &'a DifferenceEntry| {
            Cell::text(entry.group.as_deref().unwrap_or_default())
        }),
        Column::left("OF", "", |entry: &'a DifferenceEntry| {
            match entry.topic.as_ref().zip(entry.partition) {
                Some((topic, partition)) => Cell::text(format!("{topic}:{partition}")),
                None => Cell::text(entry.member.as_deref().unwrap_or_default()),
            }
        }),
        value("LAGGARD", |entry| &entry.laggard_before),
        value("LIBRDKAFKA", |entry| &entry.librdkafka),
        value("LAGGARD AGAIN", |entry| &entry.laggard_after),
    ])
}
