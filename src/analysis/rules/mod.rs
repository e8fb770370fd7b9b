//! The findings, as small pure rules over the history.

use super::assessment::Assessment;
use super::history::History;

pub(super) fn apply(history: &History, assessment: &mut Assessment) {
    let groups = assessment.snapshot.groups.iter().zip(history.tracks());
    for ((group, track), measured) in groups.zip(&mut assessment.groups) {
        measured.health = measured.sum_up(group, track);
    }
}
