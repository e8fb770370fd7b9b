//! Peers that a real broker cannot play: a web server, a false SCRAM server, and MSK.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

use crate::support::{Home, Running};

fn serve(talk: impl Fn(&mut TcpStream) -> std::io::Result<()> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            drop(talk(&mut socket).and_then(|()| std::io::copy(&mut socket, &mut std::io::sink())));
        }
    });
    address
}

/// Accepts any mechanism, and answers each SASL message with a challenge or a refusal.
fn sasl_server(answer: impl Fn(&str) -> Result<String, String> + Send + 'static) -> String {
    const BEFORE_MESSAGE: usize = 10 + "laggard".len() + 4;
    serve(move |socket| {
        loop {
            let mut size = [0; 4];
            socket.read_exact(&mut size)?;
            let mut request = vec![0; u32::from_be_bytes(size) as usize];
            socket.read_exact(&mut request)?;
            let body = match request[1] {
                17 => vec![0; 6],
                36 => {
                    let (code, text, bytes) =
                        match answer(str::from_utf8(&request[BEFORE_MESSAGE..]).unwrap()) {
                            Ok(challenge) => (0_i16, String::new(), challenge),
                            Err(refusal) => (58, refusal, String::new()),
                        };
                    let lengths =
                        ((text.len() as i16).to_be_bytes(), (bytes.len() as i32).to_be_bytes());
                    [
                        &code.to_be_bytes()[..],
                        &lengths.0,
                        text.as_bytes(),
                        &lengths.1,
                        bytes.as_bytes(),
                        &[0; 8],
                    ]
                    .concat()
                }
                _ => return Ok(()),
            };
            socket.write_all(
                &[&(body.len() as u32 + 4).to_be_bytes(), &request[4..8], &body].concat(),
            )?;
        }
    })
}

#[test]
fn a_web_server_and_a_silent_port_are_recognised() {
    let home = Home::new();
    let web = serve(|socket| socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n"));
    home.run(format!("-b {web} --timeout 60s lag")).exits(3).remarks("answered in HTTP");
    home.run(format!("-b {web} --timeout 60s -X security.protocol=SSL lag"))
        .exits(3)
        .remarks("neither TLS nor");
    let silent = serve(|_| Ok(()));
    crate::support::until("the wait is in the TLS handshake", || {
        let run =
            home.run(format!("-b {silent} --timeout 300ms -X security.protocol=SSL lag")).exits(3);
        run.stderr.contains("silent in the TLS handshake")
    });
}

#[test]
fn a_server_that_does_not_know_the_password_is_not_believed_or_quoted() {
    let login = "--timeout 60s -v -X security.protocol=SASL_PLAINTEXT -X sasl.username=ann -X sasl.password=hunter2!";
    let bluffing = sasl_server(|message| match message.strip_prefix("n,,n=ann,") {
        Some(nonce) => Ok(format!("{nonce}more,s=c2FsdA==,i=4096")),
        None => Ok("v=AAAA".into()),
    });
    Home::new()
        .run(format!("-b {bluffing} {login} -X sasl.mechanism=SCRAM-SHA-256 lag"))
        .exits(3)
        .remarks("impostor");
    let echoing =
        sasl_server(|message| Err(format!("bad login {}", message.trim_end_matches('!'))));
    Home::new()
        .run(format!("-b {echoing} {login} -X sasl.mechanism=PLAIN lag"))
        .exits(3)
        .remarks("refused")
        .never_says("hunter");
}

#[test]
fn msk_logins_are_signed_with_keys_from_the_environment_a_profile_or_a_command() {
    const HOST: &str = "b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com";
    let (seen, messages) = mpsc::channel();
    let server = sasl_server(move |message| {
        seen.send(message.to_owned()).unwrap();
        Err("Access denied".into())
    });
    let home = Home::new();
    let run = |options: &str, variables: &[(&str, &str)]| {
        let mut command = home.command(format!(
            "-b {HOST}:9098 --address-map {HOST}:9098={server} --timeout 60s -v -X security.protocol=SASL_PLAINTEXT \
             -X sasl.mechanism=AWS_MSK_IAM {options} lag"
        ));
        command.envs(variables.iter().copied());
        Running::start(command).wait().exits(3).never_says("hunter")
    };
    run("", &[]).remarks("cannot get AWS credentials");

    let json = r#"{"Version":1,"AccessKeyId":"PROCESS","SecretAccessKey":"hunter2","SessionToken":"hunter3"}"#;
    home.write("keys.json", json);
    home.write(
        ".aws/credentials",
        "[default]\r\naws_access_key_id = DEFAULT\r\naws_secret_access_key = hunter2\r\n",
    );
    home.write(
        ".aws/config",
        "[profile ci]\ncredential_process = cat keys.json\n[profile sso]\nsso_session = x\n",
    );
    let keys = [
        ("AWS_ACCESS_KEY_ID", "VARIABLE"),
        ("AWS_SECRET_ACCESS_KEY", "hunter2"),
        ("AWS_REGION", "us-east-1"),
    ];
    let jaas = "-X 'sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required awsProfileName=\"ci\";'";
    for (options, variables, id) in [
        ("", &[][..], "DEFAULT"),
        ("", &keys, "VARIABLE"),
        ("", &[("AWS_PROFILE", "ci")], "PROCESS"),
        (jaas, &keys, "PROCESS"),
        ("-X 'sasl.aws.credentials.command=cat keys.json'", &keys, "PROCESS"),
    ] {
        run(options, variables).remarks("(Access denied)");
        let login: Value = serde_json::from_str(&messages.try_iter().last().unwrap()).unwrap();
        let credential = login["x-amz-credential"].as_str().unwrap();
        assert!(
            credential.starts_with(id)
                && credential.ends_with("/eu-west-1/kafka-cluster/aws4_request"),
            "{login}"
        );
        assert_eq!(
            [&login["host"], &login["action"], &login["version"]],
            [HOST, "kafka-cluster:Connect", "2020_10_22"]
        );
        assert_eq!(login["x-amz-security-token"] == "hunter3", id == "PROCESS");
    }
    run("-X sasl.aws.profile=sso", &[]).remarks("aws configure export-credentials");

    let handler = "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler";
    run(
        &format!("-X sasl.mechanism=OAUTHBEARER -X sasl.login.callback.handler.class={handler}"),
        &[],
    );
    let message = messages.try_iter().last().unwrap();
    let url = URL_SAFE_NO_PAD
        .decode(message.strip_prefix("n,,\x01auth=Bearer ").unwrap().trim_end_matches('\x01'));
    assert!(
        url.unwrap()
            .starts_with(b"https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect&")
    );
}
