//! How the binary is linked on Linux.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| std::env::var(name).unwrap_or_default();
    if !variable("TARGET").contains("linux-gnu") {
        return;
    }
    // With GCC's unwinder built in, the binary needs only the C library.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    // A fixed load address, as Go programs have, spares each start 50,000 relocations and 2 MB.
    if !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
