//! Real Kafka clusters and workloads on loopback.
