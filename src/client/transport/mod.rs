//! From an advertised address to a stream that is ready for requests: TCP, TLS and SASL.

mod aws;
mod credentials;
mod frame;
pub mod http;
mod login;
mod oauth;
mod progress;
mod scram;
mod tcp;
mod tls;

pub use frame::read_frame;
use login::Authenticator;
pub use login::LastStep;
pub use oauth::{BearerToken, Token, bearer_token};
pub use progress::{Progress, Stage, Step};
pub use scram::Scram;
use tls::Connector;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::config::{AddressMap, ConfigError, Settings};
use crate::model::{Address, Fault, FaultKind, Reading};

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Link {
    pub stream: Box<dyn Stream>,
    /// The reply to the last SASL message is still to be read, so requests need not wait for it.
    pub login: Option<LastStep>,
}

pub struct Transport {
    address_map: AddressMap,
    client_id: String,
    verbose: bool,
    tls: Option<Connector>,
    sasl: Option<Authenticator>,
}

impl Transport {
    pub fn new(settings: &Settings) -> Result<Self, ConfigError> {
        Ok(Self {
            address_map: settings.address_map.clone(),
            client_id: settings.client_id.clone(),
            verbose: settings.verbose,
            tls: settings.tls.as_ref().map(Connector::new).transpose()?,
            sasl: settings.sasl.as_ref().map(|sasl| Authenticator::new(sasl, settings)),
        })
    }

    /// The record for one connection to `advertised`.
    pub fn progress(&self, advertised: &Address) -> Progress {
        Progress::new(advertised.clone(), self.address_map.route(advertised), self.verbose)
    }

    pub async fn open(&self, progress: &Progress) -> Reading<Link> {
        let mut stream = self.connect(progress).await?;
        let login = match &self.sasl {
            Some(sasl) => Some(sasl.log_in(&mut stream, progress).await?),
            None => None,
        };
        Ok(Link { stream, login })
    }

    async fn connect(&self, progress: &Progress) -> Reading<Box<dyn Stream>> {
        let socket = tcp::connect(progress).await?;
        Ok(match &self.tls {
            Some(tls) => Box::new(tls.connect(socket, progress).await?),
            None => Box::new(socket),
        })
    }

    /// A SASL listener answers ApiVersions and closes at the next request, as a broker that is
    /// going down may. Asking it for its mechanisms tells the two apart.
    pub async fn missing_sasl(&self, advertised: &Address) -> Option<Fault> {
        if self.sasl.is_some() {
            return None;
        }
        let progress = self.progress(advertised);
        let mut stream = self.connect(&progress).await.ok()?;
        let offered = login::offered_mechanisms(&mut stream, &self.client_id, &progress).await?;
        let protocol = if self.tls.is_some() { "SASL_SSL" } else { "SASL_PLAINTEXT" };
        let cause = format!(
            "requires SASL; set security.protocol={protocol}, and sasl.mechanism to one of {offered}"
        );
        Some(progress.fault(FaultKind::Handshake, cause))
    }
}
