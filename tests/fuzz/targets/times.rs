//! Times, durations and the other values that are typed as arguments.
#![no_main]

use laggard::config::{AddressMap, parse_bootstrap, time};
use laggard::model::{TopicScope, text};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let _ = (time::parse_duration(input), time::parse_timeout(input));
    let _ = (parse_bootstrap(input), input.parse::<TopicScope>(), AddressMap::default().add(input));
    if let Ok(instant) = time::parse_instant(input) {
        // Output repeats the instant that was understood, in a form that can be pasted back.
        assert_eq!(time::parse_instant(&text::instant(instant)), Ok(instant));
    }
});
