//! Every view, narrow and wide. `INSTA_UPDATE=always` accepts a change.

use std::sync::Arc;

use laggard::model::waiting::{Excerpt, Record, RecordKind};
use laggard::model::{Row, Snapshot, TopicPartition};
use laggard::reset::facts::{Bounds, Commit, RecordAt};
use laggard::reset::plan::{GroupPlan, Outcome, Plan, Reason, Refusal, Step};
use laggard::tui::{Answer, Look};

use super::rehearsal::{NARROW, Rehearsal, WIDE};
use super::world::{self, BEGAN};

fn compare(name: &str, rehearsal: &mut Rehearsal) {
    let screens = [NARROW, WIDE].map(|size| rehearsal.resize(size).text());
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, screens.join("\n\n"));
    });
}

pub fn records() -> Answer {
    let record = |number: i64, kind, value: &[u8]| Record {
        offset: 877_000 + number,
        kind,
        timestamp: Some(BEGAN - 2_460_000 + number * 20),
        append_time: false,
        size: 120,
        key: Some(format!("order-{number}").into()),
        value: Some(value.into()),
        headers: vec![(b"trace".into(), Some(b"7f3a".into()))],
    };
    let records = vec![
        record(0, RecordKind::Data, b"{\"total\":\x1b[2J\xff}"),
        record(1, RecordKind::Aborted, b"{\"total\":12}"),
        record(2, RecordKind::Data, b"{\"total\":40}"),
    ];
    Answer::Records(Arc::new(Excerpt { records, ..Excerpt::default() }))
}

pub fn plan() -> Answer {
    let step = |partition, before, after| Step {
        partition: TopicPartition::new("orders", partition),
        topic_id: None,
        before: Some(Commit::at(before)),
        after: Some(Commit::at(after)),
        log: Some(Bounds { start: 400_000, end: 1_002_000 }),
        note: None,
        share_lag: None,
        first_record: Some(Ok(Some(RecordAt { offset: after, timestamp: BEGAN - 1_760_000 }))),
        outcome: Outcome::Planned,
    };
    let steps = vec![step(6, 1_001_990, 912_000), step(7, 877_000, 912_000)];
    Answer::Plan(Arc::new(Plan {
        cluster: world::sample(0).cluster,
        time: BEGAN + 40_000,
        groups: vec![GroupPlan { group: "orders-svc".into(), steps, ..GroupPlan::default() }],
        refusals: vec![Refusal::new(Reason::Skips, "orders:7 would skip unread records")],
        ..Plan::default()
    }))
}

#[test]
fn each_view_of_samples() {
    let views = [
        ("groups", ""),
        ("group", "\n"),
        ("group_with_a_rebalance", "/billing\n\n"),
        ("group_by_topic", "\n\t"),
        ("group_by_member", "\n\t\t"),
        ("group_by_broker", "\n\t\t\t"),
        ("findings", "f"),
        ("members", "/mailer\nm"),
        ("timeline", "t"),
        ("throttle", "T"),
        ("brokers", "b"),
        ("broker", "bj\n"),
        ("reset_targets", "r"),
        ("help", "?"),
    ];
    views.into_iter().for_each(|(name, keys)| compare(name, Rehearsal::new().press(keys)));
}

#[test]
fn each_view_of_an_answer() {
    let mut rehearsal = Rehearsal::new();
    let open_transaction = |mut sample: Snapshot| {
        sample.topics[1].logs[7].as_mut().unwrap().stable_end = Some(Ok(960_000));
        sample
    };
    rehearsal.samples(1, open_transaction);
    compare("partition", rehearsal.press("\n\n").answer(records()));
    compare("record", rehearsal.press("\n"));
    compare("reset_plan", Rehearsal::new().press("r\n30m\n").answer(plan()));
    let contexts = [("prod-eu", "kafka-1:9092"), ("staging", "kafka.staging:9092")];
    let contexts = contexts.map(|(name, address)| (name.into(), address.into())).into();
    compare("contexts", Rehearsal::new().press("c").answer(Answer::Contexts(contexts)));
}

#[test]
fn before_the_first_reply() {
    compare("awaiting", &mut Rehearsal::before_any_sample(Look::default()));
}

#[test]
fn during_and_after_an_outage() {
    let mut rehearsal = Rehearsal::new();
    compare("outage", rehearsal.samples(3, world::with_outage));
    compare("outage_faults", rehearsal.press("!"));
    compare("outage_group", rehearsal.press("\x1b\n"));
    compare("outage_over", rehearsal.samples(2, |sample| sample));
}

#[test]
fn one_stuck_partition_among_hundreds() {
    let widen = |mut sample: Snapshot| {
        let (logs, rows) = (&mut sample.topics[1].logs, &mut sample.groups[2].rows);
        logs.resize(600, logs[0].clone());
        let (well, stuck) = (rows[0].clone(), rows[7].clone());
        let row =
            |partition| Row { partition, ..if partition == 417 { &stuck } else { &well }.clone() };
        *rows = (0..600).map(row).collect();
        sample
    };
    compare(
        "heat_map",
        Rehearsal::before_any_sample(Look::default()).samples(20, widen).press("\n"),
    );
}
