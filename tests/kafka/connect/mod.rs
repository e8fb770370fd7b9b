//! TLS, SASL, tunnels and ACLs against real listeners.

mod logins;
mod oauth;
mod permissions;
mod stores;

use std::path::PathBuf;
use std::process::Command;

use rig::{Cluster, Finished, Listener, Process};

use crate::support::{Laggard, group};

const STORE_PASSWORD: &str = "st0re-Pw7";
const KEY_PASSWORD: &str = "k3y-Pw8";
/// Every secret of these tests has this in it.
const SECRET_MARK: &str = "-Pw";

/// The directory that `make-stores.sh` fills.
fn stores() -> PathBuf {
    let script = include_str!("make-stores.sh");
    rig::cache::entry("stores", &[script], |directory| {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(directory);
        Process::spawn(shell).finish().expect_code(0);
    })
}

fn tls_listener(name: &str, protocol: &str, certificate: &str) -> Listener {
    Listener::new(name, protocol)
        .property("ssl.keystore.type", "PKCS12")
        .property("ssl.keystore.location", stores().join(format!("{certificate}.p12")).display())
        .property("ssl.keystore.password", STORE_PASSWORD)
}

/// A cluster where group `g` is 7 behind, reached with one properties file after another.
struct Trial {
    kafka: Cluster,
}

impl Trial {
    fn new(kafka: Cluster) -> Self {
        kafka.create_topic("t", 1);
        kafka.produce("t", 0, 10);
        kafka.commit("g", &[("t", 0, 3)]);
        Self { kafka }
    }

    /// `@/` stands for the directory of stores.
    fn file(&self, properties: &str) -> String {
        let stores = format!("{}/", stores().display());
        self.kafka.write_file("client.properties", &properties.replace("@/", &stores))
    }

    fn laggard(&self, listener: &str, properties: &str) -> Laggard {
        let options = ["--command-config", &self.file(properties), "--timeout", "60s", "--verbose"];
        Laggard::at(&self.kafka.bootstrap_of(listener)).args(&options)
    }

    #[track_caller]
    fn connects(&self, listener: &str, properties: &str) {
        assert_lag(&self.laggard(listener, properties));
    }

    /// So does librdkafka, from the same file.
    #[track_caller]
    fn both_connect(&self, listener: &str, properties: &str) {
        self.connects(listener, properties);
        discreet(self.laggard(listener, properties).run(&["cross-check", "g"])).expect_code(0);
    }

    #[track_caller]
    fn kafkas_script_connects(&self, listener: &str, properties: &str) {
        let (servers, file) = (self.kafka.bootstrap_of(listener), self.file(properties));
        let args = [
            "--bootstrap-server",
            &servers,
            "--command-config",
            &file,
            "--list",
            "--timeout",
            "120000",
        ];
        let listed = self.kafka.java().run(self.kafka.version().consumer_groups_class(), &args);
        assert_eq!(listed.stdout.trim(), "g", "{properties}\n{listed:?}");
    }

    #[track_caller]
    fn fails(&self, listener: &str, properties: &str, code: i32, words: &[&str]) {
        let run = discreet(self.laggard(listener, properties).run(&["lag", "g"])).expect_code(code);
        let message =
            run.stderr.lines().find(|line| line.starts_with("laggard: ")).unwrap_or_default();
        assert!(words.iter().all(|word| message.contains(word)), "expected {words:?} in {run:#?}");
    }
}

#[track_caller]
fn assert_lag(laggard: &Laggard) {
    let report = discreet(laggard.run_json(&["lag", "g"])).expect_code(0).json();
    assert_eq!(group(&report, "g")["lag"], 7);
}

#[track_caller]
fn discreet(run: Finished) -> Finished {
    assert!(
        !format!("{}{}", run.stdout, run.stderr).contains(SECRET_MARK),
        "a secret leaked: {run:#?}"
    );
    run
}
