//! SaslHandshake and SaslAuthenticate.
