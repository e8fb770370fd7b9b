//! Loopback ports that stay ours while a server starts or restarts.

use std::fs::{self, File};
use std::net::TcpListener;

use crate::cache;

/// A free port, reserved against other test processes by a file lock until it is dropped.
#[derive(Debug)]
pub struct Port {
    number: u16,
    _lock: File,
}

impl Port {
    pub fn reserve() -> Self {
        let locks = cache::root().join("ports");
        fs::create_dir_all(&locks).expect("create the directory of port locks");
        // Below the ephemeral range, so no outgoing connection takes the port meanwhile.
        let candidates = std::iter::repeat_with(|| fastrand::u16(21_000..24_000));
        for number in candidates.take(1000) {
            let lock = File::create(locks.join(number.to_string())).expect("create a port lock");
            if lock.try_lock().is_ok() && TcpListener::bind(("127.0.0.1", number)).is_ok() {
                return Self { number, _lock: lock };
            }
        }
        panic!("no free loopback port");
    }

    pub fn number(&self) -> u16 {
        self.number
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.number)
    }
}
