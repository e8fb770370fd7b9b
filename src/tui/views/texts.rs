//! The help, and the faults in full.

use ratatui::text::Span;

use super::{Scene, Text, View};
use crate::analysis::history::History;
use crate::tui::keys::{Binding, SECTIONS};
use crate::tui::page::Cursor;
use crate::tui::widgets::Canvas;
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::{ACCENT, BAD, DIM, GOOD, PLAIN, STRONG, WARNING};

const MOST_FAULTS: usize = 200;
const HELP_WIDTH: usize = 58;
const MARKS: [(&str, &str); 5] = [
    ("?", "unknown, or too early to say"),
    ("-", "there is no such thing"),
    (">=", "at least; a part is hidden"),
    ("~", "an estimate"),
    ("41 +3", "generation 41, 3 while watching"),
];

pub fn faults(scene: Scene<'_>) -> Box<dyn View> {
    let (moment, mut prose) = (scene.moment, Prose::new(scene.width));
    let kinds = [
        ("These hide groups, commits or ends", &moment.faults, BAD),
        ("These hide only ages, the past or throttling", &moment.lesser_faults, WARNING),
    ];
    for (title, faults, style) in kinds.into_iter().filter(|kind| !kind.1.is_empty()) {
        prose.space();
        prose.say(title, STRONG);
        for fault in faults.iter().take(MOST_FAULTS) {
            let kind = Span::styled(format!("{:<14}", fault.kind().as_str()), style);
            prose.hang(kind, fault.message(), PLAIN);
        }
        if let more @ 1.. = faults.len().saturating_sub(MOST_FAULTS) {
            prose.say(&format!("and {more} more"), DIM);
        }
    }
    let command =
        (prose.height() > 0 && !moment.origin.is_replay).then(|| moment.command("laggard doctor"));
    match &command {
        Some(command) => {
            prose.space();
            prose.hang(Span::styled("next  ", DIM), command, ACCENT);
        }
        None if prose.height() > 0 => {}
        None if moment.samples == 0 => prose.say("The first sample has not come yet.", DIM),
        None => prose.say("The last sample had no faults.", GOOD),
    }
    Box::new(Text { prose, command })
}

/// In as many columns as there is room for.
struct Help(Vec<Prose>);

pub fn help(scene: Scene<'_>) -> Box<dyn View> {
    let keys = SECTIONS.map(|(title, bindings)| {
        let line = |it: &Binding| (it.key_names().collect::<Vec<_>>().join(" "), it.help);
        (title, bindings.iter().map(line).collect::<Vec<_>>())
    });
    let marks = ("Marks", MARKS.map(|(mark, meaning)| (mark.to_owned(), meaning)).to_vec());
    let sections: Vec<_> = keys.into_iter().chain([marks]).collect();
    let count = (scene.width / HELP_WIDTH).clamp(1, 3);
    let tall = sections.iter().map(|(_, lines)| lines.len() + 2).sum::<usize>() / count;
    let mut columns: Vec<Prose> = Vec::new();
    for (title, lines) in sections {
        let is_full = |last: &Prose| last.height() + lines.len() / 2 > tall;
        if columns.len() < count && columns.last().is_none_or(is_full) {
            columns.push(Prose::new(scene.width / count));
        }
        let Some(prose) = columns.last_mut() else { continue };
        prose.space();
        prose.say(title, STRONG);
        for (keys, meaning) in lines {
            prose.hang(Span::styled(format!("  {keys:<17}"), ACCENT), meaning, PLAIN);
        }
    }
    Box::new(Help(columns))
}

impl View for Help {
    fn draw(&self, canvas: &mut Canvas, _: &History, cursor: &mut Cursor) {
        let (width, tallest) =
            (canvas.width() / self.0.len(), self.0.iter().map(Prose::height).max());
        let shown = cursor.scroll(tallest.unwrap_or(0), canvas.height());
        self.0.iter().for_each(|prose| prose.draw_lines(&mut canvas.left(width), shown.clone()));
    }

    fn aside(&self) -> Vec<Span<'static>> {
        vec![Span::styled("j and k scroll", DIM)]
    }
}
