use super::*;
use crate::model::Offset;
use crate::reset::facts::Commit;
use crate::reset::plan::fixtures::{facts, request, t};
use crate::reset::plan::{Outcome, Reason, plan};
use crate::reset::plan_file;

const VERSION_1: &[u8] = include_bytes!("../samples/journal-v1.jsonl");

fn journal() -> (tempfile::TempDir, Journal) {
    let directory = tempfile::tempdir().unwrap();
    let journal = Journal::at(directory.path().join("journal"));
    (directory, journal)
}

/// Journals a write to a group with these commits. With no outcome it is left as if killed.
fn write(
    journal: &Journal,
    target: Target,
    commits: [Option<Offset>; 3],
    outcome: Option<Outcome>,
) -> String {
    let request = request(target);
    let mut plan = plan(&request, &facts(commits));
    let mut entry = journal.begin(&plan, &request.target).unwrap();
    if let Some(outcome) = outcome {
        plan.groups[0].outcomes_mut().for_each(|it| *it = outcome.clone());
        entry.conclude(&plan).unwrap();
    }
    entry.id
}

fn saved_plan() -> Listing {
    plan_file::parse("p", include_str!("../samples/plan-v1.json")).unwrap().0
}

#[test]
fn version_1_reverses_to_metadata_and_to_no_commit() {
    let entry = Entry::parse(VERSION_1).unwrap();
    assert_eq!(entry.status(), EntryStatus::Partial);
    let reversal = entry.reversal();
    let restored: Vec<_> = reversal.groups["g"].rows.values().map(|it| it.commit.clone()).collect();
    assert_eq!(restored, [Some(Commit { offset: 50, metadata: "état".into() }), None]);
}

#[test]
fn an_outcome_cut_anywhere_leaves_everything_to_undo() {
    let start = VERSION_1.trim_ascii_end().iter().rposition(|&byte| byte == b'\n').unwrap() + 1;
    for end in start..VERSION_1.len() {
        let entry = Entry::parse(&VERSION_1[..end]).unwrap();
        assert_eq!(entry.status(), EntryStatus::Interrupted);
        assert_eq!(entry.reversal().groups["g"].rows.len(), 3);
    }
}

#[test]
fn the_default_undo_is_the_latest_write_and_happens_once() {
    let (_directory, journal) = journal();
    assert!(journal.to_undo(None).unwrap_err().0.contains("no write to undo"));
    write(&journal, Target::Latest, [Some(50); 3], Some(Outcome::Applied));
    let latest = write(&journal, Target::Earliest, [Some(100); 3], Some(Outcome::Applied));
    write(&journal, Target::Latest, [Some(20); 3], Some(Outcome::Outrun));

    let remaining = |id: Option<&str>| {
        let mut reversal = journal.to_undo(id).unwrap().reversal();
        journal.settle(&mut reversal).unwrap();
        reversal
    };
    assert_eq!(remaining(None).origin, Origin::Undo(latest));
    let undo =
        write(&journal, Target::Listed(remaining(None)), [Some(20); 3], Some(Outcome::Applied));
    assert!(remaining(None).groups.is_empty());

    let redo = Target::Listed(remaining(Some(&undo)));
    write(&journal, redo, [Some(100); 3], Some(Outcome::Applied));
    assert_eq!(remaining(None).groups["g"].rows.len(), 3);
}

#[test]
fn a_plan_is_spent_once_applied_and_suspect_once_interrupted() {
    let (_directory, journal) = journal();
    let commits = [Some(60), Some(30), None];
    write(&journal, Target::Listed(saved_plan()), commits, None);
    let mut retry = saved_plan();
    assert_eq!(journal.settle(&mut retry), Ok(None));
    let refused = |commits| {
        let plan = plan(&request(Target::Listed(retry.clone())), &facts(commits));
        plan.refusals.first().map(|refusal| refusal.reason)
    };
    assert_eq!(refused(commits), None);
    assert_eq!(refused([Some(40), Some(40), None]), None);
    assert_eq!(refused([Some(45), Some(40), None]), Some(Reason::Interrupted));

    let applied = write(&journal, Target::Listed(retry), commits, Some(Outcome::Applied));
    let mut retry = saved_plan();
    assert_eq!(journal.settle(&mut retry), Ok(Some(applied)));
    assert!(retry.groups.is_empty());
}

#[test]
fn a_second_attempt_replaces_the_one_that_a_member_outran() {
    let (_directory, journal) = journal();
    let mut first = plan(&request(Target::Earliest), &facts([Some(50); 3]));
    let mut entry = journal.begin(&first, &Target::Earliest).unwrap();
    first.groups[0].outcomes_mut().for_each(|it| *it = Outcome::Outrun);
    entry.conclude(&first).unwrap();
    entry.intend(&plan(&request(Target::Earliest), &facts([Some(70); 3]))).unwrap();

    let reversal = journal.to_undo(None).unwrap().reversal();
    assert_eq!(reversal.row("g", &t(0)).unwrap().commit.as_ref().unwrap().offset, 70);
}
