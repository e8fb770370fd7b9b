//! A simulated cluster in the test's process, and the real binary run against it.
//!
//! ```text
//! let sim = Sim::start(Scenario::new(3).topic(...).group(...));
//! let report = sim.run("lag g -o json").exits(0).json();
//! sim.inject(Trouble::down(2));
//! sim.run("lag --timeout 1s").exits(3).remarks("broker 2");
//! ```

mod document;
mod process;

use std::ops::Deref;
use std::process::Command;

pub use document::{column, group, items};
pub use laggard::demo::{
    ApiKey, Commit, Demo, Effect, Flow, Group, Member, Release, ResponseError, Scenario, Shape,
    Topic, Transaction, Trouble,
};
pub use process::{Args, Home, Output, Running, until};

/// A running cluster, with every method of `Demo`, and a home for the commands run against it.
pub struct Sim {
    demo: Demo,
    pub home: Home,
}

impl Sim {
    pub fn start(scenario: Scenario) -> Self {
        Self { demo: Demo::start(scenario).expect("loopback is usable"), home: Home::new() }
    }

    /// Every broker's address, as `-b` takes them.
    pub fn servers(&self) -> String {
        self.bootstrap().iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
    }

    /// One broker's address. Ids start at 1.
    pub fn server(&self, broker: i32) -> String {
        self.bootstrap()[broker as usize - 1].to_string()
    }

    /// `laggard -b EVERY_BROKER ARGS`. For another bootstrap list, go through `home`.
    pub fn command(&self, args: impl Args) -> Command {
        let mut command = self.home.command(["-b", &self.servers()]);
        command.args(args.words());
        command
    }

    pub fn run(&self, args: impl Args) -> Output {
        self.spawn(args).wait()
    }

    pub fn spawn(&self, args: impl Args) -> Running {
        Running::start(self.command(args))
    }
}

impl Deref for Sim {
    type Target = Demo;

    fn deref(&self) -> &Demo {
        &self.demo
    }
}

/// Runs `check` on every case at once, for cases that spend their time waiting.
pub fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        let check = &check;
        for case in cases {
            scope.spawn(move || check(case));
        }
    });
}
