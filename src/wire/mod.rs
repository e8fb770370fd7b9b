//! Our codec for the Kafka protocol: one file per API, and no sockets.

mod codec;
mod error_code;
mod request;
#[cfg(test)]
mod tests;

pub mod api_versions;
pub mod consumer_protocol;
pub mod describe;
pub mod describe_cluster;
pub mod find_coordinator;
pub mod inspect;
pub mod list_groups;
pub mod list_offsets;
pub mod log;
pub mod metadata;
pub mod offset_fetch;
pub mod quota;
pub mod sasl;
pub mod write;

pub use codec::{DecodeError, Decoded, Reader, Writer};
pub use error_code::ErrorCode;
pub use request::{Api, GroupBatch, Request, encode_request, open_reply};
