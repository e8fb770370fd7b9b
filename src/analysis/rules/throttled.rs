//! A quota that slows the group. Its bursts and stands would otherwise pass for a stall.

use super::case::{Case, Part, wait};
use super::words;
use crate::analysis::assessment::{CatchUp, Severity, Verdict};
use crate::analysis::quotas::{Evidence, Usage};

/// The rows under these buckets that have a backlog. A bucket with no rows may hold any.
fn behind<'a>(case: &Case<'a>, usages: &[&Usage]) -> Vec<Part<'a>> {
    let mut covered = vec![usages.iter().any(|it| it.rows.is_empty()); case.group.rows.len()];
    usages.iter().flat_map(|usage| &usage.rows).for_each(|&row| covered[row] = true);
    let has_backlog =
        |part: &Part| part.blocked().is_some() && part.measured.flow.catch_up != CatchUp::Done;
    case.unexplained().filter(|part| covered[part.index] && has_backlog(part)).collect()
}

pub fn throttled(case: &mut Case) -> Verdict {
    let (mut biting, others): (Vec<_>, Vec<_>) =
        case.usages.iter().partition(|usage| usage.throttled() == Some(true));
    let possible: Vec<_> = others.into_iter().filter(|usage| usage.wait_ms.is_some()).collect();
    if biting.is_empty() && possible.is_empty() {
        return Verdict::Clear;
    }
    // A quota that bites on one broker is the likeliest cause of a backlog under it on another.
    let is_alike =
        |it: &&Usage| it.quota.is_some() && biting.iter().any(|other| other.quota == it.quota);
    let alike = case.usages.iter().filter(is_alike).chain(biting.iter().copied());
    let (slowed, perhaps) = (behind(case, &alike.collect::<Vec<_>>()), behind(case, &possible));
    case.explain(slowed.iter().chain(&perhaps).copied());
    biting.sort_by_key(|usage| std::cmp::Reverse(usage.evidence()));
    let Some(evidence) = biting.first().map(|usage| usage.evidence()) else {
        let wait_ms = possible.iter().filter_map(|usage| usage.wait_ms).max();
        let wait_ms = wait_ms.filter(|_| !perhaps.is_empty());
        return wait_ms.map_or(Verdict::Clear, |ms| wait("a quota may explain the backlog", ms));
    };
    let (severity, effect) = match slowed[..] {
        [] => (Severity::Info, "it keeps up all the same".into()),
        _ => (Severity::Warning, words::backlog(&slowed)),
    };
    let summary = format!("a quota slows it ({}); {effect}", evidence.as_str());
    let likely =
        "the broker delays its fetches, with no error, so it reads in bursts and then stands";
    let finding = case.finding(severity, summary, likely).about_parts(&slowed);
    let lines = biting.iter().take(words::MOST_NAMED).map(|usage| usage.describe());
    (lines.fold(finding, |finding, line| finding.seen(line)))
        .unseen(
            (evidence < Evidence::Measured)
                .then_some("the throttle time, which takes --metrics-url"),
        )
        .advice("raise the quota; more members under the same one will not help")
        .next(case.command("throttle-watch", ""))
}
