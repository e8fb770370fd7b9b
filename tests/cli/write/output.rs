use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{commits, scenario};
use crate::support::{ApiKey, Group, Sim};

#[test]
fn a_preview_shows_a_live_group_and_writes_nothing() {
    let sim = Sim::start(
        scenario().group(Group::classic("live").consumers(2, ["t"]).commits("t", [50, 60])),
    );
    let preview = sim.run("reset-offsets live --topic t --to-offset 55").exits(0);
    let lines: Vec<_> =
        preview.stdout.lines().map(|line| line.split("  20").next().unwrap()).collect();
    assert!(lines[0].ends_with("live (2 members)  reset to offset 55  preview"), "{preview}");
    let expected = [
        "PARTITION  COMMITTED  TARGET  EFFECT    FIRST RECORD",
        "t:0               50      55  SKIP 5  ",
        "t:1               60      55  replay 5",
        "Total: replay 5 and skip 5 on 2 partitions",
    ];
    assert_eq!(lines[1..], expected);
    for line in
        ["groups delete g", "groups delete-offsets g --topic t", "seek g t:0 --past 50 --save s"]
    {
        sim.run(line).exits(0).remarks("Add --execute");
    }
    let writes =
        [ApiKey::OffsetCommit, ApiKey::OffsetDelete, ApiKey::DeleteGroups, ApiKey::JoinGroup];
    assert_eq!(writes.map(|api| sim.requests(api)), [0; 4]);
    assert_eq!(std::fs::read_dir(sim.home.path("")).unwrap().count(), 0);
}

#[test]
fn a_refusal_has_one_exit_code_in_every_format() {
    let sim = Sim::start(scenario());
    let reset = "reset-offsets g --all-topics --to-offset 5 --execute";
    for format in ["table", "csv"] {
        sim.run(format!("{reset} -o {format}")).exits(4).remarks("add --clamp");
    }
    assert_eq!(sim.run(format!("{reset} --export")).exits(4).stdout, "");
    let refused = sim.run(format!("{reset} -o json")).exits(4).json();
    assert_eq!(
        json!([refused["status"], refused["refusals"][0]["reason"]]),
        json!(["refused", "outside_log"])
    );
    sim.run(format!("{reset} --clamp")).exits(0).prints("clamped from 5");
    assert_eq!(commits(&sim, "g"), [Some(20); 2]);
}

#[test]
fn scope_and_target_are_never_implied() {
    let sim = Sim::start(scenario());
    for (line, cause) in [
        ("reset-offsets --all-topics --to-latest", "name a group"),
        ("reset-offsets g --to-latest", "--all-topics"),
        ("reset-offsets g --all-topics", "--to-earliest"),
        ("reset-offsets g --all-topics --to-latest --to-earliest", "cannot be used with"),
        ("reset-offsets g --all-topics --to-latest --dry-run", "cannot be used with"),
        ("reset-offsets g --all-topics --to-latest --force", "unexpected argument"),
        ("reset-offsets g --all-topics --to-latest --quiet-for 1s", "would miss a consumer"),
        ("reset-offsets g --all-topics --to-latest -o prometheus", "no prometheus output"),
        ("reset-offsets g --to-group g", "must differ"),
        ("seek g t --past 50", "name one partition"),
        ("seek g t:0", "needs a target"),
        ("seek g t:0 --skip 1", "needs --expect"),
        ("groups delete", "name a group"),
        ("groups delete-offsets g", "--all-topics"),
        ("groups evict g", "static members"),
        ("undo", "no write to undo"),
        ("undo ../other", "no entry"),
    ] {
        sim.run(format!("{line} --execute")).exits(2).remarks(cause);
    }
    assert_eq!(commits(&sim, "g"), [Some(50), Some(60)]);
    let help = sim.run("seek --help").stdout;
    assert!(help.starts_with("No tool can move a running consumer"), "{help}");
}

#[test]
fn undo_goes_back_once_and_the_list_says_so() {
    let sim = Sim::start(scenario());
    let reset = |target| {
        sim.run(format!("reset-offsets g --all-topics {target} --execute -o json")).exits(0).json()
    };
    let first = reset("--to-latest")["journal_id"].as_str().unwrap().to_owned();
    reset("--to-earliest");
    assert_eq!(reset("--to-earliest")["journal_id"], json!(null), "a retry buries nothing");
    sim.run("undo").exits(0).prints("SKIP 80");
    assert_eq!(commits(&sim, "g"), [Some(20); 2]);
    sim.run("undo --execute").exits(0);
    sim.run("undo --execute").exits(0).remarks("done already");
    assert_eq!(commits(&sim, "g"), [Some(100); 2]);
    sim.run(format!("undo {first} --execute")).exits(0);
    assert_eq!(commits(&sim, "g"), [Some(50), Some(60)]);

    let list = sim.home.run("undo --list -o json").exits(0).json();
    let undone: Vec<_> =
        list["entries"].as_array().unwrap().iter().map(|it| &it["undone"]).collect();
    assert_eq!(undone, [false, false, true, true]);
    let file = sim.home.path(format!("state/laggard/journal/{first}.jsonl"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_suggested_commands_can_be_pasted() {
    let sim = Sim::start(scenario());
    let mut last = sim.run("reset-offsets g --all-topics --to-latest --plan 'a plan' --journal j");
    for expected in [[Some(100); 2], [Some(50), Some(60)]] {
        let (_, command) = last.stderr.rsplit_once(": laggard ").unwrap();
        last = sim.home.run(command.lines().next().unwrap()).exits(0);
        assert_eq!(commits(&sim, "g"), expected);
    }
}

#[test]
fn a_hostile_name_stays_text_and_survives_a_round_trip() {
    let name = "=a\x1b[2J,\"b\"";
    let sim = Sim::start(scenario().group(Group::classic(name).commits("t", [30, 40])));
    let backup = sim.run("reset-offsets --all-groups --all-topics --to-current --export").exits(0);
    sim.home.write("backup.csv", backup.stdout);
    sim.run(["groups", "delete", name, "--execute"]).exits(0).never_says("\x1b");
    sim.home.run("undo --list").exits(0).never_says("\x1b");
    sim.run("reset-offsets --all-groups --from-file backup.csv --create --execute")
        .exits(0)
        .never_says("\x1b");
    assert_eq!(commits(&sim, name), [Some(30), Some(40)]);
}

#[test]
fn seek_without_a_target_only_reads() {
    let sim = Sim::start(scenario());
    let shown = sim.run("seek g t:0 --count 1 -o json").exits(0).json();
    assert_eq!(json!([shown["committed"], shown["records"][3]["offset"]]), json!([50, 50]));
    assert!(shown["records"][3].get("value_base64").is_none());
    sim.run("seek --group g t:1").exits(0).prints("commit 60");
    sim.run("seek h t:0").exits(3).remarks("does not exist");
    sim.run("seek g t:9").exits(3).remarks("does not exist");
}
