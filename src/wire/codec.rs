//! Kafka's primitive types. A reader or writer knows its message's version and whether that
//! version is flexible (KIP-482), so each message is described once for all its versions.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("it ends in the middle of a field")]
    Truncated,
    #[error("it has {0}")]
    Invalid(&'static str),
}

pub type Decoded<T> = Result<T, DecodeError>;

/// Lengths from the wire reserve no more than this many items ahead of the bytes that prove them.
const MAX_RESERVED_ITEMS: usize = 4096;

/// Decodes by borrowing from a buffer.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    pub version: i16,
    pub flexible: bool,
}

macro_rules! big_endian {
    ($($name:ident),*) => {
        impl Reader<'_> {$(
            #[inline]
            pub fn $name(&mut self) -> Decoded<$name> {
                self.fixed().map($name::from_be_bytes)
            }
        )*}
        impl Writer {$(
            #[inline]
            pub fn $name(&mut self, value: $name) {
                self.bytes.extend_from_slice(&value.to_be_bytes());
            }
        )*}
    };
}
big_endian!(i8, i16, u16, i32, u32, i64, f64);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], version: i16, flexible: bool) -> Self {
        Self { bytes, version, flexible }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        let (taken, rest) = self.bytes.split_at_checked(length).ok_or(DecodeError::Truncated)?;
        self.bytes = rest;
        Ok(taken)
    }

    #[inline]
    pub fn fixed<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        let (taken, rest) = self.bytes.split_first_chunk().ok_or(DecodeError::Truncated)?;
        self.bytes = rest;
        Ok(*taken)
    }

    #[inline]
    pub fn bool(&mut self) -> Decoded<bool> {
        Ok(self.i8()? != 0)
    }

    #[inline]
    pub fn unsigned_varint(&mut self) -> Decoded<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.fixed()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(DecodeError::Invalid("an overlong varint"))
    }

    /// The zigzag form, used inside record batches.
    #[inline]
    pub fn varint(&mut self) -> Decoded<i64> {
        let value = self.unsigned_varint()?;
        Ok((value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// `None` is null. No item is smaller than a byte, so a longer length cannot be true.
    #[inline]
    fn length(&mut self, fixed_width: fn(&mut Self) -> Decoded<i32>) -> Decoded<Option<usize>> {
        let length = if self.flexible {
            self.unsigned_varint()?.checked_sub(1)
        } else {
            u64::try_from(fixed_width(self)?).ok()
        };
        match length {
            Some(length) if length > self.bytes.len() as u64 => Err(DecodeError::Truncated),
            length => Ok(length.map(|length| length as usize)),
        }
    }

    #[inline]
    pub fn nullable_string(&mut self) -> Decoded<Option<&'a str>> {
        match self.length(|r| r.i16().map(i32::from))? {
            None => Ok(None),
            Some(0) => Ok(Some("")),
            Some(length) => str::from_utf8(self.take(length)?)
                .map(Some)
                .map_err(|_| DecodeError::Invalid("text that is not UTF-8")),
        }
    }

    /// Null reads as empty: compatible services send it where Kafka's schema forbids it.
    #[inline]
    pub fn string(&mut self) -> Decoded<&'a str> {
        Ok(self.nullable_string()?.unwrap_or_default())
    }

    pub fn nullable_bytes(&mut self) -> Decoded<Option<&'a [u8]>> {
        self.length(Self::i32)?.map(|length| self.take(length)).transpose()
    }

    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        Ok(self.nullable_bytes()?.unwrap_or_default())
    }

    /// The number of items in the array that follows. Null reads as none.
    #[inline]
    pub fn count(&mut self) -> Decoded<usize> {
        Ok(self.length(Self::i32)?.unwrap_or(0))
    }

    /// An array of primitives.
    #[inline]
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        let count = self.count()?;
        let mut items = Vec::with_capacity(count.min(MAX_RESERVED_ITEMS));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// An array of structures, each of which ends in tagged fields.
    #[inline]
    pub fn structs<T>(&mut self, mut item: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        self.list(|r| r.structure(&mut item))
    }

    #[inline]
    pub fn structure<T>(&mut self, fields: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<T> {
        let value = fields(self)?;
        self.skip_tags()?;
        Ok(value)
    }

    pub fn nullable_structure<T>(
        &mut self,
        fields: impl FnOnce(&mut Self) -> Decoded<T>,
    ) -> Decoded<Option<T>> {
        (self.i8()? >= 0).then(|| self.structure(fields)).transpose()
    }

    /// A field that exists from `version` on.
    #[inline]
    pub fn since<T>(
        &mut self,
        version: i16,
        field: impl FnOnce(&mut Self) -> Decoded<T>,
    ) -> Decoded<Option<T>> {
        (self.version >= version).then(|| field(self)).transpose()
    }

    /// Visits each tagged field with its tag and bytes.
    #[inline]
    pub fn tags(&mut self, mut visit: impl FnMut(u64, &'a [u8])) -> Decoded<()> {
        if self.flexible {
            for _ in 0..self.unsigned_varint()? {
                let (tag, size) = (self.unsigned_varint()?, self.unsigned_varint()?);
                visit(tag, self.take(usize::try_from(size).unwrap_or(usize::MAX))?);
            }
        }
        Ok(())
    }

    #[inline]
    pub fn skip_tags(&mut self) -> Decoded<()> {
        self.tags(|_, _| {})
    }
}

#[derive(Debug)]
pub struct Writer {
    bytes: Vec<u8>,
    oversized: bool,
    pub version: i16,
    pub flexible: bool,
}

impl Writer {
    pub fn new(version: i16, flexible: bool) -> Self {
        Self { bytes: Vec::with_capacity(256), oversized: false, version, flexible }
    }

    /// `None` if a string was longer than the protocol allows.
    pub fn finish(self) -> Option<Vec<u8>> {
        (!self.oversized).then_some(self.bytes)
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn bool(&mut self, value: bool) {
        self.i8(value.into());
    }

    pub fn unsigned_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }

    /// The number of items in the array that follows. `None` is a null array.
    pub fn count(&mut self, count: Option<usize>) {
        if self.flexible {
            self.unsigned_varint(count.map_or(0, |count| count as u64 + 1));
        } else {
            self.i32(count.map_or(-1, |count| count as i32));
        }
    }

    pub fn nullable_string(&mut self, text: Option<&str>) {
        let length = text.map(str::len);
        self.oversized |= length > Some(i16::MAX as usize);
        if self.flexible {
            self.count(length);
        } else {
            self.i16(length.map_or(-1, |length| length as i16));
        }
        self.raw(text.unwrap_or_default().as_bytes());
    }

    pub fn string(&mut self, text: &str) {
        self.nullable_string(Some(text));
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.count(Some(bytes.len()));
        self.raw(bytes);
    }

    /// An array of primitives.
    pub fn list<T>(&mut self, items: &[T], mut item: impl FnMut(&mut Self, &T)) {
        self.count(Some(items.len()));
        items.iter().for_each(|value| item(self, value));
    }

    /// An array of structures, each of which ends in tagged fields.
    pub fn structs<T>(&mut self, items: &[T], mut item: impl FnMut(&mut Self, &T)) {
        self.list(items, |w, value| {
            item(w, value);
            w.no_tags();
        });
    }

    /// The array of topics, each with an array of partitions, that many requests share.
    /// Items of one topic must be adjacent.
    pub fn by_topic<T>(
        &mut self,
        items: &[T],
        topic: impl Fn(&T) -> &str,
        mut partition: impl FnMut(&mut Self, &T),
    ) {
        let topics: Vec<_> = items.chunk_by(|a, b| topic(a) == topic(b)).collect();
        self.structs(&topics, |w, items| {
            w.string(topic(&items[0]));
            w.structs(items, &mut partition);
        });
    }

    pub fn no_tags(&mut self) {
        if self.flexible {
            self.bytes.push(0);
        }
    }
}
