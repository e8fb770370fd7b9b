//! Two brokers with JMX exporters, and clients that quotas do and do not slow.

use std::time::Duration;

use rig::{
    Cluster, Consumer, ConsumerHost, ConsumerSpec, Java, Operation, Port, Record, Resource,
    SteadyProducer, Traffic, Version, maven,
};
use tempfile::TempDir;

const EXPORTER: &str = "io.prometheus.jmx:jmx_prometheus_javaagent:1.0.1";
pub const CLIENT_LIMIT: f64 = 200_000.0;
/// The client id of group `java`, which JMX has to quote.
pub const ODD_ID: &str = "billing:1, *eu";
/// The groups that a fetch quota slows. The last has its user's quota.
pub const THROTTLED: [&str; 5] = ["java", "java-small", "rd", "rd-small", "of-alice"];

pub struct Scene {
    _consumers: Vec<Consumer>,
    _producer: SteadyProducer,
    _host: ConsumerHost,
    pub kafka: Cluster,
    broker_metrics: [String; 2],
    /// The page of the Java consumers.
    pub client_metrics: String,
    _ports: [Port; 3],
    _configs: TempDir,
}

fn documented_rules() -> &'static str {
    let page = include_str!("../../../docs/throttling.md");
    page.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0
}

impl Scene {
    pub fn start(version: Version) -> Self {
        let (configs, ports) = (TempDir::new().unwrap(), [(); 3].map(|()| Port::reserve()));
        let agent = |index: usize, rules: &str| {
            let config = configs.path().join(format!("{index}.yaml"));
            std::fs::write(&config, rules).unwrap();
            let (jar, address) = (maven::jar(EXPORTER), ports[index].address());
            format!("-javaagent:{}={address}:{}", jar.display(), config.display())
        };
        // Broker 1 has the exporter's own names. Both filters only keep scrapes cheap.
        let no_rules =
            "includeObjectNames: ['kafka.server:type=Fetch,*', 'kafka.server:type=app-info,*']";
        let of_clients =
            "includeObjectNames: ['kafka.consumer:type=consumer-fetch-manager-metrics,*']";
        let kafka = (Cluster::builder().version(version).brokers(2))
            .users(&["alice", "viewer"])
            .authorizer()
            .jvm_option_for(1, agent(0, no_rules))
            .jvm_option_for(2, agent(1, documented_rules()))
            .start();
        let java = Java::new(Version::LATEST).option(agent(2, of_clients));
        let host = ConsumerHost::start_in(java, &kafka.bootstrap());
        prepare(&kafka);

        let traffic = Traffic::new("imports", 300).record_bytes(1000).set("client.id", "importer");
        let [first, second, clients] =
            ports.each_ref().map(|it| format!("http://{}/metrics", it.address()));
        Self {
            _consumers: consumers(&kafka, &host),
            _producer: kafka.start_traffic(traffic),
            _host: host,
            kafka,
            broker_metrics: [first, second],
            client_metrics: clients,
            _ports: ports,
            _configs: configs,
        }
    }

    pub fn metrics_args(&self) -> [&str; 4] {
        ["--metrics-url", &self.broker_metrics[0], "--metrics-url", &self.broker_metrics[1]]
    }
}

/// Broker 1 leads a few records of topic `t`, and broker 2 five minutes' worth of the limit.
fn prepare(kafka: &Cluster) {
    for user in ["alice", "viewer"] {
        let reads = [Resource::Topic("*"), Resource::Group("*")].map(|it| (Operation::Read, it));
        kafka.allow(user, &reads);
    }
    let on_client = |id, key, limit| kafka.set_quota(&[("client-id", Some(id))], key, Some(limit));
    for id in [ODD_ID, "java-small", "rd", "rd-small", "slow"] {
        on_client(id, "consumer_byte_rate", CLIENT_LIMIT);
    }
    on_client("importer", "producer_byte_rate", 100_000.0);

    kafka.set_quota(&[("user", Some("alice"))], "consumer_byte_rate", Some(150_000.0));

    kafka.create_topic_on("t", &[&[1], &[2]]);
    kafka.create_topic_on("imports", &[&[2]]);
    kafka.create_topic_on("quiet", &[&[2]]);
    kafka.produce("t", 0, 10);
    kafka.produce("quiet", 0, 10);
    let batch = vec![Record::sized(1000); 64];
    (0..1000).for_each(|_| _ = kafka.produce_records("t", 1, &batch));
}

fn consumers(kafka: &Cluster, host: &ConsumerHost) -> Vec<Consumer> {
    let spec = |group| ConsumerSpec::new(group, &["t"]).client_id(group);
    let small = |group| spec(group).set("max.partition.fetch.bytes", 16_384);
    let login = "org.apache.kafka.common.security.plain.PlainLoginModule required \
                 username=\"alice\" password=\"alice-secret\";";
    let of_alice = spec("of-alice")
        .set("bootstrap.servers", kafka.bootstrap_of("USERS"))
        .set("security.protocol", "SASL_PLAINTEXT")
        .set("sasl.mechanism", "PLAIN")
        .set("sasl.jaas.config", login);
    let by_default = |group| spec(group).set("auto.commit.interval.ms", 5000);
    let consumers = vec![
        host.consumer(by_default("java").client_id(ODD_ID)),
        host.consumer(by_default("twin")),
        host.consumer(small("java-small")),
        host.consumer(of_alice),
        // A quarter of its limit.
        host.consumer(small("slow").delay(Duration::from_millis(20))),
        host.consumer(ConsumerSpec::new("chatty", &["quiet"]).client_id("chatty")),
        kafka.librdkafka_consumer(spec("rd")),
        kafka.librdkafka_consumer(small("rd-small")),
    ];
    consumers.iter().for_each(|consumer| consumer.wait_for_records(1));
    // Set any earlier, it would keep the consumer from ever starting.
    kafka.set_quota(&[("client-id", Some("chatty"))], "request_percentage", Some(0.01));
    consumers
}
