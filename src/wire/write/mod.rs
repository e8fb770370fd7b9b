//! The requests that change a group. None of them joins it.

mod delete_groups;
mod leave_group;
mod offset_commit;
mod offset_delete;
mod share_offsets;

pub use delete_groups::DeleteGroups;
pub use leave_group::EvictMembers;
pub use offset_commit::{NewOffset, OffsetCommit};
pub use offset_delete::OffsetDelete;
pub use share_offsets::{AlterShareOffsets, DeleteShareOffsets};

use super::{Decoded, ErrorCode, Reader};

/// The broker's answer to a write: for the group as a whole, and for each item in it.
#[derive(Debug, PartialEq, Eq)]
pub struct Answers<K> {
    pub error: ErrorCode,
    pub items: Vec<(K, ErrorCode)>,
}

/// Reads topics and their partitions. `after_name` and `after_error` skip what an API adds.
fn partition_answers<'a>(
    r: &mut Reader<'a>,
    after_name: fn(&mut Reader<'a>) -> Decoded<()>,
    after_error: fn(&mut Reader<'a>) -> Decoded<()>,
) -> Decoded<Vec<((&'a str, i32), ErrorCode)>> {
    let mut items = Vec::new();
    r.structs(|r| {
        let topic = r.string()?;
        after_name(r)?;
        r.structs(|r| {
            items.push(((topic, r.i32()?), r.error_code()?));
            after_error(r)
        })
    })?;
    Ok(items)
}

#[cfg(test)]
mod tests;
