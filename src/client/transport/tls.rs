//! The TLS handshake, and what each way of failing it means.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::ssl::{self, Ssl, SslContext, SslContextBuilder, SslMethod, SslMode, SslVerifyMode};
use openssl::x509::store::X509Lookup;
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags};
use openssl::x509::{X509, X509NameRef, X509Ref, X509VerifyResult};
use openssl_sys as codes;
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::{Progress, Stage};
use crate::config::ConfigError;
use crate::config::tls::Tls;
use crate::model::{FaultKind, Reading};

pub(super) struct Connector {
    context: SslContext,
    settings: Tls,
}

/// The first certificate that failed verification, and why.
type Rejection = Arc<OnceLock<(X509VerifyResult, X509)>>;

impl Connector {
    /// Not `SslConnector`, which trusts the system's roots even beside a given CA.
    pub fn new(settings: &Tls) -> Result<Self, ConfigError> {
        let unusable =
            |what: &str, error| ConfigError(format!("cannot use {what}: {}", reasons(&error)));
        let mut context =
            base_context(settings).map_err(|error| unusable("the trusted certificates", error))?;
        set_ciphers(&mut context, settings)
            .map_err(|error| unusable("ssl.cipher.suites", error))?;
        if let Some(identity) = &settings.identity {
            let mut intermediates = identity.intermediates.iter().cloned();
            (context.set_certificate(&identity.certificate))
                .and_then(|()| context.set_private_key(&identity.key))
                .and_then(|()| {
                    intermediates.try_for_each(|next| context.add_extra_chain_cert(next))
                })
                .map_err(|error| unusable(&identity.setting, error))?;
        }
        Ok(Self { context: context.build(), settings: settings.clone() })
    }

    /// The certificate must be for the advertised name, wherever the address map leads.
    pub async fn connect(
        &self,
        socket: TcpStream,
        progress: &Progress,
    ) -> Reading<SslStream<TcpStream>> {
        progress.begin(Stage::Tls);
        let (host, rejection) = (&progress.advertised.host, Rejection::default());
        let stream =
            self.session(host, rejection.clone()).and_then(|ssl| SslStream::new(ssl, socket));
        let mut stream = stream.map_err(|error| {
            progress.fault(
                FaultKind::Handshake,
                format!("cannot be reached by TLS: {}", reasons(&error)),
            )
        })?;
        match (Pin::new(&mut stream).connect().await, rejection.get()) {
            (Ok(()), _) => {
                progress.done(self.describe(stream.ssl()));
                Ok(stream)
            }
            (Err(_), Some((verdict, certificate))) => {
                Err(progress.fault(FaultKind::Handshake, self.explain(*verdict, certificate, host)))
            }
            (Err(error), None) => {
                let (kind, cause) = handshake_failure(&error);
                Err(progress.fault(kind, cause))
            }
        }
    }

    fn session(&self, host: &str, rejection: Rejection) -> Result<Ssl, ErrorStack> {
        let mut ssl = Ssl::new(&self.context)?;
        let (host, ip) =
            (host.trim_end_matches('.').replace('\0', "?"), host.parse::<IpAddr>().ok());
        if ip.is_none() {
            ssl.set_hostname(&host)?;
        }
        if self.settings.verify_host {
            ssl.param_mut().set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
            match ip {
                Some(ip) => ssl.param_mut().set_ip(ip)?,
                // OpenSSL would take an empty name as leave to skip the check.
                None => ssl.param_mut().set_host(if host.is_empty() { "?" } else { &host })?,
            }
        }
        if self.settings.verify_chain {
            ssl.set_verify_callback(SslVerifyMode::PEER, move |passed, check| {
                if let (false, Some(certificate)) = (passed, check.current_cert()) {
                    rejection.get_or_init(|| (check.error(), certificate.to_owned()));
                }
                passed
            });
        }
        Ok(ssl)
    }

    fn describe(&self, ssl: &ssl::SslRef) -> String {
        let certificate = ssl.peer_certificate().map_or_else(String::new, |certificate| {
            let (issuer, until) = (name(certificate.issuer_name()), certificate.not_after());
            format!(", certificate for {} from {issuer} until {until}", hosts(&certificate))
        });
        let checks = match (self.settings.verify_chain, self.settings.verify_host) {
            (true, true) => "",
            (true, false) => ", host name NOT verified",
            (false, _) => ", NOT verified",
        };
        format!("{}{certificate}{checks}", ssl.version_str())
    }

    fn explain(&self, verdict: X509VerifyResult, certificate: &X509Ref, host: &str) -> String {
        let (subject, issuer) = (name(certificate.subject_name()), name(certificate.issuer_name()));
        match verdict.as_raw() {
            codes::X509_V_ERR_HOSTNAME_MISMATCH | codes::X509_V_ERR_IP_ADDRESS_MISMATCH => format!(
                "has a certificate for {}, not for {host}; use that name (through a tunnel, with --address-map), \
                 or skip only this check with -X ssl.endpoint.identification.algorithm=none",
                hosts(certificate)
            ),
            codes::X509_V_ERR_CERT_HAS_EXPIRED => format!(
                "relies on a certificate ({subject}) that expired on {}; renew it, or until then turn off \
                 all verification with -X enable.ssl.certificate.verification=false",
                certificate.not_after()
            ),
            codes::X509_V_ERR_CERT_NOT_YET_VALID => format!(
                "relies on a certificate ({subject}) that is valid only from {}; check this machine's clock",
                certificate.not_before()
            ),
            codes::X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT
            | codes::X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY
            | codes::X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE
            | codes::X509_V_ERR_CERT_SIGNATURE_FAILURE
            | codes::X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT
            | codes::X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN => match &self.settings.trust {
                Some(trust) => format!(
                    "has a certificate from {issuer}, a CA that is not in {}; add it there",
                    trust.setting
                ),
                None => format!(
                    "has a certificate from {issuer}, a CA that this system does not trust; \
                     name it in ssl.truststore.location or ssl.ca.location"
                ),
            },
            _ => format!(
                "relies on a certificate ({subject}) that is not acceptable: {verdict}; reissue it"
            ),
        }
    }
}

