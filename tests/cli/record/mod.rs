//! `record`, `--replay` and `lag --watch`.

mod watch;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Group, Home, Scenario, Sim, Topic, Trouble, until};

fn cluster() -> Sim {
    let topics = Scenario::new(3)
        .topic(Topic::new("t", 3).records(100))
        .topic(Topic::new("u", 1).records(9));
    let live = Group::classic("g").consumers(2, ["t"]).commits("t", [40, 100, 70]);
    Sim::start(topics.group(live).group(Group::classic("h").commits("u", [2])))
}

fn record(sim: &Sim, samples: usize) -> Vec<u8> {
    sim.run(format!("record r.lag --interval 10ms --count {samples}")).exits(0);
    std::fs::read(sim.home.path("r.lag")).unwrap()
}

fn timeless(mut document: Value) -> Value {
    document["time"].take();
    document
}

#[test]
fn a_replay_answers_as_the_cluster_did() {
    let sim = cluster();
    record(&sim, 2);
    for command in
        ["lag", "lag g --by member", "lag --topic t:1,2", "lag --match ^h", "groups list"]
    {
        let live = sim.run(format!("{command} -o json")).exits(0).json();
        sim.reset_counts();
        let replayed =
            sim.home.run(format!("{command} -o json --replay r.lag")).exits(0).remarks("simulated");
        assert_eq!(timeless(replayed.json()), timeless(live), "{command}");
        assert_eq!(sim.all_requests(), 0);
    }
    sim.home.run("lag nobody --replay r.lag").exits(3).remarks("not in the recording");
    assert_eq!(sim.home.run("lag --watch -o json --replay r.lag").exits(0).json_lines().len(), 2);
}

#[test]
fn a_fault_is_recorded_and_replayed_as_a_fault() {
    let sim = cluster();
    sim.inject(Trouble::down(2));
    sim.run("record r.lag --count 1").exits(3).remarks("1 incomplete");
    let replayed = sim.home.run("lag -o json --replay r.lag").exits(3).remarks("broker 2");
    assert_eq!(replayed.json()["complete"], false);
}

#[test]
fn a_killed_recorder_leaves_its_samples() {
    let sim = cluster();
    let recorder = sim.spawn("record r.lag --interval 10ms");
    until("a sample is on disk", || sim.home.run("lag --replay r.lag").code == Some(0));
    recorder.stop(Signal::KILL);
    sim.home
        .run("lag g --replay r.lag")
        .exits(0)
        .prints("60")
        .remarks("the recording stops after sample");
}

#[test]
fn an_interrupted_recorder_closes_its_file() {
    let sim = cluster();
    let mut recorder = sim.spawn("record r.lag --interval 10ms");
    recorder.until_remarks("simulated");
    recorder.stop(Signal::INT).exits(0).remarks("recorded");
    sim.home.run("lag --replay r.lag").exits(0).never_says("stops after");
}

#[test]
fn damage_costs_the_samples_after_it_and_changes_no_number() {
    let sim = cluster();
    let whole = record(&sim, 6);
    let replay = "lag g --watch -o json --replay d.lag";
    sim.home.write("d.lag", &whole);
    let expected = sim.home.run(replay).json_lines();
    let (mut rng, mut partly_read) = (fastrand::Rng::with_seed(5), 0);
    for round in 0..40 {
        let (mut damaged, at) = (whole.clone(), rng.usize(whole.len() / 2..whole.len()));
        if round % 2 == 0 {
            damaged.truncate(at)
        } else {
            damaged[at] ^= 1 << rng.u8(..8)
        }
        sim.home.write("d.lag", &damaged);
        let output = sim.home.run(replay);
        let lines = output.json_lines();
        assert!(expected.starts_with(&lines), "a number changed after damage at {at}");
        if lines.is_empty() {
            output.exits(2).remarks("cannot replay");
        } else if lines.len() < expected.len() {
            output.remarks(&format!("stops after sample {}", lines.len()));
            partly_read += 1;
        }
    }
    assert!(partly_read > 0);
}

#[test]
fn an_impossible_time_of_reading_is_damage() {
    let sim = cluster();
    let text = String::from_utf8(zstd::decode_all(&record(&sim, 1)[..]).unwrap()).unwrap();
    let (header, sample) = text.split_once('\n').unwrap();
    let sample: Value = serde_json::from_str(sample.split_once('\t').unwrap().0).unwrap();
    for place in ["/groups/0/read_at", "/topics/0/logs/0/read_at"] {
        let mut sample = sample.clone();
        *sample.pointer_mut(place).unwrap() = i64::MIN.into();
        let checksum = crc32c::crc32c(sample.to_string().as_bytes());
        let file = format!("{header}\n{sample}\t{checksum:08x}\n");
        sim.home.write("d.lag", zstd::encode_all(file.as_bytes(), 1).unwrap());
        sim.home.run("diagnose --replay d.lag").exits(2).remarks("contradicts itself");
    }
}

#[test]
fn other_files_are_refused_and_never_overwritten() {
    let sim = cluster();
    sim.home.write("notes.txt", "mine");
    sim.run("record notes.txt --count 1").exits(2).remarks("exists");
    assert_eq!(sim.home.read("notes.txt"), "mine");
    sim.home.run("lag --replay notes.txt").exits(2).remarks("not a recording");
    sim.home.run("lag --replay missing.lag").exits(2).remarks("missing.lag");

    let header = br#"{"format":"laggard-recording","version":2}"#;
    sim.home.write("new.lag", zstd::encode_all(&header[..], 1).unwrap());
    sim.home.run("lag --replay new.lag").exits(2).remarks("version 2");
}

#[test]
fn a_replay_cannot_reach_a_cluster() {
    let home = Home::new();
    home.run("record out.lag --replay in.lag").exits(2).remarks("cannot take --replay");
}
