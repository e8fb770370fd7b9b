//! Certificates and keys out of PEM, DER, PKCS12 and JKS. The content tells the format, since a
//! file's name and its declared type often do not.

use std::sync::OnceLock;

use bytes::Buf;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::sha::sha1;
use openssl::x509::X509;

const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const JCEKS_MAGIC: [u8; 4] = [0xce; 4];
const SHA1_LENGTH: usize = 20;

#[derive(Default)]
pub struct Store {
    /// With a key, its own chain. Without, what the store trusts.
    pub certificates: Vec<X509>,
    pub key: Option<PKey<Private>>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Trust,
    Identity { key_password: Option<&'a str> },
}

#[derive(Debug, PartialEq)]
pub enum StoreError {
    StorePassword,
    KeyPassword,
    Jceks,
    Damaged(&'static str),
    UnknownFormat,
}

pub fn open(
    bytes: &[u8],
    password: Option<&str>,
    purpose: Purpose<'_>,
) -> Result<Store, StoreError> {
    let text = String::from_utf8_lossy(bytes);
    if bytes.starts_with(&JKS_MAGIC) {
        open_jks(bytes, password, purpose)
    } else if bytes.starts_with(&JCEKS_MAGIC) {
        Err(StoreError::Jceks)
    } else if let Ok(archive) = Pkcs12::from_der(bytes) {
        open_pkcs12(&archive, password.unwrap_or_default())
    } else if text.contains("-----BEGIN ") {
        open_pem(&text, password, purpose)
    } else if let Ok(certificate) = X509::from_der(bytes) {
        Ok(Store { certificates: vec![certificate], key: None })
    } else {
        let key = PKey::private_key_from_der(bytes).map_err(|_| StoreError::UnknownFormat)?;
        Ok(Store { certificates: Vec::new(), key: Some(key) })
    }
}

/// Older stores use RC2 and DES, which OpenSSL 3 keeps in its legacy provider.
fn with_old_ciphers<T, E>(attempt: impl Fn() -> Result<T, E>) -> Result<T, E> {
    static LEGACY: OnceLock<Option<Provider>> = OnceLock::new();
    attempt().or_else(|_| {
        LEGACY.get_or_init(|| Provider::try_load(None, "legacy", true).ok());
        attempt()
    })
}

fn open_pkcs12(archive: &Pkcs12, password: &str) -> Result<Store, StoreError> {
    if password.contains('\0') {
        return Err(StoreError::StorePassword);
    }
    let parsed =
        with_old_ciphers(|| archive.parse2(password)).map_err(|_| StoreError::StorePassword)?;
    let certificates = parsed.cert.into_iter().chain(parsed.ca.into_iter().flatten()).collect();
    Ok(Store { certificates, key: parsed.pkey })
}

fn open_pem(text: &str, password: Option<&str>, purpose: Purpose<'_>) -> Result<Store, StoreError> {
    let damaged = || StoreError::Damaged("PEM");
    let mut store = Store::default();
    for block in text.split("-----BEGIN ").skip(1) {
        let (label, rest) = block.split_once("-----").ok_or_else(damaged)?;
        let (body, _) = rest.split_once("-----END").ok_or_else(damaged)?;
        let pem =
            format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", restore_lines(body));
        if label.ends_with("CERTIFICATE") {
            store.certificates.push(X509::from_pem(pem.as_bytes()).map_err(|_| damaged())?);
        } else if let (true, Purpose::Identity { key_password }) =
            (label.ends_with("PRIVATE KEY"), purpose)
        {
            let password = key_password.or(password).unwrap_or_default().replace('\0', "");
            let read =
                || PKey::private_key_from_pem_passphrase(pem.as_bytes(), password.as_bytes());
            let failure =
                if pem.contains("ENCRYPTED") { StoreError::KeyPassword } else { damaged() };
            store.key = Some(with_old_ciphers(read).map_err(|_| failure)?);
        }
    }
    Ok(store)
}

/// PEM inside a properties file has lost its line breaks, or has them as `\n`.
fn restore_lines(body: &str) -> String {
    let body = body.replace("\\n", "\n");
    if body.contains("Proc-Type:") {
        return body.trim().to_owned();
    }
    let base64: Vec<char> = body.chars().filter(|c| !c.is_whitespace()).collect();
    base64.chunks(64).map(String::from_iter).collect::<Vec<_>>().join("\n")
}

/// Read here because the `jks` crate allocates whatever lengths a file states, needs a password
/// where Java does not, and encodes passwords outside Latin-1 wrongly.
fn open_jks(
    bytes: &[u8],
    password: Option<&str>,
    purpose: Purpose<'_>,
) -> Result<Store, StoreError> {
    let damaged = || StoreError::Damaged("JKS");
    let (body, digest) = bytes.split_last_chunk::<SHA1_LENGTH>().ok_or_else(damaged)?;
    let entries = jks_entries(body).ok_or_else(damaged)?;
    if password.is_some_and(|text| {
        sha1(&[&utf16(text)[..], b"Mighty Aphrodite", body].concat()) != *digest
    }) {
        return Err(StoreError::StorePassword);
    }
    let (certificates, key) = match (purpose, entries.iter().find_map(|e| Some((e.key?, &e.chain))))
    {
        (Purpose::Identity { key_password }, Some((key, chain))) => {
            let password = key_password.or(password).ok_or(StoreError::StorePassword)?;
            let key = unprotect(key, &utf16(password))
                .and_then(|der| PKey::private_key_from_der(&der).ok());
            (chain.clone(), Some(key.ok_or(StoreError::KeyPassword)?))
        }
        _ => (entries.iter().filter_map(|entry| entry.chain.first().copied()).collect(), None),
    };
    let certificates = certificates.into_iter().map(X509::from_der).collect::<Result<_, _>>();
    Ok(Store { certificates: certificates.map_err(|_| damaged())?, key })
}

struct JksEntry<'a> {
    key: Option<&'a [u8]>,
    chain: Vec<&'a [u8]>,
}

fn jks_entries(mut body: &[u8]) -> Option<Vec<JksEntry<'_>>> {
    fn sized<'a>(body: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
        let length = usize::try_from(body.try_get_uint(width).ok()?).ok()?;
        body.split_off(..length)
    }
    let (_magic_and_version, count) = (body.try_get_u64().ok()?, body.try_get_u32().ok()?);
    let entry = |_| {
        let has_key = body.try_get_u32().ok()? == 1;
        let (_alias, _created) = (sized(&mut body, 2)?, body.try_get_u64().ok()?);
        let key = if has_key { Some(sized(&mut body, 4)?) } else { None };
        let length = if has_key { body.try_get_u32().ok()? } else { 1 };
        let chain = (0..length).map(|_| sized(&mut body, 2).and_then(|_type| sized(&mut body, 4)));
        Some(JksEntry { key, chain: chain.collect::<Option<_>>()? })
    };
    (0..count).map(entry).collect()
}

