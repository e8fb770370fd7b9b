//! OAUTHBEARER, with a token server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod};
use rig::Cluster;
use serde_json::json;

use super::{Trial, stores, tls_listener};

const MODULE: &str = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule";

/// An unsigned JWT, which Kafka's default validator takes.
fn token(scope: &str, life_s: i64) -> String {
    let now = rig::now_ms() / 1000;
    let claims = json!({"sub": "ann", "scope": scope, "iat": now - 60, "exp": now + life_s});
    let [header, claims] =
        [json!({"alg": "none"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{header}.{claims}.")
}

/// Grants client `app` the scope that it asks for, over HTTPS. Tokens from `/brief` last 3 s.
#[derive(Default)]
struct TokenServer {
    issued: AtomicUsize,
    down: AtomicBool,
}

impl TokenServer {
    fn start() -> (Arc<Self>, String) {
        let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        tls.set_private_key_file(stores().join("broker.key"), SslFiletype::PEM).unwrap();
        tls.set_certificate_chain_file(stores().join("broker.pem")).unwrap();
        let (tls, listener) = (tls.build(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (server, url) =
            (Arc::new(Self::default()), format!("https://{}", listener.local_addr().unwrap()));
        let shared = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().filter_map(|socket| tls.accept(socket).ok())
            {
                drop(shared.answer(BufReader::new(stream)));
            }
        });
        (server, url)
    }

    fn answer(&self, mut stream: BufReader<impl Read + Write>) -> std::io::Result<()> {
        let head: Vec<_> = (&mut stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = head
            .iter()
            .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut form = String::new();
        (&mut stream).take(length.unwrap_or(0)).read_to_string(&mut form)?;
        let knows_secret = head
            .iter()
            .any(|line| line.ends_with(&format!("Basic {}", STANDARD.encode("app:oauth-Pw"))));
        let (status, body) = match form.strip_prefix("grant_type=client_credentials&scope=") {
            _ if self.down.load(SeqCst) => (503, json!({})),
            Some(scope) if knows_secret => {
                self.issued.fetch_add(1, SeqCst);
                let life_s = if head[0].contains("/brief") { 3 } else { 600 };
                (200, json!({"access_token": token(scope, life_s), "expires_in": life_s}))
            }
            _ => {
                (401, json!({"error": "invalid_client", "error_description": "wrong-Pw is wrong"}))
            }
        };
        let body = body.to_string();
        write!(
            stream.get_mut(),
            "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    }
}

#[test]
fn tokens_come_from_each_source_and_a_watch_outlives_renewals() {
    let validator =
        r#"unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka""#;
    let listener = tls_listener("OAUTH", "SASL_SSL", "broker")
        .property("sasl.enabled.mechanisms", "OAUTHBEARER")
        .property("oauthbearer.sasl.jaas.config", format!("{MODULE} required {validator};"))
        .property("oauthbearer.connections.max.reauth.ms", 600_000);
    let trial = Trial::new(Cluster::builder().listener(listener).start());
    let (server, url) = TokenServer::start();
    let base = "security.protocol=SASL_SSL\nssl.truststore.location=@/trust.jks\nsasl.mechanism=OAUTHBEARER\n";
    let java = |path: &str| {
        format!(
            "{base}sasl.oauthbearer.token.endpoint.url={url}/{path}\n\
             sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler\n\
             sasl.jaas.config={MODULE} required clientId=\"app\" clientSecret=\"oauth-Pw\" scope=\"kafka\" \
             extension_logicalCluster=\"lkc\" ssl.truststore.location=\"@/trust.jks\";"
        )
    };
    let librdkafka = format!(
        "{base}sasl.oauthbearer.method=oidc\nsasl.oauthbearer.token.endpoint.url={url}/token\nhttps.ca.location=@/ca.pem\n\
         sasl.oauthbearer.client.id=app\nsasl.oauthbearer.client.secret=oauth-Pw\nsasl.oauthbearer.scope=kafka\n"
    );
    trial.both_connect("OAUTH", &java("token"));
    trial.connects("OAUTH", &librdkafka);
    let file = trial.kafka.write_file("token", &format!("{}\n", token("kafka", 600)));
    trial.both_connect("OAUTH", &format!("{base}sasl.oauthbearer.token.command=cat {file}"));
    trial.connects("OAUTH", &format!("{base}sasl.oauthbearer.token.file={file}"));
    trial.connects("OAUTH", &format!("{base}sasl.oauthbearer.token.endpoint.url=file://{file}"));

    trial.fails(
        "OAUTH",
        &librdkafka.replace("oauth-Pw", "wrong-Pw"),
        3,
        &["401", "sasl.oauthbearer.client.secret"],
    );
    trial.fails(
        "OAUTH",
        &librdkafka.replace("scope=kafka", "scope=web"),
        3,
        &["refused the OAUTHBEARER login", "insufficient_scope"],
    );
    trial.fails(
        "OAUTH",
        &librdkafka.replace("@/ca.pem", "@/other-ca.pem"),
        3,
        &["TLS failed", "https.ca.location"],
    );
    trial.fails(
        "OAUTH",
        &format!("{base}sasl.oauthbearer.token.command=exit 9"),
        3,
        &["sasl.oauthbearer.token.command", "status: 9"],
    );

    let watcher = trial.laggard("OAUTH", &java("brief"));
    let mut watch = watcher.spawn(&["lag", "g", "--watch", "--interval", "200ms", "-o", "json"]);
    let mut issued_at_last_gap = server.issued.load(SeqCst);
    watch.json_until("three renewals with no gap", |sample| {
        if sample["groups"][0]["lag"] != 7 {
            issued_at_last_gap = server.issued.load(SeqCst);
        }
        server.issued.load(SeqCst) > issued_at_last_gap + 4
    });
    server.down.store(true, SeqCst);
    let gap = watch.json_until("the outage", |sample| {
        sample["faults"].to_string().contains("HTTP status 503")
    });
    assert!(gap["complete"] == false && gap["groups"][0]["lag"].is_null(), "{gap}");
    server.down.store(false, SeqCst);
    watch.json_until("recovery", |sample| sample["groups"][0]["lag"] == 7);
    assert!(!watch.stderr().contains("eyJ"), "a token leaked: {}", watch.stderr());
}
