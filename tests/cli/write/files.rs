use super::{commits, scenario};
use crate::support::{ApiKey, Sim};

#[test]
fn a_spreadsheets_file_works() {
    let sim = Sim::start(scenario());
    sim.home.write(
        "f.csv",
        "\u{feff}Rollback;;\r\n;;\r\nTopic;Partition;Offset\r\nt; 0;31\r\nt;1;32 \r\n;;\r\n",
    );
    sim.run("reset-offsets g --from-file f.csv --execute").exits(0);
    assert_eq!(commits(&sim, "g"), [Some(31), Some(32)]);
}

#[test]
fn rows_that_are_left_out_are_not_passed_over_in_silence() {
    let sim = Sim::start(scenario());
    sim.home.write("f.csv", "g,t,0,31\nG,t,1,32\n");
    sim.run("reset-offsets g --from-file f.csv --execute")
        .exits(0)
        .remarks("rows for \"G\" are left");
    assert_eq!(commits(&sim, "g"), [Some(31), Some(60)]);
}

#[test]
fn one_bad_line_stops_the_whole_file() {
    let sim = Sim::start(scenario());
    for (last_line, code, cause) in [
        ("t,1,1.2E+07", 2, "line 3: offset \"1.2E+07\""),
        ("t,0,32", 2, "line 3: t:0 has another offset on line 1"),
        ("t,9,32", 2, "line 3: t:9 does not exist"),
        ("other,0,32", 2, "line 3: topic \"other\" does not exist"),
        ("t,1,101", 4, "101 on t:1"),
    ] {
        sim.home.write("f.csv", format!("t,0,31\n\n{last_line}\n"));
        sim.run("reset-offsets g --from-file f.csv --execute").exits(code).remarks(cause);
    }
    assert_eq!(sim.requests(ApiKey::OffsetCommit), 0);
}

#[test]
fn a_plan_keeps_its_guards_and_is_not_saved_when_refused() {
    let sim = Sim::start(scenario());
    let plan = "reset-offsets g --all-topics --to-offset 70 --plan p.json --max-skip";
    sim.run(format!("{plan} 29")).exits(4);
    assert!(!sim.home.path("p.json").exists());
    sim.run(format!("{plan} 30")).exits(0);

    sim.change(|cluster| cluster.commit("g", "t", 0, 40));
    let apply = "reset-offsets --apply p.json";
    sim.run(apply).exits(4).remarks("that the plan did not show");
    sim.run(format!("{apply} --allow-skip")).exits(4).remarks("over --max-skip 30");
    sim.home.write("p.json", sim.home.read("p.json").replace("simulated-cluster", "another"));
    sim.run(format!("{apply} --execute")).exits(4).remarks("belong to cluster another");
    assert_eq!(sim.requests(ApiKey::OffsetCommit), 0);
}

#[test]
fn nothing_is_written_without_its_backup() {
    let sim = Sim::start(scenario());
    sim.home.write("taken", "precious");
    let seek = "seek g t:0 --past 50 --execute";
    sim.run(format!("{seek} --journal taken/journal")).exits(4).remarks("cannot write the journal");
    sim.run(format!("{seek} --save taken")).exits(4).remarks("never overwritten");
    sim.run(format!("{seek} --save absent/pill")).exits(4).remarks("cannot save");
    assert_eq!((sim.requests(ApiKey::OffsetCommit), &*sim.home.read("taken")), (0, "precious"));
}

#[test]
fn a_read_only_context_previews_and_refuses_every_write() {
    let sim = Sim::start(scenario());
    sim.run("reset-offsets g --topic t:0 --shift-by 1 --execute").exits(0);
    let config = format!(
        "version = 1\n[contexts.prod]\nbootstrap_servers = \"{}\"\nread_only = true\n",
        sim.servers()
    );
    sim.home.write("config/laggard/config.toml", config);
    for line in [
        "reset-offsets g --all-topics --to-latest",
        "seek g t:0 --past 60",
        "undo",
        "groups delete g",
        "groups delete-offsets g --topic t",
    ] {
        sim.home.run(format!("--context prod {line}")).exits(0);
        sim.home
            .run(format!("--context prod {line} --execute"))
            .exits(4)
            .remarks("prod is read-only");
    }
    assert_eq!(commits(&sim, "g"), [Some(51), Some(60)]);
}
