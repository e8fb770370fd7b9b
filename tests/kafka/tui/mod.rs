//! `top` in a terminal, against real Kafka and real consumers.

#[path = "../../cli/tui/pty.rs"]
mod pty;

use pty::Pty;
use rig::{Cluster, ConsumerSpec, Traffic};

use crate::support::Laggard;

const BACK: &str = "\x7f";

#[test]
fn top_sees_lag_rise_a_consumer_join_and_a_quota_take_hold() {
    let kafka = Cluster::start();
    kafka.create_topic("orders", 2);
    kafka.create_topic("clicks", 1);
    let spec = || ConsumerSpec::new("billing", &["orders"]).set("heartbeat.interval.ms", 300);
    let first = kafka.java_consumer(spec());
    first.wait_for_partitions(2);
    let mut producer = kafka.producer(&[]);
    (0..2).for_each(|partition| producer.produce("orders", partition, 10));
    let reader = ConsumerSpec::new("stats", &["clicks"]).client_id("stats");
    let reader = kafka.java_consumer(reader.set("max.partition.fetch.bytes", 16_384));
    let _clicks = kafka.start_traffic(Traffic::new("clicks", 200).record_bytes(1000));
    rig::until("billing is drained", || kafka.commits("billing").values().sum::<i64>() == 20);

    let laggard = Laggard::new(&kafka);
    let mut top = Pty::start(&laggard.command(&["top", "--interval", "500ms"]), (160, 40), true);
    top.sees(&["billing"]);
    reader.wait_for_records(1);
    top.press("T").sees(&["The cluster lists no quotas"]);
    kafka.set_quota(&[("client-id", Some("stats"))], "consumer_byte_rate", Some(51_200.0));

    top.press(BACK).press("/billing\r\r").sees(&["lag 0 "]);
    first.pause();
    let orders = kafka.produce_steadily("orders", 100);
    for least in [100.0, 300.0] {
        top.until("the lag rises", |top| {
            let shown = top.sees(&["lag ", "oldest waiting"]).remove(1);
            (shown.ends_with('k') || shown.parse::<f64>().ok()? > least).then_some(())
        });
    }
    drop(orders);
    top.until("the screen agrees with lag", |top| {
        let lag = laggard.json(&["lag", "billing"])["groups"][0]["lag"].as_f64()?;
        let shown = format!("lag {} ", laggard::model::text::compact(lag));
        (lag > 0.0 && top.text().contains(&shown)).then_some(())
    });

    let commit = kafka.committed("billing", "orders", 0).unwrap();
    assert_eq!(top.press("/orders:0\r\r").sees(&["› ", " B  record"])[1], commit.to_string());
    top.press(&BACK.repeat(2))
        .press("r/earliest\r\r")
        .sees(&["orders:0", &format!("replay {commit}")]);
    top.sees(&["refused", "1 member"]);
    assert_eq!(kafka.committed("billing", "orders", 0), Some(commit));

    let second = kafka.java_consumer(spec());
    second.wait_for_partitions(1);
    let generation = *second.generations().last().unwrap();
    top.press(&BACK.repeat(3)).sees(&["2 members", &format!("generation {generation} +")]);
    top.press("t").sees(&[&format!("generation {generation}, 127.0.0.1 joined"), "moved"]);

    top.press(&BACK.repeat(3)).sees(&["THROTTLED", "stats"]);
    top.press("T").sees(&["stats", "client-id=stats", "50 KiB/s", "suspected"]);
    assert_eq!(top.press("q").exit_code(), 0);
}
