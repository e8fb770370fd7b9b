//! Commands that sample again and again.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::thread;
use std::time::{Duration, Instant};

use rig::{ApiKey, Counts, Process, until};

use super::lag::of_groups;
use crate::lab::{Lab, Route};
use crate::report::{Outcome, size, time};
use crate::shape::Size;
use crate::usage::Usage;

/// What each sample after the first costs.
pub fn refresh(lab: &Lab, shape: Size) -> Outcome {
    const REFRESHES: u32 = 5;
    let groups = lab.subject(shape).options();
    let traffic = |samples: u32| {
        let line = format!("lag --watch --interval 500ms --count {samples} -o json");
        lab.run(&Route::Distant, &of_groups(&line, &groups)).traffic.expect("through the proxy")
    };
    let (first, all) = (traffic(1), traffic(1 + REFRESHES));
    let each =
        |of: fn(&Counts) -> u64| (of(&all) as f64 - of(&first) as f64) / f64::from(REFRESHES);
    Outcome::default().note(format!(
        "each refresh takes {:.1} round trips, {:.1} requests and {:.1} new connections",
        each(|counts| counts.round_trips.into()),
        each(Counts::total),
        each(|counts| counts.connections),
    ))
}

/// A watch prints one line, so its CPU is that of the samples. Those of `diagnose` hold ages.
pub fn analysis(lab: &Lab) -> Outcome {
    let groups = lab.subject(Size::Large).options();
    let lines = [
        "lag --watch --age --top 1 --count 9 --interval 1s",
        "lag --watch --top 1 --count 9 --interval 1s",
        "diagnose --for 8s --interval 1s",
        "check --max-lag 1000 --for 8s --interval 1s",
        "check --max-age 1d --for 8s --interval 1s",
    ];
    let mut outcome = lab.compare(&Route::Counted, &lines.map(|line| of_groups(line, &groups)));
    for timing in &outcome.timings {
        let samples = samples(timing.traffic.as_ref().expect("through the proxy"), Size::Large);
        let each = time(timing.cpu / samples.max(1));
        outcome
            .notes
            .push(format!("{} took {samples} samples, at {each} of CPU each", timing.tool));
    }
    outcome
}

pub fn top(lab: &Lab, shape: Size) -> Outcome {
    // Its history is full within 200 samples, which matters only on the large shape.
    let filling = if shape == Size::Large { 200 } else { 20 };
    let groups = lab.subject(shape).options();
    let tool = of_groups("top --interval 250ms", &groups);
    let (bootstrap, proxy) = lab.open(&Route::Counted);
    let proxy = proxy.expect("through the proxy");
    let mut top = Terminal::run(tool.command(lab, &Route::Counted, &bootstrap));
    let usage_after = |top: &mut Terminal, refreshes: u32| {
        let mut seen = Counts::default();
        for refresh in 1..=refreshes {
            until("top to refresh", || {
                assert!(top.child.try_wait().expect("poll top").is_none(), "top has exited");
                for (api, count) in proxy.take_counts().requests {
                    *seen.requests.entry(api).or_default() += count;
                }
                samples(&seen, shape) >= refresh
            });
        }
        Usage::of(top.child.id())
    };
    let [first, full, later] = [3, filling, filling / 5].map(|count| usage_after(&mut top, count));
    top.keyboard.write_all(b"p").expect("press a key");
    let paused = usage_after(&mut top, filling / 5);
    drop(top);
    let cpu = time((full.cpu - first.cpu) / filling);
    let [first, full, later, paused] =
        [first, full, later, paused].map(|at| size(at.resident_bytes));
    lab.compare(&Route::Loopback, &[of_groups("lag -o json", &groups)]).note(format!(
        "`top` at 160x50 spends {cpu} of CPU on a refresh. It holds {first} at first, {full} after \
         {filling} refreshes, {later} after a fifth more, and {paused} after as many again paused"
    ))
}

/// A long watch of the large shape, while some of its logs grow.
pub fn soak(lab: &Lab) -> Outcome {
    const READINGS: u32 = 15;
    let groups = lab.subject(Size::Large).options();
    let _traffic = ["topic-000", "topic-001"].map(|topic| lab.kafka().produce_steadily(topic, 50));
    let (bootstrap, _) = lab.open(&Route::Loopback);
    let tool = of_groups("lag --watch --interval 1s --top 3", &groups);
    let watch = Process::spawn(tool.command(lab, &Route::Loopback, &bootstrap));
    let (started, mut outcome) = (Instant::now(), Outcome::default());
    for _ in 0..READINGS {
        thread::sleep(Duration::from_secs(60) * lab.options.soak_minutes / READINGS);
        let Usage { cpu, resident_bytes, sockets } = Usage::of(watch.id());
        let (elapsed, memory, cpu) = (started.elapsed().as_secs(), size(resident_bytes), time(cpu));
        outcome.notes.push(format!("after {elapsed} s: {memory}, {sockets} sockets, {cpu} of CPU"));
    }
    outcome
}

/// Each sample asks every coordinator in its scope for commits, once.
fn samples(counts: &Counts, shape: Size) -> u32 {
    let coordinators = if shape == Size::One { 1 } else { crate::lab::BROKERS as u32 };
    counts.of(ApiKey::OffsetFetch) as u32 / coordinators
}

/// A program on a pseudo-terminal whose screen nobody looks at.
struct Terminal {
    child: Child,
    keyboard: File,
}

impl Terminal {
    fn run(mut command: Command) -> Self {
        let window = libc::winsize { ws_row: 50, ws_col: 160, ws_xpixel: 0, ws_ypixel: 0 };
        let (mut master, mut slave) = (0, 0);
        // SAFETY: `openpty` gives us two new descriptors, and the hook makes only system calls.
        let (mut screen, device) = unsafe {
            assert_eq!(libc::openpty(&mut master, &mut slave, null_mut(), null(), &window), 0);
            command.pre_exec(move || {
                libc::close(master);
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY, 0);
                Ok(())
            });
            (File::from_raw_fd(master), File::from_raw_fd(slave))
        };
        let end = || device.try_clone().expect("share the terminal");
        command.env("TERM", "xterm-256color").stdin(end()).stdout(end()).stderr(end());
        rig::tether(&mut command);
        let keyboard = screen.try_clone().expect("share the terminal");
        thread::spawn(move || io::copy(&mut screen, &mut io::sink()));
        Self { child: command.spawn().expect("run on a terminal"), keyboard }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).expect("end the program");
    }
}
