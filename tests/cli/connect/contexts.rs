//! Named contexts, and what beats what.

use std::os::unix::fs::PermissionsExt;

use super::{cluster_with, setting};
use crate::support::{Home, Output, Running};

const CONFIG: &str = "config/laggard/config.toml";

fn run_with(home: &Home, variables: &[(&str, &str)], args: &str) -> Output {
    let mut command = home.command(args);
    command.envs(variables.iter().copied());
    Running::start(command).wait()
}

#[test]
fn contexts_are_added_selected_and_removed_around_the_users_comments() {
    let (home, a, b) = (Home::new(), cluster_with("in-a"), cluster_with("in-b"));
    home.run("lag").exits(2).remarks("no cluster is named");
    home.write(CONFIG, "# my clusters\nversion = 1\n");
    home.run(format!("context add a -b {} --read-only", a.servers())).exits(0);
    home.write("b.properties", format!("bootstrap.servers=PLAINTEXT://{}", b.servers()));
    home.run("context add b.eu --command-config b.properties").exits(0);
    home.run(format!("context add a -b {}", b.servers())).exits(2).remarks("--replace");
    home.run("context add c").exits(2).remarks("needs -b");

    home.run("lag").exits(0).prints("in-a");
    home.run("reset-offsets in-a --all-topics --to-earliest --execute")
        .exits(4)
        .remarks("read-only");
    home.run("context use b.eu").exits(0);
    home.run("lag").exits(0).prints("in-b");
    home.run("lag --context a").exits(0).prints("in-a");
    home.run("context use c").exits(2).remarks(r#"it has ["a", "b.eu"]"#);
    let listed = home.run("context list -o json").exits(0).json();
    assert_eq!(listed["contexts"][1]["bootstrap_servers"][0], b.servers());
    assert_eq!(listed["contexts"][1]["current"], true);

    home.run("context remove b.eu").exits(0);
    home.run("lag").exits(2).remarks("no cluster is named");
    assert!(home.read(CONFIG).starts_with("# my clusters\n"));
    assert_eq!(home.path(CONFIG).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_context_on_the_command_line_is_never_redirected_by_a_variable() {
    let (home, a, b) = (Home::new(), cluster_with("in-a"), cluster_with("in-b"));
    home.run(format!("context add a -b {} --read-only", a.servers())).exits(0);
    home.write("b.properties", format!("bootstrap.servers={}", b.servers()));
    let (to_b, map) = (b.servers(), format!("{}={}", a.servers(), b.servers()));
    for variable in [
        ("LAGGARD_BOOTSTRAP_SERVER", &*to_b),
        ("LAGGARD_COMMAND_CONFIG", "b.properties"),
        ("LAGGARD_ADDRESS_MAP", &map),
    ] {
        run_with(&home, &[variable], "lag").exits(0).prints("in-b");
        run_with(&home, &[variable], "--context a lag").exits(0).prints("in-a");
        let checkup = run_with(&home, &[variable], "--context a doctor -o json").json();
        assert!(setting(&checkup, variable.0).0.contains("ignored"));
    }
    run_with(&home, &[("LAGGARD_BOOTSTRAP_SERVER", &to_b)], &format!("-b {} lag", a.servers()))
        .prints("in-a");
    home.run("-b '' lag").exits(2).remarks("has no address");
}

#[test]
fn the_selected_context_stays_out_of_another_cluster() {
    let (home, a, b) = (Home::new(), cluster_with("in-a"), cluster_with("in-b"));
    home.run(format!("context add a -b {} --cluster-id elsewhere", a.servers())).exits(0);
    home.run(format!("-b {} lag", b.servers())).exits(0).prints("in-b");
    for args in [
        "lag".to_owned(),
        format!("-b {} lag", a.servers()),
        format!("--context a -b {} lag", b.servers()),
    ] {
        home.run(args).exits(3).remarks("not in \"elsewhere\"");
    }
}

#[test]
fn flags_beat_variables_which_beat_the_context() {
    let sim = cluster_with("g");
    let home = &sim.home;
    home.write("file.properties", "client.id=file");
    home.run(format!(
        "context add a -b {} --timeout 61s --secret-command 'client.id=echo command'",
        sim.servers()
    ))
    .exits(0);
    let variables = [("LAGGARD_CLIENT_ID", "variable"), ("LAGGARD_TIMEOUT", "62s")];
    for (variables, flags, client_id, timeout) in [
        (&[][..], "", ("command", "context a, from a command"), ("1m 1s", "context a")),
        (&variables, "", ("variable", "$LAGGARD_CLIENT_ID"), ("1m 2s", "$LAGGARD_TIMEOUT")),
        (
            &variables,
            "--command-config file.properties --timeout 63000",
            ("file", "file.properties:1"),
            ("1m 3s", "--timeout"),
        ),
        (
            &[],
            "--command-config file.properties -X client.id=flag",
            ("flag", "-X"),
            ("1m 1s", "context a"),
        ),
    ] {
        let checkup =
            run_with(home, variables, &format!("{flags} doctor -X acks=1 -o json")).exits(0).json();
        assert_eq!(
            (setting(&checkup, "client.id"), setting(&checkup, "timeout")),
            (client_id, timeout)
        );
    }
}

#[test]
fn a_secret_that_cannot_be_had_names_its_source() {
    let sim = cluster_with("g");
    sim.run("context add a --secret-env sasl.password=KAFKA_PASSWORD").exits(0);
    sim.run("lag")
        .exits(2)
        .remarks("sasl.password (context a): the variable \"KAFKA_PASSWORD\" is not set");
    sim.run("context add a --replace --secret-command 'sasl.password=echo hunter2; false'")
        .exits(0);
    sim.run("lag").exits(2).remarks("its command failed").never_says("hunter2");
}
