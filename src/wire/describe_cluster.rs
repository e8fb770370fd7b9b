//! DescribeCluster, for what the principal may do to the cluster.

use super::metadata::{Endpoint, Operations};
use super::{Api, Decoded, Reader, Request, Writer};

pub struct DescribeCluster;

impl Request for DescribeCluster {
    const API: Api = Api { key: 60, name: "DescribeCluster", versions: 0..=0, flexible_from: 0 };
    /// Without Describe on the cluster, a broker reports no operation at all.
    type Reply<'a> = Option<Operations>;

    fn encode(&self, w: &mut Writer) {
        let authorized_operations = true;
        w.bool(authorized_operations);
    }

    fn decode<'a>(r: &mut Reader<'a>) -> Decoded<Option<Operations>> {
        let (error, _message) = (r.error_code()?, r.nullable_string()?);
        let (_cluster_id, _controller) = (r.string()?, r.i32()?);
        let _brokers = r.structs(|r| Ok((Endpoint::decode(r)?, r.nullable_string()?)))?;
        Ok(Operations::decode(r, 0)?.filter(|_| error.check().is_ok()))
    }
}
