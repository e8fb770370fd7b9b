//! The programs that are timed, and the check that they all give the same lag.

use std::cell::Cell;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rig::{Java, Version};
use serde_json::Value;

use crate::lab::{Lab, PASSWORD, Route, USER};
use crate::shape::Lags;

#[derive(Clone, Copy, PartialEq)]
enum Program {
    Laggard,
    Peer,
    Script,
}

pub struct Tool {
    pub name: String,
    program: Program,
    /// Runs take these in turn, so that each reset has something to change.
    lines: Vec<String>,
    turn: Cell<usize>,
    /// How long the cluster is left alone before each run.
    pub rest: Duration,
    expected: Cell<Option<Lags>>,
}

impl Tool {
    /// `line` is split at spaces.
    pub fn laggard(line: &str) -> Self {
        Self::new(&format!("`{line}`"), Program::Laggard, line)
    }

    pub fn peer(line: &str) -> Self {
        Self::new("kadm.Lag", Program::Peer, line)
    }

    pub fn script(line: &str) -> Self {
        Self::new("Kafka's script", Program::Script, line)
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn alternating(self, endings: [&str; 2]) -> Self {
        Self { lines: endings.map(|ending| format!("{} {ending}", self.lines[0])).into(), ..self }
    }

    /// Its first output must hold exactly these lags. laggard's must be JSON.
    pub fn expecting(self, lags: &Lags) -> Self {
        self.expected.set(Some(lags.clone()));
        self
    }

    /// How often it has been started.
    pub fn runs(&self) -> usize {
        self.turn.get()
    }

    pub fn command(&self, lab: &Lab, route: &Route, bootstrap: &str) -> Command {
        let secure = matches!(route, Route::Secure);
        let mut command = match self.program {
            Program::Laggard => lab.isolated(lab.laggard()),
            Program::Peer => lab.isolated(lab.peer()),
            Program::Script => {
                let class = Version::LATEST.consumer_groups_class();
                // The heap and collector that Kafka's own launcher gives its tools.
                let java = Java::stock(Version::LATEST).option("-Xmx256m").option("-XX:+UseG1GC");
                java.command(class, &["--timeout", "600000"])
            }
        };
        command.args([
            if self.program == Program::Peer { "-b" } else { "--bootstrap-server" },
            bootstrap,
        ]);
        if secure && self.program == Program::Peer {
            command.args(["-user", USER, "-password", PASSWORD, "-ca", "certificate.pem"]);
        } else if secure {
            command.args(["--command-config", "secure.properties"]);
        }
        let turn = self.turn.replace(self.turn.get() + 1);
        command.args(self.lines[turn % self.lines.len()].split_whitespace());
        command
    }

    pub fn check(&self, output: &Path) {
        let Some(expected) = self.expected.take() else { return };
        let output = std::fs::read_to_string(output).expect("read a tool's output");
        let found = match self.program {
            Program::Laggard => lags_of_json(&output),
            Program::Peer | Program::Script => lags_of_table(&output),
        };
        let wrong = expected.iter().find(|&(row, lag)| found.get(row) != Some(lag));
        let (name, rows) = (&self.name, found.len());
        assert!(wrong.is_none(), "{name} does not give the lag {wrong:?}");
        assert!(rows == expected.len(), "{name} gives {rows} rows, not {}", expected.len());
    }

    fn new(name: &str, program: Program, line: &str) -> Self {
        let (turn, rest, expected) = Default::default();
        Self { name: name.into(), program, lines: vec![line.into()], turn, rest, expected }
    }
}

fn lags_of_json(output: &str) -> Lags {
    let document: Value = serde_json::from_str(output).expect("JSON");
    let mut lags = Lags::new();
    for group in document["groups"].as_array().into_iter().flatten() {
        for row in group["partitions"].as_array().into_iter().flatten() {
            let name = |value: &Value| value.as_str().expect("a name").to_owned();
            let partition = row["partition"].as_i64().expect("a partition") as i32;
            let key = (name(&group["group"]), name(&row["topic"]), partition);
            lags.extend(row["lag"].as_i64().map(|lag| (key, lag)));
        }
    }
    lags
}

/// The peer prints the columns of Kafka's script.
fn lags_of_table(output: &str) -> Lags {
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [group, topic, partition, _, _, lag, ..] => {
            Some(((group.into(), topic.into(), partition.parse().ok()?), lag.parse().ok()?))
        }
        _ => None,
    };
    output.lines().filter_map(row).collect()
}