/// Sun's key protector: a salt, the key XORed with a chain of SHA-1 digests, and a checksum.
fn unprotect(encrypted_key_info: &[u8], password: &[u8]) -> Option<Vec<u8>> {
    let (fields, _) = der_value(encrypted_key_info)?;
    let (_algorithm, rest) = der_value(fields)?;
    let (salt, rest) = der_value(rest)?.0.split_first_chunk::<SHA1_LENGTH>()?;
    let (encrypted, checksum) = rest.split_last_chunk::<SHA1_LENGTH>()?;
    let digests = std::iter::successors(Some(*salt), |last| Some(sha1(&[password, last].concat())));
    let key: Vec<_> = encrypted.iter().zip(digests.skip(1).flatten()).map(|(a, b)| a ^ b).collect();
    (sha1(&[password, &key].concat()) == *checksum).then_some(key)
}

/// The content of the first DER value, and what follows it.
fn der_value(mut bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = match bytes.try_get_u16().ok()? & 0xff {
        short @ ..=0x7f => short.into(),
        long @ 0x81..=0x84 => bytes.try_get_uint(usize::from(long - 0x80)).ok()? as usize,
        _ => return None,
    };
    bytes.split_at_checked(length)
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_jks_is_an_error() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let mut bytes = [&JKS_MAGIC[..], &[0, 0, 0, 2, 0, 0, 0, 1]].concat();
            let noise =
                (0..random.usize(..90)).map(|_| random.choice([0, 0, 0, 0, 1, 2, 255]).unwrap());
            bytes.extend(noise);
            assert!(open(&bytes, None, Purpose::Identity { key_password: Some("x") }).is_err());
        }
    }
}
