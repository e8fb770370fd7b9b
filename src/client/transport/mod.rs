//! From an address to an authenticated byte stream.
