//! `laggard groups delete`, `delete-offsets` and `evict`.

use anyhow::ensure;
use clap::{Args, Subcommand};

use super::options::{ModeArgs, WaitArgs};
use super::run::Job;
use crate::cli::{Exit, GroupArgs, Session, TopicArgs};
use crate::model::{Name, Scope};
use crate::reset::request::{Guards, Request, Target};

const DELETE_EXAMPLES: &str = "\
Examples:
  laggard -b kafka-1:9092 groups delete billing-old
  laggard -b kafka-1:9092 groups delete --match '^ci-' --execute";

const DELETE_OFFSETS_EXAMPLES: &str = "\
Examples:
  laggard -b kafka-1:9092 groups delete-offsets billing --topic payments-v1 --execute";

const EVICT_EXAMPLES: &str = "\
Examples:
  laggard -b kafka-1:9092 groups evict billing billing-0 billing-1 --execute";

#[derive(Subcommand)]
pub enum GroupsCommand {
    Delete(DeleteArgs),
    DeleteOffsets(DeleteOffsetsArgs),
    Evict(EvictArgs),
}

/// Delete empty groups with their offsets; `undo` brings the offsets back
#[derive(Args, Debug)]
#[command(after_help = DELETE_EXAMPLES)]
pub struct DeleteArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    mode: ModeArgs,
    #[command(flatten)]
    wait: WaitArgs,
}

/// Delete a group's offsets on some topics; a live group must not subscribe to them
#[derive(Args, Debug)]
#[command(after_help = DELETE_OFFSETS_EXAMPLES)]
pub struct DeleteOffsetsArgs {
    #[command(flatten)]
    groups: GroupArgs,
    #[command(flatten)]
    topics: TopicArgs,
    /// Every partition on which the group has a commit
    #[arg(long, conflicts_with = "topics", required_unless_present = "topics")]
    all_topics: bool,
    #[command(flatten)]
    mode: ModeArgs,
    #[command(flatten)]
    wait: WaitArgs,
}

/// Remove static members that were stopped, without waiting out their session timeout
///
/// A member whose process still runs joins again. An eviction cannot be undone.
#[derive(Args, Debug)]
#[command(after_help = EVICT_EXAMPLES)]
pub struct EvictArgs {
    /// The group, unless --group names it, and then the members' group.instance.id
    #[arg(value_name = "GROUP INSTANCE_ID")]
    names: Vec<String>,
    /// The group
    #[arg(long, value_name = "GROUP")]
    group: Option<String>,
    /// A member's group.instance.id; repeatable
    #[arg(long, value_name = "INSTANCE_ID")]
    instance_id: Vec<String>,
    #[command(flatten)]
    mode: ModeArgs,
}

impl GroupsCommand {
    pub async fn run(self, session: &mut Session) -> anyhow::Result<Exit> {
        let (scope, target, mode, wait) = match self {
            Self::Delete(DeleteArgs { groups, mode, wait }) => {
                (groups.explicit_scope()?, Target::DeleteGroup, mode, wait)
            }
            Self::DeleteOffsets(DeleteOffsetsArgs { groups, topics, mode, wait, .. }) => {
                (topics.narrow(groups.explicit_scope()?), Target::DeleteOffsets, mode, wait)
            }
            Self::Evict(EvictArgs { names, group, instance_id, mode }) => {
                let mut names = group.into_iter().chain(names);
                let scope = Scope::named(names.next().filter(|group| !group.is_empty()));
                let instance_ids: Vec<_> = names.chain(instance_id).map(Name::from).collect();
                ensure!(
                    !scope.is_all_groups() && !instance_ids.is_empty(),
                    "name the group and then its static members; `laggard groups describe` lists them"
                );
                (scope, Target::Evict(instance_ids), mode, WaitArgs::default())
            }
        };
        let request = Request { scope, target, guards: Guards::default() };
        Job { request, mode: &mode, wait: &wait, save: None }.run(session).await
    }
}
