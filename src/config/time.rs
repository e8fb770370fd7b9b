//! Durations and instants, as users type them.

use std::time::Duration;

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{Span, SpanRelativeTo};

use crate::model::EpochMs;

/// Keeps every sum of a duration and a clock reading far from overflow.
const LONGEST: Duration = Duration::from_secs(100 * 366 * 86_400);

/// `90s`, `2h30m`, or ISO 8601 such as `PT1H`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let wrong = || format!("{text:?} is not a duration, such as 90s, 2h30m or PT1H");
    let duration = if text.starts_with(['P', 'p']) {
        let span: Span = text.parse().map_err(|_| wrong())?;
        let exact = span.to_duration(SpanRelativeTo::days_are_24_hours());
        exact
            .map_err(|_| format!("{text:?} has months or years, which vary; use days"))?
            .unsigned_abs()
    } else if is_number(text) && text != "0" {
        return Err(format!("{text:?} has no unit; write {text}s, {text}m or {text}h"));
    } else if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err(format!("{text:?} could mean minutes or months; use m for minutes, or d"));
    } else {
        humantime::parse_duration(&text.to_lowercase()).map_err(|_| wrong())?
    };
    if duration > LONGEST {
        return Err(format!("{text:?} is over the limit of 100 years"));
    }
    Ok(duration)
}

/// A duration above zero. A bare number is milliseconds, as in Kafka's script.
pub fn parse_timeout(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let unit = if is_number(text) { "ms" } else { "" };
    match parse_duration(&format!("{text}{unit}"))? {
        Duration::ZERO => Err("a timeout must be above zero".to_owned()),
        timeout => Ok(timeout),
    }
}

/// RFC 3339, a date with or without a time, or an epoch number. With no zone it is UTC.
pub fn parse_instant(text: &str) -> Result<EpochMs, String> {
    let text = text.trim();
    let instant = if is_number(text) { epoch_number(text)? } else { calendar_time(text)? };
    if instant < 0 {
        return Err(format!("{text:?} is before 1970, where Kafka's timestamps begin"));
    }
    Ok(instant)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Only the lengths of the years 2001 to 2286, so that the unit is never a guess.
fn epoch_number(text: &str) -> Result<EpochMs, String> {
    match (text.len(), text.parse::<i64>()) {
        (10, Ok(seconds)) => Ok(seconds * 1000),
        (13, Ok(milliseconds)) => Ok(milliseconds),
        (16, Ok(microseconds)) => Ok(microseconds / 1000),
        (19, Ok(nanoseconds)) => Ok(nanoseconds / 1_000_000),
        (digits, _) => Err(format!(
            "{text:?} has {digits} digits, so its unit is unclear; give epoch seconds (10 digits), \
             milliseconds (13) or microseconds (16), or a date such as 2027-01-02T10:00:00Z"
        )),
    }
}

fn calendar_time(text: &str) -> Result<EpochMs, String> {
    let date = text.split([' ', 'T']).next().unwrap_or_default();
    let fields: Vec<_> = date.split(['/', '.', '-']).collect();
    if fields.len() == 3 && fields[0].len() <= 2 && fields.iter().all(|field| is_number(field)) {
        return Err(format!(
            "{text:?} is ambiguous: the day or the month may come first; write YYYY-MM-DD"
        ));
    }
    // Logs and dashboards write 2027/01/02, and set the zone apart: "10:00 UTC", "10:00 +0200".
    let rest = text[date.len()..].trim_end_matches("UTC").trim_end_matches("GMT").trim_end();
    let rest = rest.replace(" +", "+").replace(" -", "-").replace(" Z", "Z");
    let standard = format!("{}{rest}", date.replace('/', "-"));
    let wrong = |cause: jiff::Error| {
        format!("{text:?} is not a time such as 2027-01-02T10:00:00Z or 2027-01-02: {cause}")
    };
    let pieces = Pieces::parse(&standard).map_err(wrong)?;
    let offset = match (pieces.to_numeric_offset(), pieces.time_zone_annotation()) {
        (Some(offset), _) => offset,
        (None, None) => Offset::UTC,
        (None, Some(_)) => {
            return Err(format!("{text:?} names a zone; give its offset, as +02:00"));
        }
    };
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Ok(offset.to_timestamp(civil).map_err(wrong)?.as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        let spellings = ["9000s", "2h30m", "2h 30m", "2H30m", "2.5h", "PT2H30M", "pt150m"];
        for text in spellings {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(9000)), "{text}");
        }
        assert_eq!(parse_duration("P1DT1S"), Ok(Duration::from_secs(86_401)));
        assert_eq!(parse_duration("0"), Ok(Duration::ZERO));
        assert_eq!(parse_timeout("1500"), Ok(Duration::from_millis(1500)));
        assert!(parse_timeout("0").is_err());
        let refused = [
            ("90", "no unit"),
            ("5M", "minutes or months"),
            ("P1M", "months or years"),
            ("-PT1H", "not a duration"),
            ("", "not a duration"),
            ("999999999d", "100 years"),
        ];
        for (text, reason) in refused {
            assert!(parse_duration(text).unwrap_err().contains(reason), "{text}");
        }
    }

    #[test]
    fn one_instant_in_every_spelling() {
        for text in [
            "2027-01-02T10:00:00Z",
            "2027-01-02T10:00:00.000",
            "2027-01-02T12:00:00.000+02",
            "2027-01-02T12:00:00+02:00",
            "2027-01-02 05:00:00 -0500",
            "2027-01-02 10:00",
            "2027/01/02 10:00:00 UTC",
            "2027-01-02 10:00:00,000",
            "1798884000",
            "1798884000000",
            "1798884000000000",
        ] {
            assert_eq!(parse_instant(text), Ok(1_798_884_000_000), "{text}");
        }
        assert_eq!(parse_instant("2027-01-02"), Ok(1_798_848_000_000));
    }

    #[test]
    fn unclear_instants_are_refused_with_the_reason() {
        for (text, reason) in [
            ("01/02/2027", "ambiguous"),
            ("1.2.27 10:00", "ambiguous"),
            ("20270102", "8 digits"),
            ("1969-12-31", "before 1970"),
            ("2027-02-30", "not a time"),
            ("2027-01-02 10:00 CET", "not a time"),
            ("2027-01-02T10:00[Europe/Paris]", "names a zone"),
        ] {
            assert!(parse_instant(text).unwrap_err().contains(reason), "{text}");
        }
    }
}
