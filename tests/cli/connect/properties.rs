//! Client properties that must work, and those that must be refused before any connection.

use super::{cluster_with, setting};

#[test]
fn settings_of_other_clients_and_unused_areas_do_no_harm() {
    let sim = cluster_with("g");
    let file = "\u{feff}security.protocol : plaintext\r\n\r\nlinger.ms=5\r\nssl.engine.factory.class=X\r\n\
                sasl.mechanism=GSSAPI\r\nschema.registry.basic.auth.user.info=a:hunter2\r\n";
    sim.home.write("client.properties", file);
    let checkup = sim
        .run("--command-config client.properties doctor -o json")
        .exits(0)
        .never_says("hunter2")
        .json();
    assert_eq!(setting(&checkup, "security.protocol"), ("plaintext", "client.properties:1"));
    assert_eq!(setting(&checkup, "linger.ms"), ("(not used)", "client.properties:3"));
    assert!(setting(&checkup, "sasl.mechanism").0.contains("not used"));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name_and_without_secrets() {
    let sasl = "security.protocol=SASL_SSL\nsasl.mechanism";
    let jaas = |text: &str| format!("{sasl}=PLAIN\nsasl.jaas.config={text}");
    let sim = cluster_with("g");
    let (home, server) = (&sim.home, sim.servers());
    for (file, expected) in [
        (format!("{sasl}=GSSAPI"), "Kerberos (GSSAPI) is not supported"),
        (
            jaas("com.sun.security.auth.module.Krb5LoginModule required;"),
            "Kerberos (GSSAPI) is not supported",
        ),
        ("security.protocol=SASL_SSL".into(), "sasl.mechanism is not set"),
        (format!("{sasl}=SCRAM-SHA-1"), "use one of PLAIN, SCRAM-SHA-256"),
        (format!("{sasl}=PLAIN\nsasl.username=ann"), "needs sasl.password"),
        (format!("{sasl}=OAUTHBEARER"), "needs a token"),
        (format!("{sasl}=OAUTHBEARER\nsasl.login.callback.handler.class=a.B"), "Java plugin"),
        (
            format!("{sasl}=OAUTHBEARER\nsasl.oauthbearer.assertion.file=x"),
            "sasl.oauthbearer.assertion.file (f:3) is a security setting",
        ),
        (jaas("IAMLoginModule required awsRoleArn=\"x\";"), "awsRoleArn is not supported"),
        (jaas("PlainLoginModule required password=\"hunter\"2\";"), "a quote is not closed"),
        (jaas("PlainLoginModule required password=hun!ter2;"), "straight quotes"),
        (
            jaas("PlainLoginModule required username=\"a\"\n password=\"hunter2\";"),
            "needs sasl.password",
        ),
        (
            "security.protocol=SSL\nssl.crl.location=x".into(),
            "ssl.crl.location (f:2) is a security setting",
        ),
        ("security.protocol=SSL\nssl.enabled.protocols=TLSv1".into(), "must include TLSv1.2"),
        ("security.protocol=SSL\nssl.cipher.suites=NONE-SUCH".into(), "ssl.cipher.suites"),
        (
            "security.protocol=SSL\nssl.truststore.location=gone.jks".into(),
            "ssl.truststore.location (f:2): cannot read \"gone.jks\"",
        ),
        (
            "security.protocol=SSL\nssl.keystore.location=a\\\nssl.key.password=hunter2".into(),
            "not the path of a readable file",
        ),
        ("security.protocol=SSL\\\nssl.key.password=hunter2".into(), "use one of PLAINTEXT, SSL"),
        ("secuirty.protocol=SSL".into(), "did you mean security.protocol?"),
        ("Security.Protocol=SSL".into(), "did you mean security.protocol?"),
        ("sasl.password=hunter2".into(), "no effect while security.protocol is unset"),
        ("s\0e\0c\0".into(), "UTF-16"),
        ("#".repeat(5 << 20), "over the limit of 4 MiB"),
    ] {
        home.write("f", file);
        sim.run("--command-config f -v lag")
            .exits(2)
            .remarks(expected)
            .never_says("hun")
            .never_says("ter2");
    }
    sim.run("-X hunter2 lag").exits(2).remarks("KEY=VALUE").never_says("hunter2");
    home.run(format!("-b ann:hunter2@{server} lag"))
        .exits(2)
        .remarks("HOST:PORT only")
        .never_says("hunter2");
    home.run(format!("-b SASL_SSL://{server} lag")).exits(2).remarks("security.protocol is unset");
}
