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
use crate::measure::median;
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

/// A `busy` shape moves on after every fourth refresh, as if its groups committed every 8 s.
pub fn top(lab: &Lab, shape: Size, busy: bool) -> Outcome {
    // Its history is full within 200 samples, which matters only on the large shape.
    let filling = if shape == Size::Large { 200 } else { 20 };
    let groups = lab.subject(shape).options();
    let groups = if busy { "--match ^group-" } else { &groups };
    let (tool, lag) = (of_groups("top --interval 250ms", groups), of_groups("lag -o json", groups));
    let (bootstrap, proxy) = lab.open(&Route::Counted);
    let proxy = proxy.expect("through the proxy");
    let mut top = Terminal::run(tool.command(lab, &Route::Counted, &bootstrap));
    let mut runs = Vec::new();
    let mut usage_after = |top: &mut Terminal, refreshes: u32| {
        let (mut seen, mut turns) = (Counts::default(), 0);
        let mut count = || {
            for (api, count) in proxy.take_counts().requests {
                *seen.requests.entry(api).or_default() += count;
            }
            samples(&seen, shape)
        };
        while let before = count()
            && before < refreshes
        {
            if busy {
                lab.advance_shape();
            }
            // In turn with the refreshes, so that a drift in the machine's speed reaches both.
            runs.push(lab.run(&Route::Loopback, &lag));
            turns += 1;
            until("top to refresh", || {
                assert!(top.child.try_wait().expect("poll top").is_none(), "top has exited");
                count() >= (4 * turns).max(before + 1)
            });
        }
        (Usage::of(top.child.id()), count())
    };
    let [first, full, later] = [3, filling, filling / 5].map(|count| usage_after(&mut top, count));
    top.keyboard.write_all(b"p").expect("press a key");
    let paused = usage_after(&mut top, filling);
    let (cpu, of_lag) = ((full.0.cpu - first.0.cpu) / full.1, median(&runs, |run| run.cpu));
    let [first, full, later, paused] =
        [first, full, later, paused].map(|(at, _)| size(at.resident_bytes));
    Outcome::default().note(format!(
        "`top` at 160x50 spends {} of CPU on a refresh, which is {:.2} runs of `lag -o json` at {}. \
         It holds {first} at first, {full} after {filling} refreshes, {later} after a fifth more, \
         and {paused} after {filling} more while paused",
        time(cpu),
        cpu.div_duration_f64(of_lag),
        time(of_lag),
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
