//! A raw, blocking Kafka client on the kafka-protocol crate, to set a scene and to inspect it.
//!
//! Request versions are fixed at ones that every release of the rig accepts.

mod admin;
mod groups;
mod records;
mod topics;

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    ApiKey, MetadataRequest, MetadataResponse, RequestHeader, ResponseHeader, TopicName,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

pub use self::admin::{Acl, Operation, Resource};
pub use self::groups::{Join, Member, assignment, subscription};
pub use self::records::{Record, now_ms};
use crate::eventually;

pub struct Client {
    /// Of brokers 1, 2 and so on.
    addresses: Vec<String>,
    client_id: String,
    idle: Mutex<HashMap<i32, Vec<TcpStream>>>,
}

impl Clone for Client {
    fn clone(&self) -> Self {
        self.with_client_id(&self.client_id)
    }
}

impl Client {
    pub(crate) fn new(addresses: Vec<String>) -> Self {
        Self { addresses, client_id: "rig".into(), idle: Mutex::default() }
    }

    pub fn with_client_id(&self, client_id: &str) -> Self {
        Self { client_id: client_id.into(), ..Self::new(self.addresses.clone()) }
    }

    /// Every broker's plaintext address, joined by commas.
    pub fn bootstrap(&self) -> String {
        self.addresses.join(",")
    }

    pub fn address(&self, broker: i32) -> String {
        self.addresses[broker as usize - 1].clone()
    }

    /// Sends any request once.
    pub fn send<R: Request>(
        &self,
        broker: i32,
        version: i16,
        request: &R,
    ) -> io::Result<R::Response> {
        let pooled = self.idle.lock().unwrap().entry(broker).or_default().pop();
        let mut stream = match pooled {
            Some(stream) => stream,
            None => TcpStream::connect(self.address(broker))?,
        };
        // Metadata has other brokers to turn to, should this one be frozen.
        let patience = if R::KEY == ApiKey::Metadata as i16 { 5 } else { 60 };
        stream.set_read_timeout(Some(Duration::from_secs(patience)))?;
        stream.set_nodelay(true)?;

        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_client_id(Some(text(&self.client_id)));
        let mut frame = vec![0; 4];
        header.encode(&mut frame, R::header_version(version)).expect("encode a header");
        request.encode(&mut frame, version).expect("encode a request");
        let length = frame.len() as u32 - 4;
        frame[..4].copy_from_slice(&length.to_be_bytes());
        stream.write_all(&frame)?;

        let mut reply = Bytes::from(read_frame(&mut stream)?).split_off(4);
        self.idle.lock().unwrap().entry(broker).or_default().push(stream);
        ResponseHeader::decode(&mut reply, R::Response::header_version(version))
            .and_then(|_| R::Response::decode(&mut reply, version))
            .map_err(io::Error::other)
    }

    /// Of the named topics, or of all. It never creates one.
    pub fn metadata(&self, topics: Option<&[&str]>) -> MetadataResponse {
        eventually("metadata", || {
            let mut answers = self.broker_ids().map(|broker| self.metadata_from(broker, topics));
            answers.find_map(Result::ok).ok_or("no broker answers")
        })
    }

    pub fn cluster_id(&self) -> String {
        self.metadata(Some(&[])).cluster_id.expect("a cluster id").to_string()
    }

    /// The brokers that are registered and not fenced.
    pub fn live_brokers(&self) -> Vec<i32> {
        self.metadata(Some(&[])).brokers.iter().map(|broker| broker.node_id.0).collect()
    }

    pub(crate) fn brokers_known_to(&self, broker: i32) -> io::Result<Vec<i32>> {
        let metadata = self.metadata_from(broker, Some(&[]))?;
        Ok(metadata.brokers.iter().map(|broker| broker.node_id.0).collect())
    }

    fn metadata_from(&self, broker: i32, topics: Option<&[&str]>) -> io::Result<MetadataResponse> {
        let named = |topic: &&str| MetadataRequestTopic::default().with_name(Some(name(topic)));
        let request = MetadataRequest::default()
            .with_topics(topics.map(|topics| topics.iter().map(named).collect()))
            .with_allow_auto_topic_creation(false);
        self.send(broker, 9, &request)
    }

    fn broker_ids(&self) -> impl Iterator<Item = i32> + use<> {
        1..=self.addresses.len() as i32
    }

    /// Offers a request to each broker in turn: under ZooKeeper, only the controller takes it.
    fn administer<R: Request>(
        &self,
        what: &str,
        version: i16,
        request: &R,
        codes: impl Fn(R::Response) -> Vec<i16>,
    ) {
        let mut brokers = self.broker_ids().collect::<Vec<_>>().into_iter().cycle();
        eventually(what, || {
            let reply = self.send(brokers.next().expect("endless"), version, request)?;
            codes(reply).into_iter().try_for_each(|code| check(what, code))
        });
    }

    /// Waits until every live broker's own view satisfies `settled`.
    fn settle(&self, what: &str, settled: impl Fn(i32) -> io::Result<bool>) {
        crate::until(what, || {
            self.live_brokers().into_iter().all(|broker| settled(broker).unwrap_or(false))
        });
    }
}

/// One frame, with its length in front.
pub(crate) fn read_frame(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let expected = u64::from(u32::from_be_bytes(length));
    let mut frame = length.to_vec();
    if stream.take(expected).read_to_end(&mut frame)? as u64 != expected {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(frame)
}

/// Fails on an error that may pass, and panics on one that will not.
fn check(what: &str, code: i16) -> io::Result<()> {
    match ResponseError::try_from_code(code) {
        None => Ok(()),
        Some(error) if error.is_retriable() => Err(io::Error::other(error)),
        Some(error) => panic!("{what}: the broker answered {error:?}"),
    }
}

fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.into())
}

fn name(topic: &str) -> TopicName {
    TopicName(text(topic))
}
