//! Java consumers, as threads of one JVM that takes orders and reports in lines of JSON.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Assignment, Consumer, ConsumerSpec, Order, Report};
use crate::{Java, Process, Version};

type Reports = Arc<Mutex<Vec<Arc<Mutex<Report>>>>>;

/// A JVM with the newest Java client. Start one of your own to kill or freeze its consumers.
pub struct ConsumerHost {
    bootstrap: String,
    process: Arc<Mutex<Process>>,
    reports: Reports,
    _scratch: TempDir,
}

impl ConsumerHost {
    pub fn start(bootstrap: &str) -> Self {
        Self::start_in(Java::new(Version::LATEST), bootstrap)
    }

    /// In a JVM with options of its own, such as an agent.
    pub fn start_in(java: Java, bootstrap: &str) -> Self {
        let java = java.compile("Consumers", include_str!("../../java/Consumers.java"));
        let scratch = TempDir::with_prefix("laggard-rig-").expect("create a scratch directory");
        let process = java.scratch(scratch.path()).spawn("Consumers", &[]);
        let (stdout, reports) = (process.stdout_stream(), Reports::default());
        let shared = reports.clone();
        std::thread::spawn(move || {
            let mut cursor = 0;
            while let Some(line) = stdout.line_at(cursor, Duration::from_secs(86_400)) {
                cursor += line.len() + 1;
                let event: Value = serde_json::from_slice(&line).expect("an event");
                let id = event["id"].as_u64().expect("an id") as usize;
                note(&mut shared.lock().unwrap()[id].lock().unwrap(), &event);
            }
            shared.lock().unwrap().iter().for_each(|report| report.lock().unwrap().closed = true);
        });
        Self {
            bootstrap: bootstrap.into(),
            process: Arc::new(Mutex::new(process)),
            reports,
            _scratch: scratch,
        }
    }

    pub fn consumer(&self, spec: ConsumerSpec) -> Consumer {
        let report = Arc::<Mutex<Report>>::default();
        let id = {
            let mut reports = self.reports.lock().unwrap();
            reports.push(report.clone());
            reports.len() - 1
        };
        let mut properties = spec.client_properties();
        properties.entry("bootstrap.servers".into()).or_insert(self.bootstrap.clone());
        let poison = spec.poison.as_ref().map(|poison| {
            json!({
                "partition": poison.partition,
                "offset": poison.offset,
                "hang_ms": poison.hang.as_millis() as u64,
            })
        });
        let start = json!({
            "id": id,
            "start": format!("{:?}", spec.kind),
            "topics": spec.topics,
            "partitions": spec.partitions,
            "properties": properties,
            "commit_each_poll": spec.commit_each_poll,
            "poison": poison,
            "delay_us": spec.delay.as_micros() as u64,
        });
        self.process.lock().unwrap().send_line(&start.to_string());

        let process = Arc::downgrade(&self.process);
        let order = move |order| {
            let line = match order {
                Order::Delay(delay) => json!({"id": id, "delay_us": delay.as_micros() as u64}),
                Order::Paused(paused) => json!({"id": id, "paused": paused}),
                Order::Close => json!({"id": id, "close": true}),
            };
            if let Some(process) = process.upgrade()
                && let Ok(mut process) = process.lock()
                && process.is_running()
            {
                process.send_line(&line.to_string());
            }
        };
        Consumer { report, order: Box::new(order) }
    }

    /// Its consumers die without leaving their groups.
    pub fn kill(&self) {
        self.process.lock().unwrap().kill();
    }

    pub fn freeze(&self) {
        self.process.lock().unwrap().freeze();
    }

    pub fn thaw(&self) {
        self.process.lock().unwrap().thaw();
    }
}

fn note(report: &mut Report, event: &Value) {
    fn field<T>(parsed: serde_json::Result<T>) -> T {
        parsed.expect("an event as Consumers.java writes it")
    }
    let value = event["value"].clone();
    match event["event"].as_str().expect("an event's name") {
        "first" => report.firsts.push(field(serde_json::from_value(value))),
        "consumed" => report.consumed = field(serde_json::from_value(value)),
        "error" => report.errors.push(field(serde_json::from_value(value))),
        "closed" => report.closed = true,
        "assigned" => {
            let (generation, member_id, mut partitions): (_, _, Vec<_>) =
                field(serde_json::from_value(value));
            partitions.sort();
            report.assignments.push(Assignment { generation, member_id, partitions });
        }
        other => panic!("unknown event {other}"),
    }
}
