//! Bearer tokens: from an OAuth 2 endpoint, a command or a file.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::Value;

use super::aws;
use super::credentials::{Expiring, now};
use super::http::{Http, printable_url, url_encode};
use crate::config::sasl::{ClientCredentials, Sasl, TokenSource};
use crate::config::secret::output_of;
use crate::config::{Secret, Settings, read_text};
use crate::model::text::instant;
use crate::model::{EpochMs, Fault, FaultKind, Reading};

const TOKEN_LIMIT: u64 = 1 << 20;
/// librdkafka must be told an expiry, and a cross-check is over long before this one.
const ASSUMED_LIFE_MS: i64 = 15 * 60 * 1000;

#[derive(Clone, Debug)]
pub struct Token {
    pub value: Secret,
    pub expires_at: Option<EpochMs>,
}

/// What librdkafka needs for OAUTHBEARER.
#[derive(Clone, Debug)]
pub struct BearerToken {
    pub value: Secret,
    pub expires_at: EpochMs,
    pub extensions: Vec<(String, String)>,
}

impl Expiring for Token {
    fn expires_at(&self) -> Option<EpochMs> {
        self.expires_at
    }
}

/// A token for librdkafka, if the mechanism takes one. It blocks.
pub fn bearer_token(settings: &Settings) -> Reading<Option<BearerToken>> {
    let (source, extensions) = match settings.sasl.clone() {
        Some(Sasl::Bearer { source, extensions }) => (source, extensions),
        Some(Sasl::MskIam(aws)) => (TokenSource::Aws(aws), Vec::new()),
        _ => return Ok(None),
    };
    let token =
        fetcher(source, settings)().map_err(|cause| Fault::new(FaultKind::Handshake, cause))?;
    let expires_at = token.expires_at.unwrap_or_else(|| now() + ASSUMED_LIFE_MS);
    Ok(Some(BearerToken { value: token.value, expires_at, extensions }))
}

pub(super) fn fetcher(
    source: TokenSource,
    settings: &Settings,
) -> impl Fn() -> Result<Token, String> + use<> {
    let (timeout, bootstrap) = (settings.timeout, settings.bootstrap.clone());
    move || {
        let token = match &source {
            TokenSource::Fixed(token) => Token::parse(token.expose()),
            TokenSource::File(path) => read_text(path, TOKEN_LIMIT)
                .map_err(|error| error.0)
                .and_then(|text| Token::parse(&text)),
            TokenSource::Command(command) => output_of(command)
                .map_err(|cause| format!("the command {cause}"))
                .and_then(|output| Token::parse(output.expose())),
            TokenSource::ClientCredentials(client) => request(client, timeout),
            TokenSource::Aws(aws) => {
                return aws::bearer_token(
                    aws,
                    bootstrap.first().map_or("", |address| &address.host),
                );
            }
        };
        token.map_err(|cause| format!("cannot get a token from {}: {cause}", setting(&source)))
    }
}

/// What to change when a source's token is no good.
pub(super) fn setting(source: &TokenSource) -> &'static str {
    match source {
        TokenSource::Fixed(_) => "sasl.oauthbearer.token",
        TokenSource::File(_) => "sasl.oauthbearer.token.file",
        TokenSource::Command(_) => "sasl.oauthbearer.token.command",
        TokenSource::ClientCredentials(_) => "sasl.oauthbearer.token.endpoint.url",
        TokenSource::Aws(_) => "the AWS credentials",
    }
}

fn request(client: &ClientCredentials, timeout: Duration) -> Result<Token, String> {
    let encode = |text: &str| if client.url_encode { url_encode(text) } else { text.to_owned() };
    let basic =
        STANDARD.encode(format!("{}:{}", encode(&client.id), encode(client.secret.expose())));
    let mut form = vec![("grant_type", "client_credentials")];
    form.extend(client.scope.as_deref().map(|scope| ("scope", scope)));
    form.extend(client.audience.as_deref().map(|audience| ("audience", audience)));
    let roots = client.trust.as_ref().map_or(&[][..], |trust| &trust.roots);
    let reply = Http::trusting(roots, timeout, TOKEN_LIMIT).post_form(
        client.url.expose(),
        &format!("Basic {basic}"),
        &form,
    );
    let (status, body) = reply.map_err(|fault| match fault.kind() {
        FaultKind::Handshake => format!("{fault}; a private CA goes in https.ca.location"),
        _ => fault.to_string(),
    })?;
    let url = printable_url(client.url.expose());
    match (status, serde_json::from_str::<Value>(&body)) {
        (200..300, Ok(_)) => Token::parse(&body),
        (200..300, Err(_)) => {
            Err(format!("{url} did not answer in JSON; is it the token endpoint?"))
        }
        (_, refusal) => {
            // Only RFC 6749's own words are repeated: free text may quote the secret.
            let code = refusal.ok().and_then(|refusal| Some(refusal["error"].as_str()?.to_owned()));
            let (code, remedy) = match (code.as_deref(), status) {
                (Some("invalid_scope"), _) => {
                    (" (invalid_scope)", "; check sasl.oauthbearer.scope")
                }
                (Some("invalid_client" | "unauthorized_client"), _) | (_, 401 | 403) => (
                    " (client refused)",
                    "; check sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret",
                ),
                _ => ("", ""),
            };
            Err(format!("{url} answered HTTP status {status}{code}{remedy}"))
        }
    }
}

impl Token {
    /// A bare token, or a token endpoint's JSON.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let json = serde_json::from_str(text).ok().filter(Value::is_object);
        let (value, life_s) = match &json {
            Some(json) => {
                let value = json["access_token"].as_str().or(json["id_token"].as_str());
                let life = &json["expires_in"];
                (
                    value.ok_or("its JSON has no access_token")?,
                    life.as_i64().or_else(|| life.as_str()?.parse().ok()),
                )
            }
            None => (text.strip_prefix("Bearer ").unwrap_or(text), None),
        };
        if value.is_empty() || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("it must give the token alone, on one line".to_owned());
        }
        let stated = life_s.map(|seconds| now().saturating_add(seconds.saturating_mul(1000)));
        match [stated, jwt_expiry(value)].into_iter().flatten().min() {
            // A broker allows for clocks that differ, so only a long-dead token is refused here.
            Some(end) if end < now() - ASSUMED_LIFE_MS => {
                Err(format!("its token expired at {}", instant(end)))
            }
            expires_at => Ok(Self { value: Secret::new(value), expires_at }),
        }
    }
}

fn jwt_expiry(token: &str) -> Option<EpochMs> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    Some((serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()? * 1000.0) as EpochMs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_bare_or_in_json_and_expires_at_the_earlier_time() {
        let jwt =
            |exp: i64| format!("e30.{}.", URL_SAFE_NO_PAD.encode(format!("{{\"exp\":{exp}}}")));
        let soon = now() / 1000 + 60;
        let bare = Token::parse(&format!("Bearer {}\r\n", jwt(soon))).unwrap();
        assert_eq!((bare.value.expose(), bare.expires_at), (&*jwt(soon), Some(soon * 1000)));
        let json = format!(r#"{{"access_token":"{}","expires_in":"3600"}}"#, jwt(soon));
        assert_eq!(Token::parse(&json).unwrap().expires_at, Some(soon * 1000));
        assert_eq!(Token::parse("opaque").unwrap().expires_at, None);
        assert!(Token::parse(&jwt(1)).unwrap_err().contains("expired at 1970"));
        assert!(Token::parse("Logged in.\nopaque").is_err());
    }
}
