//! Phrases that several rules share.

use super::case::{Case, Part};
use crate::analysis::assessment::{CatchUp, Flow};
use crate::model::Member;
use crate::model::text::{compact, duration, plural, ranges, shell_word};
use crate::model::waiting::Waiting;

/// Longer lists are cut short. A finding's subject has them whole.
pub const MOST_NAMED: usize = 3;

pub fn count(offsets: i64) -> String {
    compact(offsets as f64)
}

pub fn rate(per_second: f64) -> String {
    format!("{}/s", compact(per_second))
}

/// Whole seconds are as exact as sampling gets.
pub fn span(ms: i64) -> String {
    duration(ms.saturating_add(500) / 1000 * 1000)
}

/// `a, b, c and 4 more`.
pub fn list(mut names: impl ExactSizeIterator<Item = String>) -> String {
    let mut named = names.next().unwrap_or_default();
    names.by_ref().take(MOST_NAMED - 1).for_each(|name| named.extend([", ", &name]));
    match names.len() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// `orders:0-3,7`, or a count. The parts are in the order of their rows.
pub fn partitions(parts: &[Part]) -> String {
    let topics: Vec<_> = parts.chunk_by(|a, b| a.row.topic == b.row.topic).collect();
    if parts.len() > 12 || topics.len() > MOST_NAMED {
        let names = topics.iter().map(|parts| parts[0].topic().to_string());
        return format!("{} of {}", plural(parts.len(), "partition"), list(names));
    }
    list(topics.iter().map(|parts| {
        let numbers: Vec<_> = parts.iter().map(|part| part.row.partition).collect();
        format!("{}:{}", parts[0].topic(), ranges(&numbers))
    }))
}

/// `--topic a --topic b`, or `--all-topics` for many.
pub fn topic_options(parts: &[Part]) -> String {
    let topics = parts.chunk_by(|a, b| a.row.topic == b.row.topic);
    let options: Vec<_> = topics.map(|parts| topic_option(parts[0].topic())).collect();
    if options.len() > MOST_NAMED { "--all-topics".into() } else { options.join(" ") }
}

pub fn topic_option(topic: &str) -> String {
    format!("--topic{}{}", if topic.starts_with('-') { '=' } else { ' ' }, shell_word(topic))
}

/// The command that shows the records at a commit.
pub fn seek(case: &Case, part: Part) -> String {
    let partition = part.name().to_string();
    let end_of_options = if partition.starts_with('-') { "-- " } else { "" };
    case.command("seek", &format!("{end_of_options}{}", shell_word(&partition)))
}

/// `10.2.4.17 (client orders-3)`.
pub fn member(member: &Member) -> String {
    match &member.instance_id {
        Some(instance) => [&member.host, " (instance ", instance, ")"].concat(),
        None => [&member.host, " (client ", &member.client_id, ")"].concat(),
    }
}

/// `oldest waiting record 41m; lag 183k, +75/s`.
pub fn backlog(parts: &[Part]) -> String {
    let (mut oldest, mut lag, mut slope) = (None, 0i64, 0.0);
    for part in parts {
        oldest = oldest.max(part.measured.age);
        lag = lag.saturating_add(part.lag());
        slope += part.measured.flow.slope;
    }
    let mut words = String::with_capacity(64);
    if let Some(age) = oldest {
        words.extend([
            "oldest waiting record ",
            if age.exact { "" } else { "~" },
            &span(age.ms),
            "; ",
        ]);
    }
    words.extend(["lag ", &count(lag)]);
    if slope > 0.0 {
        words.extend([", +", &rate(slope.into())]);
    }
    words
}

/// `940/s in, 12/s out`.
pub fn rates(flow: &Flow) -> Option<String> {
    Some(format!("{} in, {} out", rate(flow.rate_in?), rate(flow.rate_out?)))
}

pub fn eta(flow: &Flow) -> Option<String> {
    match flow.catch_up {
        CatchUp::In { ms } => Some(format!("it is draining, and should catch up in {}", span(ms))),
        _ => None,
    }
}

/// Said when the log could not be read at a commit.
pub fn unread(part: Part) -> Option<String> {
    let what = "whether what waits is records, or only markers and aborted records";
    match part.row.waiting.as_ref() {
        Some(Waiting::Unknown(fault)) => Some(format!("{what}: {fault}")),
        Some(_) => None,
        None => Some(what.into()),
    }
}

/// Said when the offsets log could not be read.
pub fn unrecalled(case: &Case, what: &str) -> Option<String> {
    match case.snapshot.pasts.get(&case.group.name) {
        Some(Ok(_)) => None,
        Some(Err(fault)) => Some(format!("{what}: {fault}")),
        None => Some(format!("{what}: __consumer_offsets was not read")),
    }
}
