//! Which groups and topics a command is about.

use std::str::FromStr;

use regex_lite::Regex;

use super::Name;

/// With no names and no patterns, every group. With no topics, every topic.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Exact names. These are asked for directly, whatever the list of groups says.
    pub groups: Vec<Name>,
    /// Each matches anywhere in a name, as `grep` does, unless it is anchored.
    pub patterns: Vec<Regex>,
    pub topics: Vec<TopicScope>,
}

/// `T` or `T:0,1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicScope {
    pub topic: Name,
    /// `None` is every partition.
    pub partitions: Option<Vec<i32>>,
}

impl Scope {
    pub fn named(groups: impl IntoIterator<Item = impl Into<Name>>) -> Self {
        let groups = groups.into_iter().map(Into::into).collect();
        Self { groups, ..Self::default() }
    }

    pub fn is_all_groups(&self) -> bool {
        self.groups.is_empty() && self.patterns.is_empty()
    }

    pub fn needs_listing(&self) -> bool {
        self.groups.is_empty() || !self.patterns.is_empty()
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.is_all_groups()
            || self.groups.iter().any(|name| **name == *group)
            || self.patterns.iter().any(|pattern| pattern.is_match(group))
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        self.topics.is_empty() || self.topics.iter().any(|scope| *scope.topic == *topic)
    }

    pub fn has_partition(&self, topic: &str, partition: i32) -> bool {
        self.topics.is_empty() || self.topics.iter().any(|scope| scope.has(topic, partition))
    }
}

impl TopicScope {
    pub fn has(&self, topic: &str, partition: i32) -> bool {
        *self.topic == *topic && self.partitions.as_ref().is_none_or(|all| all.contains(&partition))
    }
}

impl FromStr for TopicScope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (topic, list) = text.split_once(':').map_or((text, None), |(t, list)| (t, Some(list)));
        let topic = topic.trim();
        let legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
        if topic.is_empty() || topic.len() > 249 || !topic.chars().all(legal) {
            return Err(format!(
                "{topic:?} is not a topic name; write TOPIC or TOPIC:0,1 and repeat --topic for each"
            ));
        }
        let number = |part: &str| {
            let parsed = part.trim().parse().ok().filter(|&number: &i32| number >= 0);
            parsed.ok_or_else(|| format!("{part:?} is not a partition number; write {topic}:0,1"))
        };
        let partitions = list.map(|list| list.split(',').map(number).collect()).transpose()?;
        let topic = topic.into();
        Ok(Self { topic, partitions })
    }
}
