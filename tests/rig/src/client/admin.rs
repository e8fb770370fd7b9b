//! Quotas, ACLs and dynamic configuration.

use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::incremental_alter_configs_request::{
    AlterConfigsResource, AlterableConfig,
};
use kafka_protocol::messages::{
    AlterClientQuotasRequest, CreateAclsRequest, DeleteAclsRequest, DescribeAclsRequest,
    DescribeClientQuotasRequest, IncrementalAlterConfigsRequest,
};

use super::{Client, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    All = 2,
    Read = 3,
    Write = 4,
    Create = 5,
    Delete = 6,
    Alter = 7,
    Describe = 8,
    DescribeConfigs = 10,
    AlterConfigs = 11,
}

/// A name is exact, `*` for any, or `prefix*`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource<'a> {
    Topic(&'a str),
    Group(&'a str),
    Cluster,
}

/// A right of one user.
pub type Acl<'a> = (Operation, Resource<'a>);

const ALLOW: i8 = 3;

impl Client {
    /// Sets or, with `None`, removes a quota such as `consumer_byte_rate`. `entity` holds `user`,
    /// `client-id` or both; a name of `None` is the default.
    pub fn set_quota(&self, entity: &[(&str, Option<&str>)], key: &str, value: Option<f64>) {
        let parts = entity.iter().map(|(kind, name)| {
            EntityData::default().with_entity_type(text(kind)).with_entity_name(name.map(text))
        });
        let change = OpData::default()
            .with_key(text(key))
            .with_value(value.unwrap_or_default())
            .with_remove(value.is_none());
        let entry = EntryData::default().with_entity(parts.collect()).with_ops(vec![change]);
        let request = AlterClientQuotasRequest::default().with_entries(vec![entry]);
        self.administer("setting a quota", 0, &request, |reply| vec![reply.entries[0].error_code]);

        let components = entity.iter().map(|(kind, name)| {
            ComponentData::default()
                .with_entity_type(text(kind))
                .with_match_type(name.is_none().into())
                .with_match(name.map(text))
        });
        let request = DescribeClientQuotasRequest::default()
            .with_components(components.collect())
            .with_strict(true);
        self.settle("every broker to know the quota", |broker| {
            let entries = self.send(broker, 0, &request)?.entries.unwrap_or_default();
            let mut values = entries.iter().flat_map(|entry| &entry.values);
            Ok(values.find(|found| &found.key == key).map(|found| found.value) == value)
        });
    }

    /// Grants rights to `User:<user>`, and waits until every broker enforces them.
    pub fn allow(&self, user: &str, acls: &[Acl]) {
        let creations: Vec<_> = acls.iter().map(|acl| creation(user, acl)).collect();
        let request = CreateAclsRequest::default().with_creations(creations.clone());
        self.administer("creating ACLs", 2, &request, |reply| {
            reply.results.iter().map(|result| result.error_code).collect()
        });
        creations.iter().for_each(|acl| self.wait_for_acl(acl, true));
    }

    pub fn revoke(&self, user: &str, acls: &[Acl]) {
        for acl in acls.iter().map(|acl| creation(user, acl)) {
            let filter = DeleteAclsFilter::default()
                .with_resource_type_filter(acl.resource_type)
                .with_resource_name_filter(Some(acl.resource_name.clone()))
                .with_pattern_type_filter(acl.resource_pattern_type)
                .with_principal_filter(Some(acl.principal.clone()))
                .with_host_filter(None)
                .with_operation(acl.operation)
                .with_permission_type(ALLOW);
            let request = DeleteAclsRequest::default().with_filters(vec![filter]);
            self.administer("deleting an ACL", 2, &request, |reply| {
                vec![reply.filter_results[0].error_code]
            });
            self.wait_for_acl(&acl, false);
        }
    }

    pub fn set_topic_config(&self, topic: &str, key: &str, value: &str) {
        self.set_config(2, topic, key, value);
    }

    /// Such as `share.auto.offset.reset` or `consumer.session.timeout.ms`, from Kafka 4.
    pub fn set_group_config(&self, group: &str, key: &str, value: &str) {
        self.set_config(32, group, key, value);
    }

    fn set_config(&self, resource_type: i8, name: &str, key: &str, value: &str) {
        let config = AlterableConfig::default().with_name(text(key)).with_value(Some(text(value)));
        let resource = AlterConfigsResource::default()
            .with_resource_type(resource_type)
            .with_resource_name(text(name))
            .with_configs(vec![config]);
        let request = IncrementalAlterConfigsRequest::default().with_resources(vec![resource]);
        self.administer("setting a config", 1, &request, |reply| {
            vec![reply.responses[0].error_code]
        });
    }

    fn wait_for_acl(&self, acl: &AclCreation, present: bool) {
        let request = DescribeAclsRequest::default()
            .with_resource_type_filter(acl.resource_type)
            .with_resource_name_filter(Some(acl.resource_name.clone()))
            .with_pattern_type_filter(acl.resource_pattern_type)
            .with_principal_filter(Some(acl.principal.clone()))
            .with_host_filter(None)
            .with_operation(acl.operation)
            .with_permission_type(ALLOW);
        self.settle("every broker to know of the ACL", |broker| {
            Ok(self.send(broker, 2, &request)?.resources.is_empty() != present)
        });
    }
}

fn creation(user: &str, &(operation, resource): &Acl) -> AclCreation {
    const LITERAL: i8 = 3;
    const PREFIXED: i8 = 4;
    let (resource_type, name) = match resource {
        Resource::Topic(name) => (2, name),
        Resource::Group(name) => (3, name),
        Resource::Cluster => (4, "kafka-cluster"),
    };
    let prefix = name.strip_suffix('*').filter(|prefix| !prefix.is_empty());
    AclCreation::default()
        .with_resource_type(resource_type)
        .with_resource_name(text(prefix.unwrap_or(name)))
        .with_resource_pattern_type(if prefix.is_some() { PREFIXED } else { LITERAL })
        .with_principal(text(&format!("User:{user}")))
        .with_host(text("*"))
        .with_operation(operation as i8)
        .with_permission_type(ALLOW)
}
