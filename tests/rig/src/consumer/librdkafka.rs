//! librdkafka consumers, as threads of this process.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer as _, ConsumerContext, Rebalance};
use rdkafka::{ClientContext, Message, TopicPartitionList};

use super::spec::Kind;
use super::{Assignment, Consumer, ConsumerSpec, Order, Report};
use crate::Client;

impl Client {
    pub fn librdkafka_consumer(&self, spec: ConsumerSpec) -> Consumer {
        assert!(spec.poison.is_none(), "only Java consumers can be poisoned");
        let mut config = self.librdkafka_config(&[]);
        config.extend(spec.client_properties());
        let report = Arc::<Mutex<Report>>::default();
        let consumer: BaseConsumer<Reporter> =
            config.create_with_context(Reporter(report.clone())).expect("create a consumer");
        match spec.kind {
            Kind::Subscribe => {
                consumer.subscribe(&spec.topics.iter().map(String::as_str).collect::<Vec<_>>())
            }
            Kind::Assign => {
                let mut partitions = TopicPartitionList::new();
                for &partition in &spec.partitions {
                    partitions.add_partition(&spec.topics[0], partition);
                }
                consumer.assign(&partitions).inspect(|()| note_assignment(&consumer))
            }
            other => panic!("librdkafka has no {other:?} consumer"),
        }
        .expect("subscribe");

        let (sender, orders) = mpsc::channel();
        let shared = report.clone();
        std::thread::spawn(move || {
            consume(&consumer, &spec, &orders);
            drop(consumer);
            shared.lock().unwrap().closed = true;
        });
        Consumer { report, order: Box::new(move |order| drop(sender.send(order))) }
    }
}

struct Reporter(Arc<Mutex<Report>>);

impl ClientContext for Reporter {}

impl ConsumerContext for Reporter {
    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, _: &Rebalance<'_>) {
        note_assignment(consumer);
    }
}

fn note_assignment(consumer: &BaseConsumer<Reporter>) {
    let Ok(owned) = consumer.assignment() else { return };
    let mut partitions: Vec<_> =
        owned.elements().iter().map(|each| (each.topic().to_owned(), each.partition())).collect();
    partitions.sort();
    let assignment = Assignment { generation: None, member_id: member_id(consumer), partitions };
    consumer.context().0.lock().unwrap().assignments.push(assignment);
}

fn member_id(consumer: &BaseConsumer<Reporter>) -> String {
    let client = consumer.client().native_ptr();
    // SAFETY: the client is alive, and the string is ours to copy and free.
    unsafe {
        let id = rdkafka::bindings::rd_kafka_memberid(client);
        if id.is_null() {
            return String::new();
        }
        let copy = std::ffi::CStr::from_ptr(id).to_string_lossy().into_owned();
        rdkafka::bindings::rd_kafka_mem_free(client, id.cast());
        copy
    }
}

fn consume(consumer: &BaseConsumer<Reporter>, spec: &ConsumerSpec, orders: &Receiver<Order>) {
    let report = || consumer.context().0.lock().unwrap();
    let mut delay = spec.delay;
    loop {
        for order in orders.try_iter() {
            let owned = || consumer.assignment().expect("the assignment");
            match order {
                Order::Delay(new) => delay = new,
                Order::Paused(true) => consumer.pause(&owned()).expect("pause"),
                Order::Paused(false) => consumer.resume(&owned()).expect("resume"),
                Order::Close => return,
            }
        }
        let Some(polled) = consumer.poll(Duration::from_millis(100)) else { continue };
        let processed = polled.and_then(|message| {
            let (topic, partition) = (message.topic(), message.partition());
            if !report().firsts.iter().any(|first| first.0 == topic && first.1 == partition) {
                report().firsts.push((topic.into(), partition, message.offset()));
            }
            std::thread::sleep(delay);
            if spec.commit_each_poll {
                consumer.commit_message(&message, CommitMode::Sync)?;
            }
            Ok(())
        });
        match processed {
            Ok(()) => report().consumed += 1,
            Err(error) => report().errors.push(error.to_string()),
        }
    }
}
