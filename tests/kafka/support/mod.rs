//! Runs the real binary against a cluster of the rig, as a user with nothing configured would.

use std::path::Path;
use std::process::Command;

use rig::{Cluster, Finished, Process};
use serde_json::Value;
use tempfile::TempDir;

/// The binary, with a home of its own that lasts as long as this value.
pub struct Laggard {
    home: TempDir,
    leading_args: Vec<String>,
    variables: Vec<(String, String)>,
}

impl Laggard {
    /// Connects to every broker's plaintext listener, with every right.
    pub fn new(kafka: &Cluster) -> Self {
        Self::at(&kafka.bootstrap())
    }

    /// Logs in as one of `Builder::users`.
    pub fn as_user(kafka: &Cluster, user: &str) -> Self {
        Self::at(&kafka.bootstrap_of("USERS"))
            .args(&["--command-config", &kafka.user_properties(user)])
    }

    pub fn at(bootstrap: &str) -> Self {
        Self::unconnected().args(&["--bootstrap-server", bootstrap])
    }

    pub fn unconnected() -> Self {
        let home = TempDir::with_prefix("laggard-home-").expect("create a home");
        Self { home, leading_args: Vec::new(), variables: Vec::new() }
    }

    /// Adds arguments that go before those of every run.
    pub fn args(mut self, args: &[&str]) -> Self {
        self.leading_args.extend(args.iter().map(|arg| arg.to_string()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// `$HOME`, and the working directory of every run.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// No `LAGGARD_*`, XDG or cloud variable leaks in.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = rig::isolated(env!("CARGO_BIN_EXE_laggard"), self.home());
        command.envs(self.variables.iter().cloned());
        command.args(&self.leading_args).args(args);
        command
    }

    /// Starts it in the background.
    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(self.command(args))
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        self.spawn(args).finish()
    }

    /// Runs with `-o json`, whatever the exit code.
    #[track_caller]
    pub fn run_json(&self, args: &[&str]) -> Finished {
        self.run(&[args, &["-o", "json"]].concat())
    }

    /// The document of a run that must exit 0.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run_json(args).expect_code(0).json()
    }

    /// Runs again and again until it prints a document that is `wanted`.
    #[track_caller]
    pub fn json_until(&self, args: &[&str], wanted: impl Fn(&Value) -> bool) -> Value {
        rig::eventually(&format!("the wanted answer to {args:?}"), || {
            let run = self.run_json(args);
            serde_json::from_str(&run.stdout).ok().filter(&wanted).ok_or(run)
        })
    }
}

/// The elements of a JSON array.
#[track_caller]
pub fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap_or_else(|| panic!("not an array: {array:#}"))
}

/// One of a document's `groups`.
#[track_caller]
pub fn group<'a>(document: &'a Value, name: &str) -> &'a Value {
    let found = items(&document["groups"]).iter().find(|group| group["group"] == name);
    found.unwrap_or_else(|| panic!("no group {name:?} in {document:#}"))
}

/// One of a group's `partitions`.
#[track_caller]
pub fn partition<'a>(group: &'a Value, topic: &str, partition: i32) -> &'a Value {
    let mut rows = items(&group["partitions"]).iter();
    let found = rows.find(|row| row["topic"] == topic && row["partition"] == partition);
    found.unwrap_or_else(|| panic!("no partition {topic}:{partition} in {group:#}"))
}
