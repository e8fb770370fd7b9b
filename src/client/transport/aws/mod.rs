//! MSK IAM: a SigV4 presigned request for `kafka-cluster:Connect`.
//!
//! Signed here because AWS's own signer for MSK brings in its whole SDK.

mod keys;

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
pub(super) use keys::Keys;
use openssl::hash::MessageDigest;
use openssl::sha::sha256;

use super::http::{USER_AGENT, url_encode};
use super::oauth::Token;
use super::scram::hmac;
use crate::config::Secret;
use crate::config::sasl::Aws;

const SERVICE: &str = "kafka-cluster";
const VALID_SECONDS: i64 = 900;

/// The one message of the AWS_MSK_IAM mechanism.
pub(super) fn login_message(settings: &Aws, keys: &Keys, host: &str) -> Result<Vec<u8>, String> {
    let signed = presign(keys, host, &region(settings, host)?, Timestamp::now());
    let fixed = [("version", "2020_10_22"), ("host", host), ("user-agent", USER_AGENT)];
    let fields = signed.iter().map(|(name, value)| (*name, value.as_str())).chain(fixed);
    let fields: BTreeMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value)).collect();
    serde_json::to_vec(&fields).map_err(|error| error.to_string())
}

/// For OAUTHBEARER, the signed URL itself is the token.
pub(super) fn bearer_token(settings: &Aws, broker_host: &str) -> Result<Token, String> {
    let (region, now) = (region(settings, broker_host)?, Timestamp::now());
    let (keys, host) = (Keys::find(settings)?, format!("kafka.{region}.amazonaws.com"));
    let mut parameters = presign(&keys, &host, &region, now);
    parameters.push(("User-Agent", USER_AGENT.to_owned()));
    let value =
        Secret::new(URL_SAFE_NO_PAD.encode(format!("https://{host}/?{}", query(&parameters))));
    let end = now.as_millisecond() + VALID_SECONDS * 1000;
    Ok(Token { value, expires_at: Some(keys.expires_at.map_or(end, |keys_end| keys_end.min(end))) })
}

/// A broker's own name is surer than the region of the user's shell.
fn region(settings: &Aws, host: &str) -> Result<String, String> {
    let in_host = host
        .trim_end_matches(".cn")
        .strip_suffix(".amazonaws.com")
        .and_then(|rest| rest.rsplit('.').next());
    (settings.region.clone())
        .or_else(|| in_host.map(str::to_owned))
        .or_else(|| keys::default_region(settings))
        .ok_or_else(|| {
            format!("cannot tell the AWS region of {host}; set sasl.aws.region or AWS_REGION")
        })
}

/// The query parameters in their canonical order, and the signature last.
fn presign(keys: &Keys, host: &str, region: &str, now: Timestamp) -> Vec<(&'static str, String)> {
    let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
    let scope = [&time[..8], region, SERVICE, "aws4_request"];
    let mut parameters = vec![
        ("Action", format!("{SERVICE}:Connect")),
        ("X-Amz-Algorithm", "AWS4-HMAC-SHA256".to_owned()),
        ("X-Amz-Credential", format!("{}/{}", keys.id, scope.join("/"))),
        ("X-Amz-Date", time.clone()),
        ("X-Amz-Expires", VALID_SECONDS.to_string()),
    ];
    parameters.extend(
        keys.session_token
            .as_ref()
            .map(|token| ("X-Amz-Security-Token", token.expose().to_owned())),
    );
    parameters.push(("X-Amz-SignedHeaders", "host".to_owned()));

    let request =
        format!("GET\n/\n{}\nhost:{host}\n\nhost\n{}", query(&parameters), hex(&sha256(b"")));
    let to_sign = format!(
        "AWS4-HMAC-SHA256\n{time}\n{}\n{}",
        scope.join("/"),
        hex(&sha256(request.as_bytes()))
    );
    let sign = |key: Vec<u8>, text: &str| hmac(MessageDigest::sha256(), &key, text.as_bytes());
    let key = scope.into_iter().fold(format!("AWS4{}", keys.secret.expose()).into_bytes(), sign);
    parameters.push(("X-Amz-Signature", hex(&sign(key, &to_sign))));
    parameters
}

fn query(parameters: &[(&str, String)]) -> String {
    let pairs = parameters.iter().map(|(name, value)| format!("{name}={}", url_encode(value)));
    pairs.collect::<Vec<_>>().join("&")
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signatures are what `SigV4QueryAuth` of botocore 1.45.11 gives for the same input.
    #[test]
    fn signatures_match_botocore() {
        let settings = Aws { command: None, profile: None, region: None };
        for (host, session_token, signature) in [
            (
                "b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com",
                None,
                "01bc6c0d9f6f3f2796afab4ef3ea6c519f8bc37dbceb6342e171f6fc648739b9",
            ),
            (
                "kafka.us-east-2.amazonaws.com",
                Some(Secret::new("a+b/c=d e~f")),
                "b2a9c9e4e63883e0a9960dcc74fdc3909d20e96e36a2110c4b1b5bb28cbffaf8",
            ),
        ] {
            let secret = Secret::new("example/secret+key");
            let keys = Keys {
                id: "AKIDEXAMPLE".into(),
                secret,
                session_token,
                expires_at: None,
                source: String::new(),
            };
            let signed = presign(
                &keys,
                host,
                &region(&settings, host).unwrap(),
                "2027-01-02T10:00:00Z".parse().unwrap(),
            );
            assert_eq!(signed.last().unwrap().1, signature);
        }
    }
}
