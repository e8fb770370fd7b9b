//! Each command with exactly the ACLs that docs/permissions.md lists, and with one fewer.

use rig::Operation::{self, Delete, Describe, DescribeConfigs, Read};
use rig::{Acl, Cluster, Join, Member, Resource};
use serde_json::Value;

use crate::support::{Laggard, items};

const MANUAL: &str = include_str!("../../../docs/permissions.md");
const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// One run, by a user of its own on a group of the same name.
struct Case {
    name: String,
    command: &'static str,
    acls: Vec<&'static str>,
    withheld: Option<&'static str>,
}

fn cases() -> Vec<Case> {
    let table = MANUAL.lines().skip_while(|line| !line.starts_with("| Command")).skip(2);
    let rows =
        table.map_while(|line| line.strip_prefix("| `")?.strip_suffix(" |")?.split_once("` | "));
    let mut cases = Vec::new();
    for (command, acls) in rows {
        let acls: Vec<_> = acls.split(", ").collect();
        for withheld in [None].into_iter().chain(acls.iter().copied().map(Some)) {
            cases.push(Case {
                name: format!("case{}", cases.len()),
                command,
                acls: acls.clone(),
                withheld,
            });
        }
    }
    cases
}

impl Case {
    /// A withheld Read or Delete leaves Describe, which is the harder case to notice.
    fn granted(&self) -> Vec<Acl<'_>> {
        let grant = |text: &'static str| {
            let (operation, resource) = text.split_once(' ').unwrap();
            let operation: Operation = [Describe, Read, Delete, DescribeConfigs]
                .into_iter()
                .find(|known| format!("{known:?}") == operation)
                .unwrap();
            let resource = match resource {
                "Group" => Resource::Group(&self.name),
                "Topic" => Resource::Topic("t"),
                "Cluster" => Resource::Cluster,
                other => Resource::Topic(other.trim_matches('`')),
            };
            match (self.withheld == Some(text), operation) {
                (false, _) => Some((operation, resource)),
                (true, Describe) => None,
                (true, _) => Some((Describe, resource)),
            }
        };
        self.acls.iter().copied().filter_map(grant).collect()
    }

    fn writes(&self) -> bool {
        self.command.contains("--execute")
    }

    fn waits_in_vain(&self) -> bool {
        self.command.contains("--deadline") && self.withheld.is_some()
    }

    /// On a busy machine a short deadline can pass before the first answer.
    fn check_patiently(&self, kafka: &Cluster) -> Result<(), String> {
        if self.waits_in_vain() {
            rig::eventually("the denial", || self.check(kafka).map(Ok))
        } else {
            self.check(kafka)
        }
    }

    /// A write needs a group that has stopped, unless it is there to remove the member.
    fn prepare(&self, kafka: &Cluster) -> Option<Member> {
        kafka.allow(&self.name, &self.granted());
        let join = Join {
            instance_id: self.command.contains("evict").then(|| "pod-1".into()),
            ..Join::consumer(&self.name, &[("t", &[0])])
        };
        let member = kafka.join(join);
        member.commit(&[("t", 0, 3)]);
        if self.writes() && !self.command.contains("evict") {
            member.leave();
            return None;
        }
        Some(member)
    }

    fn check(&self, kafka: &Cluster) -> Result<(), String> {
        let state = || (kafka.commits(&self.name), kafka.groups().remove(&self.name));
        let before = state();
        let command = self.command.replace("GROUP", &self.name).replace("TOPIC", "t");
        let command = if self.waits_in_vain() { command.replace("1m", "3s") } else { command };
        let args: Vec<_> = command.split(' ').chain(["--timeout", "60s"]).collect();
        let run = Laggard::as_user(kafka, &self.name).run_json(&args);
        let changed = state() != before;
        let is_right = match self.withheld {
            None => run.code == 0 && changed == self.writes(),
            Some(acl) => {
                let operation = acl.split(' ').next().unwrap();
                let is_refused = run.code == 3 || (self.writes() && run.code == 4);
                is_refused
                    && !changed
                    && (run.stderr.contains(operation) || run.stdout.contains(operation))
            }
        };
        let Self { command, withheld, .. } = self;
        is_right.then_some(()).ok_or(format!(
            "`{command}` without {withheld:?} exited {}, changed: {changed}\n{}{:.600}",
            run.code, run.stderr, run.stdout
        ))
    }
}

#[test]
fn each_command_needs_the_acls_that_the_manual_lists() {
    let cases = cases();
    assert!(cases.len() > 40, "the table was not found");
    let users: Vec<_> =
        cases.iter().map(|case| &*case.name).chain(["watcher", "operator"]).collect();
    let kafka = Cluster::builder().authorizer().users(&users).start();
    kafka.create_topic("t", 1);
    kafka.produce("t", 0, 10);
    let _members: Vec<_> = cases.iter().map(|case| case.prepare(&kafka)).collect();
    let failures: Vec<_> = std::thread::scope(|scope| {
        let runs: Vec<_> =
            cases.iter().map(|case| scope.spawn(|| case.check_patiently(&kafka))).collect();
        runs.into_iter().filter_map(|run| run.join().unwrap().err()).collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    doctor_tells_what_is_allowed(&kafka);
}

fn doctor_tells_what_is_allowed(kafka: &Cluster) {
    let allowed = |checkup: &Value| -> Vec<String> {
        items(&checkup["features"])
            .iter()
            .map(|feature| feature["allowed"].as_str().unwrap().to_owned())
            .collect()
    };
    let (groups, topics) = (kafka.groups(), kafka.topics());
    kafka.allow(
        "watcher",
        &[(Describe, Resource::Group("case0")), (Describe, Resource::Topic("t"))],
    );
    let watcher = Laggard::as_user(kafka, "watcher").args(&["--timeout", "60s"]);
    assert_eq!(allowed(&watcher.json(&["doctor"])), [&["yes"][..], &["no"; 9]].concat());
    (watcher.run(&["doctor", "case0", "case1"]).expect_code(0))
        .expect_stdout("partly   needs Describe on Group case1")
        .expect_stdout("needs Read on Topic __consumer_offsets")
        .expect_stdout("needs DescribeConfigs on Cluster");

    let (group, topic) = (Resource::Group("*"), Resource::Topic("t"));
    let on_names = [
        (Read, group),
        (Delete, group),
        (Read, topic),
        (DescribeConfigs, topic),
        (Read, Resource::Topic(OFFSETS_TOPIC)),
    ];
    kafka.allow("operator", &on_names);
    kafka.allow("operator", &[(Describe, Resource::Cluster), (DescribeConfigs, Resource::Cluster)]);
    assert_eq!(
        allowed(&Laggard::as_user(kafka, "operator").json(&["doctor", "--timeout", "60s"])),
        ["yes"; 10]
    );
    assert_eq!((kafka.groups(), kafka.topics()), (groups, topics));
}
