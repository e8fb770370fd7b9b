//! The contexts of the config file, to switch to.

use super::{Listing, Scene, View};
use crate::tui::moment::Moment;
use crate::tui::page::{Answer, Key};
use crate::tui::widgets::Value;
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::GOOD;
use crate::tui::widgets::table::{Column, Row};

struct Context {
    name: String,
    addresses: String,
}

impl Row for Context {
    fn key(&self, _: &Moment) -> Key {
        Key::Context(self.name.clone())
    }
}

pub fn build(scene: Scene<'_>) -> Box<dyn View> {
    let (rows, empty) = match &scene.screen.answer {
        Some(Answer::Contexts(all)) => {
            let rows = all.iter().cloned().map(|(name, addresses)| Context { name, addresses });
            (rows.collect(), "There are no contexts. Make one with `laggard context add`.")
        }
        Some(Answer::Failed(cause)) => return scene.says(cause),
        _ => (Vec::new(), "Reading…"),
    };
    let columns: Vec<Column<Context>> = vec![
        Column::text("CONTEXT", 16, |_, it| Value::text(&*it.name)),
        Column::text("", 5, |moment, it| {
            Value::text(if moment.origin.label == it.name { "shown" } else { "" }).styled(GOOD)
        }),
        Column::rest("BOOTSTRAP", 16, |_, it| Value::text(&*it.addresses)),
    ];
    Listing::boxed(Prose::new(scene.width), scene.table(columns, rows), empty)
}
