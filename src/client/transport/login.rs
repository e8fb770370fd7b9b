//! The SASL exchange.
//!
//! Nothing is pipelined before the last message: over TLS a broker stalls 300 ms on that.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::time::Instant;

use super::credentials::{Cache, Expiring};
use super::oauth::Token;
use super::scram::Scram;
use super::{Progress, Stage, Stream, aws, oauth, read_frame};
use crate::config::sasl::{Aws, Login, Sasl};
use crate::config::{Secret, Settings};
use crate::model::text::{duration, instant};
use crate::model::{Fault, FaultKind, Reading};
use crate::wire::sasl::{AuthenticateReply, SaslAuthenticate, SaslHandshake};
use crate::wire::{ErrorCode, Request, encode_request, open_reply};

/// The share of a session's life after which its connection is replaced.
const RENEW_AFTER: f64 = 0.8;
/// A broker's text is dropped if it shares this many characters in a row with a secret.
const TELLING_LENGTH: usize = 6;

pub(super) struct Authenticator {
    name: &'static str,
    client_id: String,
    has_tls: bool,
    mechanism: Arc<Mechanism>,
}

enum Mechanism {
    Plain(Login),
    Scram(Scram),
    Bearer { tokens: Cache<Token>, extensions: String, setting: &'static str },
    MskIam { keys: Cache<aws::Keys>, settings: Aws },
}

/// A login whose last message is sent.
pub struct LastStep {
    name: &'static str,
    mechanism: Arc<Mechanism>,
    sent: Instant,
    /// Who we claim to be, as "user "alice"".
    identity: String,
    secrets: Vec<Secret>,
    server_proof: Option<String>,
}

impl Authenticator {
    pub fn new(sasl: &Sasl, settings: &Settings) -> Self {
        let mechanism = match sasl.clone() {
            Sasl::Plain(login) => Mechanism::Plain(login),
            Sasl::Scram { hash, login, delegation_token } => {
                Mechanism::Scram(Scram::new(hash, login, delegation_token))
            }
            Sasl::Bearer { source, extensions } => Mechanism::Bearer {
                setting: oauth::setting(&source),
                tokens: Cache::new(oauth::fetcher(source, settings)),
                extensions: extensions
                    .iter()
                    .map(|(name, value)| format!("{name}={value}\x01"))
                    .collect(),
            },
            Sasl::MskIam(aws) => Mechanism::MskIam {
                settings: aws.clone(),
                keys: Cache::new(move || aws::Keys::find(&aws)),
            },
        };
        let (client_id, has_tls) = (settings.client_id.clone(), settings.tls.is_some());
        Self { name: sasl.mechanism(), client_id, has_tls, mechanism: Arc::new(mechanism) }
    }

    pub async fn log_in(&self, stream: &mut impl Stream, peer: &Progress) -> Reading<LastStep> {
        let nonce = Scram::nonce();
        let (mut message, identity, secrets) = self.first_message(&nonce, peer).await?;
        peer.begin(Stage::Sasl);
        self.handshake(stream, peer).await?;
        let (name, mechanism) = (self.name, self.mechanism.clone());
        let mut step = LastStep {
            name,
            mechanism,
            sent: Instant::now(),
            identity,
            secrets,
            server_proof: None,
        };
        if let Mechanism::Scram(scram) = &*self.mechanism {
            send(stream, &SaslAuthenticate { message: &message }, &self.client_id).await?;
            let frame = read_frame(stream, peer).await?;
            let challenge = String::from_utf8_lossy(step.accepted(&frame, peer)?.message);
            let proof = scram.prove(&nonce, &challenge).map_err(|flaw| {
                peer.fault(FaultKind::Handshake, format!("sent a SCRAM challenge with {flaw}"))
            })?;
            (message, step.server_proof) = (proof.message.into_bytes(), Some(proof.expected_reply));
        }
        send(stream, &SaslAuthenticate { message: &message }, &self.client_id).await?;
        Ok(step)
    }

    /// With the identity that it claims, and the secrets behind it.
    async fn first_message(
        &self,
        nonce: &str,
        peer: &Progress,
    ) -> Reading<(Vec<u8>, String, Vec<Secret>)> {
        let as_user = |login: &Login, message: String| {
            (
                message.into_bytes(),
                format!("user {:?}", login.username),
                vec![login.password.clone()],
            )
        };
        Ok(match &*self.mechanism {
            Mechanism::Plain(login) => {
                as_user(login, format!("\0{}\0{}", login.username, login.password.expose()))
            }
            Mechanism::Scram(scram) => as_user(&scram.login, scram.first_message(nonce)),
            Mechanism::Bearer { tokens, extensions, setting } => {
                let token = fetch(tokens, peer).await?.value;
                let message = format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", token.expose());
                (message.into_bytes(), format!("the token from {setting}"), vec![token])
            }
            Mechanism::MskIam { keys, settings } => {
                let keys = fetch(keys, peer).await?;
                let message = aws::login_message(settings, &keys, &peer.advertised.host);
                let message = message.map_err(|cause| Fault::new(FaultKind::Handshake, cause))?;
                let secrets = [keys.secret].into_iter().chain(keys.session_token).collect();
                (message, format!("the AWS keys from {}", keys.source), secrets)
            }
        })
    }

