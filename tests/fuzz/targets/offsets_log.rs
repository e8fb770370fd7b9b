//! Records of `__consumer_offsets`. The first byte is the length of the key.
#![no_main]

use laggard::wire::log::offsets_log::Key;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&length, rest)) = input.split_first() else { return };
    let (key, value) = rest.split_at(rest.len().min(length.into()));
    for value in [None, Some(value)] {
        if let Ok(Some(key)) = Key::decode(key) {
            let _ = key.entry(value);
        }
    }
});
