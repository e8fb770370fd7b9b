//! Runs the binary against a simulated cluster.
