//! The files that a broker starts from: its properties and its formatted storage.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Cluster;
use super::builder::Advertised;
use crate::{Java, Process, Version, cache};

/// Small, and quick to rebalance, yet slow to give up on a peer when the machine is busy.
const DEFAULTS: &str = "\
inter.broker.listener.name=PLAINTEXT
offsets.topic.num.partitions=3
transaction.state.log.num.partitions=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.num.partitions=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=500
group.max.session.timeout.ms=7200000
group.consumer.heartbeat.interval.ms=500
group.consumer.min.heartbeat.interval.ms=500
group.share.heartbeat.interval.ms=500
group.share.min.heartbeat.interval.ms=500
group.streams.heartbeat.interval.ms=500
group.streams.min.heartbeat.interval.ms=500
group.streams.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=4194304
log.index.size.max.bytes=65536
log.retention.ms=-1
num.network.threads=2
num.io.threads=4
background.threads=2
initial.broker.registration.timeout.ms=180000
zookeeper.connection.timeout.ms=180000";

impl Cluster {
    pub(super) fn properties_file(&self, id: i32) -> PathBuf {
        self.directory().join(format!("broker-{id}.properties"))
    }

    pub fn log_directory(&self, id: i32) -> PathBuf {
        self.directory().join(format!("broker-{id}"))
    }

    pub(super) fn write_properties(&self, id: i32) {
        let settings = &self.settings;
        let mut properties: BTreeMap<String, String> = DEFAULTS
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        let mut set = |key: &str, value: &dyn ToString| {
            properties.insert(key.into(), value.to_string());
        };
        set("log.dirs", &self.log_directory(id).display());
        for topic in ["offsets.topic", "transaction.state.log", "share.coordinator.state.topic"] {
            set(&format!("{topic}.replication.factor"), &settings.brokers.min(3));
        }
        set("default.replication.factor", &settings.brokers.min(3));
        set("controlled.shutdown.enable", &(settings.brokers > 1));
        if settings.brokers == 1 {
            // A starved lone broker must not be fenced by its own controller.
            set("broker.session.timeout.ms", &60_000);
        }

        let (mut bound, mut advertised, mut protocols) = (Vec::new(), Vec::new(), Vec::new());
        for listener in &settings.listeners {
            let name = &listener.name;
            let port = self.port(name, id);
            let address = match &listener.advertised {
                Advertised::Host(host) => format!("{host}:{port}"),
                Advertised::Addresses(addresses) => addresses[id as usize - 1].clone(),
                Advertised::Proxy => self.proxy_of(name).address(id),
            };
            bound.push(format!("{name}://127.0.0.1:{port}"));
            advertised.push(format!("{name}://{address}"));
            protocols.push(format!("{name}:{}", listener.protocol));
            listener.properties.iter().for_each(|(key, value)| set(key, value));
        }

        let quorum = self.quorum_port.address();
        let authorizer = if settings.version == Version::V2_8 {
            set("broker.id", &id);
            set("zookeeper.connect", &quorum);
            "kafka.security.authorizer.AclAuthorizer"
        } else {
            set("node.id", &id);
            set("process.roles", if id == 1 { &"broker,controller" } else { &"broker" });
            set("controller.quorum.voters", &format!("1@{quorum}"));
            set("controller.listener.names", &"CONTROLLER");
            protocols.push("CONTROLLER:PLAINTEXT".into());
            if id == 1 {
                bound.push(format!("CONTROLLER://{quorum}"));
            }
            "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
        };
        set("listeners", &bound.join(","));
        set("advertised.listeners", &advertised.join(","));
        set("listener.security.protocol.map", &protocols.join(","));
        if settings.authorizer {
            set("authorizer.class.name", &authorizer);
            set("super.users", &"User:ANONYMOUS");
        }
        properties.extend(settings.properties.clone());

        let line = |(key, value): (&String, &String)| {
            let value = value.replace("{id}", &id.to_string());
            format!("{key}={}\n", value.replace('\\', "\\\\").replace('\n', "\\n"))
        };
        let text: String = properties.iter().map(line).collect();
        fs::write(self.properties_file(id), text).expect("write broker properties");
    }

    /// Formatting costs a JVM, so its result is cached and given this cluster's identity.
    pub(super) fn format_storage(&self) {
        let version = self.settings.version;
        let extra: Vec<_> = self.settings.format_args.iter().map(String::as_str).collect();
        let cluster_id: String = std::iter::repeat_with(fastrand::alphanumeric).take(21).collect();
        // The last character of a base64 UUID has four bits of padding.
        let cluster_id = cluster_id + "A";
        let inputs = [&[version.release()], &extra[..]].concat();
        let formatted = cache::entry("storage", &inputs, |entry| {
            let properties = self.properties_file(1);
            let args = ["format", "-t", &cluster_id, "-c", properties.to_str().expect("UTF-8")];
            let args = [&args[..], &extra].concat();
            Java::new(version).run("kafka.tools.StorageTool", &args).expect_code(0);
            copy_tree(&self.log_directory(1), entry);
        });
        copy_tree(&formatted, &self.log_directory(1));
        for id in self.broker_ids() {
            let directory = self.log_directory(id);
            fs::create_dir_all(&directory).expect("create a log directory");
            let identity = format!("version=1\ncluster.id={cluster_id}\nnode.id={id}\n");
            fs::write(directory.join("meta.properties"), identity).expect("write meta.properties");
        }
    }

    pub(super) fn start_zookeeper(&self) -> Process {
        let settings = format!(
            "dataDir={}\nclientPort={}\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\nforceSync=no\n",
            self.directory().join("zookeeper").display(),
            self.quorum_port.number()
        );
        let file = self.write_file("zookeeper.properties", &settings);
        Java::new(self.settings.version)
            .spawn("org.apache.zookeeper.server.ZooKeeperServerMain", &[&file])
    }
}

fn copy_tree(from: &Path, to: &Path) {
    let mut copy = Command::new("cp");
    copy.arg("-R").arg(from.join(".")).arg(to);
    Process::spawn(copy).finish().expect_code(0);
}
