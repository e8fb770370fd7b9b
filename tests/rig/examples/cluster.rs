//! Starts Kafka on loopback to try things by hand: `tests/rig/cluster`.

use std::time::Duration;

use clap::Parser;
use rig::{Cluster, ConsumerSpec, Version};

/// Runs Apache Kafka on loopback until Enter is pressed or stdin ends.
#[derive(Parser)]
struct Options {
    /// The release of Kafka
    #[arg(long, default_value = "4.4")]
    kafka: Version,
    /// How many brokers
    #[arg(long, default_value_t = 1)]
    brokers: i32,
    /// Start no producer and no consumers
    #[arg(long)]
    empty: bool,
    /// A broker property
    #[arg(long, value_name = "KEY=VALUE")]
    property: Vec<String>,
}

fn main() {
    let options = Options::parse();
    let mut builder = Cluster::builder().version(options.kafka).brokers(options.brokers);
    for property in &options.property {
        let (key, value) = property.split_once('=').expect("--property takes KEY=VALUE");
        builder = builder.property(key, value);
    }
    let kafka = builder.start();
    let _workload = (!options.empty).then(|| {
        kafka.create_topic("orders", 6);
        kafka.commit("stopped", &[("orders", 0, 0), ("orders", 1, 0)]);
        let group = |name| ConsumerSpec::new(name, &["orders"]);
        let consumers = [
            kafka.java_consumer(group("healthy")),
            kafka.java_consumer(group("healthy")),
            kafka.java_consumer(group("stuck").stall_at(2, 25)),
            kafka.librdkafka_consumer(group("slow").delay(Duration::from_millis(50))),
        ];
        (kafka.produce_steadily("orders", 60), consumers)
    });
    println!("{}", kafka.bootstrap());
    eprintln!("Kafka {} is ready. Press Enter to stop it.", options.kafka.release());
    std::io::stdin().read_line(&mut String::new()).expect("read stdin");
}
