//! The files that a reset reads: plans, journal entries and offsets in CSV.
#![no_main]

use laggard::model::Scope;
use laggard::reset::journal::Entry;
use laggard::reset::{offsets_file, plan_file};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let _ = plan_file::parse("plan", input);
    if let Ok(entry) = Entry::parse(input.as_bytes()) {
        let _ = (entry.status(), entry.reversal());
    }
    for scope in [Scope::default(), Scope::named(["g"])] {
        let _ = offsets_file::parse("offsets", input, &scope);
    }
});
