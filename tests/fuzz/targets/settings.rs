//! Client properties, JAAS, contexts and the rules of gates. Nothing that they name is opened.
#![no_main]

use laggard::config::contexts::Contexts;
use laggard::config::{parse_jaas, parse_properties};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = parse_properties(input);
    if let Ok(text) = str::from_utf8(input) {
        let _ = parse_jaas(text);
        let _ = Contexts::parse(text, "config.toml".into());
        let _ = laggard::cli::parse_rules(text, text.len() % 2 == 0);
    }
});