fn base_context(settings: &Tls) -> Result<SslContextBuilder, ErrorStack> {
    let mut context = SslContext::builder(SslMethod::tls_client())?;
    context.set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
    context.set_min_proto_version(Some(settings.oldest_version))?;
    context.set_max_proto_version(Some(settings.newest_version))?;
    // As in Java, whatever a trust store holds is trusted, not only a root.
    context.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    match &settings.trust {
        Some(trust) => trust
            .roots
            .iter()
            .try_for_each(|root| context.cert_store_mut().add_cert(root.clone()))?,
        None if settings.verify_chain => {
            let system = openssl_probe::probe();
            system.cert_file.iter().try_for_each(|bundle| context.set_ca_file(bundle))?;
            for directory in system.cert_dir.iter().filter_map(|directory| directory.to_str()) {
                let lookup = context.cert_store_mut().add_lookup(X509Lookup::hash_dir())?;
                lookup.add_dir(directory, ssl::SslFiletype::PEM)?;
            }
        }
        None => {}
    }
    Ok(context)
}

/// A list that names suites of one TLS version only rules out the other version.
fn set_ciphers(context: &mut SslContextBuilder, settings: &Tls) -> Result<(), ErrorStack> {
    let (older, tls13) = (settings.cipher_list(false), settings.cipher_list(true));
    match (&older, &tls13) {
        (None, Some(_)) => context.set_min_proto_version(Some(ssl::SslVersion::TLS1_3))?,
        // OpenSSL's own names, as librdkafka takes them, never apply to TLS 1.3.
        (Some(list), None) if list.starts_with("TLS_") => {
            context.set_max_proto_version(Some(ssl::SslVersion::TLS1_2))?
        }
        _ => {}
    }
    older.iter().try_for_each(|list| context.set_cipher_list(list))?;
    tls13.iter().try_for_each(|list| context.set_ciphersuites(list))
}

fn handshake_failure(error: &ssl::Error) -> (FaultKind, String) {
    let reasons = error.ssl_error().map(reasons).unwrap_or_default();
    let says = |words: &[&str]| words.iter().any(|word| reasons.contains(word));
    let cause = if let Some(cause) = refusal_of_client(error) {
        cause
    } else if reasons.is_empty() || says(&["unexpected eof"]) {
        // A proxy whose broker is restarting does the same, so this is worth a retry.
        let cause = "closed the connection during the TLS handshake; if this listener has no TLS, \
                     set security.protocol to PLAINTEXT or SASL_PLAINTEXT";
        return (FaultKind::Unreachable, cause.to_owned());
    } else if says(&["wrong version number", "packet length too long", "record layer failure"]) {
        "answered in neither TLS nor Kafka's protocol; check the port in --bootstrap-server"
            .to_owned()
    } else if says(&["protocol"]) {
        format!("shares no TLS version with us ({reasons}); check ssl.enabled.protocols")
    } else {
        format!(
            "failed the TLS handshake ({reasons}); check ssl.cipher.suites, and ssl.keystore.location if it asks for a client certificate"
        )
    };
    (FaultKind::Handshake, cause)
}

pub(super) fn refusal_of_client(error: &ssl::Error) -> Option<String> {
    let reasons = reasons(error.ssl_error()?);
    let about_us = reasons.contains("alert")
        && ["certificate", "unknown ca"].iter().any(|word| reasons.contains(word));
    about_us.then(|| {
        format!("wants a client certificate from a CA that it trusts ({reasons}); give one in ssl.keystore.location, or in ssl.certificate.location and ssl.key.location")
    })
}

fn reasons(stack: &ErrorStack) -> String {
    stack.errors().iter().filter_map(|error| error.reason()).collect::<Vec<_>>().join(": ")
}

fn name(name: &X509NameRef) -> String {
    let entry = name.entries_by_nid(Nid::COMMONNAME).last().or_else(|| name.entries().last());
    format!("{:?}", entry.and_then(|entry| entry.data().to_string().ok()).unwrap_or_default())
}

/// The first few names that a certificate is good for.
fn hosts(certificate: &X509Ref) -> String {
    let Some(alternatives) = certificate.subject_alt_names() else {
        return name(certificate.subject_name());
    };
    let hosts = alternatives.iter().filter_map(|alternative| match alternative.ipaddress() {
        Some(bytes) => <[u8; 4]>::try_from(bytes)
            .map(IpAddr::from)
            .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
            .ok()
            .map(|ip| ip.to_string()),
        None => alternative.dnsname().map(str::to_owned),
    });
    hosts.take(6).collect::<Vec<_>>().join(", ")
}
