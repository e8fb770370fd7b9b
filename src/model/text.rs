//! Names, numbers and times as text for people. Every layer that words a message uses these.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::tz::Offset;

use super::EpochMs;

/// Shows control and direction-changing characters as escapes, so that no terminal obeys them.
#[inline]
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain(text) || !text.chars().any(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_unprintable(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// Printable ASCII, which is one column to a byte.
#[inline]
pub fn is_plain(text: &str) -> bool {
    // No early exit, so that the compiler checks many bytes at a time.
    text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte))
}

pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One word of a suggested command, safe to paste into a shell.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unprintable) {
        return shlex::try_quote(text).unwrap_or_default();
    }
    let mut word = String::from("$'");
    for byte in text.bytes() {
        match byte {
            b'\'' | b'\\' | b'!' | ..=0x1f | 0x7f.. => word.push_str(&format!("\\x{byte:02x}")),
            _ => word.push(byte.into()),
        }
    }
    Cow::Owned(word + "'")
}

/// A group as the argument of a suggested command. A name that looks like a flag is not one.
pub fn group_argument(group: &str) -> String {
    [if group.starts_with('-') { "--group=" } else { "" }, &shell_word(group)].concat()
}

/// RFC 3339 in UTC, with milliseconds. A time outside the years -9999 to 9999 stays a number.
pub fn instant(time: EpochMs) -> String {
    Timestamp::from_millisecond(time).map_or_else(|_| time.to_string(), |at| format!("{at:.3}"))
}

/// `03:14:07Z`.
pub fn time_of_day(time: EpochMs) -> String {
    let clock = |at: Timestamp| format!("{:.0}Z", Offset::UTC.to_datetime(at).time());
    Timestamp::from_millisecond(time).map_or_else(|_| time.to_string(), clock)
}

/// The two largest units: `840ms`, `57s`, `3m20s`, `11h13m`, `3d`.
pub fn duration(ms: i64) -> String {
    const UNITS: [(i64, &str); 4] =
        [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")];
    let Some(largest) = UNITS.iter().position(|&(size, _)| ms >= size) else {
        return if ms > 0 { format!("{ms}ms") } else { "0s".to_owned() };
    };
    let (mut text, mut rest) = (String::new(), ms);
    for &(size, unit) in UNITS[largest..].iter().take(2) {
        if rest >= size {
            text.extend([itoa::Buffer::new().format(rest / size), unit]);
        }
        rest %= size;
    }
    text
}

/// A count or rate in a few characters: `0.4`, `940`, `2.1k`, `183k`, `92M`.
pub fn compact(value: f64) -> String {
    scaled(value, 1000.0, ["", "k", "M", "G", "T", "P", "E"])
}

/// `512 B`, `4.8 MiB`.
pub fn bytes(value: f64) -> String {
    scaled(value, 1024.0, [" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"])
}

fn scaled(mut value: f64, base: f64, units: [&str; 7]) -> String {
    let mut unit = 0;
    while value.abs() >= base - 0.5 && unit + 1 < units.len() {
        (value, unit) = (value / base, unit + 1);
    }
    // As integers, since formatting a float takes ten times as long.
    let (size, sign) = (value.abs(), if value < 0.0 { "-" } else { "" });
    let tenths = if size < 9.95 { (size * 10.0).round() } else { size.round() * 10.0 } as u64;
    let (mut whole, mut tenth) = (itoa::Buffer::new(), itoa::Buffer::new());
    match (whole.format(tenths / 10), tenth.format(tenths % 10)) {
        // Only a true zero may read as 0.
        ("0", "0") if value != 0.0 => ["<0.1", units[unit]].concat(),
        (whole, "0") => [sign, whole, units[unit]].concat(),
        (whole, tenth) => [sign, whole, ".", tenth, units[unit]].concat(),
    }
}

/// `1 member`, `3 members`.
pub fn plural(count: usize, noun: &str) -> String {
    [itoa::Buffer::new().format(count), " ", noun, if count == 1 { "" } else { "s" }].concat()
}

/// Sorted partition numbers as `0-3,7`.
pub fn ranges(partitions: &[i32]) -> String {
    let runs = partitions.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        short => short.iter().map(i32::to_string).collect::<Vec<_>>().join(","),
    });
    runs.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_a_terminal_would_obey() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}é😀"), "a\\u{1b}[2J\\n\\u{9b}\\u{202e}é😀");
    }

    #[test]
    fn a_shell_reads_a_quoted_word_back_unchanged() {
        let alphabet = ['a', ' ', '\'', '"', '\\', '$', '`', '!', ';', '\n', '\x1b', '*', 'é', '('];
        let mut rng = fastrand::Rng::with_seed(7);
        let mut name =
            || (0..rng.usize(1..8)).filter_map(|_| rng.choice(alphabet)).collect::<String>();
        let names: Vec<_> = (0..300).map(|_| name()).collect();
        let words: Vec<_> = names.iter().map(|name| shell_word(name)).collect();
        assert!(words.iter().all(|word| !word.chars().any(is_unprintable)));

        let script = format!("printf '%s\\0' {}", words.join(" "));
        let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
        let echoed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(echoed.split_terminator('\0').collect::<Vec<_>>(), names);
    }

    #[test]
    fn numbers_are_short() {
        let durations = [0, 840, 57_400, 200_000, 40_380_000, 259_200_000].map(duration);
        assert_eq!(durations, ["0s", "840ms", "57s", "3m20s", "11h13m", "3d"]);
        let counts = [0.0, 0.01, 0.4, 940.0, 999.7, 2140.0, 183_000.0, 92e6].map(compact);
        assert_eq!(counts, ["0", "<0.1", "0.4", "940", "1k", "2.1k", "183k", "92M"]);
        assert_eq!(bytes(5.0 * 1024.0 * 1024.0), "5 MiB");
        assert_eq!(ranges(&[0, 1, 2, 3, 5, 6, 9]), "0-3,5,6,9");
        assert_eq!(instant(1_798_884_000_020), "2027-01-02T10:00:00.020Z");
    }
}
