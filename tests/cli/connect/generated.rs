//! The files that the binary generates. To rewrite them: `UPDATE=1 cargo test --test cli generated`.

use std::path::Path;

use clap::{Command, CommandFactory};

use crate::support::{Home, Scenario, Sim};

fn assert_current(file: &str, args: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let generated = Home::new().run(args).exits(0).stdout;
    if std::env::var_os("UPDATE").is_some() {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, &generated).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|stored| stored == generated);
    assert!(is_current, "{file} is out of date; run UPDATE=1 cargo test --test cli generated");
}

#[test]
fn completion_scripts_are_current() {
    for (shell, file) in [
        ("bash", "laggard.bash"),
        ("zsh", "_laggard"),
        ("fish", "laggard.fish"),
        ("powershell", "laggard.ps1"),
    ] {
        assert_current(&format!("completions/{file}"), &format!("completions {shell}"));
    }
}

#[test]
fn the_manual_page_is_current() {
    assert_current("docs/laggard.1", "man");
}

#[test]
fn schemas_are_current() {
    for name in Home::new().run("schema").exits(0).stdout.lines() {
        assert_current(&format!("docs/schemas/{name}.json"), &format!("schema {name}"));
    }
}

#[test]
fn outputs_fit_their_schemas() {
    let sim = Sim::start(Scenario::lively());
    sim.run("context add a").exits(0);
    let group =
        sim.run("groups list --state stable --type classic -o json").json()["groups"][0]["group"]
            .clone();
    let group = group.as_str().unwrap();
    let row = sim.run(["lag", group, "-o", "json"]).json()["groups"][0]["partitions"][0].clone();
    let partition = format!("{}:{}", row["topic"].as_str().unwrap(), row["partition"]);
    let runs = [
        ("lag", "lag --age".to_owned()),
        ("lag", format!("lag {group} gone --by member --watch --count 1")),
        ("groups-list", "groups list".to_owned()),
        ("groups-describe", "groups describe --all-groups".to_owned()),
        ("groups-history", format!("groups history {group}")),
        ("write", format!("reset-offsets {group} --all-topics --to-earliest")),
        ("seek", format!("seek {group} {partition}")),
        ("undo-list", "undo --list".to_owned()),
        ("diagnose", "diagnose --for 1s".to_owned()),
        ("throttle-watch", "throttle-watch --count 1".to_owned()),
        ("gate", "check --all-groups --max-lag 100".to_owned()),
        ("gate", format!("wait {group} --stable --deadline 1m")),
        ("record", "record samples --count 1".to_owned()),
        ("cross-check", format!("cross-check {group}")),
        ("doctor", "doctor".to_owned()),
        ("context-list", "context list".to_owned()),
    ];
    for name in sim.run("schema").stdout.lines() {
        let validator = jsonschema::validator_for(&sim.run(["schema", name]).json()).unwrap();
        let commands: Vec<_> = runs.iter().filter(|(schema, _)| *schema == name).collect();
        assert!(!commands.is_empty(), "no command is checked against {name}");
        for (_, command) in commands {
            let document = sim.run(format!("{command} --timeout 60s -o json")).json();
            let errors: Vec<_> =
                validator.iter_errors(&document).map(|error| error.to_string()).collect();
            assert!(errors.is_empty(), "{command}: {errors:#?}");
        }
    }
}

#[test]
fn every_command_has_examples_and_every_argument_has_help() {
    fn check(command: &Command) {
        let name = command.get_name();
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(
            command.has_subcommands() || examples.contains("Examples:"),
            "{name} has no examples"
        );
        for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
            assert!(arg.get_help().is_some(), "{name} {} has no help", arg.get_id());
        }
        command.get_subcommands().for_each(check);
    }
    check(&<laggard::cli::Cli>::command());
}
