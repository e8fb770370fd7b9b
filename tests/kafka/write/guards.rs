//! What is refused, and what is only said.

use rig::{Cluster, ConsumerSpec, Join, Operation, Record, Resource, now_ms, until};
use serde_json::json;

use super::{MINUTE, Words, instant, left_at, offsets, side_by_side, timed_topic};
use crate::support::{Laggard, group, items, partition};

#[test]
fn guards_hold_on_a_real_broker() {
    let kafka = Cluster::builder().users(&["ann"]).authorizer().start();
    timed_topic(&kafka, "t", 2);
    side_by_side(
        &kafka,
        &[
            a_consumer_outside_the_group_is_found_busy_or_idle,
            a_commit_by_another_tool_costs_only_a_watch,
            missing_rights_show_in_the_preview,
            times_without_a_match_go_to_the_end_and_say_so,
            mistakes_create_nothing,
            commits_in_an_open_transaction_are_waited_out,
            a_plan_is_bound_to_its_topics_and_applied_once,
            a_group_too_large_for_one_commit_is_reset_and_restored,
        ],
    );
}

fn a_consumer_outside_the_group_is_found_busy_or_idle(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    kafka.create_topic("stream", 1);
    let traffic = kafka.produce_steadily("stream", 50);
    // Having had members, it looks like any group that was stopped.
    left_at(kafka, "flink", "stream", &[0]);
    let job = kafka.java_consumer(ConsumerSpec::assigned("flink", "stream", &[0]));
    until("a commit", || kafka.committed("flink", "stream", 0) > Some(0));
    let reset = "reset-offsets flink --all-topics --to-earliest";
    laggard.line(reset).expect_code(0).expect_stderr("assign()");
    let refused = || laggard.line(&format!("{reset} --execute")).expect_code(4);
    refused().expect_stderr("something is committing");

    drop(traffic);
    until("the job to idle", || {
        kafka.committed("flink", "stream", 0) == Some(kafka.end("stream", 0))
    });
    refused().expect_stderr("something is committing");
    job.close();
}

fn a_commit_by_another_tool_costs_only_a_watch(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    kafka.commit_with_metadata("manual", &[("t", 0, 50)], "stream time é");
    let before = kafka.commits_with_metadata("manual");
    let reset = laggard.line("reset-offsets manual --topic t --to-offset 5 --execute");
    reset.expect_code(0).expect_stderr("watching \"manual\" for 6s");
    assert_eq!(kafka.commits_with_metadata("manual")[&("t".into(), 0)], (5, String::new()));
    laggard.line("undo --execute").expect_code(0);
    assert_eq!(kafka.commits_with_metadata("manual"), before, "t:1 had no commit");
}

fn missing_rights_show_in_the_preview(kafka: &Cluster) {
    let ann = Laggard::as_user(kafka, "ann");
    left_at(kafka, "owned", "t", &[50, 50]);
    let (topic, owned) = (Resource::Topic("t"), Resource::Group("owned"));
    let reset = "reset-offsets owned --all-topics --to-earliest";
    ann.line(reset).expect_code(4).expect_stderr("needs Describe on the group");
    kafka.allow("ann", &[(Operation::Describe, owned), (Operation::Describe, topic)]);
    let lacking = "lacks Read on group \"owned\", Read on topic \"t\"";
    ann.line(reset).expect_code(4).expect_stderr(lacking);

    kafka.allow("ann", &[(Operation::Read, owned), (Operation::Read, topic)]);
    ann.line("groups delete owned").expect_code(4).expect_stderr("lacks Delete on group");
    let recovery = ann.line(&format!("reset-offsets owned --to-committed-at {}", now_ms()));
    recovery.expect_code(4).expect_stderr("__consumer_offsets");
    // Without the offsets log, only watching can rule out a consumer outside the group.
    ann.line(&format!("{reset} --execute")).expect_code(0).expect_stderr("watching");
    assert_eq!(offsets(kafka, "owned"), [0, 0]);
}

fn times_without_a_match_go_to_the_end_and_say_so(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    let time = now_ms() / 1000 * 1000 - 10 * MINUTE;
    kafka.create_topic("timed", 3);
    let at = |minutes: &[i64]| -> Vec<_> {
        minutes.iter().map(|minute| Record::sized(1).at(time + minute * MINUTE)).collect()
    };
    kafka.produce_records("timed", 0, &at(&[-2, -1, 3, -5, 4]));
    kafka.produce_records("timed", 1, &at(&[-2, -1]));
    left_at(kafka, "dated", "timed", &[5, 1, 0]);
    let reset = |time: &str| format!("reset-offsets dated --all-topics --to-datetime {time}");

    for spelling in [time / 1000, time, time * 1000] {
        let refused = laggard.line(&format!("{} -o json", reset(&spelling.to_string())));
        let preview = refused.expect_code(4).expect_stderr("timed:1 would skip").json();
        assert_eq!(preview["target_time"], instant(time));
        let rows = items(&group(&preview, "dated")["partitions"]);
        assert_eq!(rows.iter().map(|row| &row["target"]).collect::<Vec<_>>(), [2, 2, 0]);
        assert_eq!(rows[0]["first_record_time"], instant(time + 3 * MINUTE));
        assert_eq!(rows[2]["note"], "no record since, so the end");
        assert!(preview["warnings"].to_string().contains("out of order in timed:0"));
    }
    laggard.line(&reset("2001-01-01")).expect_code(0).expect_stderr("before every retained record");
    laggard.line(&format!("{} --only-backward --execute", reset(&instant(time)))).expect_code(0);
    assert_eq!(offsets(kafka, "dated"), [2, 1, 0]);
    let tomorrow =
        laggard.line(&format!("{} --allow-skip --execute", reset(&instant(time + 1440 * MINUTE))));
    tomorrow.expect_code(0).expect_stderr("in the future");
    assert_eq!(offsets(kafka, "dated"), [5, 2, 0]);
}

