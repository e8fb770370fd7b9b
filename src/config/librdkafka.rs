//! The resolved settings in librdkafka's terms, so that `cross-check` connects as we do.

use openssl::error::ErrorStack;
use openssl::x509::X509;

use super::sasl::Sasl;
use super::tls::Tls;
use super::{ConfigError, Settings};
use crate::model::Address;

type Pairs = Vec<(&'static str, String)>;

impl Settings {
    /// The values may be secrets. A bearer token and the address map need librdkafka's callbacks.
    pub fn librdkafka_properties(&self) -> Result<Pairs, ConfigError> {
        let servers: Vec<_> = self.bootstrap.iter().map(Address::to_string).collect();
        let mut pairs = vec![
            ("bootstrap.servers", servers.join(",")),
            ("client.id", self.client_id.clone()),
            ("security.protocol", self.security_protocol().to_owned()),
        ];
        if let Some(tls) = &self.tls {
            let unusable =
                |error| ConfigError(format!("cannot hand the TLS stores to librdkafka: {error}"));
            pairs.extend(tls_properties(tls).map_err(unusable)?);
        }
        match &self.sasl {
            None => {}
            Some(Sasl::Scram { delegation_token: true, .. }) => {
                return Err(ConfigError(
                    "librdkafka cannot log in with a delegation token".to_owned(),
                ));
            }
            Some(sasl @ (Sasl::Plain(login) | Sasl::Scram { login, .. })) => pairs.extend([
                ("sasl.mechanism", sasl.mechanism().to_owned()),
                ("sasl.username", login.username.clone()),
                ("sasl.password", login.password.expose().to_owned()),
            ]),
            // librdkafka lacks AWS_MSK_IAM, and MSK offers OAUTHBEARER on the same listener.
            Some(Sasl::Bearer { .. } | Sasl::MskIam(_)) => {
                pairs.push(("sasl.mechanism", "OAUTHBEARER".to_owned()))
            }
        }
        Ok(pairs)
    }
}

/// Every store goes as PEM text, since librdkafka reads no JKS.
fn tls_properties(tls: &Tls) -> Result<Pairs, ErrorStack> {
    let host_check = if tls.verify_host { "https" } else { "none" };
    let mut pairs = vec![
        ("enable.ssl.certificate.verification", tls.verify_chain.to_string()),
        ("ssl.endpoint.identification.algorithm", host_check.to_owned()),
    ];
    pairs.push(match (&tls.trust, openssl_probe::probe().cert_file) {
        (Some(trust), _) => ("ssl.ca.pem", pem(&trust.roots)?),
        (None, Some(bundle)) => ("ssl.ca.location", bundle.display().to_string()),
        (None, None) => ("ssl.ca.location", "probe".to_owned()),
    });
    if let Some(identity) = &tls.identity {
        let key = identity.key.private_key_to_pem_pkcs8()?;
        pairs.push(("ssl.key.pem", String::from_utf8_lossy(&key).into_owned()));
        pairs.push((
            "ssl.certificate.pem",
            pem([&identity.certificate].into_iter().chain(&identity.intermediates))?,
        ));
    }
    if let Some(ciphers) = tls.cipher_list(false) {
        pairs.push(("ssl.cipher.suites", ciphers));
    }
    Ok(pairs)
}

fn pem<'a>(certificates: impl IntoIterator<Item = &'a X509>) -> Result<String, ErrorStack> {
    let blocks = certificates.into_iter().map(|certificate| certificate.to_pem());
    Ok(String::from_utf8_lossy(&blocks.collect::<Result<Vec<_>, _>>()?.concat()).into_owned())
}
