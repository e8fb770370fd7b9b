//! The real binary in a terminal, against the simulated cluster.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use portable_pty::PtySize;
use rustix::process::{Pid, Signal, kill_process};

use super::pty::Pty;
use crate::support::*;

const BACK: &str = "\x7f";

fn cluster(group: &str) -> Sim {
    Sim::start(
        Scenario::new(3)
            .topic(Topic::new("t", 3).records(100))
            .group(Group::classic(group).commits("t", [40, 100, 100])),
    )
}

fn start(command: &Command) -> Pty {
    Pty::start(command, (120, 30), true)
}

fn has_written(pty: &Pty, text: &str) -> bool {
    String::from_utf8_lossy(&pty.output().bytes).contains(text)
}

#[track_caller]
fn assert_restored(pty: &mut Pty) {
    pty.until("the screen is restored", |pty| {
        let output = pty.output();
        let screen = output.parser.screen();
        (!screen.alternate_screen() && !screen.hide_cursor()).then_some(())
    });
    let flags =
        format!("{:?}", pty.line.as_ref().unwrap().master.get_termios().unwrap().local_flags);
    assert!(flags.contains("ICANON") && flags.contains("ISIG"), "{flags}");
}

#[test]
fn it_draws_and_takes_keys_while_brokers_hang() {
    let sim = cluster("billing");
    (1..=3).for_each(|broker| sim.inject(Trouble::frozen(broker)));
    let mut top = start(&sim.command("top --timeout 10m"));
    top.sees(&["Waiting for the first sample"]);
    top.press("?").sees(&["next row"]);
    top.press(BACK).sees(&["no reply for"]);
    sim.heal();
    top.sees(&["billing", " 60 "]);
    (1..=3).for_each(|broker| sim.inject(Trouble::frozen(broker)));
    top.press("\r\r").sees(&["Records at the commit"]);
    assert_eq!(top.press("q").exit_code(), 0);
    assert_restored(&mut top);
}

#[test]
fn it_shows_an_outage_as_unknown_and_reconnects() {
    let sim = cluster("billing");
    let mut top = start(&sim.command("top --interval 100ms --timeout 2s"));
    top.sees(&["billing", " 60 "]);
    (1..=3).for_each(|broker| sim.inject(Trouble::down(broker)));
    top.sees(&["UNKNOWN", "billing", "was 60,", "ago"]);
    sim.change(|cluster| cluster.produce("t", 1, 7));
    sim.heal();
    top.sees(&["billing", " 67 "]);
}

#[test]
fn the_end_of_a_pause_shows_the_latest_sample_without_a_new_one() {
    let sim = cluster("billing");
    let mut top = start(&sim.command("top --interval 100ms --timeout 10m"));
    top.sees(&["billing", " 60 "]);
    top.press("p").sees(&["PAUSED"]);
    sim.change(|cluster| cluster.produce("t", 1, 7));
    let before = sim.requests(ApiKey::OffsetFetch);
    top.until("two more samples", |_| {
        (sim.requests(ApiKey::OffsetFetch) > before + 2).then_some(())
    });
    (1..=3).for_each(|broker| sim.inject(Trouble::frozen(broker)));
    top.sees(&["billing", " 60 "]);
    top.press("p").sees(&["billing", " 67 "]);
}

#[test]
fn signals_restore_the_terminal() {
    let sim = cluster("billing");
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        let mut top = start(&sim.command("top"));
        top.sees(&["billing"]);
        let pid = Pid::from_raw(top.child.process_id().unwrap() as i32).unwrap();
        kill_process(pid, signal).unwrap();
        assert_eq!(top.exit_code(), 0, "{signal:?}");
        assert_restored(&mut top);
    }
}

#[test]
fn a_panic_on_any_thread_restores_the_terminal() {
    if std::env::var_os("PANIC_IN_A_CONSOLE").is_some() {
        let _console = laggard::tui::Console::open().unwrap();
        let _ = std::thread::spawn(|| panic!("the cause")).join();
        std::process::exit(0);
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["a_panic_on_any_thread", "--nocapture"]).env("PANIC_IN_A_CONSOLE", "1");
    let mut child = start(&again);
    assert_eq!(child.exit_code(), 101);
    child.sees(&["the cause"]);
    assert!(has_written(&child, "\x1b[?1049h"));
    assert_restored(&mut child);
}

#[test]
fn it_exits_when_its_terminal_goes_without_a_signal() {
    let sim = cluster("billing");
    let mut top = Pty::start(&sim.command("top"), (80, 24), false);
    top.sees(&["billing"]);
    top.line = None;
    assert_eq!(top.exit_code(), 0);
}

