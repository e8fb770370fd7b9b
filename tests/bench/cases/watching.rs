//! Commands that sample again and again.

use std::fs::File;
use std::io;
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

/// The watch prints one line, so its CPU is that of the samples.
pub fn analysis(lab: &Lab) -> Outcome {
    let groups = lab.subject(Size::Large).options();
    let lines = [
        "lag --watch --top 1 --count 9 --interval 1s",
        "diagnose --for 8s --interval 1s",
        "check --max-lag 1000 --for 8s --interval 1s",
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
    const REFRESHES: u32 = 10;
    let groups = lab.subject(shape).options();
    let tool = of_groups("top --interval 1s", &groups);
    let (bootstrap, proxy) = lab.open(&Route::Counted);
    let mut top = Terminal::run(tool.command(lab, &Route::Counted, &bootstrap));
    let mut usage_after = |wanted: u32| {
        let mut seen = 0;
        let mut total = Counts::default();
        until("top to refresh", || {
            assert!(top.0.try_wait().expect("poll top").is_none(), "top has exited");
            for (api, count) in proxy.expect("through the proxy").take_counts().requests {
                *total.requests.entry(api).or_default() += count;
            }
            seen = samples(&total, shape);
            seen >= wanted
        });
        (Usage::of(top.0.id()), seen)
    };
    let ((early, _), (late, refreshes)) = (usage_after(3), usage_after(REFRESHES));
    drop(top);
    lab.compare(&Route::Loopback, &[of_groups("lag -o json", &groups)]).note(format!(
        "`top` at 160x50 spends {} of CPU on a refresh, and holds {}, then {} after {refreshes} more",
        time((late.cpu - early.cpu) / refreshes),
        size(early.resident_bytes),
        size(late.resident_bytes),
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
struct Terminal(Child);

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
        thread::spawn(move || io::copy(&mut screen, &mut io::sink()));
        Self(command.spawn().expect("run on a terminal"))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).expect("end the program");
    }
}
