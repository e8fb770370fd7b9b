//! The requests that change a group.
