//! Settings that explain lag: DescribeClientQuotas and DescribeConfigs.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::describe_client_quotas_response::{EntityData, EntryData, ValueData};
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use kafka_protocol::messages::{
    DescribeClientQuotasRequest, DescribeClientQuotasResponse, DescribeConfigsRequest,
    DescribeConfigsResponse,
};

use super::{Broker, Outcome, Subject, code, text};
use crate::demo::Quota;

impl Broker<'_> {
    pub(super) fn describe_quotas(
        &self,
        request: &DescribeClientQuotasRequest,
    ) -> DescribeClientQuotasResponse {
        let reply = DescribeClientQuotasResponse::default();
        if let Err(error) = self.injected(Subject::default()) {
            return reply.with_error_code(error.code()).with_entries(None);
        }
        let quotas = self.cluster.quotas.iter().filter(|quota| {
            request.components.iter().all(|component| has(quota, component))
                && (!request.strict || quota.entity.len() == request.components.len())
        });
        let entries = quotas.map(|quota| {
            let entity = quota.entity.iter().map(|(kind, name)| {
                let entity = EntityData::default().with_entity_type(text(kind));
                entity.with_entity_name(name.as_deref().map(text))
            });
            let value = ValueData::default().with_key(text(quota.key)).with_value(quota.value);
            EntryData::default().with_entity(entity.collect()).with_values(vec![value])
        });
        reply.with_entries(Some(entries.collect()))
    }

    pub(super) fn describe_configs(
        &self,
        request: &DescribeConfigsRequest,
    ) -> DescribeConfigsResponse {
        let results = request.resources.iter().map(|resource| {
            let configs = self.configs(resource);
            let keys = resource.configuration_keys.as_deref().unwrap_or_default();
            let asked = |name: &str| keys.is_empty() || keys.iter().any(|key| key == name);
            let entries = configs.iter().flatten().filter(|it| asked(it.0)).map(|(name, value)| {
                let entry = DescribeConfigsResourceResult::default().with_name(text(name));
                entry.with_value(Some(text(value)))
            });
            DescribeConfigsResult::default()
                .with_resource_type(resource.resource_type)
                .with_resource_name(resource.resource_name.clone())
                .with_error_code(code(&configs))
                .with_configs(entries.collect())
        });
        DescribeConfigsResponse::default().with_results(results.collect())
    }

    fn configs(&self, resource: &DescribeConfigsResource) -> Outcome<Vec<(&'static str, String)>> {
        const TOPIC: i8 = 2;
        const BROKER: i8 = 4;
        let name = resource.resource_name.as_str();
        match resource.resource_type {
            TOPIC => {
                self.injected(Subject::default().topic(name))?;
                let topic = self.cluster.topics.get(name);
                let topic = topic.ok_or(ResponseError::UnknownTopicOrPartition)?;
                Ok(vec![
                    ("cleanup.policy", "delete".to_owned()),
                    ("remote.storage.enable", "false".to_owned()),
                    ("retention.bytes", "-1".to_owned()),
                    ("retention.ms", topic.retention.unwrap_or(-1).to_string()),
                ])
            }
            BROKER if name == self.call.broker.to_string() => {
                self.injected(Subject::default())?;
                Ok(vec![
                    ("offsets.retention.minutes", "10080".to_owned()),
                    ("quota.window.num", "11".to_owned()),
                    ("quota.window.size.seconds", "1".to_owned()),
                ])
            }
            _ => Err(ResponseError::InvalidRequest),
        }
    }
}

fn has(quota: &Quota, component: &ComponentData) -> bool {
    const ANY_NAME: i8 = 2;
    quota.entity.iter().any(|(kind, name)| {
        component.entity_type == **kind
            && (component.match_type == ANY_NAME || name.as_deref() == component._match.as_deref())
    })
}
