//! Whom TLS trusts and who we claim to be, with every store already opened.

use std::path::Path;

use openssl::asn1::Asn1Time;
use openssl::pkey::{PKey, Private};
use openssl::ssl::SslVersion;
use openssl::x509::X509;

use super::ConfigError;
use super::key::Key;
use super::key_stores::{self, Purpose, Store, StoreError};
use super::properties::{Properties, Property};

#[derive(Clone, Debug)]
pub struct Tls {
    /// `None` trusts the system's roots.
    pub trust: Option<Trust>,
    pub identity: Option<Identity>,
    pub verify_chain: bool,
    pub verify_host: bool,
    pub oldest_version: SslVersion,
    pub newest_version: SslVersion,
    /// IANA's names, as Java has them, or OpenSSL's. Empty for the defaults.
    ciphers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Trust {
    pub roots: Vec<X509>,
    /// The property that gave them, for messages.
    pub setting: String,
}

#[derive(Clone, Debug)]
pub struct Identity {
    pub key: PKey<Private>,
    pub certificate: X509,
    pub intermediates: Vec<X509>,
    pub setting: String,
}

impl Tls {
    pub(super) fn from(properties: &Properties) -> Result<Self, ConfigError> {
        let verify_chain = properties.flag(Key::Verify)?.unwrap_or(true);
        let verify_host = match properties.get_even_if_empty(Key::HostCheck) {
            Some(property) if property.text().is_empty() => false,
            Some(property) => property.one_of(&[("https", true), ("none", false)])?,
            None => true,
        };
        let (oldest_version, newest_version) = versions(properties)?;
        let ciphers = properties.text(Key::Ciphers).unwrap_or_default();
        let ciphers = ciphers.split([',', ':', ' ']).filter(|name| !name.is_empty());
        Ok(Self {
            trust: Trust::from(properties, Key::Trust, Key::TrustPassword)?,
            identity: Identity::from(properties)?,
            verify_chain,
            verify_host: verify_host && verify_chain,
            oldest_version,
            newest_version,
            ciphers: ciphers.map(str::to_owned).collect(),
        })
    }

    /// The chosen suites of TLS 1.3, or of earlier versions: OpenSSL takes them apart.
    pub fn cipher_list(&self, of_tls13: bool) -> Option<String> {
        let is_tls13 = |name: &str| name.starts_with("TLS_") && !name.contains("_WITH_");
        let names =
            self.ciphers.iter().map(String::as_str).filter(|name| is_tls13(name) == of_tls13);
        Some(names.collect::<Vec<_>>().join(":")).filter(|list| !list.is_empty())
    }
}

fn versions(properties: &Properties) -> Result<(SslVersion, SslVersion), ConfigError> {
    let mut allowed = vec![("TLSv1.2", SslVersion::TLS1_2), ("TLSv1.3", SslVersion::TLS1_3)];
    if let Some(enabled) = properties.get(Key::TlsVersions) {
        allowed.retain(|(name, _)| {
            enabled.text().split(',').any(|item| item.trim().eq_ignore_ascii_case(name))
        });
        if allowed.is_empty() {
            return Err(enabled.error("it must include TLSv1.2 or TLSv1.3"));
        }
    } else if let Some(protocol) = properties.get(Key::TlsProtocol) {
        allowed.truncate(protocol.one_of(&[
            ("TLSv1.2", 1),
            ("TLSv1.3", 2),
            ("TLS", 2),
            ("SSL", 2),
        ])?);
    }
    Ok((allowed[0].1, allowed[allowed.len() - 1].1))
}

impl Trust {
    pub(super) fn from(
        properties: &Properties,
        store: Key,
        password: Key,
    ) -> Result<Option<Self>, ConfigError> {
        // librdkafka's word for the system's roots.
        let Some(source) = properties.get(store).filter(|source| source.text() != "probe") else {
            return Ok(None);
        };
        let roots = match Path::new(source.text()).read_dir() {
            Ok(directory) => {
                directory.flatten().flat_map(|file| certificates_in(&file.path())).collect()
            }
            Err(_) => open(source, properties.get(password), None, Purpose::Trust)?.certificates,
        };
        if roots.is_empty() {
            return Err(source.error("it holds no certificate"));
        }
        Ok(Some(Self { roots, setting: source.label() }))
    }
}

/// A directory of CAs may hold other files too.
fn certificates_in(file: &Path) -> Vec<X509> {
    let read = || super::read_bytes(file, super::files::CONFIG_FILE_LIMIT).ok();
    let pem = file.is_file().then(read).flatten();
    pem.and_then(|pem| X509::stack_from_pem(&pem).ok()).unwrap_or_default()
}

impl Identity {
    fn from(properties: &Properties) -> Result<Option<Self>, ConfigError> {
        let chain = properties.get(Key::Chain);
        let Some(source) = properties.get(Key::IdentityStore).or(chain) else { return Ok(None) };
        let (password, key_password) =
            (properties.get(Key::StorePassword), properties.get(Key::PrivateKeyPassword));
        let purpose = Purpose::Identity { key_password: key_password.map(Property::text) };
        let Store { mut certificates, key } = open(source, password, key_password, purpose)?;
        let key = key.ok_or_else(|| {
            source.error("it holds no private key; name the store that does in ssl.keystore.location, or the key in ssl.key.location")
        })?;
        if let Some(chain) = chain {
            certificates = open(chain, password, None, Purpose::Trust)?.certificates;
        }
        let fits = |certificate: &X509| {
            certificate.public_key().is_ok_and(|public| public.public_eq(&key))
        };
        let Some(position) = certificates.iter().position(fits) else {
            return Err(source.error("no certificate matches its private key; set ssl.certificate.location to the one that does"));
        };
        let certificate = certificates.remove(position);
        if Asn1Time::days_from_now(0).is_ok_and(|now| certificate.not_after() < now) {
            let cause =
                format!("the client certificate expired on {}; renew it", certificate.not_after());
            return Err(chain.unwrap_or(source).error(cause));
        }
        Ok(Some(Self { key, certificate, intermediates: certificates, setting: source.label() }))
    }
}

fn open(
    source: &Property,
    password: Option<&Property>,
    key_password: Option<&Property>,
    purpose: Purpose<'_>,
) -> Result<Store, ConfigError> {
    let store_password_name = match purpose {
        Purpose::Trust => "ssl.truststore.password",
        Purpose::Identity { .. } => "ssl.keystore.password",
    };
    let locked = |what: &str, given: Option<&Property>, name: &str| match given {
        Some(given) => format!("{} does not open {what}", given.label()),
        None => format!("{what} needs a password; set {name}"),
    };
    key_stores::open(&source.content()?, password.map(Property::text), purpose).map_err(|error| {
        source.error(match error {
            StoreError::StorePassword => locked("the store", password, store_password_name),
            StoreError::KeyPassword => locked("the private key", key_password, "ssl.key.password"),
            StoreError::Damaged(format) => format!("it is {format}, but damaged or cut short"),
            StoreError::UnknownFormat => "it is not PEM, DER, PKCS12 or JKS".to_owned(),
            StoreError::Jceks => format!(
                "it is JCEKS; convert it with: keytool -importkeystore -srcstoretype JCEKS -srckeystore {} -deststoretype PKCS12 -destkeystore store.p12",
                shlex::try_quote(source.text()).unwrap_or_default()
            ),
        })
    })
}
