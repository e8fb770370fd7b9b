//! Apache Kafka brokers on loopback, and ways to break them.

mod builder;
mod setup;

use std::collections::BTreeMap;
use std::fs;
use std::net::TcpStream;
use std::ops::{Deref, RangeInclusive};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock};

use tempfile::TempDir;

use self::builder::{Advertised, Jvm};
pub use self::builder::{Builder, Listener};
use crate::{
    Client, Consumer, ConsumerHost, ConsumerSpec, Finished, Java, Port, Process, Proxy, Version,
    cache, eventually, until,
};

/// A running cluster. It dereferences to a [`Client`] with every right.
pub struct Cluster {
    // Fields drop in order: processes first, then the ports and files that they use.
    consumers: OnceLock<ConsumerHost>,
    brokers: Mutex<BTreeMap<i32, Process>>,
    zookeeper: Option<Process>,
    proxies: BTreeMap<String, Proxy>,
    ports: BTreeMap<String, Vec<Port>>,
    /// The controller's, or ZooKeeper's.
    quorum_port: Port,
    client: Client,
    settings: Builder,
    directory: TempDir,
}

impl Cluster {
    /// One broker of the newest release.
    pub fn start() -> Self {
        Self::builder().start()
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    pub fn version(&self) -> Version {
        self.settings.version
    }

    pub fn broker_ids(&self) -> RangeInclusive<i32> {
        1..=self.settings.brokers
    }

    /// Every broker's address on `listener`, joined by commas; its proxy's if it has one.
    pub fn bootstrap_of(&self, listener: &str) -> String {
        if let Some(proxy) = self.proxies.get(listener) {
            return proxy.bootstrap();
        }
        self.ports[listener].iter().map(Port::address).collect::<Vec<_>>().join(",")
    }

    /// The port that `broker` really listens on.
    pub fn port(&self, listener: &str, broker: i32) -> u16 {
        self.ports[listener][broker as usize - 1].number()
    }

    /// The proxy of [`Builder::proxied`].
    pub fn proxy(&self) -> &Proxy {
        self.proxy_of("PROXIED")
    }

    pub fn proxy_of(&self, listener: &str) -> &Proxy {
        self.proxies.get(listener).unwrap_or_else(|| panic!("{listener} is not a proxied listener"))
    }

    /// The path of a `client.properties` for one of [`Builder::users`].
    pub fn user_properties(&self, user: &str) -> String {
        let properties = format!(
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n\
             sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
             username=\"{user}\" password=\"{user}-secret\";\n"
        );
        self.write_file(&format!("{user}.properties"), &properties)
    }

    /// Scratch space, removed with the cluster.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Writes a scratch file and returns its path.
    pub fn write_file(&self, name: &str, text: &str) -> String {
        let path = self.directory().join(name);
        fs::write(&path, text).expect("write a scratch file");
        path.display().to_string()
    }

    /// A JVM with this release's classes.
    pub fn java(&self) -> Java {
        Java::new(self.version())
    }

    /// Runs one of Kafka's tools, with `--bootstrap-server` filled in.
    #[track_caller]
    pub fn tool(&self, class: &str, args: &[&str]) -> Finished {
        self.java().run(class, &[&["--bootstrap-server", &self.bootstrap()], args].concat())
    }

    /// Runs `kafka-consumer-groups.sh`.
    #[track_caller]
    pub fn consumer_groups(&self, args: &[&str]) -> Finished {
        let patient = ["--timeout", "120000"];
        self.tool(self.version().consumer_groups_class(), &[args, &patient].concat())
    }

    /// Starts a Java consumer in the JVM that all of this cluster's share.
    pub fn java_consumer(&self, spec: ConsumerSpec) -> Consumer {
        self.consumers.get_or_init(|| ConsumerHost::start(&self.bootstrap())).consumer(spec)
    }

    /// Shuts a broker down in good order, and waits until it is gone.
    pub fn stop(&self, id: i32) {
        let mut broker = self.running().remove(&id).expect("a running broker");
        broker.thaw();
        broker.terminate();
        broker.finish();
    }

    pub fn kill(&self, id: i32) {
        self.running().remove(&id).expect("a running broker").kill();
    }

    /// The broker keeps accepting connections and answers nothing.
    pub fn freeze(&self, id: i32) {
        self.running().get_mut(&id).expect("a running broker").freeze();
    }

    pub fn thaw(&self, id: i32) {
        self.running().get_mut(&id).expect("a running broker").thaw();
    }

    /// Starts a broker again, after stopping it if it runs, and waits until it serves.
    pub fn restart(&self, id: i32) {
        if self.running().contains_key(&id) {
            self.stop(id);
        }
        self.spawn_broker(id);
        self.wait_for_broker(id, 1);
    }

    /// What a running broker has logged at level WARN and above.
    pub fn broker_log(&self, id: i32) -> String {
        self.running()[&id].stderr()
    }

    fn launch(settings: Builder) -> Self {
        if settings.jvm == Jvm::Cheap {
            record_class_archive(settings.version);
        }
        let mut ports = BTreeMap::new();
        let mut proxies = BTreeMap::new();
        for listener in &settings.listeners {
            let own: Vec<_> = (0..settings.brokers).map(|_| Port::reserve()).collect();
            if matches!(listener.advertised, Advertised::Proxy) {
                let targets = own.iter().map(Port::address).collect();
                let proxy = Proxy::start(targets, listener.protocol.ends_with("SSL"));
                proxies.insert(listener.name.clone(), proxy);
            }
            ports.insert(listener.name.clone(), own);
        }
        let mut cluster = Self {
            consumers: OnceLock::new(),
            brokers: Mutex::default(),
            zookeeper: None,
            proxies,
            client: Client::new(ports["PLAINTEXT"].iter().map(Port::address).collect()),
            ports,
            quorum_port: Port::reserve(),
            settings,
            directory: TempDir::with_prefix("laggard-rig-").expect("create a scratch directory"),
        };
        cluster.broker_ids().for_each(|id| cluster.write_properties(id));
        if cluster.version() == Version::V2_8 {
            cluster.zookeeper = Some(cluster.start_zookeeper());
            eventually("ZooKeeper", || TcpStream::connect(cluster.quorum_port.address()));
        } else {
            cluster.format_storage();
        }
        cluster.broker_ids().for_each(|id| cluster.spawn_broker(id));
        cluster.broker_ids().for_each(|id| cluster.wait_for_broker(id, cluster.settings.brokers));
        if cluster.settings.offsets_topic {
            // Consecutive names hash to consecutive partitions, so these reach every coordinator.
            for group in ["a", "b", "c"] {
                cluster.commits(group);
            }
        }
        cluster
    }

    fn spawn_broker(&self, id: i32) {
        let mut java = match self.settings.jvm {
            Jvm::Cheap => self.java(),
            Jvm::Stock => Java::stock(self.version()),
            Jvm::Recording => Java::quick(self.version()),
        };
        for (only, option) in &self.settings.jvm_options {
            if only.is_none_or(|only| only == id) {
                java = java.option(option.replace("{id}", &id.to_string()));
            }
        }
        let mut command = java.scratch(self.directory()).command("kafka.Kafka", &[]);
        command.arg(self.properties_file(id)).current_dir(self.directory());
        self.running().insert(id, Process::spawn(command));
    }

    /// Waits until the broker lists itself, among at least `peers` brokers.
    fn wait_for_broker(&self, id: i32, peers: i32) {
        until(&format!("broker {id} to serve"), || {
            let alive = self.running().get_mut(&id).is_some_and(Process::is_running);
            assert!(alive, "broker {id} exited:\n{}", self.broker_log(id));
            self.brokers_known_to(id)
                .is_ok_and(|known| known.contains(&id) && known.len() >= peers as usize)
        });
    }

    fn running(&self) -> MutexGuard<'_, BTreeMap<i32, Process>> {
        self.brokers.lock().unwrap()
    }
}

impl Deref for Cluster {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// Runs a first broker to record the classes that it loads: later JVMs map them ready parsed.
fn record_class_archive(version: Version) {
    if version.class_archive().exists() {
        return;
    }
    cache::entry("archived", &[version.release()], |entry| {
        let draft = entry.join("classes.jsa");
        let mut settings = Builder::default()
            .version(version)
            .jvm_option(format!("-XX:ArchiveClassesAtExit={}", draft.display()));
        settings.jvm = Jvm::Recording;
        let cluster = settings.start();
        cluster.create_topic("warm", 1);
        cluster.produce("warm", 0, 1);
        cluster.commit("warm", &[("warm", 0, 1)]);
        cluster.join(crate::Join::consumer("warm", &[("warm", &[0])])).leave();
        cluster.stop(1);
        // A JVM that cannot write the archive only starts more slowly.
        if draft.exists() {
            fs::rename(draft, version.class_archive()).expect("publish the class archive");
        }
    });
}
