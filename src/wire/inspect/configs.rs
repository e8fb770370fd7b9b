//! DescribeConfigs: chosen settings of topics or brokers.

use crate::wire::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct DescribeConfigs<'a> {
    pub kind: ResourceKind,
    /// Topic names, or the id of the broker that is asked.
    pub names: &'a [&'a str],
    /// Only these are asked for, so that no other setting reaches us.
    pub keys: &'a [&'a str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    Topic = 2,
    Broker = 4,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DescribedResource<'a> {
    pub name: &'a str,
    pub error: ErrorCode,
    settings: Vec<(&'a str, Option<&'a str>)>,
}

impl DescribedResource<'_> {
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.0 == key)?.1
    }
}

impl Request for DescribeConfigs<'_> {
    const API: Api = Api { key: 32, name: "DescribeConfigs", versions: 1..=4, flexible_from: 4 };
    type Reply<'a> = Vec<DescribedResource<'a>>;

    fn encode(&self, w: &mut Writer) {
        let (include_synonyms, include_documentation) = (false, false);
        w.structs(self.names, |w, name| {
            w.i8(self.kind as i8);
            w.string(name);
            w.list(self.keys, |w, key| w.string(key));
        });
        w.bool(include_synonyms);
        if w.version >= 3 {
            w.bool(include_documentation);
        }
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        let setting = |r: &mut Reader<'a>| {
            let setting = (r.string()?, r.nullable_string()?);
            let _read_only_source_and_sensitive = r.take(3)?;
            let _synonyms = r.structs(|r| Ok((r.string()?, r.nullable_string()?, r.i8()?)))?;
            let _type_and_documentation = r.since(3, |r| Ok((r.i8()?, r.nullable_string()?)))?;
            Ok(setting)
        };
        r.structs(|r| {
            let (error, _message, _kind) = (r.error_code()?, r.nullable_string()?, r.i8()?);
            Ok(DescribedResource { error, name: r.string()?, settings: r.structs(setting)? })
        })
    }
}
