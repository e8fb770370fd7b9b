//! Reads a user's file, up to a limit.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::ConfigError;

/// For properties, contexts, certificates and tokens. A system's whole CA bundle is under 1 MiB.
pub(super) const CONFIG_FILE_LIMIT: u64 = 4 << 20;

/// Expands `~/`, which no shell has seen inside a file, and anchors a relative path at `base`.
pub(super) fn locate(base: &Path, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    }
}

/// The limit is counted while reading, so it also holds for a pipe.
pub fn read_bytes(path: impl AsRef<Path>, limit: u64) -> Result<Vec<u8>, ConfigError> {
    let path = path.as_ref();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|error| ConfigError(format!("cannot read {path:?}: {error}")))?;
    if bytes.len() as u64 > limit {
        let size = match limit % (1 << 20) {
            0 => format!("{} MiB", limit >> 20),
            _ => format!("{limit} bytes"),
        };
        return Err(ConfigError(format!("cannot read {path:?}: it is over the limit of {size}")));
    }
    Ok(bytes)
}

/// A UTF-8 file, without its byte order mark.
pub fn read_text(path: impl AsRef<Path>, limit: u64) -> Result<String, ConfigError> {
    let path = path.as_ref();
    let mut text = String::from_utf8(read_bytes(path, limit)?).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        ConfigError(format!("cannot read {path:?}: line {line} is not UTF-8; save it as UTF-8"))
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8], limit: u64) -> Result<String, ConfigError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read_text(file.path(), limit)
    }

    #[test]
    fn drops_the_byte_order_mark() {
        assert_eq!(read(b"\xef\xbb\xbfa=1", 6).unwrap(), "a=1");
    }

    #[test]
    fn refuses_a_large_file_and_another_encoding() {
        assert!(read(b"abcd", 3).unwrap_err().0.ends_with("over the limit of 3 bytes"));
        assert!(read(b"a\nb\xe9", 9).unwrap_err().0.contains("line 2 is not UTF-8"));
    }
}
