//! PLAIN and SCRAM, and sessions that the broker ends.

use rig::{Cluster, Listener, Version};

use super::{Trial, discreet, tls_listener};

const PLAIN_MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule";
const SCRAM_MODULE: &str = "org.apache.kafka.common.security.scram.ScramLoginModule";
/// SASLprep would turn the ordinal into `a`, and Kafka does not.
const SCRAM_PASSWORD: &str = "scram-Pw\u{aa}";

fn with_logins(listener: Listener) -> Listener {
    listener
        .property("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512")
        .property(
            "plain.sasl.jaas.config",
            format!(r#"{PLAIN_MODULE} required user_ann="a;\"b\\ #-Pw";"#),
        )
        .property("scram-sha-256.sasl.jaas.config", format!("{SCRAM_MODULE} required;"))
        .property("scram-sha-512.sasl.jaas.config", format!("{SCRAM_MODULE} required;"))
}

fn with_scram_user(kafka: Cluster) -> Trial {
    for mechanism in ["SCRAM-SHA-256", "SCRAM-SHA-512"] {
        let file = kafka.write_file("user", &format!("{mechanism}=password=scram-Pw\\u00aa"));
        let args = [
            "--alter",
            "--entity-type",
            "users",
            "--entity-name",
            "b=o,b",
            "--add-config-file",
            &file,
        ];
        kafka.tool("org.apache.kafka.tools.ConfigCommand", &args).expect_code(0);
    }
    let trial = Trial::new(kafka);
    rig::until("the user to be known", || {
        trial.laggard("CLEAR", &scram("SASL_PLAINTEXT", "512", SCRAM_PASSWORD)).run(&["lag"]).code
            == 0
    });
    trial
}

fn scram(protocol: &str, bits: &str, password: &str) -> String {
    format!(
        "security.protocol={protocol}\nssl.ca.location=@/ca.pem\nsasl.mechanisms=SCRAM-SHA-{bits}\n\
         sasl.username=b=o,b\nsasl.password={password}\n"
    )
}

const PLAIN_LOGIN: &str = r#"sasl.mechanism = PLAIN
sasl.jaas.config = org.apache.kafka.common.security.plain.PlainLoginModule required \
    username='ann' \
    password="a;\\"b\\\\ #-Pw";
"#;

#[test]
fn plain_and_scram_log_in_renew_and_explain_refusals() {
    let kafka = Cluster::builder()
        .listener(with_logins(tls_listener("SECURE", "SASL_SSL", "broker")))
        .listener(with_logins(Listener::new("CLEAR", "SASL_PLAINTEXT")))
        .listener(
            with_logins(Listener::new("BRIEF", "SASL_PLAINTEXT"))
                .property("scram-sha-512.connections.max.reauth.ms", 1500),
        );
    let trial = with_scram_user(kafka.start());

    let java_tls = "security.protocol=SASL_SSL\nssl.truststore.location=@/trust.jks\n";
    let java_scram = |bits: &str| {
        format!(
            "{java_tls}sasl.mechanism=SCRAM-SHA-{bits}\nsasl.jaas.config={SCRAM_MODULE} required username=\"b=o,b\" password=\"scram-Pw\\u00aa\";"
        )
    };
    for file in [format!("{java_tls}{PLAIN_LOGIN}"), java_scram("256"), java_scram("512")] {
        trial.both_connect("SECURE", &file);
        trial.kafkas_script_connects("SECURE", &file);
    }
    let clear = format!("security.protocol=SASL_PLAINTEXT\n{PLAIN_LOGIN}");
    trial.both_connect("CLEAR", &clear);
    trial.both_connect("CLEAR", &scram("SASL_PLAINTEXT", "256", SCRAM_PASSWORD));

    let doctor =
        discreet(trial.laggard("SECURE", &java_scram("512")).run(&["doctor"])).expect_code(0);
    doctor.expect_stdout("ok: TLSv1.3").expect_stdout("ok: SCRAM-SHA-512 accepted user \"b=o,b\"");

    let wrong_plain = format!("{java_tls}{}", PLAIN_LOGIN.replace('#', "!"));
    trial.fails(
        "SECURE",
        &wrong_plain,
        3,
        &["refused the PLAIN login of user \"ann\"", "sasl.jaas.config"],
    );
    trial.fails(
        "SECURE",
        &scram("SASL_SSL", "512", "wrong-Pw"),
        3,
        &["refused the SCRAM-SHA-512 login", "sasl.password"],
    );
    let bearer = format!("{java_tls}sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token=token-Pw");
    trial.fails(
        "SECURE",
        &bearer,
        3,
        &["does not offer OAUTHBEARER", "sasl.mechanism", "SCRAM-SHA-256"],
    );
    trial.fails(
        "CLEAR",
        "",
        3,
        &["requires SASL", "security.protocol=SASL_PLAINTEXT", "SCRAM-SHA-512"],
    );
    trial.fails(
        "SECURE",
        &java_tls.replace("SASL_", ""),
        3,
        &["requires SASL", "security.protocol=SASL_SSL"],
    );
    trial.fails("PLAINTEXT", &clear, 3, &["does not use SASL", "security.protocol=PLAINTEXT"]);
    trial.fails("SECURE", &clear, 3, &["answered in TLS"]);

    // A retry would hide a session that ran out, so the log must show that none did.
    let watcher = trial.laggard("BRIEF", &scram("SASL_PLAINTEXT", "512", SCRAM_PASSWORD));
    let watch = watcher.spawn(&["lag", "g", "--watch", "--interval", "100ms", "-o", "json"]);
    rig::until("three renewals in a row", || {
        watch.stderr().split("ended:").any(|unbroken| unbroken.matches("accepted user").count() > 3)
    });
}

#[test]
fn the_oldest_broker_takes_a_login_before_api_versions() {
    let listener = with_logins(tls_listener("SECURE", "SASL_SSL", "broker"));
    let trial = Trial::new(Cluster::builder().version(Version::V2_8).listener(listener).start());
    let tls = "security.protocol=SASL_SSL\nssl.truststore.location=@/trust.jks\n";
    trial.connects("SECURE", &format!("{tls}{PLAIN_LOGIN}"));
    trial.fails(
        "SECURE",
        &scram("SASL_SSL", "256", "wrong-Pw"),
        3,
        &["refused the SCRAM-SHA-256 login"],
    );
    trial.fails("SECURE", &tls.replace("SASL_", ""), 3, &["requires SASL"]);
}
