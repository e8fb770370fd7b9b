//! Flags, properties and contexts, resolved once.