    async fn handshake(&self, stream: &mut impl Stream, peer: &Progress) -> Reading<()> {
        let name = self.name;
        send(stream, &SaslHandshake { mechanism: name }, &self.client_id).await?;
        let frame = read_frame(stream, peer).await?;
        let reply = decode::<SaslHandshake<'_>>(&frame, peer)?;
        let cause = match reply.error {
            ErrorCode::NONE => return Ok(()),
            ErrorCode::UNSUPPORTED_SASL_MECHANISM => {
                format!(
                    "does not offer {name}; set sasl.mechanism to one of {}",
                    reply.mechanisms.join(", ")
                )
            }
            ErrorCode::ILLEGAL_SASL_STATE => {
                let protocol = if self.has_tls { "SSL" } else { "PLAINTEXT" };
                format!(
                    "does not use SASL; set security.protocol={protocol}, or give the port of a SASL listener"
                )
            }
            code => format!("refused the SASL handshake with {code}"),
        };
        Err(peer.fault(FaultKind::Handshake, cause))
    }
}

impl LastStep {
    /// Reads the broker's verdict. Returns when to replace the connection, if ever.
    pub async fn finish(
        self,
        input: &mut (impl AsyncRead + Unpin),
        peer: &Progress,
    ) -> Reading<Option<Instant>> {
        let frame = read_frame(input, peer).await.map_err(|fault| match fault.kind() {
            FaultKind::Unreachable => {
                fault.reworded(format!("{fault} at the login of {}", self.identity))
            }
            _ => fault,
        })?;
        let reply = self.accepted(&frame, peer)?;
        let message = String::from_utf8_lossy(reply.message);
        if matches!(*self.mechanism, Mechanism::Bearer { .. }) && !message.is_empty() {
            return Err(self.refusal(&message, peer));
        }
        if self
            .server_proof
            .as_deref()
            .is_some_and(|proof| message.split(',').next() != Some(proof))
        {
            return Err(peer.fault(
                FaultKind::Handshake,
                "could not prove that it knows the password, so it may be an impostor",
            ));
        }
        let life_ms = Some(reply.session_lifetime_ms).filter(|&ms| ms > 0);
        let limit = life_ms.map_or_else(String::new, |ms| format!(", for {}", duration(ms)));
        peer.done(format!("{} accepted {}{limit}", self.name, self.identity));
        Ok(life_ms.and_then(|ms| {
            self.sent.checked_add(Duration::from_millis(ms.unsigned_abs()).mul_f64(RENEW_AFTER))
        }))
    }

    fn accepted<'a>(&self, frame: &'a [u8], peer: &Progress) -> Reading<AuthenticateReply<'a>> {
        let reply = decode::<SaslAuthenticate<'_>>(frame, peer)?;
        reply.error.check().map_err(|_| self.refusal(reply.error_message, peer))?;
        Ok(reply)
    }

    fn refusal(&self, broker_text: &str, peer: &Progress) -> Fault {
        let remedy = match &*self.mechanism {
            Mechanism::Plain(login) | Mechanism::Scram(Scram { login, .. }) => {
                let encoding = if login.password.expose().is_ascii() {
                    ""
                } else {
                    "; Java properties are ISO 8859-1, so write other characters as \\uXXXX"
                };
                format!("check the user name and {}{encoding}", login.setting)
            }
            Mechanism::Bearer { tokens, .. } => {
                tokens.forget();
                "check its expiry, scope and audience".to_owned()
            }
            Mechanism::MskIam { keys, .. } => {
                keys.forget();
                "check that they are current, and allow kafka-cluster:Connect".to_owned()
            }
        };
        let text: String =
            broker_text.lines().next().unwrap_or_default().chars().take(200).collect();
        let is_safe =
            !text.is_empty() && !self.secrets.iter().any(|secret| quotes_part_of(&text, secret));
        let reason = if is_safe { format!(" ({text})") } else { String::new() };
        peer.fault(
            FaultKind::Handshake,
            format!("refused the {} login of {}{reason}; {remedy}", self.name, self.identity),
        )
    }
}

/// The mechanisms of a listener, with commas between them, if it uses SASL.
pub(super) async fn offered_mechanisms(
    stream: &mut impl Stream,
    client_id: &str,
    peer: &Progress,
) -> Option<String> {
    send(stream, &SaslHandshake { mechanism: "" }, client_id).await.ok()?;
    let frame = read_frame(stream, peer).await.ok()?;
    let reply = decode::<SaslHandshake<'_>>(&frame, peer).ok()?;
    (reply.error == ErrorCode::UNSUPPORTED_SASL_MECHANISM).then(|| reply.mechanisms.join(", "))
}

async fn fetch<T: Expiring>(cache: &Cache<T>, peer: &Progress) -> Reading<T> {
    peer.begin(Stage::Credentials);
    let credentials = cache.get().await?;
    let expiry = credentials.expires_at().map(|end| format!("valid until {}", instant(end)));
    peer.done(expiry.unwrap_or_else(|| "found, with no stated expiry".to_owned()));
    Ok(credentials)
}

async fn send<R: Request>(stream: &mut impl Stream, request: &R, client_id: &str) -> Reading<()> {
    let frame = encode_request(request, *R::API.versions.end(), 0, client_id);
    let frame = frame
        .ok_or_else(|| Fault::new(FaultKind::Malformed, "client.id is longer than 32,767 bytes"))?;
    // If the write fails, the read that follows says why.
    drop(stream.write_all(&frame).await);
    Ok(())
}

fn decode<'a, R: Request>(frame: &'a [u8], peer: &Progress) -> Reading<R::Reply<'a>> {
    open_reply::<R>(frame, *R::API.versions.end())
        .and_then(|(_, mut body)| R::decode(&mut body))
        .map_err(|error| {
            peer.fault(FaultKind::Handshake, format!("sent a bad {} reply: {error}", R::API.name))
        })
}

fn quotes_part_of(text: &str, secret: &Secret) -> bool {
    let secret = secret.expose().as_bytes();
    let length = secret.len().clamp(1, TELLING_LENGTH);
    text.as_bytes().windows(length).any(|piece| secret.windows(length).any(|part| part == piece))
}
