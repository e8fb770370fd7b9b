//! Downloads and build products, shared by every checkout in the user's cache directory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub(crate) fn root() -> PathBuf {
    let base = std::env::var_os("XDG_CACHE_HOME")
        .map_or_else(|| std::env::home_dir().expect("a home").join(".cache"), PathBuf::from);
    let root = base.join("laggard-rig");
    fs::create_dir_all(&root).expect("create the cache directory");
    root
}

/// The directory for `inputs`, which `fill` makes once. Other processes wait for it, and never
/// see it half filled.
pub fn entry(name: &str, inputs: &[&str], fill: impl FnOnce(&Path)) -> PathBuf {
    let digest = openssl::sha::sha256(inputs.join("\0").as_bytes());
    let digest: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let entry = root().join(format!("{name}-{digest}"));
    if entry.exists() {
        return entry;
    }
    let lock = File::create(entry.with_added_extension("lock")).expect("create a cache lock");
    lock.lock().expect("lock a cache entry");
    if !entry.exists() {
        let draft = tempfile::tempdir_in(root()).expect("create a cache entry");
        fill(draft.path());
        fs::rename(draft.keep(), &entry).expect("publish a cache entry");
    }
    entry
}
