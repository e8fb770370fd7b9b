//! A broker's SCRAM challenge, a token endpoint's reply, and key stores.
#![no_main]

use laggard::client::transport::{Scram, Token};
use laggard::config::Secret;
use laggard::config::key_stores::{self, Purpose};
use laggard::config::sasl::{Login, ScramHash};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // With no store password, a JKS file's checksum does not stop the input short of its key.
    let _ = key_stores::open(input, None, Purpose::Identity { key_password: Some("secret") });
    if let Ok(text) = str::from_utf8(input) {
        let _ = Token::parse(text);
        let login = Login {
            username: "user".into(),
            password: Secret::new("secret"),
            setting: String::new(),
        };
        let _ = Scram::new(ScramHash::Sha256, login, false).prove("nonce", text);
    }
});
