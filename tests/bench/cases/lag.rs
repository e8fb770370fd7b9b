//! Commands that read once.

use rig::{ConsumerSpec, until};

use crate::lab::{Lab, Route};
use crate::report::Outcome;
use crate::shape::{Size, Subject, members};
use crate::tool::Tool;

const FORMATS: [&str; 4] = ["json", "table", "csv", "prometheus"];

pub fn against_peer(lab: &Lab, size: Size, route: &Route) -> Outcome {
    let subject = lab.subject(size);
    let peer = Tool::peer(subject.group.as_deref().unwrap_or_default()).expecting(&subject.lags);
    let outcome = lab.compare(route, &[checked_lag(&subject), peer]);
    match route {
        Route::Loopback => {
            outcome.note(format!("{} rows, equal in every tool", subject.lags.len()))
        }
        _ => outcome,
    }
}

pub fn against_script(lab: &Lab, size: Size, route: &Route) -> Outcome {
    let subject = lab.subject(size);
    let script =
        Tool::script(&format!("--describe {}", subject.options())).expecting(&subject.lags);
    lab.compare(route, &[checked_lag(&subject), script])
}

pub fn formats(lab: &Lab, size: Size) -> Outcome {
    lab.compare(&Route::Loopback, &every_format(&lab.subject(size).options()))
}

/// Each prints every row.
pub fn every_format(groups: &str) -> [Tool; 4] {
    FORMATS.map(|format| {
        let by = if format == "prometheus" { "" } else { "--by partition" };
        Tool::laggard(&format!("lag {groups} {by} -o {format}"))
            .named(&format!("`lag -o {format}`"))
    })
}

pub fn commands(lab: &Lab, size: Size) -> Outcome {
    let groups = lab.subject(size).options();
    let lines = [
        "lag -o json",
        "lag --by group",
        "lag --by member",
        "lag --by broker",
        "groups list",
        "groups describe",
        "throttle-watch --count 1",
        "check --max-lag 1000",
        "reset-offsets --all-topics --to-earliest",
        "cross-check",
    ];
    lab.compare(&Route::Loopback, &lines.map(|line| of_groups(line, &groups)))
}

pub fn age(lab: &Lab, size: Size) -> Outcome {
    let groups = lab.subject(size).options();
    lab.compare(
        &Route::Loopback,
        &["lag -o json", "lag --age -o json"].map(|line| of_groups(line, &groups)),
    )
}

/// A group with one generation, and one with many among a long run of commits.
pub fn history(lab: &Lab) -> Outcome {
    const GENERATIONS: usize = 200;
    const COMMITS_EACH: usize = 10;
    const PARTITIONS: usize = 100;
    let kafka = lab.kafka();
    kafka.create_topic("past", PARTITIONS as i32);
    let commits: Vec<_> = (0..PARTITIONS as i32).map(|partition| ("past", partition, 0)).collect();
    for (group, generations) in [("quiet", 1), ("restless", GENERATIONS)] {
        for _ in 0..generations {
            let member = kafka.join_together(&members(group, &[("past", PARTITIONS)], 1)).remove(0);
            (0..COMMITS_EACH).for_each(|_| member.commit(&commits));
            member.leave();
        }
    }
    let tools = ["quiet", "restless"]
        .map(|group| Tool::laggard(&format!("groups history {group} -o json")));
    let records = GENERATIONS * COMMITS_EACH * PARTITIONS;
    lab.compare(&Route::Loopback, &tools).note(format!(
        "`restless` joined and left {GENERATIONS} times, among {records} commit records"
    ))
}

/// Apart from the compared shapes, since kadm.Lag leaves the newer kinds out.
pub fn mixed_kinds(lab: &Lab) -> Outcome {
    lab.subject(Size::Large);
    let kafka = lab.kafka();
    kafka.create_topic("mixed", 12);
    let mut specs = Vec::new();
    for number in 0..20 {
        specs.push(ConsumerSpec::new(&format!("modern-{number}"), &["mixed"]).consumer_protocol());
    }
    for number in 0..2 {
        specs.push(ConsumerSpec::share(&format!("share-{number}"), &["mixed"]));
        specs.push(ConsumerSpec::streams(&format!("streams-{number}"), &["mixed"]));
    }
    let host = rig::ConsumerHost::start(&kafka.bootstrap());
    let consumers: Vec<_> = specs.into_iter().map(|spec| host.consumer(spec)).collect();
    until("every consumer to read", || {
        kafka.produce("mixed", 0, 1);
        consumers.iter().all(|consumer| consumer.consumed() > 0)
    });
    // They stay members for their session timeout, and take no CPU from the measured runs.
    host.kill();
    let mut outcome = Outcome::default();
    for route in [Route::Loopback, Route::Distant] {
        let tool = Tool::laggard("lag -o json").named(&format!("`lag`, {}", route.name()));
        outcome.timings.extend(lab.compare(&route, &[tool]).timings);
    }
    outcome.note("the large shape, with 20 KIP-848, 2 share and 2 streams groups")
}

pub fn of_groups(line: &str, groups: &str) -> Tool {
    Tool::laggard(&format!("{line} {groups}")).named(&format!("`{line}`"))
}

fn checked_lag(subject: &Subject) -> Tool {
    of_groups("lag -o json", &subject.options()).named("laggard").expecting(&subject.lags)
}
