//! Facts about a cluster, as plain data. No I/O and no clock.
//!
//! Recordings store these types through serde: give a new field a default, and rename nothing
//! without a migration.

mod address;
mod fault;
mod group;
mod ids;
pub mod past;
mod scope;
mod snapshot;
pub mod surroundings;
pub mod text;
pub mod throttling;
mod topic;
pub mod waiting;

pub use address::Address;
pub use fault::{Fault, FaultKind, Reading};
pub use group::{
    Generation, GenerationSource, Group, GroupKind, GroupState, Member, Membership, Row,
    Subscribed, TopicPartitions,
};
pub use ids::{BrokerId, ClockMs, EpochMs, Name, OFFSETS_TOPIC, Offset, TopicId, TopicPartition};
pub use scope::{Scope, TopicScope};
pub use snapshot::{Broker, Cluster, Isolation, Snapshot};
pub use topic::{Log, Topic};
