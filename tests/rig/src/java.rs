//! Kafka's releases, and JVMs that run their classes or a test's own Java source.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Finished, Process, cache, maven};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Version {
    /// With ZooKeeper.
    #[value(name = "2.8")]
    V2_8,
    #[value(name = "3.9")]
    V3_9,
    #[value(name = "4.4")]
    V4_4,
}

impl Version {
    pub const LATEST: Self = Self::V4_4;
    pub const ALL: [Self; 3] = [Self::V4_4, Self::V3_9, Self::V2_8];

    pub fn release(self) -> &'static str {
        match self {
            Self::V2_8 => "2.8.2",
            Self::V3_9 => "3.9.1",
            Self::V4_4 => "4.4.0",
        }
    }

    /// The class behind `kafka-consumer-groups.sh`.
    pub fn consumer_groups_class(self) -> &'static str {
        match self {
            Self::V2_8 => "kafka.admin.ConsumerGroupCommand",
            _ => "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
        }
    }

    pub fn jars(self) -> Vec<PathBuf> {
        let mut names = vec!["kafka_2.13", "kafka-tools"];
        if self == Self::LATEST {
            names.push("kafka-streams");
        }
        let mut artifacts: Vec<_> = names
            .iter()
            .map(|name| format!("org.apache.kafka:{name}:{}", self.release()))
            .collect();
        artifacts.push("org.slf4j:slf4j-simple:1.7.36".into());
        maven::jars(&artifacts.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Where this release's class-data archive is, once a first cluster has made it.
    pub(crate) fn class_archive(self) -> PathBuf {
        cache::root().join(format!("classes-{}.jsa", self.release()))
    }
}

/// How to start a JVM with one release of Kafka on its class path.
#[derive(Clone)]
pub struct Java {
    class_path: Vec<PathBuf>,
    options: Vec<String>,
}

impl Java {
    /// A JVM that starts cheaply, at the price of peak speed.
    pub fn new(version: Version) -> Self {
        let java = Self::quick(version);
        let archive = version.class_archive();
        if archive.exists() {
            java.option(format!("-XX:SharedArchiveFile={}", archive.display()))
        } else {
            java
        }
    }

    pub(crate) fn quick(version: Version) -> Self {
        Self::stock(version)
            .option("-XX:TieredStopAtLevel=1")
            .option("-XX:+UseSerialGC")
            .option("-XX:-UsePerfData")
            .option("-Xms128m")
            // The JVM's own warnings would go to stdout.
            .option("-Xlog:disable")
    }

    /// A JVM with default compilers and collector, for benchmarks.
    pub fn stock(version: Version) -> Self {
        let options = ["-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"];
        Self { class_path: version.jars(), options: options.map(String::from).into() }
    }

    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Where it unpacks native libraries and keeps state, which a killed JVM does not clean up.
    pub(crate) fn scratch(self, directory: &Path) -> Self {
        self.option(format!("-Djava.io.tmpdir={}", directory.display()))
    }

    pub fn jars(mut self, jars: impl IntoIterator<Item = PathBuf>) -> Self {
        self.class_path.extend(jars);
        self
    }

    /// Compiles `source`, the text of `class`.java, onto the class path.
    pub fn compile(mut self, class: &str, source: &str) -> Self {
        let class_path = self.joined_class_path();
        self.class_path.push(cache::entry(class, &[source, &class_path], |classes| {
            let file = classes.join(format!("{class}.java"));
            fs::write(&file, source).expect("write Java source");
            Process::spawn(javac(&class_path, classes, &file)).finish().expect_code(0);
        }));
        self
    }

    pub fn command(&self, class: &str, args: &[&str]) -> Command {
        let mut command = Command::new("java");
        command.args(&self.options).arg("-cp").arg(self.joined_class_path()).arg(class).args(args);
        command
    }

    pub fn spawn(&self, class: &str, args: &[&str]) -> Process {
        Process::spawn(self.command(class, args))
    }

    #[track_caller]
    pub fn run(&self, class: &str, args: &[&str]) -> Finished {
        self.spawn(class, args).finish()
    }

    fn joined_class_path(&self) -> String {
        let joined = std::env::join_paths(&self.class_path).expect("no colon in the cache's path");
        joined.into_string().expect("a UTF-8 cache path")
    }
}

fn javac(class_path: &str, classes: &Path, file: &Path) -> Command {
    let mut javac = Command::new("javac");
    javac.args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none"]);
    javac.args(["--release", "25", "-cp", class_path, "-d"]).arg(classes).arg(file);
    javac
}
