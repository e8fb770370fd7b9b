//! Judges librdkafka's reading against two of ours, one taken before it and one after.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Fact, Facts, Subject, Value};
use crate::model::Fault;

/// How many facts of one kind came to each end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Tally {
    /// All three readings are the same.
    pub equal: usize,
    /// It changed meanwhile, and librdkafka's value lies between our two.
    pub moving: usize,
    pub different: usize,
    /// A fault hid it from a client, or it would not hold still.
    pub unchecked: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub before: Value,
    pub theirs: Value,
    pub after: Value,
}

#[derive(Clone, Debug, PartialEq)]
enum Verdict {
    Equal,
    Moving,
    Different(Difference),
    /// Three different readings, of something that has no order.
    Restless,
    Hidden(Fault),
}

#[derive(Debug)]
pub struct Comparison {
    verdicts: BTreeMap<Subject, Verdict>,
    /// Each distinct reason why something was not compared.
    pub faults: Vec<Fault>,
}

impl Comparison {
    pub fn new(before: &Facts, theirs: &Facts, after: &Facts) -> Self {
        let readings = [before, theirs, after];
        let subjects: BTreeSet<_> = readings.iter().flat_map(|facts| facts.values.keys()).collect();
        let judged = subjects.into_iter().filter_map(|it| Some((it.clone(), judge(it, readings)?)));
        let verdicts: BTreeMap<_, _> = judged.collect();
        let hidden = verdicts.values().filter_map(|verdict| match verdict {
            Verdict::Hidden(fault) => Some(fault),
            _ => None,
        });
        let mut seen = HashSet::default();
        let faults = readings.into_iter().flat_map(Facts::faults).chain(hidden);
        Self { faults: faults.filter(|&fault| seen.insert(fault)).cloned().collect(), verdicts }
    }

    /// Whether another look could change the answer. Between our two readings a commit can go
    /// back and forth, or a member come and go, which one comparison takes for a difference.
    pub fn is_in_doubt(&self) -> bool {
        self.verdicts.values().any(Verdict::is_doubtful)
    }

    /// Keeps a difference only if the next comparison has it too.
    pub fn confirm(&mut self, mut next: Self) {
        for (subject, verdict) in self.verdicts.iter_mut().filter(|it| it.1.is_doubtful()) {
            *verdict = match (next.verdicts.remove(subject), &verdict) {
                (Some(Verdict::Different(_)), Verdict::Restless) => Verdict::Restless,
                (Some(Verdict::Hidden(fault)), _) => {
                    if !self.faults.contains(&fault) {
                        self.faults.push(fault.clone());
                    }
                    Verdict::Hidden(fault)
                }
                (Some(verdict), _) => verdict,
                // Both clients now agree that it is gone.
                (None, _) => Verdict::Moving,
            };
        }
    }

    pub fn differences(&self) -> impl Iterator<Item = (&Subject, &Difference)> + Clone {
        self.verdicts.iter().filter_map(|(subject, verdict)| match verdict {
            Verdict::Different(difference) => Some((subject, difference)),
            _ => None,
        })
    }

    /// What changed too fast to be compared.
    pub fn restless(&self) -> impl Iterator<Item = &Subject> {
        self.verdicts.iter().filter(|it| *it.1 == Verdict::Restless).map(|(subject, _)| subject)
    }

    pub fn tallies(&self) -> BTreeMap<Fact, Tally> {
        let mut tallies = BTreeMap::<_, Tally>::new();
        for (subject, verdict) in &self.verdicts {
            let tally = tallies.entry(subject.fact).or_default();
            *match verdict {
                Verdict::Equal => &mut tally.equal,
                Verdict::Moving => &mut tally.moving,
                Verdict::Different(_) => &mut tally.different,
                Verdict::Restless | Verdict::Hidden(_) => &mut tally.unchecked,
            } += 1;
        }
        tallies
    }
}

impl Verdict {
    fn is_doubtful(&self) -> bool {
        matches!(self, Self::Different(_) | Self::Restless)
    }
}

/// `None` when some reading did not look at it, such as a log that only then came into scope.
fn judge(subject: &Subject, readings: [&Facts; 3]) -> Option<Verdict> {
    let [before, theirs, after] = match readings.map(|facts| facts.get(subject)) {
        [Some(Ok(before)), Some(Ok(theirs)), Some(Ok(after))] => [before, theirs, after],
        others => return others.into_iter().find_map(|it| it?.err()).map(Verdict::Hidden),
    };
    // No commit comes before every commit.
    let rank = |value: &Value| match value {
        Value::Offset(offset) => Some(*offset),
        Value::Absent if subject.fact == Fact::Commit => Some(-1),
        _ => None,
    };
    Some(match [&before, &theirs, &after].map(rank) {
        _ if before == theirs && theirs == after => Verdict::Equal,
        _ if before == theirs || theirs == after => Verdict::Moving,
        [Some(low), Some(value), Some(high)] if (low..=high).contains(&value) => Verdict::Moving,
        [Some(low), Some(_), Some(high)] if low <= high => {
            Verdict::Different(Difference { before, theirs, after })
        }
        _ if before == after => Verdict::Different(Difference { before, theirs, after }),
        _ => Verdict::Restless,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{FaultKind, Name, TopicPartition};

    fn commit(offset: Option<i64>) -> Facts {
        let (mut facts, group) = (Facts::default(), Name::from("g"));
        if let Some(offset) = offset {
            facts.add_commit(&group, TopicPartition::new("t", 0), Ok(offset));
        }
        facts.groups.insert(group);
        facts
    }

    fn compare(offsets: [Option<i64>; 3]) -> Comparison {
        let [before, theirs, after] = offsets.map(commit);
        Comparison::new(&before, &theirs, &after)
    }

    fn tally(comparison: &Comparison) -> [usize; 4] {
        let Tally { equal, moving, different, unchecked } = comparison.tallies()[&Fact::Commit];
        [equal, moving, different, unchecked]
    }

    #[test]
    fn an_offset_agrees_only_between_our_two_readings() {
        for (offsets, expected) in [
            ([Some(5), Some(5), Some(5)], [1, 0, 0, 0]),
            ([Some(5), Some(7), Some(9)], [0, 1, 0, 0]),
            ([None, Some(7), Some(9)], [0, 1, 0, 0]),
            ([Some(5), Some(10), Some(9)], [0, 0, 1, 0]),
            ([Some(5), Some(4), Some(9)], [0, 0, 1, 0]),
            ([Some(5), None, Some(5)], [0, 0, 1, 0]),
            ([None, Some(0), None], [0, 0, 1, 0]),
            ([Some(9), Some(10), Some(2)], [0, 0, 0, 1]),
        ] {
            assert_eq!(tally(&compare(offsets)), expected, "{offsets:?}");
        }
    }

    #[test]
    fn a_difference_must_recur() {
        let mut comparison = compare([Some(5), Some(2), Some(5)]);
        comparison.confirm(compare([Some(5), Some(2), Some(5)]));
        assert_eq!(tally(&comparison), [0, 0, 1, 0]);
        comparison.confirm(compare([Some(5); 3]));
        assert_eq!(tally(&comparison), [1, 0, 0, 0]);
    }

    #[test]
    fn what_a_fault_hid_is_neither_equal_nor_different() {
        let mut theirs = commit(None);
        theirs.unread_commits.insert("g".into(), Fault::new(FaultKind::TimedOut, "late"));
        let comparison = Comparison::new(&commit(Some(1)), &theirs, &commit(Some(1)));
        assert_eq!((tally(&comparison), comparison.faults.len()), ([0, 0, 0, 1], 1));
    }
}
