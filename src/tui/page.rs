//! Where the user is: which page, which row of it, and what it has asked the cluster.

use std::mem::Discriminant;
use std::ops::Range;
use std::sync::Arc;

use super::reset::{Choice, Preview};
use super::usages::UsageKey;
use crate::analysis::history::What;
use crate::model::waiting::{Excerpt, Record};
use crate::model::{BrokerId, EpochMs, Name, Offset, TopicPartition, TopicScope};
use crate::reset::plan::Plan;

#[derive(Clone, Debug)]
pub enum Page {
    Groups,
    Group {
        group: Name,
        by: By,
    },
    /// The partitions of one of a group's topics, members or leaders.
    Part {
        group: Name,
        part: Part,
    },
    Partition {
        group: Name,
        partition: TopicPartition,
        payloads: bool,
    },
    Record(Arc<Record>),
    Findings(Name),
    Members(Name),
    /// Of one group, or of all.
    Timeline(Option<Name>),
    Throttle(Option<Name>),
    Brokers,
    /// The groups that read from one leader.
    Broker(Option<BrokerId>),
    Targets {
        group: Name,
        topic: Option<TopicScope>,
    },
    Plan(Preview),
    Contexts,
    Faults,
    Help,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Partition,
    Topic,
    Member,
    Broker,
}

/// `None` stands for the partitions that have no owner, or no leader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Topic(Name),
    Member(Option<Name>),
    Broker(Option<BrokerId>),
}

/// What a row is about. The cursor holds one, so it stays on its row when rows move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Group(Name),
    Partition(TopicPartition),
    Part(Part),
    Event { group: Name, time: EpochMs, kind: Discriminant<What>, generation: Option<i32> },
    Usage(UsageKey),
    Record(Offset),
    Choice(Choice),
    Context(String),
}

/// What a page needs besides samples. It is read once, in the background.
#[derive(Clone, Debug)]
pub enum Question {
    Records(TopicPartition, Offset),
    Plan(Preview),
    Contexts,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Records(Arc<Excerpt>),
    Plan(Arc<Plan>),
    /// Each name, with its addresses.
    Contexts(Vec<(String, String)>),
    Failed(String),
}

/// A page as the user left it.
pub struct Screen {
    pub page: Page,
    pub cursor: Cursor,
    pub arrangement: Arrangement,
    /// Tells the answer to its latest question from late answers to earlier ones.
    pub ticket: Option<u64>,
    pub answer: Option<Answer>,
}

#[derive(Default)]
pub struct Arrangement {
    pub filter: String,
    /// A column. `None` is the page's own order.
    pub sort: Option<usize>,
    pub reversed: bool,
}

#[derive(Default)]
pub struct Cursor {
    pub index: usize,
    /// `None` keeps the cursor at the top, so that an unattended screen shows the worst.
    pub key: Option<Key>,
    first_shown: usize,
    /// How many rows the last frame had room for.
    pub room: usize,
}

impl Page {
    /// The group that the whole page is about.
    pub fn group(&self) -> Option<&Name> {
        match self {
            Self::Group { group, .. }
            | Self::Part { group, .. }
            | Self::Partition { group, .. }
            | Self::Targets { group, .. }
            | Self::Plan(Preview { group, .. })
            | Self::Findings(group)
            | Self::Members(group) => Some(group),
            Self::Timeline(group) | Self::Throttle(group) => group.as_ref(),
            _ => None,
        }
    }

    /// Its word in the trail at the top of the screen.
    pub fn crumb(&self) -> String {
        match self {
            Self::Groups => "Groups".to_owned(),
            Self::Group { group, .. } => group.to_string(),
            Self::Part { part, .. } => part.words(),
            Self::Partition { partition, .. } => partition.to_string(),
            Self::Record(record) => format!("offset {}", record.offset),
            Self::Findings(_) => "Findings".to_owned(),
            Self::Members(_) => "Members".to_owned(),
            Self::Timeline(_) => "Timeline".to_owned(),
            Self::Throttle(_) => "Throttle".to_owned(),
            Self::Brokers => "Brokers".to_owned(),
            Self::Broker(broker) => Part::Broker(*broker).words(),
            Self::Targets { .. } => "Reset".to_owned(),
            Self::Plan(_) => "Preview".to_owned(),
            Self::Contexts => "Contexts".to_owned(),
            Self::Faults => "Faults".to_owned(),
            Self::Help => "Help".to_owned(),
        }
    }
}

impl By {
    pub fn next(self) -> Self {
        match self {
            Self::Partition => Self::Topic,
            Self::Topic => Self::Member,
            Self::Member => Self::Broker,
            Self::Broker => Self::Partition,
        }
    }
}

impl Part {
    pub fn by(&self) -> By {
        match self {
            Self::Topic(_) => By::Topic,
            Self::Member(_) => By::Member,
            Self::Broker(_) => By::Broker,
        }
    }

    pub fn words(&self) -> String {
        match self {
            Self::Topic(name) | Self::Member(Some(name)) => name.to_string(),
            Self::Member(None) => "no known owner".to_owned(),
            Self::Broker(Some(id)) => format!("broker {id}"),
            Self::Broker(None) => "no leader".to_owned(),
        }
    }
}

impl Key {
    pub fn group(&self) -> Option<&Name> {
        match self {
            Self::Group(group) | Self::Event { group, .. } => Some(group),
            Self::Usage((group, ..)) => group.as_ref(),
            _ => None,
        }
    }

    /// As another command would take it.
    pub fn words(&self) -> String {
        match self {
            Self::Group(group) | Self::Event { group, .. } => group.to_string(),
            Self::Partition(partition) => partition.to_string(),
            Self::Part(Part::Broker(Some(id))) => id.to_string(),
            Self::Part(part) => part.words(),
            Self::Usage((.., bucket)) => bucket.to_string(),
            Self::Record(offset) => offset.to_string(),
            Self::Choice(choice) => choice.flag().to_owned(),
            Self::Context(name) => name.clone(),
        }
    }
}

impl Screen {
    pub fn new(page: Page) -> Self {
        let (cursor, arrangement) = Default::default();
        Self { page, cursor, arrangement, ticket: None, answer: None }
    }
}

impl Cursor {
    /// The rows of a list to show, scrolled no more than it takes to keep the cursor in view.
    pub fn window(&mut self, rows: usize, room: usize) -> Range<usize> {
        let first = self.first_shown.clamp(self.index.saturating_sub(room.max(1) - 1), self.index);
        self.show(first, rows, room)
    }

    /// The lines of a text to show. The cursor is the first of them.
    pub fn scroll(&mut self, lines: usize, room: usize) -> Range<usize> {
        let shown = self.show(self.index, lines, room);
        self.index = shown.start;
        shown
    }

    fn show(&mut self, first: usize, rows: usize, room: usize) -> Range<usize> {
        (self.first_shown, self.room) = (first.min(rows.saturating_sub(room)), room);
        self.first_shown..rows.min(self.first_shown + room)
    }
}
