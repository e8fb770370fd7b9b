//! Resolves a target to an offset, one partition at a time.

use super::{Note, Outcome, Reason, Step, selected_partitions};
use crate::model::{Fault, FaultKind, Offset, TopicPartition};
use crate::reset::facts::{Bounds, Commit, Facts, GroupFacts};
use crate::reset::request::{Guards, Listed, Origin, Request, Target};

/// What is wrong with one partition. Problems with one reason make one refusal.
pub(super) struct Problem {
    pub reason: Reason,
    pub detail: String,
    pub fault: Option<Fault>,
}

struct Resolver<'a> {
    target: &'a Target,
    guards: Guards,
    facts: &'a Facts,
    group: &'a GroupFacts,
}

pub(super) fn resolve(
    request: &Request,
    facts: &Facts,
    group: &GroupFacts,
) -> (Vec<Step>, Vec<Problem>) {
    let (mut steps, mut problems) = (Vec::new(), Vec::new());
    if group.commits.is_err() || matches!(group.copied, Some(Err(_))) {
        return (steps, problems);
    }
    let resolver = Resolver { target: &request.target, guards: request.guards, facts, group };
    for partition in selected_partitions(request, facts, group) {
        match resolver.step(partition) {
            Ok(Some(step)) => {
                problems.extend(resolver.objection(&step));
                steps.push(step);
            }
            Ok(None) => {}
            Err(problem) => problems.push(problem),
        }
    }
    (steps, problems)
}

/// A share group keeps no metadata. It does remember the records acknowledged beyond its start
/// offset, and writing the same start again forgets them, so a reset is never a no-op there.
pub(super) fn adapt_to_share_group(target: &Target, steps: &mut [Step]) {
    let keeps =
        matches!(target, Target::Current) || matches!(target.origin(), Some(Origin::Undo(_)));
    for step in steps {
        let Some(after) = &mut step.after else { continue };
        after.metadata.clear();
        if step.outcome == Outcome::Unchanged && step.note != Some(Note::AlreadyPast) && !keeps {
            step.outcome = Outcome::Planned;
        }
    }
}

