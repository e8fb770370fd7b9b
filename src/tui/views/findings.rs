//! A group's findings with their evidence, as `diagnose` gives them.

use ratatui::text::Span;

use super::{Scene, Text, View};
use crate::analysis::assessment::Finding;
use crate::model::text::duration;
use crate::report::lag::columns::left_out;
use crate::tui::moment::Moment;
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::{self, ACCENT, DIM, GOOD, PLAIN, WARNING};

pub const MORE: &str = "f shows all";

pub fn build(scene: Scene<'_>, group: usize) -> Box<dyn View> {
    let (moment, (_, assessed)) = (scene.moment, scene.moment.group(group));
    let mut prose = prose(moment, group, scene.width);
    if !assessed.undecided.is_empty() {
        prose.space();
        prose.say("Undecided", style::STRONG);
    }
    for (rule, doubt) in &assessed.undecided {
        let wait = doubt
            .wait_ms
            .map(|ms| format!("; about {} more", duration(ms.max(1000) / 1000 * 1000)));
        let label = Span::styled(format!("{rule:<19}"), DIM);
        prose.hang(label, &[doubt.reason, &wait.unwrap_or_default()].concat(), PLAIN);
    }
    let command = assessed.findings.first().map(|worst| moment.command(&worst.next));
    Box::new(Text { prose, command })
}

pub fn prose(moment: &Moment, group: usize, width: usize) -> Prose {
    let (group, assessed) = moment.group(group);
    let mut prose = Prose::new(width);
    for finding in &assessed.findings {
        prose.space();
        add(&mut prose, moment, finding);
    }
    let is_whole = assessed.total.is_complete();
    if !is_whole {
        prose.space();
        let cause = group.faults().next().map(|fault| format!(": {fault}")).unwrap_or_default();
        prose.say(&format!("Not fully seen ({}){cause}", left_out(&assessed.total)), WARNING);
    }
    let wait = assessed.undecided.iter().filter_map(|(_, doubt)| doubt.wait_ms).max();
    match wait {
        _ if !assessed.findings.is_empty() || !is_whole => {}
        Some(_) => prose.say("No findings yet. Some rules need to watch for longer.", DIM),
        None => prose.say("No findings.", GOOD),
    }
    prose
}

fn add(prose: &mut Prose, moment: &Moment, finding: &Finding) {
    let severity = format!("{:<8} ", finding.severity.as_str().to_uppercase());
    let headline = format!("{}: {}", finding.id, finding.summary);
    prose.hang(
        Span::styled(severity, style::of_severity(finding.severity)),
        &headline,
        style::STRONG,
    );
    finding.seen.iter().for_each(|seen| prose.item("seen", seen));
    prose.item("likely", &finding.likely);
    finding.unseen.iter().for_each(|unseen| prose.item("unseen", unseen));
    finding.advice.iter().for_each(|advice| prose.item("advice", advice));
    prose.hang(Span::styled("next     ", DIM), &moment.command(&finding.next), ACCENT);
}
