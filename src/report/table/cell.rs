//! One value of a table, and its forms for people and for CSV.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

use crate::model::text;

#[derive(Clone, Debug)]
pub struct Cell<'a> {
    value: Value<'a>,
    pub(super) tone: Tone,
}

#[derive(Clone, Debug)]
enum Value<'a> {
    Text(Cow<'a, str>),
    Int(i64),
    /// A number that people see in other words: `3m20s`, `>=120`, `2.1k`.
    Worded(String, f64),
    /// No value: `?`, `-` or other words in a table, and an empty field in CSV.
    Missing(&'static str),
}

/// Colour only ever repeats what the words say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Dim,
    Good,
    Warning,
    Bad,
}

impl<'a> Cell<'a> {
    /// It could not be read.
    pub const UNKNOWN: Self = Self { value: Value::Missing("?"), tone: Tone::Warning };
    /// There is no such thing.
    pub const NONE: Self = Self::missing("-");

    pub const fn missing(words: &'static str) -> Self {
        Self { value: Value::Missing(words), tone: Tone::Plain }
    }

    /// Empty text shows as `NONE`, so that the columns of a line can be told apart.
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        if text.is_empty() {
            Self::NONE
        } else {
            Self { value: Value::Text(text), tone: Tone::Plain }
        }
    }

    pub fn int(value: impl TryInto<i64>) -> Self {
        value
            .try_into()
            .map_or(Self::UNKNOWN, |value| Self { value: Value::Int(value), tone: Tone::Plain })
    }

    /// `words` in a table, `value` in CSV.
    pub fn worded(words: String, value: f64) -> Self {
        Self { value: Value::Worded(words, value), tone: Tone::Plain }
    }

    /// Milliseconds in CSV. An estimate is marked `~`.
    pub fn duration(ms: i64, exact: bool) -> Self {
        Self::worded(format!("{}{}", if exact { "" } else { "~" }, text::duration(ms)), ms as f64)
    }

    #[must_use]
    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    /// What a table would show, before escaping.
    pub fn into_words(self) -> (Cow<'a, str>, Tone) {
        let words = match self.value {
            Value::Text(text) => text,
            Value::Int(value) => value.to_string().into(),
            Value::Worded(words, _) => words.into(),
            Value::Missing(words) => words.into(),
        };
        (words, self.tone)
    }

    #[inline]
    pub(super) fn shown<'b>(&'b self, digits: &'b mut itoa::Buffer) -> (Cow<'b, str>, usize) {
        let text: &str = match &self.value {
            Value::Text(text) => text,
            Value::Worded(words, _) => words,
            Value::Int(value) => return plain(digits.format(*value)),
            Value::Missing(words) => return plain(words),
        };
        if text::is_plain(text) {
            return plain(text);
        }
        let shown = text::printable(text);
        let width = shown.width();
        (shown, width)
    }

    #[inline]
    pub(super) fn field<'b>(&'b self, digits: &'b mut itoa::Buffer) -> Cow<'b, str> {
        match &self.value {
            // A spreadsheet would run these as formulas.
            Value::Text(text) if text.starts_with(['=', '+', '-', '@']) => {
                format!("'{}", text::printable(text)).into()
            }
            Value::Text(text) => text::printable(text),
            Value::Int(value) => digits.format(*value).into(),
            Value::Worded(_, value) => value.to_string().into(),
            Value::Missing(_) => "".into(),
        }
    }
}

#[inline]
fn plain(text: &str) -> (Cow<'_, str>, usize) {
    (text.into(), text.len())
}

impl Tone {
    /// The terminal's own palette, which its user has made readable on their background.
    pub(super) fn escape(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Strong => Some("\x1b[1m"),
            Self::Dim => Some("\x1b[2m"),
            Self::Good => Some("\x1b[32m"),
            Self::Warning => Some("\x1b[33m"),
            Self::Bad => Some("\x1b[1;31m"),
        }
    }
}
