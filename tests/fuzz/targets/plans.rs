//! The files that a reset reads: plans, journal entries and offsets in CSV.
#![no_main]

use laggard::model::Scope;
use laggard::reset::{offsets_file, plan_file};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let _ = plan_file::parse("plan", input);
    for scope in [Scope::default(), Scope::named(["g"])] {
        let _ = offsets_file::parse("offsets", input, &scope);
    }
});
