//! From an advertised address to a stream that is ready for requests: TCP, TLS and SASL.

pub mod http;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::Instant;

use crate::config::{AddressMap, ConfigError, Settings};
use crate::model::{Address, Fault, FaultKind, Reading};

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Link {
    pub stream: Box<dyn Stream>,
    /// From then on, send nothing new here: the broker's session is about to expire.
    pub renew_at: Option<Instant>,
}

pub struct Transport {
    address_map: AddressMap,
}

impl Transport {
    pub fn new(settings: &Settings) -> Result<Self, ConfigError> {
        Ok(Self { address_map: settings.address_map.clone() })
    }

    pub async fn open(&self, advertised: &Address) -> Reading<Link> {
        let target = self.address_map.route(advertised);
        let unreachable = |error| {
            Fault::new(FaultKind::Unreachable, format!("cannot connect to {target}: {error}"))
        };
        let socket = TcpStream::connect((&*target.host, target.port)).await.map_err(unreachable)?;
        socket.set_nodelay(true).map_err(unreachable)?;
        Ok(Link { stream: Box::new(socket), renew_at: None })
    }
}
