//! The same options give the same offsets as kafka-consumer-groups.sh, and the files interchange.

use std::collections::BTreeSet;

use rig::{Cluster, Record};

use super::{MINUTE, Words, instant, left_at, offsets, timed_topic};
use crate::support::Laggard;

fn script(kafka: &Cluster, options: &str) -> String {
    let words = shlex::split(&format!("--reset-offsets {options}")).unwrap();
    kafka.consumer_groups(&words.iter().map(String::as_str).collect::<Vec<_>>()).stdout
}

/// The script prints its warnings among the rows.
fn rows(csv: &str) -> BTreeSet<String> {
    let rows = csv.lines().filter(|line| !line.is_empty() && !line.starts_with("Warn"));
    rows.map(|row| row.replace('"', "")).collect()
}

#[test]
fn targets_and_files_agree_with_kafkas_script() {
    let kafka = Cluster::start();
    // Partition 0 starts at 20, 1 has only old records, and 2 is empty.
    let first = timed_topic(&kafka, "t", 1);
    kafka.delete_records("t", 0, 20);
    kafka.add_partitions("t", 3);
    kafka.produce_records("t", 1, &vec![Record::sized(10).at(first); 30]);
    timed_topic(&kafka, "u", 1);
    left_at(&kafka, "g", "t", &[50, 10]);
    left_at(&kafka, "a,b", "t", &[90, 25, 0]);
    let file = kafka.write_file("offsets.csv", "t,0,5\nt,1,12\nu,0,7000\n");
    let laggard = Laggard::new(&kafka);

    let midway = instant(first + 60 * MINUTE + 1);
    for options in [
        "--group g --topic t --topic u --to-earliest".to_owned(),
        "--group g --all-topics --to-latest".to_owned(),
        "--group g --topic t --to-current".to_owned(),
        "--group g --topic t:0,1 --topic u --to-offset 40".to_owned(),
        "--group g --group a,b --all-topics --shift-by -35".to_owned(),
        format!("--all-groups --topic t --to-datetime {}", midway.trim_end_matches('Z')),
        "--group g --topic t --topic u --by-duration PT5H".to_owned(),
        format!("--group g --from-file {file}"),
    ] {
        let ours = laggard.line(&format!("reset-offsets {options} --clamp --allow-skip --export"));
        let ours = rows(&ours.expect_code(0).stdout);
        assert!(ours.len() > 1, "{options}");
        assert_eq!(
            ours,
            rows(&script(&kafka, &format!("{options} --dry-run --export"))),
            "{options}"
        );
    }
    assert_eq!(offsets(&kafka, "g"), [50, 10], "previews write nothing");

    let theirs = script(&kafka, "--all-groups --all-topics --to-earliest --dry-run --export");
    let ours = laggard.line("reset-offsets --all-groups --all-topics --to-current --export").stdout;
    let theirs = kafka.write_file("theirs.csv", &theirs);
    laggard
        .line(&format!("reset-offsets --all-groups --from-file {theirs} --execute"))
        .expect_code(0);
    assert_eq!((offsets(&kafka, "g"), offsets(&kafka, "a,b")), (vec![20, 0], vec![20, 0, 0]));
    script(
        &kafka,
        &format!("--all-groups --from-file {} --execute", kafka.write_file("ours.csv", &ours)),
    );
    assert_eq!((offsets(&kafka, "g"), offsets(&kafka, "a,b")), (vec![50, 10], vec![90, 25, 0]));

    let one_group = laggard.line("reset-offsets g --all-topics --shift-by 1 --export").stdout;
    script(
        &kafka,
        &format!("--group g --from-file {} --execute", kafka.write_file("g.csv", &one_group)),
    );
    assert_eq!(offsets(&kafka, "g"), [51, 11]);
}
