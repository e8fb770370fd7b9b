//! Every store format, odd certificates, and each way to get TLS wrong.

use rig::{Cluster, Listener, Port};

use super::{KEY_PASSWORD, STORE_PASSWORD, Trial, assert_lag, discreet, stores, tls_listener};
use crate::support::Laggard;

const TRUSTING: &str = "security.protocol=SSL\nssl.ca.location=@/ca.pem\n";

fn mutual(name: &str) -> Listener {
    tls_listener(name, "SSL", "broker")
        .property("ssl.client.auth", "required")
        .property("ssl.truststore.type", "PEM")
        .property("ssl.truststore.location", stores().join("ca.pem").display())
}

/// As Kafka's documentation writes PEM into a properties file. Java reads a chain only if there is
/// a real line break between its certificates.
fn inline(file: &str) -> String {
    let pem = std::fs::read_to_string(stores().join(file)).unwrap();
    pem.trim().replace("\n-----BEGIN", "\\n-----BEGIN").replace('\n', " \\\n  ")
}

#[test]
fn every_store_format_connects_with_mutual_tls() {
    let trial = Trial::new(Cluster::builder().listener(mutual("MUTUAL")).start());
    let java =
        |trust: &str, identity: &str| format!("security.protocol=SSL\n{trust}\n{identity}\n");
    let store = |role: &str, file: &str, kind: &str| {
        format!(
            "ssl.{role}.location=@/{file}\nssl.{role}.type={kind}\nssl.{role}.password={STORE_PASSWORD}"
        )
    };
    let key_password = format!("ssl.key.password={KEY_PASSWORD}");
    for file in [
        java(
            &store("truststore", "trust.jks", "JKS"),
            &format!("{}\n{key_password}", store("keystore", "client.jks", "JKS")),
        ),
        java(
            &store("truststore", "trust.pkcs12", "PKCS12"),
            &store("keystore", "client-keytool.p12", "PKCS12"),
        ),
        java("ssl.truststore.location=@/trust.jks", &store("keystore", "p12-named.jks", "JKS")),
        java(
            "ssl.truststore.type=PEM\nssl.truststore.location=@/ca.pem",
            &format!(
                "ssl.keystore.type=PEM\nssl.keystore.location=@/client-and-key.pem\n{key_password}"
            ),
        ),
        java(
            &format!("ssl.truststore.type=PEM\nssl.truststore.certificates={}", inline("ca.pem")),
            &format!(
                "ssl.keystore.type=PEM\nssl.keystore.key={}\nssl.keystore.certificate.chain={}",
                inline("client.key"),
                inline("client.pem")
            ),
        ),
    ] {
        trial.both_connect("MUTUAL", &file);
        trial.kafkas_script_connects("MUTUAL", &file);
    }
    let older =
        "ssl.enabled.protocols=TLSv1.2\nssl.cipher.suites=TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384";
    let older = java(
        &format!("ssl.truststore.location=@/trust.jks\n{older}"),
        &store("keystore", "client.p12", "PKCS12"),
    );
    trial.laggard("MUTUAL", &older).run(&["doctor"]).expect_code(0).expect_stdout("ok: TLSv1.2");
    trial.both_connect("MUTUAL", &older);
    for key in ["client.key", "client-encrypted.key", "client-traditional.key"] {
        let identity = format!(
            "ssl.certificate.location=@/client.pem\nssl.key.location=@/{key}\n{key_password}"
        );
        trial.connects("MUTUAL", &format!("{TRUSTING}{identity}"));
    }
    for (trust, file) in [
        ("ca.der", "client.p12"),
        ("authorities", "client-legacy.p12"),
        ("broker.pem", "client.p12"),
    ] {
        trial.connects(
            "MUTUAL",
            &java(&format!("ssl.ca.location=@/{trust}"), &store("keystore", file, "PKCS12")),
        );
    }

    let fails = |identity: &str, words: &[&str]| {
        trial.fails("MUTUAL", &format!("{TRUSTING}{identity}"), 2, words)
    };
    for file in ["client.jks", "client.p12", "client-legacy.p12"] {
        let wrong = format!("ssl.keystore.location=@/{file}\nssl.keystore.password=wrong-Pw");
        fails(&wrong, &["ssl.keystore.password", "does not open the store"]);
    }
    fails(&store("keystore", "client.jks", "JKS"), &["needs a password; set ssl.key.password"]);
    fails(
        "ssl.key.location=@/client-encrypted.key\nssl.key.password=wrong-Pw",
        &["does not open the private key"],
    );
    fails(
        "ssl.key.location=@/client.key\nssl.certificate.location=@/ca.pem",
        &["no certificate matches"],
    );
    fails(
        "ssl.key.location=@/expired.key\nssl.certificate.location=@/expired.pem",
        &["client certificate expired"],
    );
    fails(&store("keystore", "trust.jks", "JKS"), &["holds no private key"]);
    fails("ssl.ca.location=@/trust.jceks", &["keytool -importkeystore -srcstoretype JCEKS"]);
    fails("ssl.ca.location=@/client.ext", &["ssl.ca.location", "not PEM, DER, PKCS12 or JKS"]);

    let stranger = "ssl.key.location=@/stranger.key\nssl.certificate.location=@/stranger.pem";
    for identity in ["", stranger, "ssl.protocol=TLSv1.2"] {
        trial.fails(
            "MUTUAL",
            &format!("{TRUSTING}{identity}"),
            3,
            &["client certificate", "ssl.keystore.location"],
        );
    }
    trial.kafkas_script_connects("MUTUAL", &older);
}

