//! ApiVersions, and the choice of a version from its answer.

use std::ops::RangeInclusive;

use super::{Api, Decoded, ErrorCode, Reader, Request, Writer};

pub struct ApiVersions;

/// The versions that a broker speaks, by API key.
#[derive(Clone, Debug, Default)]
pub struct Versions(Vec<(i16, RangeInclusive<i16>)>);

impl Request for ApiVersions {
    // Every broker from 2.0 on speaks v2, so there is nothing to negotiate for this request.
    const API: Api = Api { key: 18, name: "ApiVersions", versions: 2..=2, flexible_from: i16::MAX };
    const THROTTLE_LEADS: bool = false;
    type Reply<'a> = Result<Versions, ErrorCode>;

    fn encode(&self, _: &mut Writer) {}

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Self::Reply<'a>> {
        if let Err(code) = r.error_code()?.check() {
            return Ok(Err(code));
        }
        Ok(Ok(Versions(r.structs(|r| Ok((r.i16()?, r.i16()?..=r.i16()?)))?)))
    }
}

impl Versions {
    /// What can be asked of an unknown broker: Kafka 2.1 to 4.4 all speak these.
    pub fn baseline() -> Self {
        let metadata = (super::metadata::Metadata::API.key, 7..=7);
        Self(vec![metadata, (super::list_groups::ListGroups::API.key, 2..=2)])
    }

    /// The newest version that both sides speak.
    pub fn choose(&self, api: &Api) -> Option<i16> {
        let (_, theirs) = self.0.iter().find(|(key, _)| *key == api.key)?;
        let version = *theirs.end().min(api.versions.end());
        (version >= *theirs.start().max(api.versions.start())).then_some(version)
    }
}
