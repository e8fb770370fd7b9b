//! A page of metrics from a broker or a client.
#![no_main]

use laggard::sample::throttling::Page;

libfuzzer_sys::fuzz_target!(|input: &str| {
    if let Ok(page) = Page::parse(input) {
        page.measurements(Some(1)).for_each(drop);
    }
});