#[test]
fn certificates_are_verified_and_each_mistake_names_its_setting() {
    let refusing = Port::reserve();
    let kafka = Cluster::builder()
        .listener(tls_listener("TLS", "SSL", "broker"))
        .listener(tls_listener("NAMED", "SSL", "named"))
        .listener(tls_listener("EXPIRED", "SSL", "expired"))
        .listener(tls_listener("SELF", "SSL", "self-signed"))
        .listener(tls_listener("CN", "SSL", "cn-only").advertised_host("localhost"))
        .listener(tls_listener("HIDDEN", "SSL", "named").advertised(&["broker.test:9093"]))
        .listener(Listener::new("FORWARDED", "PLAINTEXT").advertised(&[&refusing.address()]));
    let trial = Trial::new(kafka.start());
    let other_ca = "security.protocol=SSL\nssl.ca.location=@/other-ca.pem\n";
    let no_host_check = "ssl.endpoint.identification.algorithm=";

    trial.both_connect("TLS", TRUSTING);
    trial.both_connect("SELF", "security.protocol=ssl\nssl.ca.location=@/self-signed.pem");
    trial.both_connect("NAMED", &format!("{TRUSTING}{no_host_check}"));
    trial.both_connect(
        "EXPIRED",
        "security.protocol=SSL\nenable.ssl.certificate.verification=false",
    );
    let by_name = Laggard::at(&format!("localhost:{}", trial.kafka.port("CN", 1)));
    assert_lag(&by_name.args(&["--command-config", &trial.file(TRUSTING)]));

    // The system's roots are used unless a CA is given, and only then.
    let with_system_ca = |file| {
        trial.laggard("TLS", file).env("SSL_CERT_FILE", stores().join("ca.pem").to_str().unwrap())
    };
    assert_lag(&with_system_ca("security.protocol=SSL"));
    with_system_ca(other_ca).run(&["lag", "g"]).expect_code(3);

    trial.fails(
        "TLS",
        "security.protocol=SSL",
        3,
        &["\"Test CA\"", "this system does not trust", "ssl.ca.location"],
    );
    trial.fails("TLS", other_ca, 3, &["\"Test CA\"", "not in ssl.ca.location"]);
    trial.fails("NAMED", &format!("{other_ca}{no_host_check}"), 3, &["not in ssl.ca.location"]);
    trial.fails(
        "NAMED",
        TRUSTING,
        3,
        &["for broker.test, not for 127.0.0.1", "ssl.endpoint.identification.algorithm"],
    );
    trial.fails("EXPIRED", TRUSTING, 3, &["expired on", "enable.ssl.certificate.verification"]);
    trial.fails("TLS", "", 3, &["answered in TLS", "security.protocol"]);
    trial.fails("PLAINTEXT", TRUSTING, 3, &["if this listener has no TLS", "security.protocol"]);

    // Through a tunnel, the certificate is checked against the name that the broker advertises.
    let map = format!("broker.test:9093={}", trial.kafka.bootstrap_of("HIDDEN"));
    let tunnelled = Laggard::at("broker.test:9093").args(&[
        "--address-map",
        &map,
        "--command-config",
        &trial.file(TRUSTING),
    ]);
    assert_lag(&tunnelled);
    discreet(tunnelled.run(&["doctor"]))
        .expect_code(0)
        .expect_stdout("certificate for broker.test from \"Test CA\"");

    let forwarded = trial.laggard("FORWARDED", "");
    let map = format!("{}={}", refusing.address(), trial.kafka.bootstrap_of("FORWARDED"));
    for command in ["lag", "doctor"] {
        let run = forwarded
            .run(&[command, "g"])
            .expect_code(3)
            .expect_stderr("worked, but this advertised address does not");
        assert!(
            run.stderr.replace('\'', "").contains(&format!("add --address-map {map}")),
            "{run:?}"
        );
    }
    assert_lag(&forwarded.args(&["--address-map", &map]));
}
