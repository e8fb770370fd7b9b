//! A history for people. The columns have fixed widths, so that later events can follow.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use super::Report;
use crate::analysis::generations::{Event, EventKind, Move, due};
use crate::model::past::{Cut, Past};
use crate::model::text::{duration, instant, plural, printable};
use crate::model::{EpochMs, GroupKind, Member, Name, OFFSETS_TOPIC, TopicPartitions};
use crate::report::groups::assignment_in_words;
use crate::report::table::{Layout, Tone};

/// Of each kind in one event, unless `full`.
const MAX_LINES: usize = 8;
/// Enough of a member id to tell apart members with one client id.
const ID_TAIL: usize = 6;

/// Remembers the event before, so as to say only what has changed.
pub struct Printer {
    layout: Layout,
    full: bool,
    time: Option<EpochMs>,
    leader: Option<Name>,
    assignor: Option<Name>,
}

pub type Line = (&'static str, String);

impl Printer {
    pub fn new(layout: Layout, full: bool) -> Self {
        Self { layout, full, time: None, leader: None, assignor: None }
    }

    pub fn summary(&self, out: &mut impl Write, report: &Report<'_>) -> io::Result<()> {
        let Report { group, past, generation, now, since, .. } = *report;
        let state = match group.state() {
            Some(state) => {
                format!("{}, {}", state.as_str(), plural(group.members().len(), "member"))
            }
            None if group.is_missing() => "deleted".to_owned(),
            None => "?".to_owned(),
        };
        let generation = generation.map(|g| format!("{g} ({})", g.source.as_str()));
        let has_none = group.is_missing() || past.is_some_and(Past::is_whole);
        let ago = |time| format!("{} ({} ago)", instant(time), duration((now - time).max(0)));
        let lines = [
            ("Group", Some(group.name.to_string())),
            ("Type", group.kind.map(|kind| kind.as_str().to_owned())),
            ("State", Some(state)),
            (number_title(report), generation.or_else(|| (!has_none).then(|| "?".into()))),
            ("Last commit", past.and_then(Past::last_commit).map(ago)),
            ("Since", since.map(instant)),
            ("History", Some(coverage(report))),
        ];
        for (label, value) in lines.into_iter().filter_map(|(label, value)| Some((label, value?))) {
            let label = self.layout.paint(Tone::Strong, &format!("{label:<11}"));
            writeln!(out, "{label} {}", printable(&value))?;
        }
        Ok(())
    }

    pub fn events(&mut self, out: &mut impl Write, report: &Report<'_>) -> io::Result<()> {
        for event in report.events {
            if self.time.is_none() {
                let title = if number_title(report) == "Epoch" { "EPOCH" } else { "GEN" };
                let titles = columns("TIME", "AFTER", title, "MEMBERS") + "CHANGE";
                writeln!(out, "\n{}", self.layout.paint(Tone::Strong, &titles))?;
            }
            let after =
                self.time.replace(event.time).map(|last| duration((event.time - last).max(0)));
            let number = match (event.generation, event.kind) {
                (Some(generation), _) => generation.to_string(),
                (None, EventKind::Deleted) => "-".to_owned(),
                (None, _) => "?".to_owned(),
            };
            let (after, members) =
                (after.as_deref().unwrap_or("-"), event.members.len().to_string());
            let mut margin = columns(&to_the_second(event.time), after, &number, &members);
            for (label, words) in self.lines(event) {
                let tone = if label == "left" { Tone::Warning } else { Tone::Strong };
                let label = self.layout.paint(tone, &format!("{label:<9}"));
                writeln!(out, "{margin}{label} {}", printable(&words))?;
                margin = " ".repeat(margin.len());
            }
        }
        Ok(())
    }

    /// What to say of an event, as labels and unescaped words. Events must come in order.
    pub fn lines(&mut self, event: &Event) -> Vec<Line> {
        let (change, mut lines) = (&event.change, Vec::<Line>::new());
        let remark = match event.kind {
            EventKind::Earliest => Some(("earliest", "what led here is not known")),
            EventKind::Deleted => Some(("deleted", "the group was removed, or expired")),
            _ if !change.is_empty() => None,
            EventKind::Assigned => Some(("assigned", "no move is known")),
            _ => Some(("same", "nobody joined or left, and no move is known")),
        };
        lines.extend(remark.map(|(label, words)| (label, words.to_owned())));
        let mut add = |label, all: Vec<String>| {
            let shown = if self.full || all.len() <= MAX_LINES + 1 { all.len() } else { MAX_LINES };
            let hidden = all.len() - shown;
            lines.extend(all.into_iter().take(shown).map(|words| (label, words)));
            lines.extend(
                (hidden > 0).then(|| (label, format!("and {hidden} more; --full shows all"))),
            );
        };
        if event.kind == EventKind::Earliest {
            let present = event.members.iter().map(|past| {
                let owned =
                    due(&past.member).filter(|topics| !topics.is_empty()).map(assignment_in_words);
                self.introduce(event, &past.member)
                    + &owned.map_or(String::new(), |o| format!(", owns {o}"))
            });
            add("member", present.collect());
        }
        add("joined", change.joined.iter().map(|member| self.introduce(event, member)).collect());
        add("left", change.left.iter().map(|member| self.located(member)).collect());
        add(
            "restarted",
            change.restarted.iter().map(|r| self.introduce(event, &r.after)).collect(),
        );
        // When everyone has left, it goes without saying that their partitions have no owner.
        add(
            "moved",
            if event.members.is_empty() { Vec::new() } else { self.moves(change.moves()) },
        );
        if event.skipped > 0 {
            lines.push((
                "skipped",
                format!("{} not completed, or not seen", plural(event.skipped as usize, "number")),
            ));
        }
        // A static leader keeps its place under a new id.
        let leader = event.leader.as_ref().and_then(|id| event.member(id));
        if let Some(leader) = leader.map(|past| Name::from(self.name(&past.member)))
            && self.leader.replace(leader.clone()).as_ref() != Some(&leader)
        {
            lines.push(("leader", leader.to_string()));
        }
        if let Some(assignor) = event.assignor.as_ref().filter(|_| !event.members.is_empty())
            && self.assignor.replace(assignor.clone()).as_ref() != Some(assignor)
        {
            lines.push(("assignor", assignor.to_string()));
        }
        lines
    }

    /// One line for each pair of owners: `orders:0-3 a -> b`.
    fn moves(&self, moves: &[Move]) -> Vec<String> {
        let mut pairs: BTreeMap<_, (&Move, Vec<TopicPartitions>)> = BTreeMap::new();
        let id = |member: &Option<Arc<Member>>| member.as_ref().map(|member| member.id.clone());
        for moved in moves {
            let (_, topics) =
                pairs.entry((id(&moved.from), id(&moved.to))).or_insert((moved, Vec::new()));
            let (topic, number) = (moved.partition.topic.clone(), moved.partition.partition);
            match topics.last_mut().filter(|last| last.topic == topic) {
                Some(last) => last.partitions.push(number),
                None => topics.push(TopicPartitions { topic, partitions: vec![number] }),
            }
        }
        let mut pairs: Vec<_> = pairs.into_values().collect();
        pairs.sort_by_key(|(first, _)| &first.partition);
        let owner = |member: &Option<Arc<Member>>| {
            member.as_ref().map_or("nobody".into(), |m| self.name(m))
        };
        let line = |(moved, topics): (&Move, Vec<_>)| {
            format!(
                "{} from {} to {}",
                assignment_in_words(&topics),
                owner(&moved.from),
                owner(&moved.to)
            )
        };
        pairs.into_iter().map(line).collect()
    }

    fn introduce(&self, event: &Event, member: &Member) -> String {
        let mut words = self.located(member);
        if let Some(past) = event.member(&member.id) {
            for (label, ms) in
                [("session", past.session_timeout_ms), ("rebalance", past.rebalance_timeout_ms)]
            {
                words.extend(ms.map(|ms| format!(", {label} {}", duration(ms.into()))));
            }
        }
        words
    }

    fn located(&self, member: &Member) -> String {
        match &*member.host {
            "" => self.name(member),
            host => format!("{} on {host}", self.name(member)),
        }
    }

    /// The instance id of a static member, or else its client id and the end of its member id.
    pub fn name(&self, member: &Member) -> String {
        let Member { id, instance_id, client_id, .. } = member;
        let tail = id.char_indices().rev().nth(ID_TAIL - 1).map_or(&**id, |(at, _)| &id[at..]);
        match instance_id {
            _ if self.full || client_id.is_empty() => id.to_string(),
            Some(instance_id) => instance_id.to_string(),
            None if id.len() <= client_id.len() + ID_TAIL => id.to_string(),
            None => format!("{client_id}/{tail}"),
        }
    }
}

fn columns(time: &str, after: &str, generation: &str, members: &str) -> String {
    format!("{time:<20}  {after:>6}  {generation:>6}  {members:>7}  ")
}

fn to_the_second(time: EpochMs) -> String {
    instant(time - time.rem_euclid(1000)).replace(".000Z", "Z")
}

fn number_title(report: &Report<'_>) -> &'static str {
    if report.group.kind.is_none_or(|kind| kind == GroupKind::Classic) {
        "Generation"
    } else {
        "Epoch"
    }
}

/// How far back the events can be trusted to be all there.
fn coverage(report: &Report<'_>) -> String {
    let Some(past) = report.past else {
        return format!("only what samples show, since {OFFSETS_TOPIC} could not be read");
    };
    let first =
        past.generations.first().filter(|first| !first.deleted).map(|first| first.generation);
    let covers_since =
        past.whole_since.zip(report.since).is_some_and(|(whole, since)| whole <= since);
    let from = past.whole_since.map_or("none is sure to be whole".to_owned(), |time| {
        format!("whole from {}", to_the_second(time))
    });
    match (past.cut, first) {
        _ if covers_since => "whole".to_owned(),
        (None, _) | (_, Some(1)) => "whole, from the group's first record".to_owned(),
        (Some(Cut::Compaction), Some(first)) => {
            let number = number_title(report).to_lowercase();
            format!("whole from {number} {first}; compaction has removed any earlier ones")
        }
        (Some(Cut::Compaction), _) => format!("{from}; compaction has thinned the log before that"),
        (Some(Cut::Budget), _) => format!("{from}; the budget ended there (see --budget)"),
        (Some(Cut::Interrupted), _) => format!("{from}; reading was interrupted"),
        (Some(Cut::Horizon), _) => from,
    }
}
