//! One cell of a table. It becomes text only if it is drawn, so sorting formats nothing.

use std::borrow::Cow;
use std::cmp::Ordering;

use ratatui::style::Style;

use super::{style, width};
use crate::model::text::{bytes, compact, duration};
use crate::report::table::Cell;

pub struct Value<'a> {
    form: Form<'a>,
    /// A mark such as `>=` or `~`.
    prefix: &'static str,
    pub style: Style,
}

enum Form<'a> {
    Text(Cow<'a, str>),
    Partition(&'a str, i32),
    Exact(i64),
    Compact(f64),
    Duration(i64),
    Bytes(f64),
    /// Words that sort as a number.
    Ranked(Cow<'a, str>, f64),
}

impl<'a> Value<'a> {
    /// It could not be read. As in `lag --sort`, it comes after any amount and before zero.
    pub fn unknown() -> Self {
        Self::ranked("?", f64::MIN_POSITIVE).styled(style::WARNING)
    }

    /// Another sample or two will tell.
    pub fn too_early() -> Self {
        Self::unknown().styled(style::DIM)
    }

    /// There is no such thing.
    pub fn none() -> Self {
        Self::ranked("-", f64::NEG_INFINITY).styled(style::DIM)
    }

    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::of(Form::Text(text.into()))
    }

    pub fn partition(topic: &'a str, partition: i32) -> Self {
        Self::of(Form::Partition(topic, partition))
    }

    pub fn exact(value: impl TryInto<i64>) -> Self {
        value.try_into().map_or_else(|_| Self::unknown(), |value| Self::of(Form::Exact(value)))
    }

    pub fn compact(value: f64) -> Self {
        Self::of(Form::Compact(value))
    }

    pub fn duration(ms: i64) -> Self {
        Self::of(Form::Duration(ms))
    }

    pub fn bytes(value: f64) -> Self {
        Self::of(Form::Bytes(value))
    }

    pub fn ranked(words: impl Into<Cow<'a, str>>, rank: f64) -> Self {
        Self::of(Form::Ranked(words.into(), rank))
    }

    fn of(form: Form<'a>) -> Self {
        Self { form, prefix: "", style: style::PLAIN }
    }

    #[must_use]
    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    #[must_use]
    pub fn marked_if(self, condition: bool, prefix: &'static str) -> Self {
        if condition { Self { prefix, ..self } } else { self }
    }

    pub fn words(&self) -> Cow<'_, str> {
        let words: Cow<'_, str> = match &self.form {
            Form::Text(words) | Form::Ranked(words, _) => Cow::Borrowed(words),
            Form::Partition(topic, partition) => format!("{topic}:{partition}").into(),
            Form::Exact(value) => value.to_string().into(),
            Form::Compact(value) => compact(*value).into(),
            Form::Duration(ms) => duration(*ms).into(),
            Form::Bytes(value) => bytes(*value).into(),
        };
        if self.prefix.is_empty() { words } else { [self.prefix, &words].concat().into() }
    }

    pub fn width(&self) -> usize {
        let digits = |value: i64| itoa::Buffer::new().format(value).len();
        match self.form {
            Form::Exact(value) => self.prefix.len() + digits(value),
            Form::Partition(topic, partition) => width(topic) + 1 + digits(partition.into()),
            _ => width(&self.words()),
        }
    }

    /// Names from A to Z, and then amounts from the largest down.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self.key(), other.key()) {
            (Ok(name), Ok(other)) => name.cmp(&other),
            (Err(amount), Err(other)) => other.total_cmp(&amount),
            (this, other) => this.is_err().cmp(&other.is_err()),
        }
    }

    pub fn is_name(&self) -> bool {
        self.key().is_ok()
    }

    fn key(&self) -> Result<(&str, i32), f64> {
        match &self.form {
            Form::Text(text) => Ok((text, 0)),
            Form::Partition(topic, partition) => Ok((topic, *partition)),
            Form::Exact(value) | Form::Duration(value) => Err(*value as f64),
            Form::Compact(value) | Form::Bytes(value) | Form::Ranked(_, value) => Err(*value),
        }
    }
}

/// The words that a command's table has for the same thing.
impl<'a> From<Cell<'a>> for Value<'a> {
    fn from(cell: Cell<'a>) -> Self {
        match cell.into_words() {
            (words, _) if words == "-" => Self::none(),
            (words, tone) => Self::text(words).styled(style::of_tone(tone)),
        }
    }
}
