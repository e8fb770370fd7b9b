//! Blocking HTTP, for token endpoints and metrics. Call it from `spawn_blocking`.

use std::time::Duration;

use openssl::x509::X509;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig, TlsProvider};
use ureq::{Agent, Body, Error};

pub use crate::config::secret::printable_url;
use crate::model::{Fault, FaultKind, Reading};

pub(super) const USER_AGENT: &str = concat!("laggard/", env!("CARGO_PKG_VERSION"));

/// Keeps connections open between calls. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Http {
    agent: Agent,
    body_limit: u64,
}

impl Http {
    /// HTTPS is verified against the system's roots.
    pub fn new(timeout: Duration, body_limit: u64) -> Self {
        Self::trusting(&[], timeout, body_limit)
    }

    /// Roots, if any are given, replace the system's.
    pub fn trusting(roots: &[X509], timeout: Duration, body_limit: u64) -> Self {
        let encoded = roots.iter().filter_map(|root| root.to_der().ok());
        let roots = match roots {
            [] => RootCerts::PlatformVerifier,
            _ => encoded.map(|der| Certificate::from_der(&der).to_owned()).into(),
        };
        let tls = TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).build();
        let config = Agent::config_builder()
            .tls_config(tls)
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(USER_AGENT);
        Self { agent: config.build().new_agent(), body_limit }
    }

    /// The body of a successful reply. A user and password in the URL become basic authentication.
    pub fn get(&self, url: &str) -> Reading<String> {
        let (status, body) = self.read(url, self.agent.get(url).call())?;
        let kind = match status {
            200..300 => return Ok(body),
            401 | 403 => FaultKind::Denied,
            404 => FaultKind::NotFound,
            _ => FaultKind::Rejected,
        };
        Err(Fault::new(kind, format!("cannot fetch {}: HTTP status {status}", printable_url(url))))
    }

    /// The status and the body, since a refusal's body gives its reason.
    pub fn post_form(
        &self,
        url: &str,
        authorization: &str,
        form: &[(&str, &str)],
    ) -> Reading<(u16, String)> {
        let request = self.agent.post(url).header("Authorization", authorization);
        self.read(url, request.header("Accept", "application/json").send_form(form.iter().copied()))
    }

    fn read(&self, url: &str, reply: Result<Response<Body>, Error>) -> Reading<(u16, String)> {
        let read = reply.and_then(|mut reply| {
            let body = reply.body_mut().with_config().limit(self.body_limit).lossy_utf8(true);
            let body = body.read_to_string()?;
            Ok((reply.status().as_u16(), body))
        });
        read.map_err(|error| {
            let (kind, cause) = match error {
                Error::Timeout(_) => (FaultKind::TimedOut, "no answer in time".to_owned()),
                Error::BodyExceedsLimit(limit) => {
                    (FaultKind::Malformed, format!("the reply is over the limit of {limit} bytes"))
                }
                // These errors quote the URL, which may hold a password.
                Error::BadUri(_) | Error::Http(_) => {
                    (FaultKind::Malformed, "it is not an http:// or https:// URL".to_owned())
                }
                Error::NativeTls(cause) => (FaultKind::Handshake, format!("TLS failed: {cause}")),
                Error::Io(cause) => (FaultKind::Unreachable, cause.to_string()),
                other => (FaultKind::Unreachable, other.to_string()),
            };
            Fault::new(kind, format!("cannot fetch {}: {cause}", printable_url(url)))
        })
    }
}

/// Escapes all but RFC 3986's unreserved characters.
pub(super) fn url_encode(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
