//! What a running process has used so far, from Linux's `/proc`.

use std::fs;
use std::time::Duration;

pub struct Usage {
    pub cpu: Duration,
    pub resident_bytes: u64,
    pub sockets: usize,
}

impl Usage {
    pub fn of(id: u32) -> Self {
        let entries = |name: &str| {
            fs::read_dir(format!("/proc/{id}/{name}")).expect("the process still runs").flatten()
        };
        let first_number = |text: String| text.split(' ').next()?.parse::<u64>().ok();
        let nanoseconds = entries("task").filter_map(|task| {
            first_number(fs::read_to_string(task.path().join("schedstat")).ok()?)
        });
        let resident = proc_field(&format!("/proc/{id}/status"), "VmRSS").and_then(first_number);
        let targets = entries("fd").filter_map(|fd| fs::read_link(fd.path()).ok());
        Self {
            cpu: Duration::from_nanos(nanoseconds.sum()),
            resident_bytes: resident.expect("the process still runs") * 1024,
            sockets: targets
                .filter(|target| target.to_string_lossy().starts_with("socket:"))
                .count(),
        }
    }
}

/// The value of the first `name: value` line.
pub fn proc_field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let line = text.lines().find(|line| line.starts_with(name))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}
