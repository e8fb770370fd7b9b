//! `laggard top`.