fn commits_in_an_open_transaction_are_waited_out(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    left_at(kafka, "exactly-once", "t", &[50]);
    let mut producer = kafka.transactional_producer("crashed");
    producer.begin();
    producer.commit_offsets("exactly-once", &[("t", 0, 60)]);
    let reset = "reset-offsets exactly-once --all-topics --to-earliest";
    laggard.line(reset).expect_code(0).expect_stdout("replay 50");
    laggard.line(&format!("{reset} --execute")).expect_code(4).expect_stderr("open transaction");
    let armed = laggard.start(&format!("{reset} --execute --wait-empty 2m"));
    armed.wait_for_stderr("waiting again");
    producer.abort();
    armed.finish().expect_code(0);
    assert_eq!(offsets(kafka, "exactly-once"), [0]);
}

fn mistakes_create_nothing(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    left_at(kafka, "billing", "t", &[50, 50]);
    kafka.join(Join { protocol_type: "connect".into(), ..Join::consumer("workers", &[]) });
    for (line, cause) in [
        ("biling --topic t --to-latest", "did you mean billing?"),
        ("billing --topic misspelt --to-latest", "check its name"),
        ("billing --topic t:7 --to-latest", "t:7 does not exist"),
        ("billing --topic t --to-offset 101", "add --clamp"),
        ("billing --topic t --to-latest --max-skip 99", "skip 100 offsets"),
        ("billing --topic t --to-latest --only-out-of-range", "nothing is selected"),
        ("billing --to-committed-at 2001-01-01", "had no commits then"),
        ("billing --to-group biling", "\"biling\" does not exist"),
        ("workers --topic t --to-latest", "speaks the protocol \"connect\""),
    ] {
        for mode in ["--dry-run", "--execute"] {
            laggard
                .line(&format!("reset-offsets {line} {mode}"))
                .expect_code(4)
                .expect_stderr(cause);
        }
    }
    laggard.line("reset-offsets biling --topic t --to-latest --create").expect_code(0);
    assert_eq!(offsets(kafka, "billing"), [50, 50]);
    assert!(!kafka.groups().contains_key("biling") && !kafka.topics().contains(&"misspelt".into()));

    laggard.line("reset-offsets renamed --to-group billing --create --execute").expect_code(0);
    assert_eq!(offsets(kafka, "renamed"), [50, 50]);
    laggard.line("undo --execute").expect_code(0);
    assert!(!kafka.groups().contains_key("renamed"));
}

fn a_plan_is_bound_to_its_topics_and_applied_once(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    timed_topic(kafka, "planned", 1);
    let member = kafka.join(Join::consumer("reviewed", &[("planned", &[0])]));
    member.commit(&[("planned", 0, 50)]);
    for plan in ["first", "second"] {
        let line = format!("reset-offsets reviewed --all-topics --shift-by -10 --plan {plan}");
        laggard.line(&line).expect_code(0).expect_stdout("(1 member)");
    }
    member.commit(&[("planned", 0, 60)]);
    member.leave();
    let apply = "reset-offsets --apply first --execute -o json";
    let applied = laggard.line(apply).expect_code(0).json();
    let row = partition(group(&applied, "reviewed"), "planned", 0);
    assert_eq!(json!([row["committed"], row["target"], row["replay"]]), json!([60, 40, 20]));

    let member = kafka.join(Join::consumer("reviewed", &[("planned", &[0])]));
    member.commit(&[("planned", 0, 90)]);
    assert_eq!(laggard.line(apply).expect_code(0).json()["status"], "unchanged");
    assert_eq!(offsets(kafka, "reviewed"), [90]);
    member.leave();

    kafka.delete_topic("planned");
    timed_topic(kafka, "planned", 1);
    let stale = laggard.line("reset-offsets --apply second --create --execute");
    stale.expect_code(4).expect_stderr("deleted and created again");
}

/// The commits' metadata is what makes them large: 300 of them are over the 1 MiB of one batch.
fn a_group_too_large_for_one_commit_is_reset_and_restored(kafka: &Cluster) {
    let laggard = Laggard::new(kafka);
    kafka.create_topic("wide", 300);
    let rows: Vec<_> = (0..300).map(|partition| ("wide", partition, 0)).collect();
    for rows in rows.chunks(100) {
        kafka.commit_with_metadata("large", rows, &"m".repeat(4000));
    }
    kafka.join(Join::consumer("large", &[])).leave();
    let before = kafka.commits_with_metadata("large");
    laggard.line("groups delete large --execute").expect_code(0);
    assert!(offsets(kafka, "large").is_empty());
    laggard.line("undo --execute").expect_code(0);
    assert!(kafka.commits_with_metadata("large") == before);
}
