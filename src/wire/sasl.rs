//! SaslHandshake and SaslAuthenticate. They come before ApiVersions, so each has one version:
//! the one that every broker from 2.2 on speaks.

use super::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct SaslHandshake<'a> {
    pub mechanism: &'a str,
}

pub struct HandshakeReply<'a> {
    pub error: ErrorCode,
    pub mechanisms: Vec<&'a str>,
}

pub struct SaslAuthenticate<'a> {
    pub message: &'a [u8],
}

pub struct AuthenticateReply<'a> {
    pub error: ErrorCode,
    pub error_message: &'a str,
    pub message: &'a [u8],
    /// Zero is unlimited (KIP-368).
    pub session_lifetime_ms: i64,
}

impl Request for SaslHandshake<'_> {
    const API: Api =
        Api { key: 17, name: "SaslHandshake", versions: 1..=1, flexible_from: i16::MAX };
    const THROTTLE_LEADS: bool = false;
    type Reply<'a> = HandshakeReply<'a>;

    fn encode(&self, w: &mut Writer) {
        w.string(self.mechanism);
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<HandshakeReply<'a>> {
        Ok(HandshakeReply { error: r.error_code()?, mechanisms: r.list(Reader::string)? })
    }
}

impl Request for SaslAuthenticate<'_> {
    const API: Api = Api { key: 36, name: "SaslAuthenticate", versions: 1..=1, flexible_from: 2 };
    const THROTTLE_LEADS: bool = false;
    type Reply<'a> = AuthenticateReply<'a>;

    fn encode(&self, w: &mut Writer) {
        w.bytes(self.message);
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<AuthenticateReply<'a>> {
        Ok(AuthenticateReply {
            error: r.error_code()?,
            error_message: r.string()?,
            message: r.bytes()?,
            session_lifetime_ms: r.i64()?,
        })
    }
}
