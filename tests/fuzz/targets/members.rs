//! The subscription and assignment of a classic member, under each assignor that we look into.
#![no_main]

use laggard::sample::members::member;
use laggard::wire::describe::{DescribedMember, Work};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let work = Work::Opaque { metadata: input, assignment: input };
    let described =
        DescribedMember { id: "m", instance_id: None, client_id: "c", host: "/h", work };
    for assignor in ["range", "sticky", "cooperative-sticky", "stream"] {
        member(&described, "g", "consumer", assignor);
    }
});
