//! DescribeClientQuotas, and the empty Produce that probes a quota.

use super::{Api, Decoded, ErrorCode, Reader, Request, Writer};

/// Asks for every quota.
pub struct DescribeClientQuotas;

#[derive(Debug, PartialEq)]
pub struct QuotaEntry<'a> {
    /// A type such as `user`, and a name. No name is the default.
    pub entity: Vec<(&'a str, Option<&'a str>)>,
    pub values: Vec<(&'a str, f64)>,
}

/// Names no topic, so it writes nothing and needs no right.
pub struct EmptyProduce;

impl Request for DescribeClientQuotas {
    const API: Api =
        Api { key: 48, name: "DescribeClientQuotas", versions: 0..=1, flexible_from: 1 };
    type Reply<'a> = Result<Vec<QuotaEntry<'a>>, ErrorCode>;

    fn encode(&self, w: &mut Writer) {
        let (components, strict) = (0, false);
        w.count(Some(components));
        w.bool(strict);
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let (error, _message) = (r.error_code()?, r.nullable_string()?);
        let entries = r.structs(|r| {
            let entity = r.structs(|r| Ok((r.string()?, r.nullable_string()?)))?;
            Ok(QuotaEntry { entity, values: r.structs(|r| Ok((r.string()?, r.f64()?)))? })
        })?;
        Ok(error.check().map(|()| entries))
    }
}

impl Request for EmptyProduce {
    const API: Api = Api { key: 0, name: "Produce", versions: 3..=9, flexible_from: 9 };
    const THROTTLE_LEADS: bool = false;
    /// The throttle time.
    type Reply<'a> = i32;

    fn encode(&self, w: &mut Writer) {
        let (transactional_id, acks, timeout_ms, topics) = (None, 1, 1000, 0);
        w.nullable_string(transactional_id);
        w.i16(acks);
        w.i32(timeout_ms);
        w.count(Some(topics));
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        match r.count()? {
            0 => r.i32(),
            _ => Err(super::DecodeError::Invalid("topics that were not asked for")),
        }
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use kafka_protocol::messages::describe_client_quotas_response::{
        EntityData, EntryData, ValueData,
    };
    use kafka_protocol::messages::{
        DescribeClientQuotasRequest, DescribeClientQuotasResponse, ProduceRequest, ProduceResponse,
    };
    use kafka_protocol::protocol::{Decodable, Encodable};

    use super::*;

    fn as_received<R: Request, Theirs: Decodable>(request: &R, version: i16) -> Theirs {
        let mut w = Writer::new(version, version >= R::API.flexible_from);
        request.encode(&mut w);
        w.no_tags();
        let mut bytes = Bytes::from(w.finish().unwrap());
        let received = Theirs::decode(&mut bytes, version).unwrap();
        assert!(bytes.is_empty());
        received
    }

    #[test]
    fn quotas_agree_with_the_generated_codec() {
        for version in DescribeClientQuotas::API.versions {
            let request: DescribeClientQuotasRequest = as_received(&DescribeClientQuotas, version);
            assert!(request.components.is_empty() && !request.strict);

            let user = EntityData::default().with_entity_type("user".into()).with_entity_name(None);
            let value = ValueData::default().with_key("k".into()).with_value(1.5);
            let entry = EntryData::default().with_entity(vec![user]).with_values(vec![value]);
            let reply = DescribeClientQuotasResponse::default().with_entries(Some(vec![entry]));
            let mut bytes = Vec::new();
            reply.encode(&mut bytes, version).unwrap();
            let mut body = Reader::new(&bytes[4..], version, version >= 1);
            let entry = QuotaEntry { entity: vec![("user", None)], values: vec![("k", 1.5)] };
            assert_eq!(DescribeClientQuotas::decode(&mut body), Ok(Ok(vec![entry])));
        }
    }

    #[test]
    fn the_empty_produce_agrees_with_the_generated_codec() {
        for version in EmptyProduce::API.versions {
            let request: ProduceRequest = as_received(&EmptyProduce, version);
            assert!(request.topic_data.is_empty() && request.acks == 1);

            let mut bytes = Vec::new();
            let reply = ProduceResponse::default().with_throttle_time_ms(840);
            reply.encode(&mut bytes, version).unwrap();
            let mut body = Reader::new(&bytes, version, version >= 9);
            assert_eq!(EmptyProduce::decode(&mut body), Ok(840));
        }
    }
}