impl Resolver<'_> {
    fn step(&self, partition: TopicPartition) -> Result<Option<Step>, Problem> {
        let before = self.group.commit(&partition).map_err(|it| unreadable(&partition, &it))?;
        let topic = self.facts.topics.get(&partition.topic).and_then(|it| it.as_ref().ok());
        let mut step = Step {
            topic_id: topic.and_then(|topic| topic.id),
            share_lag: self.group.share_lags.get(&partition).copied(),
            partition,
            before,
            after: None,
            log: None,
            note: None,
            first_record: None,
            outcome: Outcome::Planned,
        };
        if !self.target.moves() {
            return Ok(Some(step));
        }
        let log = self.log(&step.partition)?;
        step.log = Some(log);
        if self.guards.only_out_of_range && step.committed().is_none_or(|at| log.holds(at)) {
            return Ok(None);
        }
        self.aim(&mut step, log)?;
        if step.outcome != Outcome::Left {
            self.fit(&mut step, log);
        }
        Ok(Some(step))
    }

    fn listed(&self, partition: &TopicPartition) -> Option<&Listed> {
        self.target.listing()?.row(&self.group.name, partition)
    }

    fn log(&self, partition: &TopicPartition) -> Result<Bounds, Problem> {
        let absent = |cause: String| match self.listed(partition).and_then(|row| row.line) {
            Some(line) => problem(Reason::BadFile, format!("line {line}: {cause}")),
            None => unreadable(partition, &Fault::new(FaultKind::NotFound, cause)),
        };
        match self.facts.topics.get(&partition.topic) {
            Some(Err(fault)) if fault.kind() == FaultKind::NotFound => {
                return Err(absent(format!("topic {:?} does not exist", partition.topic)));
            }
            Some(Err(fault)) => return Err(unreadable(partition, fault)),
            Some(Ok(topic)) if partition.partition >= topic.partitions => {
                let last = topic.partitions - 1;
                return Err(absent(format!("{partition} does not exist (the last is {last})")));
            }
            _ => {}
        }
        read(self.facts.logs.get(partition), partition)
    }

    /// Sets `after` to what the target says, whether or not the log holds it.
    fn aim(&self, step: &mut Step, log: Bounds) -> Result<(), Problem> {
        let (partition, committed) = (&step.partition, step.committed());
        let offset = match (self.target, committed) {
            (Target::Earliest, _) => log.start,
            (Target::Latest, _) => log.end,
            (Target::Offset(offset), _) => *offset,
            (Target::Current, Some(committed)) => committed,
            (Target::Current, None) => noted(step, Note::NoCommitSoEnd, log.end),
            (Target::Shift(by), Some(committed)) => committed.saturating_add(*by),
            (Target::Shift(_), None) => {
                return Err(problem(Reason::NoCommit, partition.to_string()));
            }
            (Target::Past(offset), Some(committed)) if committed > *offset => {
                noted(step, Note::AlreadyPast, committed)
            }
            (Target::Past(offset), _) => offset.saturating_add(1),
            (Target::Time(_), _) => {
                let found = read(self.facts.at_time.get(partition), partition)?;
                step.first_record = Some(Ok(found));
                match found {
                    Some(record) => {
                        // It may have arrived after the end was read.
                        step.log = Some(Bounds { end: log.end.max(record.offset + 1), ..log });
                        record.offset
                    }
                    None => noted(step, Note::NoRecordSince, log.end),
                }
            }
            _ => return self.copy(step),
        };
        step.after = Some(Commit::at(offset));
        Ok(())
    }

    fn copy(&self, step: &mut Step) -> Result<(), Problem> {
        if let Some(listed) = self.listed(&step.partition) {
            step.after = listed.commit.clone();
            let moved = step.committed() != listed.expected && step.committed() != step.target();
            if moved && listed.line.is_none() {
                step.note = Some(Note::MovedFrom(listed.expected));
            }
            return Ok(());
        }
        let copied = self.group.copied.as_ref().and_then(|copied| copied.as_ref().ok());
        match copied.and_then(|commits| commits.get(&step.partition)) {
            Some(commit) => step.after = read(Some(commit), &step.partition)?,
            None => leave(step, Note::LeftNothingToCopy),
        }
        Ok(())
    }

    /// Applies `--clamp` and `--only-backward`, and sees whether anything is left to write.
    fn fit(&self, step: &mut Step, log: Bounds) {
        let log = step.log.unwrap_or(log);
        let stays = matches!(self.target, Target::Current) || step.note == Some(Note::AlreadyPast);
        if let Some(target) = step.target().filter(|&target| !log.holds(target) && !stays) {
            if self.guards.clamp {
                step.after = Some(Commit::at(log.nearest(target)));
                step.note = Some(Note::ClampedFrom(target));
            } else if Some(target) != step.committed() {
                step.note = Some(Note::OutsideLog);
                return;
            }
        }
        let unanchored = step.before.is_some() != step.after.is_some();
        if self.guards.only_backward && (step.effect().skip > 0 || unanchored) {
            return leave(step, Note::LeftNotBackward);
        }
        // Metadata belongs to its offset, so it stays where the offset does.
        let restores = matches!(self.target.origin(), Some(Origin::Undo(_)))
            || step.after.as_ref().is_some_and(|after| !after.metadata.is_empty());
        if step.target() == step.committed() && !restores {
            step.after = step.before.clone();
        }
        if step.after == step.before {
            step.outcome = Outcome::Unchanged;
        }
    }

    fn objection(&self, step: &Step) -> Option<Problem> {
        let partition = &step.partition;
        let committed = || step.committed().map_or("no commit".into(), |at| format!("commit {at}"));
        if self.guards.expect.is_some_and(|expected| step.committed() != Some(expected)) {
            return Some(problem(Reason::Unexpected, format!("{partition} has {}", committed())));
        }
        if step.outcome != Outcome::Planned {
            return None;
        }
        if let (Some(Note::OutsideLog), Some(log), Some(at)) = (step.note, step.log, step.target())
        {
            let detail = format!("{at} on {partition} (from {} to {})", log.start, log.end);
            return Some(problem(Reason::OutsideLog, detail));
        }
        let listed = self.listed(partition);
        if listed.is_some_and(|row| row.interrupted && row.expected != step.committed()) {
            return Some(problem(Reason::Interrupted, partition.to_string()));
        }
        let unreviewed = match self.target.origin() {
            Some(Origin::Plan(_)) => {
                listed.is_some_and(|row| row.expected.is_none() || step.committed() < row.expected)
            }
            _ => matches!(self.target, Target::Time(_)),
        };
        let skips = unreviewed && step.effect().skip > 0 && !self.guards.allow_skip;
        skips.then(|| problem(Reason::Skips, partition.to_string()))
    }
}

fn noted(step: &mut Step, note: Note, offset: Offset) -> Offset {
    step.note = Some(note);
    offset
}

fn leave(step: &mut Step, note: Note) {
    step.after = step.before.clone();
    step.note = Some(note);
    step.first_record = None;
    step.outcome = Outcome::Left;
}

fn read<T: Clone>(
    reading: Option<&Result<T, Fault>>,
    partition: &TopicPartition,
) -> Result<T, Problem> {
    let unanswered = || Err(Fault::new(FaultKind::Unavailable, "no broker answered for it"));
    reading.cloned().unwrap_or_else(unanswered).map_err(|fault| unreadable(partition, &fault))
}

fn problem(reason: Reason, detail: String) -> Problem {
    Problem { reason, detail, fault: None }
}

fn unreadable(partition: &TopicPartition, fault: &Fault) -> Problem {
    let fault = Some(fault.clone());
    Problem { reason: Reason::Unreadable, detail: partition.to_string(), fault }
}
