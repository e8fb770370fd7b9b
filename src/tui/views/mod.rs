//! The pages. Each is built when its data or arrangement changes, and drawn from that.

mod brokers;
mod contexts;
mod findings;
pub mod frame;
mod group;
mod groups;
mod measures;
mod members;
mod partition;
mod partitions;
mod records;
mod reset;
mod sums;
mod texts;
mod throttle;
mod timeline;
mod trends;

use std::sync::Arc;

use ratatui::text::Span;

use super::moment::Moment;
use super::page::{Cursor, Page, Screen};
use super::widgets::Canvas;
use super::widgets::prose::Prose;
use super::widgets::style::WARNING;
use super::widgets::table::{Column, List, Row, Table};
use crate::analysis::history::History;

pub trait View {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor);

    /// With none, the keys that move the cursor scroll the page.
    fn list(&self) -> Option<&dyn List> {
        None
    }

    /// A few words beside the trail.
    fn aside(&self) -> Vec<Span<'static>> {
        Vec::new()
    }

    /// The command that the page suggests.
    fn command(&self) -> Option<String> {
        None
    }
}

/// What a page is built from.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    moment: &'a Arc<Moment>,
    screen: &'a Screen,
    width: usize,
    height: usize,
}

impl<'a> Scene<'a> {
    pub fn new(moment: &'a Arc<Moment>, screen: &'a Screen, (width, height): (u16, u16)) -> Self {
        Self { moment, screen, width: width.into(), height: height.into() }
    }

    fn table<R: Row>(self, columns: Vec<Column<R>>, rows: Vec<R>) -> Table<R> {
        Table::new(self.moment, columns, rows, &self.screen.arrangement)
    }

    /// Builds a page about a group, or says why the group is not there.
    fn about(self, group: &str, build: impl FnOnce(usize) -> Box<dyn View>) -> Box<dyn View> {
        self.moment.group_index(group).map(build).unwrap_or_else(|| {
            self.says(&match self.moment.faults.first() {
                Some(fault) => format!("{group} cannot be seen now: {fault}"),
                None => format!("{group} does not exist now."),
            })
        })
    }

    fn says(self, words: &str) -> Box<dyn View> {
        let mut prose = Prose::new(self.width);
        prose.say(words, WARNING);
        Box::new(Text { prose, command: None })
    }
}

pub fn build(scene: Scene<'_>) -> Box<dyn View> {
    match &scene.screen.page {
        Page::Groups => groups::build(scene),
        Page::Group { group, by } => scene.about(group, |it| group::whole(scene, it, *by)),
        Page::Part { group, part } => scene.about(group, |it| group::part(scene, it, part)),
        Page::Partition { group, partition, payloads } => {
            scene.about(group, |it| partition::build(scene, it, partition, *payloads))
        }
        Page::Record(record) => records::in_full(scene, record),
        Page::Findings(group) => scene.about(group, |it| findings::build(scene, it)),
        Page::Members(group) => scene.about(group, |it| members::build(scene, it)),
        Page::Timeline(group) => timeline::build(scene, group.as_deref()),
        Page::Throttle(group) => throttle::build(scene, group.as_ref()),
        Page::Brokers => brokers::all(scene),
        Page::Broker(broker) => brokers::one(scene, *broker),
        Page::Targets { group, topic } => reset::targets(scene, group, topic.as_ref()),
        Page::Plan(preview) => reset::plan(scene, preview),
        Page::Contexts => contexts::build(scene),
        Page::Faults => texts::faults(scene),
        Page::Help => texts::help(scene),
    }
}

/// A page that is only text.
struct Text {
    prose: Prose,
    command: Option<String>,
}

impl View for Text {
    fn draw(&self, canvas: &mut Canvas, _: &History, cursor: &mut Cursor) {
        self.prose.draw_scrolled(canvas, cursor);
    }

    fn command(&self) -> Option<String> {
        self.command.clone()
    }
}

/// A page that is a table, under a few lines of text or none.
struct Listing<R> {
    intro: Prose,
    table: Table<R>,
    /// What to say when it has no rows.
    empty: String,
}

impl<R: Row> Listing<R> {
    fn boxed(mut intro: Prose, table: Table<R>, empty: impl Into<String>) -> Box<dyn View> {
        intro.space();
        Box::new(Self { intro, table, empty: empty.into() })
    }
}

impl<R: Row> View for Listing<R> {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor) {
        self.intro.draw(&mut canvas.top(self.intro.height().min(canvas.height() / 2)), "");
        self.table.draw(canvas, history, cursor, &self.empty);
    }

    fn list(&self) -> Option<&dyn List> {
        Some(&self.table)
    }
}