#[test]
fn it_survives_tiny_windows() {
    let sim = cluster("billing");
    let mut top = start(&sim.command("top --interval 50ms"));
    top.sees(&["billing"]);
    for (cols, rows) in [(10, 10), (1, 1), (0, 0), (120, 30)] {
        let size = PtySize { rows, cols, ..PtySize::default() };
        top.line.as_ref().unwrap().master.resize(size).unwrap();
        let asked = sim.requests(ApiKey::OffsetFetch);
        until("it samples on", || sim.requests(ApiKey::OffsetFetch) > asked + 3);
    }
    top.press("b").sees(&["BROKER", "ADDRESS"]);
}

#[test]
fn with_no_terminal_it_points_to_lag_watch() {
    cluster("billing").run("top").exits(2).remarks("lag --watch");
}

#[test]
fn no_color_and_the_c_locale_are_obeyed() {
    let sim = cluster("a\x1b]0;owned\x07");
    let mut top = start(sim.command("top").env("NO_COLOR", "1").env("LANG", "C"));
    top.sees(&["> ", r"a\u{1b}]0;owned\u{7}"]);
    assert!(top.output().bytes.is_ascii());
    assert!(!has_written(&top, "38;5;") && !has_written(&top, "\x1b]0;"));
}

#[test]
fn a_preview_writes_nothing_and_its_command_does_what_it_showed() {
    let sim = cluster("billing");
    let mut top = start(&sim.command("top"));
    top.sees(&["billing"]);
    top.press("r/shift\r\r-15\r").sees(&["t:0", "40", "25", "replay 15"]);
    top.press("y");
    let copied = top.until("the command is copied", |top| {
        let bytes = String::from_utf8_lossy(&top.output().bytes).into_owned();
        let (encoded, _) = bytes.split_once("\x1b]52;c;")?.1.split_once('\x1b')?;
        String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).ok()
    });
    assert_eq!(sim.requests(ApiKey::OffsetCommit), 0);
    sim.home.run(copied.strip_prefix("laggard ").unwrap()).exits(0);
    assert_eq!(sim.change(|cluster| cluster.committed("billing", "t", 0)), Some(25));
}

#[test]
fn it_switches_context_and_stays_if_it_cannot() {
    let (first, second) = (cluster("billing"), cluster("mailer"));
    let config = format!(
        "version = 1\n[contexts.one]\nbootstrap_servers = {:?}\n[contexts.two]\nbootstrap_servers = {:?}\n\
         [contexts.wrong]\nbootstrap_servers = \"no port\"\n",
        first.server(1),
        second.server(1)
    );
    first.home.write("config/laggard/config.toml", config);
    let mut top = start(&first.home.command("top --context one"));
    top.sees(&["billing"]);
    top.press("c").sees(&["one", "shown"]);
    top.press("G\r").sees(&["Cannot switch to wrong"]);
    top.press("k\r").sees(&["mailer"]);
    top.sees(&["two", &second.server(1)]);
    assert!(!top.text().contains("billing"));
}

#[test]
fn a_replay_pauses_and_seeks() {
    use laggard::sample::recording::Recorder;
    let home = Home::new();
    let mut recorder = Recorder::new(Vec::new()).unwrap();
    // So far apart that it stays where it is put, whether or not it plays.
    (0..5).for_each(|step| recorder.append(&super::world::sample(step * 3600)).unwrap());
    home.write("night.lag", recorder.finish().unwrap());
    let mut top = start(&home.command("top --replay night.lag search"));
    top.sees(&["night.lag", "sample 1"]);
    top.press("..").sees(&["sample 3", "+2h", "PAUSED"]);
    top.press("[").sees(&["sample 2"]);
    top.press("]").sees(&["sample 3"]);
    top.press("}").sees(&["sample 5", "END"]);
    top.press(",").sees(&["sample 4"]);
    top.press("{").sees(&["sample 1"]);
    top.press("\r\r").sees(&["A recording holds no records"]);
}

#[test]
fn a_replay_plays_to_where_a_recording_was_cut_off() {
    let sim = cluster("billing");
    sim.run("record cut.lag --interval 50ms --count 4").exits(0);
    let whole = std::fs::read(sim.home.path("cut.lag")).unwrap();
    sim.home.write("cut.lag", &whole[..whole.len() - 10]);
    let mut top = start(&sim.home.command("top --replay cut.lag"));
    top.sees(&["END"]);
    top.sees(&["the recording stops after sample"]);
    top.sees(&["billing"]);
}
