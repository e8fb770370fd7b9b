//! Real Kafka clusters and workloads for laggard's tests and benchmark.
//!
//! The rig shares no code with laggard, so it cannot share its mistakes. Its helpers retry
//! passing errors and panic on lasting ones. Everything stops when it is dropped.
//!
//! ```no_run
//! use rig::{Cluster, ConsumerSpec};
//!
//! let kafka = Cluster::start();
//! kafka.create_topic("orders", 3);
//! kafka.produce("orders", 0, 100);
//! kafka.commit("idle", &[("orders", 0, 40)]);
//! let consumer = kafka.java_consumer(ConsumerSpec::new("live", &["orders"]));
//! assert_eq!(consumer.first_offset("orders", 0), 0);
//! ```

pub mod cache;
mod client;
mod cluster;
mod consumer;
mod java;
pub mod maven;
mod port;
mod process;
mod producer;
mod proxy;
mod wait;

pub use client::{
    Acl, Client, Join, Member, Operation, Record, Resource, assignment, now_ms, subscription,
};
pub use cluster::{Builder, Cluster, Listener};
pub use consumer::{Assignment, Consumer, ConsumerHost, ConsumerSpec};
pub use java::{Java, Version};
pub use kafka_protocol::{self, messages::ApiKey};
pub use port::Port;
pub use process::{Finished, Process, isolated, tether};
pub use producer::{Producer, SteadyProducer, Traffic};
pub use proxy::{Action, Counts, Proxy, Seen};
pub use wait::{PATIENCE, eventually, eventually_within, until};
