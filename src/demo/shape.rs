//! Large clusters of a stated shape, for measuring. Their offsets stand still.

use super::{Group, Scenario, Topic};

/// Each group reads one topic. Ten groups share a topic, or more when there are many.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub brokers: usize,
    pub groups: usize,
    pub partitions_per_group: usize,
    /// Of every fourth group, from the first. The others have none.
    pub members: usize,
}

impl Shape {
    /// About `rows` rows, 50 to a group: 100,000 come on 3 brokers, 1,000,000 on 30.
    pub fn of_rows(rows: usize) -> Self {
        Self {
            brokers: (rows * 3 / 100_000).clamp(3, 30),
            groups: rows.div_ceil(50),
            partitions_per_group: rows.min(50),
            members: 5,
        }
    }

    /// The lag of the group `group-NUMBER` on `partition`.
    pub fn lag(group: usize, partition: usize) -> i64 {
        ((group * 31 + partition * 7) % 1000) as i64
    }

    fn end(partition: usize) -> i64 {
        1_000_000 + partition as i64 * 13
    }
}

impl Scenario {
    /// Groups `group-00000` and up, on topics `topic-0000` and up.
    pub fn shaped(shape: Shape) -> Self {
        let partitions = shape.partitions_per_group;
        let topics = shape.groups.div_ceil(if shape.groups < 1000 { 10 } else { 20 });
        let topic_name = |number: usize| format!("topic-{number:04}");
        let mut scenario = Self::new(shape.brokers);
        for number in 0..topics {
            let topic = Topic::new(&topic_name(number), partitions);
            scenario.put_topic(topic.ends((0..).map(Shape::end)));
        }
        (0..shape.groups).fold(scenario, |scenario, number| {
            let topic = topic_name(number % topics);
            let commits = (0..partitions).map(|it| Shape::end(it) - Shape::lag(number, it));
            let group = Group::classic(&format!("group-{number:05}"))
                .consumers(if number % 4 == 0 { shape.members } else { 0 }, [&*topic])
                .commits(&topic, commits);
            scenario.group(group)
        })
    }
}
