//! Links GCC's unwinder statically, so that the binary needs only the C library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.contains("linux-gnu") {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
