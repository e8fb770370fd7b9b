//! An odd member, group or name costs no other row.

use std::sync::Mutex;

use rig::{Action, ApiKey, Client, Cluster, ConsumerSpec, Join, until};
use serde_json::{Value, json};

use super::{fields, group_names};
use crate::support::{Laggard, group, items, partition};

const ODD_NAMES: [&str; 4] = ["a,b \"c\"", "esc\u{1b}[2Jape\nline", "g😀", "polygenelubricants"];

#[test]
fn odd_groups_are_shown_as_what_they_are() {
    let kafka = Cluster::builder().proxied().start();
    let laggard = Laggard::new(&kafka);
    kafka.create_topic("t", 1);
    kafka.produce("t", 0, 100);
    members_with_odd_bytes(&kafka, &laggard);
    groups_of_other_protocols(&kafka, &laggard);
    odd_names_stay_text(&kafka, &laggard);
    more_members_than_partitions(&kafka, &laggard);
    commits_without_members(&kafka, &laggard);
    a_group_changes_its_protocol(&kafka, &laggard);
}

fn summary(document: &Value, name: &str) -> Value {
    fields(group(document, name), &["state", "member_count", "lag"])
}

fn members_with_odd_bytes(kafka: &Cluster, laggard: &Laggard) {
    let member = |name| Join::consumer(name, &[("t", &[0])]);
    // A later version, with fields after those that are known today.
    let mut later = rig::assignment(&[("t", &[0])]);
    later[1] = 9;
    later.extend([1, 2, 3]);
    for join in [
        Join { assignment: None, ..member("unsynced") },
        Join { assignment: Some(Vec::new()), ..member("unassigned") },
        Join { assignment: Some(later), ..member("later") },
        Join { assignment: Some(vec![0, 1, 0x7f, 0xff, 0xff, 0xff, 0]), ..member("garbled") },
    ] {
        kafka.commit(&join.group, &[("t", 0, 40)]);
        kafka.join(join);
    }
    let lag = laggard.run_json(&["lag"]).expect_stderr("garbled").json();
    assert_eq!(summary(&lag, "unsynced"), json!(["CompletingRebalance", 1, 60]));
    for (name, owned) in [("unassigned", false), ("later", true), ("garbled", false)] {
        assert_eq!(summary(&lag, name), json!(["Stable", 1, 60]), "{name}");
        assert_eq!(partition(group(&lag, name), "t", 0)["member"].is_string(), owned, "{name}");
    }
    laggard.json(&["groups", "describe", "unsynced", "unassigned", "later"]);
}

fn groups_of_other_protocols(kafka: &Cluster, laggard: &Laggard) {
    for (name, body) in [("connect", &b"\0\x02\xff\xff\xff"[..]), ("sr", br#"{"host":"a"}"#)] {
        kafka.join(Join {
            protocol_type: name.into(),
            metadata: body.into(),
            assignment: Some(body.into()),
            ..Join::consumer(name, &[])
        });
        for command in [&["lag", name][..], &["groups", "describe", name]] {
            let document = laggard.json(command);
            let shown = fields(group(&document, name), &["protocol_type", "lag", "partitions"]);
            assert_eq!(shown, json!([name, null, []]));
        }
        assert_eq!(group(&laggard.json(&["groups", "list"]), name)["protocol_type"], name);
    }
}

fn odd_names_stay_text(kafka: &Cluster, laggard: &Laggard) {
    for name in ODD_NAMES {
        kafka.commit(name, &[("t", 0, 1)]);
        assert_eq!(group_names(&laggard.json(&["lag", name])), [name]);
    }
    let run =
        |format| laggard.run(&[&["lag", "-o", format], &ODD_NAMES[..]].concat()).expect_code(0);
    assert!(!run("table").stdout.contains('\u{1b}'));
    let csv = run("csv").stdout;
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().collect();
    assert_eq!(rows.len(), ODD_NAMES.len(), "{csv}");
    assert_eq!(&rows[0].as_ref().expect("a row")[0], ODD_NAMES[0]);
    run("prometheus").expect_stdout(r#"consumergroup="a,b \"c\"""#);
}

fn more_members_than_partitions(kafka: &Cluster, laggard: &Laggard) {
    let _consumers = [(); 3].map(|()| kafka.java_consumer(ConsumerSpec::new("crowd", &["t"])));
    let described = laggard.json_until(&["groups", "describe", "crowd"], |document| {
        document["complete"] == true && summary(document, "crowd") == json!(["Stable", 3, 0])
    });
    let members = items(&group(&described, "crowd")["members"]);
    assert_eq!(members.iter().filter(|member| member["assignment"] == json!([])).count(), 2);
}

fn commits_without_members(kafka: &Cluster, laggard: &Laggard) {
    let _job = kafka.java_consumer(ConsumerSpec::assigned("flink", "t", &[0]));
    until("the job's commit", || kafka.committed("flink", "t", 0) == Some(100));
    assert_eq!(summary(&laggard.run_json(&["lag"]).json(), "flink"), json!(["Empty", 0, 0]));
}

/// A live group moves to KIP-848 and back, and is never taken for dead on the way.
fn a_group_changes_its_protocol(kafka: &Cluster, laggard: &Laggard) {
    let spec = ConsumerSpec::new("migrating", &["t"]);
    let _classic = kafka.java_consumer(spec.clone());
    until("a commit", || kafka.committed("migrating", "t", 0) == Some(100));
    let wait_for = |kind: &str, members: usize| {
        laggard.json_until(&["lag", "migrating"], |lag| {
            let group = group(lag, "migrating");
            assert!(group["state"] != "Dead" && group["lag"] == 0, "{lag:#}");
            group["type"] == kind && group["member_count"] == members
        })
    };
    wait_for("classic", 1);
    let modern = kafka.java_consumer(spec.consumer_protocol());
    wait_for("consumer", 2);

    // The classic API has just disowned the group. Before the new one is asked, it turns classic.
    let (modern, client) = (Mutex::new(Some(modern)), Client::clone(kafka));
    kafka.proxy().intercept(move |request| {
        let leaving =
            modern.lock().unwrap().take_if(|_| request.api == ApiKey::ConsumerGroupDescribe);
        if let Some(modern) = leaving {
            modern.close();
            until("a classic group", || {
                &client.describe_classic("migrating").group_state != "Dead"
            });
        }
        Action::Pass
    });
    let lag =
        Laggard::at(&kafka.proxy().bootstrap()).json(&["lag", "migrating", "--timeout", "10m"]);
    assert_eq!(fields(group(&lag, "migrating"), &["type", "member_count"]), json!(["classic", 1]));
}
