//! Requests for settings and producers.
