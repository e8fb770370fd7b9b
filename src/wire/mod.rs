//! Our codec for the Kafka protocol: one file per API, and no sockets.

mod codec;
mod error_code;
mod request;

pub mod inspect;
pub mod log;
pub mod quota;
pub mod sasl;
pub mod write;

pub use codec::{DecodeError, Decoded, Reader, Writer};
pub use error_code::ErrorCode;
pub use request::{Api, Request, encode_request, open_reply};
