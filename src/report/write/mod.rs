//! Plans and their outcomes, the records that `seek` shows, and the journal's entries.

pub mod journal;
pub mod json;
pub mod records;
mod words;

use std::io::{self, Write};

pub use words::{effect, note, summary, unwritten};

use super::table::{Cell, Column, Layout, Table, Tone};
use crate::model::Member;
use crate::model::text::{instant, plural};
use crate::reset::plan::{GroupPlan, Outcome, Plan, Status, Step};
use crate::reset::request::Target;

/// A plan, and whether it was only previewed.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub plan: &'a Plan,
    pub target: &'a Target,
    pub executed: bool,
}

type StepRow<'a> = (&'a GroupPlan, &'a Step);
type EvictionRow<'a> = (&'a GroupPlan, &'a Member, &'a Outcome);

impl<'a> Report<'a> {
    /// A preview is not refused for members alone: it is how a live group is looked at.
    pub fn status(self) -> Status {
        let plan = self.plan;
        match plan.status() {
            Status::Refused if !self.executed && plan.lasting_refusals().next().is_none() => {
                let planned = plan.groups.iter().any(GroupPlan::has_planned);
                if planned { Status::Planned } else { Status::Unchanged }
            }
            status => status,
        }
    }

    pub fn write_text(self, out: &mut impl Write, layout: Layout) -> io::Result<()> {
        writeln!(out, "{}", layout.paint(Tone::Strong, &self.heading()))?;
        if self.evictions().next().is_some() {
            self.eviction_table().write(out, self.evictions(), layout)?;
        } else if self.steps().next().is_some() {
            self.step_table().write(out, self.steps(), layout)?;
        }
        match summary(self.plan) {
            Some(summary) => writeln!(out, "{}", layout.paint(Tone::Plain, &summary)),
            None => Ok(()),
        }
    }

    pub fn write_csv(self, out: &mut impl Write) -> io::Result<()> {
        match self.target {
            Target::Evict(_) => self.eviction_table().write_csv(out, self.evictions(), true),
            _ => self.step_table().write_csv(out, self.steps(), true),
        }
    }

    fn heading(self) -> String {
        let cluster = &self.plan.cluster;
        let id = cluster.id.as_deref().unwrap_or("with no id");
        let stage = match (self.executed, self.status()) {
            (false, _) => "preview",
            (true, Status::Applied) => "written and read back",
            (true, Status::Partial) => "PARTLY WRITTEN",
            (true, _) => "nothing written",
        };
        let subject = match &self.plan.groups[..] {
            [only] => only.group.to_string(),
            several => plural(several.len(), "group"),
        };
        let members = match self.plan.groups.iter().map(|group| group.members.len()).sum() {
            0 => String::new(),
            count => format!(" ({})", plural(count, "member")),
        };
        format!("{} (cluster {id})  {subject}{members}  {}  {stage}", cluster.label, self.target)
    }

    fn steps(self) -> impl Iterator<Item = StepRow<'a>> + Clone {
        self.plan.groups.iter().flat_map(|group| group.steps.iter().map(move |step| (group, step)))
    }

    fn evictions(self) -> impl Iterator<Item = EvictionRow<'a>> + Clone {
        let of_group = |group: &'a GroupPlan| {
            group.evictions.iter().map(move |(member, outcome)| (group, member, outcome))
        };
        self.plan.groups.iter().flat_map(of_group)
    }

    fn step_table(self) -> Table<'a, StepRow<'a>> {
        let titled = |title, shown: bool| if shown { title } else { "" };
        let offset = |offset: Option<i64>| offset.map_or(Cell::NONE, Cell::int);
        let has_notes = self.steps().any(|(_, step)| step.note.is_some());
        let partial = self.status() == Status::Partial;
        Table(vec![
            Column::left(
                titled("GROUP", self.plan.groups.len() > 1),
                "group",
                |(group, _): StepRow| Cell::text(&*group.group),
            ),
            Column::left("PARTITION", "", |(_, step): StepRow| {
                Cell::text(step.partition.to_string())
            }),
            Column::left("", "topic", |(_, step): StepRow| Cell::text(&*step.partition.topic)),
            Column::left("", "partition", |(_, step): StepRow| Cell::int(step.partition.partition)),
            Column::right("COMMITTED", "committed", move |(_, step): StepRow| {
                offset(step.committed())
            }),
            Column::right("TARGET", "target", move |(_, step): StepRow| offset(step.target())),
            Column::left("EFFECT", "", |(_, step): StepRow| {
                let tone = if step.effect().skip > 0 { Tone::Warning } else { Tone::Plain };
                Cell::text(effect(step)).toned(tone)
            }),
            Column::left("", "replay", move |(_, step): StepRow| {
                offset(step.known_effect().map(|effect| effect.replay))
            }),
            Column::left("", "skip", move |(_, step): StepRow| {
                offset(step.known_effect().map(|effect| effect.skip))
            }),
            Column::left(
                titled("FIRST RECORD", self.target.moves()),
                "first_record_time",
                |(_, step): StepRow| first_record(step),
            )
            .expendable(1),
            Column::left(titled("RESULT", partial), "result", move |(_, step): StepRow| {
                self.result(&step.outcome)
            }),
            Column::left(titled("NOTE", has_notes), "note", |(_, step): StepRow| {
                step.note.map_or(Cell::NONE, |it| Cell::text(note(it)))
            }),
        ])
    }

    fn eviction_table(self) -> Table<'a, EvictionRow<'a>> {
        Table(vec![
            Column::left("", "group", |(group, ..): EvictionRow| Cell::text(&*group.group)),
            Column::left("INSTANCE", "instance_id", |(_, member, _): EvictionRow| {
                Cell::text(member.instance_id.as_deref().unwrap_or_default())
            }),
            Column::left("HOST", "host", |(_, member, _): EvictionRow| Cell::text(&*member.host)),
            Column::left("MEMBER", "member", |(_, member, _): EvictionRow| Cell::text(&*member.id))
                .expendable(1),
            Column::left("RESULT", "result", move |(.., outcome): EvictionRow| {
                self.result(outcome)
            }),
        ])
    }

    fn result(self, outcome: &Outcome) -> Cell<'a> {
        let result = json::WriteResult::of(outcome, self.executed);
        let tone = match result {
            json::WriteResult::Unconfirmed | json::WriteResult::NotWritten => Tone::Bad,
            _ => Tone::Plain,
        };
        Cell::text(result.as_str()).toned(tone)
    }
}

pub fn first_record(step: &Step) -> Cell<'static> {
    match &step.first_record {
        Some(Ok(Some(first))) => Cell::text(instant(first.timestamp)),
        Some(Ok(None)) => Cell::missing("none yet"),
        None if step.after.is_none() || step.outcome == Outcome::Left => Cell::NONE,
        Some(Err(_)) | None => Cell::UNKNOWN,
    }
}
