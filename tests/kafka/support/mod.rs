//! Runs the binary against a real cluster.
