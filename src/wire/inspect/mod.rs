//! Requests for what surrounds a group: settings, producers and transactions.

mod configs;
mod transactions;

pub use configs::{DescribeConfigs, DescribedResource, ResourceKind};
pub use transactions::{
    DescribeProducers, DescribeTransactions, ListTransactions, ProducersOf, Transaction,
};
