//! What happens between the last check and the read-back: a member joins, the process is killed,
//! the reply is lost.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};

use rig::{Action, ApiKey, Cluster, Join, PATIENCE, until};

use super::{Words, left_at, offsets, timed_topic};
use crate::support::{Laggard, group};

#[test]
fn a_write_survives_what_happens_in_the_middle_of_it() {
    let kafka = Cluster::builder().proxied().start();
    timed_topic(&kafka, "t", 2);
    a_member_that_joins_first_wins(&kafka);
    a_waiting_reset_waits_again_and_moves_each_group_once(&kafka);
    a_kill_before_or_after_the_commit_can_be_undone(&kafka);
    a_lost_reply_is_settled_by_reading_back(&kafka);
    many_groups_each_move_once_although_a_connection_breaks(&kafka);
}

/// Runs `act` while the first commit that names `group` is held in the proxy.
fn at_commit(kafka: &Cluster, group: &'static str, act: impl FnOnce() -> Action + Send + 'static) {
    let act = Mutex::new(Some(act));
    kafka.proxy().intercept(move |seen| {
        let named = seen.bytes.windows(group.len()).any(|bytes| bytes == group.as_bytes());
        let act = (seen.api == ApiKey::OffsetCommit && named).then(|| act.lock().unwrap().take());
        act.flatten().map_or(Action::Pass, |act| act())
    });
}

fn join_at_commit(kafka: &Cluster, group: &'static str) -> mpsc::Receiver<rig::Member> {
    let (client, (joined, member)) = (kafka.with_client_id("racer"), mpsc::channel());
    at_commit(kafka, group, move || {
        joined.send(client.join(Join::consumer(group, &[("t", &[0, 1])]))).unwrap();
        Action::Pass
    });
    member
}

fn a_member_that_joins_first_wins(kafka: &Cluster) {
    let laggard = Laggard::at(&kafka.proxy().bootstrap());
    ["raced", "calm"].into_iter().for_each(|name| left_at(kafka, name, "t", &[50, 50]));
    let member = join_at_commit(kafka, "raced");
    let reset = "--all-topics --to-earliest --execute -o json";
    laggard
        .line(&format!("reset-offsets raced {reset}"))
        .expect_code(4)
        .expect_stderr("a member joined");
    member.recv().unwrap().leave();

    let member = join_at_commit(kafka, "raced");
    let partial = laggard.line(&format!("reset-offsets raced calm {reset}")).expect_code(5).json();
    let result = |name| &group(&partial, name)["partitions"][1]["result"];
    assert_eq!([result("calm"), result("raced")], ["applied", "not_written"]);
    assert_eq!([offsets(kafka, "calm"), offsets(kafka, "raced")], [[0, 0], [50, 50]]);
    laggard.line("undo --execute").expect_code(0);
    assert_eq!(offsets(kafka, "calm"), [50, 50]);
    member.recv().unwrap().leave();
}

fn a_waiting_reset_waits_again_and_moves_each_group_once(kafka: &Cluster) {
    let laggard = Laggard::at(&kafka.proxy().bootstrap());
    ["restarting", "stopped"].into_iter().for_each(|name| left_at(kafka, name, "t", &[50, 50]));
    let member = join_at_commit(kafka, "restarting");
    let reset = laggard.start(
        "reset-offsets restarting stopped --all-topics --shift-by -10 --wait-empty 2m --execute",
    );
    reset.wait_for_stderr("waiting for \"restarting\" to empty");
    let member = member.recv().unwrap();
    member.commit(&[("t", 0, 70)]);
    member.leave();
    reset.finish().expect_code(0).expect_stderr("waiting again");
    assert_eq!([offsets(kafka, "restarting"), offsets(kafka, "stopped")], [[60, 40], [40, 40]]);
    laggard.line("undo --execute").expect_code(0);
    assert_eq!([offsets(kafka, "restarting"), offsets(kafka, "stopped")], [[70, 50], [50, 50]]);
}

fn a_kill_before_or_after_the_commit_can_be_undone(kafka: &Cluster) {
    for (action, left) in [(Action::Drop, vec![50]), (Action::Pass, vec![100, 100])] {
        let laggard = Laggard::at(&kafka.proxy().bootstrap());
        left_at(kafka, "killed", "t", &[50]);
        let ((arrived, held), (killed, release)) = (mpsc::channel(), mpsc::channel());
        at_commit(kafka, "killed", move || {
            arrived.send(()).unwrap();
            release.recv().map_or(Action::Drop, |()| action)
        });
        let mut reset = laggard.start("reset-offsets killed --topic t --to-latest --execute");
        held.recv_timeout(PATIENCE).unwrap();
        reset.kill();
        killed.send(()).unwrap();
        until("the held commit to land, if it does", || offsets(kafka, "killed") == left);

        laggard.line("undo --list").expect_stdout("interrupted");
        laggard.line("undo --execute").expect_code(0);
        assert_eq!(offsets(kafka, "killed"), [50]);
    }
}

fn many_groups_each_move_once_although_a_connection_breaks(kafka: &Cluster) {
    let laggard = Laggard::at(&kafka.proxy().bootstrap());
    let name = |n: i64| format!("many-{n}");
    (0..40).for_each(|n| left_at(kafka, &name(n), "t", &[n]));
    at_commit(kafka, "many-30", || Action::CutReply);
    laggard.line("reset-offsets --match ^many- --all-topics --shift-by 1 --execute").expect_code(0);
    assert!((0..40).all(|n| offsets(kafka, &name(n)) == [n + 1]));
}

fn a_lost_reply_is_settled_by_reading_back(kafka: &Cluster) {
    let laggard = Laggard::at(&kafka.proxy().bootstrap());
    left_at(kafka, "cut", "t", &[50]);
    let shift = "reset-offsets cut --all-topics --shift-by -1 --execute";
    for (action, commits, offset) in [(Action::CutReply, 1, 49), (Action::Drop, 2, 48)] {
        at_commit(kafka, "cut", move || action);
        kafka.proxy().take_counts();
        laggard.line(shift).expect_code(0);
        assert_eq!(kafka.proxy().take_counts().of(ApiKey::OffsetCommit), commits);
        assert_eq!(offsets(kafka, "cut"), [offset]);
    }

    let committed = AtomicBool::new(false);
    kafka.proxy().intercept(move |seen| {
        match committed.fetch_or(seen.api == ApiKey::OffsetCommit, SeqCst) {
            true => Action::Drop,
            false => Action::Pass,
        }
    });
    laggard.line(shift).expect_code(5).expect_stderr("Unconfirmed: t:0");
    kafka.proxy().pass_everything();
    laggard.line("undo --execute").expect_code(0);
    assert_eq!(offsets(kafka, "cut"), [48]);
}
