//! Plans, the journal and the one write path.
