//! Injected faults: what goes wrong, for which requests, and how often.

use std::cell::Cell;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;

use super::Call;
use crate::model::BrokerId;

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// This code, in place of the answer for each group, topic or partition that is selected.
    /// A denied topic is silently left out where all topics are asked for, as Kafka does.
    Error(ResponseError),
    /// The connection is closed with the request unread.
    Down,
    /// No answer until healed.
    Frozen,
    /// The answer comes this long after the request. Pipelined requests wait side by side.
    Latency(Duration),
    /// The reply carries this ThrottleTimeMs.
    Throttle(i32),
    /// The request takes effect, and the connection is closed halfway through the reply.
    Cut,
    /// The request takes effect, and a well-formed frame holds only half of the reply.
    Truncated,
    /// The request takes effect, and its reply's body is this.
    Garbage(Vec<u8>),
    /// The request takes effect, and a few bytes of its reply's body are changed, by this seed.
    /// Replies that hold addresses are spared, so that no client is sent anywhere else.
    Corrupted(u64),
    /// The request takes effect, and the reply announces a frame of 2 GiB.
    Oversized,
    /// These bytes are sent in place of a frame, and the connection is closed.
    Raw(Vec<u8>),
}

/// An effect on every request, until selectors narrow it.
#[derive(Clone, Debug)]
pub struct Trouble {
    effect: Effect,
    api: Option<ApiKey>,
    broker: Option<BrokerId>,
    client_id: Option<String>,
    group: Option<String>,
    topic: Option<String>,
    partition: Option<i32>,
    spared: usize,
    left: usize,
    struck: Cell<bool>,
}

/// The part of a request that an error may be about.
#[derive(Clone, Copy, Default)]
pub(super) struct Subject<'a> {
    pub group: Option<&'a str>,
    pub topic: Option<&'a str>,
    pub partition: Option<i32>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Troubles(pub Vec<Trouble>);

impl Trouble {
    pub fn new(effect: Effect) -> Self {
        Self {
            effect,
            api: None,
            broker: None,
            client_id: None,
            group: None,
            topic: None,
            partition: None,
            spared: 0,
            left: usize::MAX,
            struck: Cell::new(false),
        }
    }

    pub fn error(error: ResponseError) -> Self {
        Self::new(Effect::Error(error))
    }

    pub fn down(broker: BrokerId) -> Self {
        Self::new(Effect::Down).broker(broker)
    }

    pub fn frozen(broker: BrokerId) -> Self {
        Self::new(Effect::Frozen).broker(broker)
    }

    /// Add `api` to withhold one right only; authorized operations then say so too.
    pub fn denied_topic(topic: &str) -> Self {
        Self::error(ResponseError::TopicAuthorizationFailed).topic(topic)
    }

    pub fn denied_group(group: &str) -> Self {
        Self::error(ResponseError::GroupAuthorizationFailed).group(group)
    }

    #[must_use]
    pub fn api(self, api: ApiKey) -> Self {
        Self { api: Some(api), ..self }
    }

    #[must_use]
    pub fn broker(self, broker: BrokerId) -> Self {
        Self { broker: Some(broker), ..self }
    }

    #[must_use]
    pub fn client(self, client_id: &str) -> Self {
        Self { client_id: Some(client_id.to_owned()), ..self }
    }

    /// Narrows an error. So do `topic` and `partition`; other effects strike whole requests.
    #[must_use]
    pub fn group(self, group: &str) -> Self {
        Self { group: Some(group.to_owned()), ..self }
    }

    #[must_use]
    pub fn topic(self, topic: &str) -> Self {
        Self { topic: Some(topic.to_owned()), ..self }
    }

    #[must_use]
    pub fn partition(self, topic: &str, partition: i32) -> Self {
        Self { partition: Some(partition), ..self.topic(topic) }
    }

    /// Spares the first requests that it would strike.
    #[must_use]
    pub fn after(self, requests: usize) -> Self {
        Self { spared: requests, ..self }
    }

    /// Ends when it has struck this many requests.
    #[must_use]
    pub fn times(self, requests: usize) -> Self {
        Self { left: requests, ..self }
    }

    fn selects(&self, api: ApiKey, call: &Call, subject: Subject) -> bool {
        self.api.is_none_or(|only| only == api)
            && self.broker.is_none_or(|only| only == call.broker)
            && self.client_id.as_ref().is_none_or(|only| *only == call.client_id)
            && self.group.as_deref().is_none_or(|only| Some(only) == subject.group)
            && self.topic.as_deref().is_none_or(|only| Some(only) == subject.topic)
            && self.partition.is_none_or(|only| Some(only) == subject.partition)
    }
}

impl Troubles {
    /// The first effect on this request that `pick` takes.
    pub fn strike<T>(
        &self,
        call: &Call,
        subject: Subject,
        pick: impl Fn(&Effect) -> Option<T>,
    ) -> Option<T> {
        self.0.iter().filter(|it| it.left > 0 && it.selects(call.api, call, subject)).find_map(
            |it| {
                let picked = pick(&it.effect)?;
                it.struck.set(true);
                (it.spared == 0).then_some(picked)
            },
        )
    }

    /// Whether a request that is already held back must stay so.
    pub fn still_frozen(&self, call: &Call) -> bool {
        let frozen = |it: &&Trouble| it.effect == Effect::Frozen;
        self.0.iter().filter(frozen).any(|it| it.selects(call.api, call, Subject::default()))
    }

    /// Whether `api` would be refused for want of a right.
    pub fn would_deny(&self, api: ApiKey, call: &Call, subject: Subject) -> bool {
        use ResponseError::{GroupAuthorizationFailed, TopicAuthorizationFailed};
        self.0.iter().any(|it| {
            matches!(it.effect, Effect::Error(GroupAuthorizationFailed | TopicAuthorizationFailed))
                && it.left > 0
                && it.spared == 0
                && it.selects(api, call, subject)
        })
    }

    /// Counts one request against each trouble that it met.
    pub fn settle(&mut self) {
        for trouble in self.0.iter_mut().filter(|trouble| trouble.struck.take()) {
            let count = if trouble.spared > 0 { &mut trouble.spared } else { &mut trouble.left };
            *count -= 1;
        }
    }
}
