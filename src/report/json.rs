//! Writing JSON, with a short cut for the objects that come by the million.
//!
//! serde_json checks every key of every object for characters to escape, which was over half of
//! the work of `lag -o json`. `Object` writes keys as constants, and hands the finished text to
//! the serializer as bytes, which `Verbatim` lets through.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter};

/// One object's text. It serializes properly only through `write_compact` and `write_indented`.
pub struct Object(Vec<u8>);

/// Adds fields of a struct under their own names. Those after `if_some` are left out when `None`.
macro_rules! add_fields {
    ($object:ident, $from:ident: $($field:ident),*; if_some: $($optional:ident),*) => {
        $($object.add(concat!(",\"", stringify!($field), "\":"), &$from.$field);)*
        $(if let Some(value) = &$from.$optional {
            $object.add(concat!(",\"", stringify!($optional), "\":"), value);
        })*
    };
}
pub(super) use add_fields;

impl Default for Object {
    fn default() -> Self {
        Self(Vec::with_capacity(320))
    }
}

impl Object {
    /// `opening` is a comma, the quoted key and a colon.
    #[inline(always)]
    pub fn add(&mut self, opening: &str, value: &impl Serialize) {
        self.0.extend_from_slice(opening.as_bytes());
        serde_json::to_writer(&mut self.0, value).expect("plain values always serialize to memory");
    }

    /// Adds every field of a struct that has at least one.
    pub fn add_all(&mut self, fields: &impl Serialize) {
        let opening_brace = self.0.len();
        self.add("", fields);
        self.0[opening_brace] = b',';
        self.0.pop();
    }

    pub fn finish<S: Serializer>(mut self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0[0] = b'{';
        self.0.push(b'}');
        serializer.serialize_bytes(&self.0)
    }
}

pub fn write_compact(out: impl Write, document: &impl Serialize) -> io::Result<()> {
    write(out, CompactFormatter, document)
}

/// Each `Object` stays on one line.
pub fn write_indented(out: impl Write, document: &impl Serialize) -> io::Result<()> {
    write(out, PrettyFormatter::new(), document)
}

fn write(out: impl Write, formatter: impl Formatter, document: &impl Serialize) -> io::Result<()> {
    Ok(document.serialize(&mut serde_json::Serializer::with_formatter(out, Verbatim(formatter)))?)
}

struct Verbatim<F>(F);

macro_rules! delegate {
    ($($method:ident($($first:ident)?)),*) => {$(
        fn $method<W: ?Sized + Write>(&mut self, out: &mut W $(, $first: bool)?) -> io::Result<()> {
            self.0.$method(out $(, $first)?)
        }
    )*};
}

impl<F: Formatter> Formatter for Verbatim<F> {
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, text: &[u8]) -> io::Result<()> {
        out.write_all(text)
    }

    delegate!(begin_array(), end_array(), begin_array_value(first), end_array_value());
    delegate!(begin_object(), end_object(), begin_object_key(first));
    delegate!(begin_object_value(), end_object_value());
}
