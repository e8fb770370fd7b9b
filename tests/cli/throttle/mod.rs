//! `throttle-watch` against the simulated cluster, and metrics pages served by the test.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::*;

/// Group `g` reads from brokers 1 and 2 as `app`, which has a fetch quota.
fn limited() -> Scenario {
    let group = Group::classic("g").member(Member::new("m", ["t"]).client("app"));
    Scenario::new(2)
        .topic(Topic::new("t", 2).records(100))
        .group(group.commits("t", [40, 100]))
        .client_quota("app", "consumer_byte_rate", 1024.0)
}

/// Answers one request with `page`, and returns the host and port.
fn serve(page: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        let length = page.len();
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n{page}").unwrap();
    });
    address
}

fn watch(sim: &Sim, args: &str) -> Output {
    sim.run(format!("throttle-watch {args} --count 1"))
}

fn rows(report: &Value, fields: &[&str]) -> Value {
    let row = |row: &Value| fields.iter().map(|&field| row[field].clone()).collect::<Value>();
    report["rows"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn only_a_measurement_can_say_not_throttled() {
    let sim = Sim::start(limited());
    let fields = ["broker", "client_id", "limit", "throttle_ms", "evidence", "throttled"];
    let unmeasured = json!([
        [1, "app", 1024.0, null, "estimated", null],
        [2, "app", 1024.0, null, "estimated", null]
    ]);
    assert_eq!(rows(&watch(&sim, "g -o json").exits(0).json(), &fields), unmeasured);

    let clear = serve("kafka_server_Fetch_throttle_time{client_id=\"app\"} NaN\n");
    let throttled = serve(
        "kafka_server_app_info_start_time_ms{id=\"2\"} 1\n\
         kafka_server_quota_throttle_time{resource=\"Fetch\",clientId=\"app\"} 840\n",
    );
    let args =
        format!("g -o json --metrics-url 1=http://{clear}/ --metrics-url http://{throttled}/");
    let measured = json!([
        [2, "app", 1024.0, 840.0, "measured", true],
        [1, "app", 1024.0, 0.0, "measured", false]
    ]);
    assert_eq!(rows(&watch(&sim, &args).exits(0).json(), &fields), measured);
}

#[test]
fn a_page_that_fails_costs_its_own_values_and_leaks_no_secret() {
    let sim = Sim::start(limited());
    let url = format!("http://user:hunter2@{}/metrics?key=hunter2", serve("jvm_threads 4\n"));
    let output = watch(&sim, &format!("g -o json --metrics-url {url}")).exits(3);
    let report = output.remarks("no quota metrics").never_says("hunter2").json();
    assert_eq!(rows(&report, &["limit", "throttled"]), json!([[1024.0, null], [1024.0, null]]));
    watch(&sim, "g --metrics-url user:hunter2@host").exits(2).never_says("hunter2");
}

#[test]
fn quotas_that_cannot_be_read_are_not_shown_as_none() {
    let sim = Sim::start(limited().without(ApiKey::DescribeClientQuotas));
    watch(&sim, "g")
        .exits(3)
        .remarks("not offered")
        .prints("quotas unknown")
        .never_says("no quota");
    watch(&sim, "").exits(3).never_says("no listed quota");

    let sim = Sim::start(limited());
    sim.inject(
        Trouble::error(ResponseError::ClusterAuthorizationFailed).api(ApiKey::DescribeClientQuotas),
    );
    let page =
        serve("kafka_consumer_fetch_manager_fetch_throttle_time_avg{client_id=\"app\"} 610\n");
    let output = watch(&sim, &format!("g --metrics-url http://{page}/")).exits(3);
    output.remarks("DescribeConfigs on the cluster").prints("610ms  measured (client metrics)");
}

#[test]
fn our_own_throttle_time_is_kept_apart() {
    let sim = Sim::start(limited());
    sim.inject(Trouble::new(Effect::Throttle(7)).broker(1).api(ApiKey::ListOffsets));
    let report = watch(&sim, "g -o json").exits(0).remarks("laggard itself is throttled").json();
    assert_eq!(report["own_throttle"][0], json!({"broker": 1, "throttle_ms": 7}));
    assert_eq!(rows(&report, &["throttled"]), json!([[null], [null]]));
}

#[test]
fn it_streams_and_reads_the_quotas_once() {
    let sim = Sim::start(limited());
    let csv = sim.run("throttle-watch --count 3 --interval 10ms -o csv").exits(0).stdout;
    assert_eq!((csv.lines().count(), csv.matches("throttle_ms").count()), (7, 1));
    assert!(sim.requests(ApiKey::DescribeClientQuotas) < 3);
}

#[test]
fn a_group_without_members_needs_its_client_id() {
    let sim = Sim::start(limited().group(Group::standalone("flink").commits("t", [1, 1])));
    watch(&sim, "flink").exits(0).remarks("give its --client-id");
    let report = watch(&sim, "flink --client-id app -o json").exits(0).json();
    assert_eq!(rows(&report, &["group", "limit"]), json!([["flink", 1024.0], ["flink", 1024.0]]));
    watch(&sim, "nope").exits(3).remarks("does not exist");
    watch(&sim, "g --probe").exits(2).remarks("--client-id");
}

#[test]
fn the_throttled_group_of_the_demo_is_suspected_and_no_other() {
    let home = Home::new();
    let mut running = home.spawn("--demo throttle-watch --interval 500ms -o json");
    let suspects = |running: &Running| {
        let reports = running.json_lines();
        let rows = reports.iter().flat_map(|report| report["rows"].as_array().unwrap());
        rows.filter(|row| row["throttled"] == true)
            .map(|row| row["group"].clone())
            .collect::<Vec<_>>()
    };
    running.until("a suspicion", |running| !suspects(running).is_empty());
    assert!(suspects(&running).iter().all(|group| group == "recommender"));
}

#[test]
fn a_recording_holds_the_quotas() {
    let sim = Sim::start(limited());
    sim.run("record r.lag --count 1").exits(0);
    sim.home.run("throttle-watch g --replay r.lag").exits(0).prints("client-id=app");
    sim.home
        .run("throttle-watch g --client-id app --probe --replay r.lag")
        .exits(2)
        .remarks("live cluster");
}
