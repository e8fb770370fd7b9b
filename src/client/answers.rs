//! Where a key is sent, and what a broker's answer to it means.

use std::fmt;
use std::hash::Hash;

use foldhash::HashMap;

use crate::model::{BrokerId, Fault, FaultKind};
use crate::wire::ErrorCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route<'a> {
    Broker(BrokerId),
    /// The coordinator of this group.
    Coordinator(&'a str),
    /// The leader of this topic's partition.
    Leader(&'a str, i32),
}

/// What a request is for, in the words of its faults.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    /// Completes "cannot ... group "g"", such as "read the commits of".
    pub action: &'static str,
    /// The ACL operation that it takes, such as "Describe".
    pub needs: &'static str,
}

/// A broker's answer for one key.
pub type Answer<T> = Result<T, Refusal>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Code(ErrorCode),
    /// The reply did not mention the key.
    LeftOut,
}

/// Puts answers in the order of their keys, which brokers do not keep.
pub fn align<K: Hash + Eq, T>(
    keys: impl ExactSizeIterator<Item = K>,
    answers: impl IntoIterator<Item = (K, Answer<T>)>,
) -> Vec<Answer<T>> {
    let mut aligned: Vec<_> = (0..keys.len()).map(|_| Err(Refusal::LeftOut)).collect();
    let places: HashMap<K, usize> = keys.zip(0..).collect();
    for (key, answer) in answers {
        if let Some(&place) = places.get(&key) {
            aligned[place] = answer;
        }
    }
    aligned
}

impl From<ErrorCode> for Refusal {
    fn from(code: ErrorCode) -> Self {
        Self::Code(code)
    }
}

impl Refusal {
    /// How many times asking again is worth it.
    pub(super) fn retries(self) -> u32 {
        match (self, self.kind()) {
            (_, FaultKind::Unavailable) => 6,
            // A leader that has just been elected may not know its partition yet.
            (Self::Code(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION) | Self::LeftOut, _) => 1,
            _ => 0,
        }
    }

    fn kind(self) -> FaultKind {
        let Self::Code(code) = self else { return FaultKind::Malformed };
        match code {
            ErrorCode::TOPIC_AUTHORIZATION_FAILED
            | ErrorCode::GROUP_AUTHORIZATION_FAILED
            | ErrorCode::CLUSTER_AUTHORIZATION_FAILED => FaultKind::Denied,
            ErrorCode::UNKNOWN_TOPIC_OR_PARTITION
            | ErrorCode::INVALID_TOPIC_EXCEPTION
            | ErrorCode::GROUP_ID_NOT_FOUND => FaultKind::NotFound,
            ErrorCode::UNSUPPORTED_VERSION => FaultKind::Unsupported,
            ErrorCode::LEADER_NOT_AVAILABLE
            | ErrorCode::NOT_LEADER_OR_FOLLOWER
            | ErrorCode::REQUEST_TIMED_OUT
            | ErrorCode::BROKER_NOT_AVAILABLE
            | ErrorCode::REPLICA_NOT_AVAILABLE
            | ErrorCode::NETWORK_EXCEPTION
            | ErrorCode::COORDINATOR_LOAD_IN_PROGRESS
            | ErrorCode::COORDINATOR_NOT_AVAILABLE
            | ErrorCode::NOT_COORDINATOR
            | ErrorCode::REBALANCE_IN_PROGRESS
            | ErrorCode::KAFKA_STORAGE_ERROR
            | ErrorCode::LISTENER_NOT_FOUND
            | ErrorCode::FENCED_LEADER_EPOCH
            | ErrorCode::UNKNOWN_LEADER_EPOCH
            | ErrorCode::OFFSET_NOT_AVAILABLE
            | ErrorCode::UNSTABLE_OFFSET_COMMIT
            | ErrorCode::UNKNOWN_TOPIC_ID => FaultKind::Unavailable,
            _ => FaultKind::Rejected,
        }
    }
}

impl Task {
    /// Partitions of one topic get equal faults, so that reports can fold them.
    pub fn fault(self, route: Route<'_>, refusal: impl Into<Refusal>) -> Fault {
        let (refusal, Self { action, needs }) = (refusal.into(), self);
        let cause = match (refusal, route) {
            (Refusal::LeftOut, _) => "the broker left it out of its reply".to_owned(),
            (Refusal::Code(ErrorCode::GROUP_ID_NOT_FOUND), Route::Coordinator(group)) => {
                return Fault::no_such_group(group);
            }
            (Refusal::Code(ErrorCode::TOPIC_AUTHORIZATION_FAILED), Route::Coordinator(_)) => {
                format!("denied; it needs {needs} on each of the group's topics")
            }
            (Refusal::Code(ErrorCode::TOPIC_AUTHORIZATION_FAILED), _) => {
                format!("denied; it needs {needs} on the topic")
            }
            (Refusal::Code(ErrorCode::GROUP_AUTHORIZATION_FAILED), _) => {
                format!("denied; it needs {needs} on the group")
            }
            (Refusal::Code(ErrorCode::CLUSTER_AUTHORIZATION_FAILED), _) => {
                format!("denied; it needs {needs} on the cluster")
            }
            (Refusal::Code(code), _) => format!("the broker answered {code}"),
        };
        Fault::new(refusal.kind(), format!("cannot {action} {route}: {cause}"))
    }
}

impl fmt::Display for Route<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Broker(id) => write!(f, "broker {id}"),
            Self::Coordinator(group) => write!(f, "group {group:?}"),
            Self::Leader(topic, _) => write!(f, "topic {topic:?}"),
        }
    }
}
