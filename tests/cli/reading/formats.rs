//! The same numbers and the same exit code in every format, also through a closed pipe.

use std::process::Stdio;

use prometheus_parse::{Scrape, Value};
use serde_json::json;

use super::shop;
use crate::support::*;

const FORMATS: [&str; 4] = ["table", "json", "csv", "prometheus"];

/// One column of a command's CSV.
fn csv_column(output: &Output, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(output.stdout.as_bytes());
    let index = reader.headers().unwrap().iter().position(|it| it == name).expect(name);
    reader.records().map(|record| record.unwrap()[index].to_owned()).collect()
}

#[test]
fn tables_have_a_line_for_each_group_or_partition() {
    let sim = Sim::start(shop());
    let line = |command, number| {
        let output = sim.run(command).exits(0);
        assert_eq!(output.stdout.lines().count(), 4, "{output}");
        output.stdout.lines().nth(number).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert!(line("lag", 0).starts_with("GROUP TYPE STATE MEMBERS PARTITIONS LAG"));
    assert!(line("lag", 1).starts_with("billing classic Stable 2 3 60"));
    assert!(line("lag billing", 3).starts_with("billing t 2 970 1000 30 billing-2 10.0.0.2"));
    assert!(line("groups list", 2).starts_with("mailer classic consumer Empty 0"));
    sim.run("groups describe billing")
        .exits(0)
        .prints("Stable, 2 members")
        .prints("t:0,1")
        .never_says("\x1b");
}

#[test]
fn json_has_the_fields_that_scripts_rely_on() {
    let report = Sim::start(shop()).run("lag billing -o json").exits(0).json();
    let expected = json!({"topic": "t", "partition": 2, "status": "ok", "committed": 970, "log_start": 0,
        "end": 1000, "lag": 30, "expired": 0, "age_ms": null, "member": "billing-2"});
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(report["groups"][0]["partitions"][2].get(field), Some(value), "{field}");
    }
    assert_eq!(
        [&report["schema"], &report["cluster_id"], &report["faults"]],
        [&json!(1), &json!("simulated-cluster"), &json!([])]
    );
    report["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
}

#[test]
fn lines_can_be_regrouped_narrowed_and_sorted() {
    let sim = Sim::start(shop());
    let lags =
        |options| csv_column(&sim.run(format!("lag -o csv {options}")).exits(0), "lag").join(" ");
    assert_eq!(lags(""), "60 6 600");
    assert_eq!(lags("billing"), "10 20 30");
    assert_eq!(lags("billing --by member"), "30 30");
    assert_eq!(lags("billing --by topic"), "60");
    assert_eq!(lags("billing --by broker"), "10 20 30");
    assert_eq!(lags("billing --topic t:0,2"), "10 30");
    assert_eq!(lags("--min-lag 60"), "60 600");
    assert_eq!(lags("--sort lag"), "600 60 6");
    assert_eq!(lags("--by partition --top 2"), "300 200");
    assert_eq!(
        csv_column(&sim.run("groups describe search -o csv").exits(0), "lag"),
        ["100", "200", "300"]
    );
    assert_eq!(csv_column(&sim.run("groups list -o csv").exits(0), "members"), ["2", "0", "1"]);
}

#[test]
fn a_threshold_never_hides_an_unknown_lag() {
    let sim = Sim::start(shop());
    sim.inject(
        Trouble::error(ResponseError::UnknownServerError)
            .api(ApiKey::ListOffsets)
            .partition("t", 0),
    );
    let output = sim.run("lag billing -o csv --min-lag 1000").exits(3);
    assert_eq!(csv_column(&output, "status"), ["unknown"]);
}

#[test]
fn metrics_have_the_names_of_kafka_exporter() {
    let sim = Sim::start(shop());
    for command in ["lag", "groups describe"] {
        let output = sim.run(format!("{command} -o prometheus")).exits(0);
        let scrape = Scrape::parse(output.stdout.lines().map(|line| Ok(line.to_owned()))).unwrap();
        assert_eq!(
            scrape.samples.len(),
            output.stdout.lines().filter(|line| !line.starts_with('#')).count()
        );
        let values = |metric: &str| -> Vec<_> {
            scrape
                .samples
                .iter()
                .filter(|it| it.metric == metric)
                .map(|it| it.value.clone())
                .collect()
        };
        assert_eq!(values("kafka_consumergroup_lag_sum"), [60.0, 6.0, 600.0].map(Value::Gauge));
        assert_eq!(values("kafka_consumergroup_members"), [2.0, 0.0, 1.0].map(Value::Gauge));
        assert_eq!(values("kafka_topic_partition_current_offset"), [1000.0; 3].map(Value::Gauge));
        assert_eq!(values("kafka_consumergroup_lag").len(), 9);
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let sim = Sim::start(shop());
    for (groups, code) in [("billing", 0), ("billing typo", 3)] {
        for (command, format) in ["lag", "groups list", "groups describe"]
            .into_iter()
            .flat_map(|it| FORMATS.map(|format| (it, format)))
        {
            let mut command = sim.command(format!("{command} {groups} -o {format}"));
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            command.stdout(writer.try_clone().unwrap()).stderr(writer);
            Running::start(command).wait().exits(code);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_not_a_success() {
    let sim = Sim::start(shop());
    let mut command = sim.command("lag");
    command.stdout(Stdio::from(std::fs::File::options().write(true).open("/dev/full").unwrap()));
    Running::start(command).wait().exits(3).remarks("cannot write the output");
}

#[test]
fn wrong_usage_is_refused_before_any_connection() {
    let sim = Sim::start(shop());
    for (arguments, cause) in [
        ("lag ''", "cannot be empty"),
        ("lag --match '('", "--match"),
        ("lag --topic t:x", "partition number"),
        ("lag --topic a,b", "repeat --topic"),
        ("lag billing --all-groups", "cannot be used with"),
        ("lag -o yaml", "prometheus"),
        ("lag --timeout soon", "--timeout"),
    ] {
        assert_eq!(sim.run(arguments).exits(2).remarks(cause).stdout, "");
    }
    assert_eq!(sim.connections(), 0);
    sim.home.run("lag").exits(2).remarks("--demo");
}
