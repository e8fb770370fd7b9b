//! What `doctor` found, and which ACLs each feature takes.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::table::{Cell, Column, Layout, Table, Tone};
use crate::config::Provenance;
use crate::model::text::plural;
use crate::model::{BrokerId, Cluster, Name};

/// Of the names that lack one ACL, a table shows this many. JSON has them all.
const NAMES_SHOWN: usize = 3;

#[derive(Serialize, JsonSchema)]
pub struct Checkup {
    pub settings: Vec<Provenance>,
    /// Each bootstrap address, then each broker.
    pub paths: Vec<Path>,
    /// Empty if no connection worked.
    pub features: Vec<Feature>,
}

#[derive(Serialize, JsonSchema)]
pub struct Path {
    /// Null for a bootstrap address.
    pub broker: Option<BrokerId>,
    pub address: String,
    /// After the address map.
    pub dialled: String,
    pub ok: bool,
    pub steps: Vec<StepResult>,
}

#[derive(Serialize, JsonSchema)]
pub struct StepResult {
    /// `name lookup`, `TCP`, `TLS`, `credentials`, `SASL` or `Kafka`.
    pub step: String,
    pub ok: bool,
    pub took_ms: Option<i64>,
    pub detail: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Feature {
    pub feature: &'static str,
    pub allowed: Allowed,
    /// It writes, and the context is read-only.
    pub blocked_by_context: bool,
    /// The ACLs that it needs and lacks.
    pub missing: Vec<Acl>,
    /// The ACLs that it needs and that could not be checked.
    pub unchecked: Vec<Acl>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Allowed {
    Yes,
    /// For some groups or topics only.
    Partly,
    No,
    Unknown,
}

#[derive(Serialize, JsonSchema)]
pub struct Acl {
    pub operation: Operation,
    pub resource: Resource,
    /// Empty for the cluster, and where there was no name to check.
    pub names: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub enum Operation {
    Describe,
    Read,
    Delete,
    DescribeConfigs,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub enum Resource {
    Group,
    Topic,
    Cluster,
}

/// What the principal may do to one resource. `None` is unknown.
#[derive(Default)]
pub struct Grants {
    pub name: Name,
    pub describe: Option<bool>,
    pub read: Option<bool>,
    pub delete: Option<bool>,
    pub describe_configs: Option<bool>,
}

pub struct Rights {
    pub groups: Vec<Grants>,
    pub topics: Vec<Grants>,
    pub offsets_topic: Grants,
    pub cluster: Grants,
}

type Need<'a> = (Operation, Resource, &'a [Grants]);

impl Rights {
    pub fn features(&self, read_only: bool) -> Vec<Feature> {
        use Operation::*;
        let group = |operation| (operation, Resource::Group, &self.groups[..]);
        let topic = |operation| (operation, Resource::Topic, &self.topics[..]);
        let cluster =
            |operation| (operation, Resource::Cluster, std::slice::from_ref(&self.cluster));
        let offsets_log = (Read, Resource::Topic, std::slice::from_ref(&self.offsets_topic));
        vec![
            Feature::new(
                "lag, groups, check, wait, top",
                false,
                &[group(Describe), topic(Describe)],
            ),
            Feature::new("a list of every group", false, &[cluster(Describe)]),
            Feature::new("ages, records at a commit", false, &[topic(Read)]),
            Feature::new("exact generations, history", false, &[offsets_log]),
            Feature::new("retention risk", false, &[topic(DescribeConfigs)]),
            Feature::new("quotas", false, &[cluster(DescribeConfigs)]),
            Feature::new("reset-offsets, seek, undo", read_only, &[group(Read), topic(Read)]),
            Feature::new("groups evict", read_only, &[group(Read)]),
            Feature::new("groups delete", read_only, &[group(Delete)]),
            Feature::new("groups delete-offsets", read_only, &[group(Delete), topic(Read)]),
        ]
    }
}

impl Feature {
    fn new(feature: &'static str, blocked_by_context: bool, needs: &[Need<'_>]) -> Self {
        let (mut missing, mut unchecked, mut impossible) =
            (Vec::new(), Vec::new(), blocked_by_context);
        for &(operation, resource, all) in needs {
            let acl_where = |state: Option<bool>| {
                let found: Vec<_> =
                    all.iter().filter(|grants| grants.of(operation) == state).collect();
                let names =
                    found.iter().map(|grants| grants.name.clone()).filter(|name| !name.is_empty());
                let applies = !found.is_empty() || (all.is_empty() && state.is_none());
                applies.then(|| Acl { operation, resource, names: names.collect() })
            };
            missing.extend(acl_where(Some(false)));
            unchecked.extend(acl_where(None));
            impossible |=
                !all.is_empty() && all.iter().all(|grants| grants.of(operation) == Some(false));
        }
        let allowed = match (impossible, missing.is_empty(), unchecked.is_empty()) {
            (true, ..) => Allowed::No,
            (_, false, _) => Allowed::Partly,
            (_, _, false) => Allowed::Unknown,
            _ => Allowed::Yes,
        };
        Self { feature, allowed, blocked_by_context, missing, unchecked }
    }

    fn verdict(&self) -> Cell<'static> {
        let (word, tone) = match self.allowed {
            Allowed::Yes => ("yes", Tone::Good),
            Allowed::Partly => ("partly", Tone::Warning),
            Allowed::No => ("no", Tone::Bad),
            Allowed::Unknown => ("?", Tone::Warning),
        };
        Cell::text(word).toned(tone)
    }

    fn reasons(&self) -> String {
        let blocked = self.blocked_by_context.then(|| "the context is read-only".to_owned());
        let missing = self.missing.iter().map(|acl| format!("needs {acl}"));
        let unchecked = self.unchecked.iter().map(|acl| format!("could not check {acl}"));
        blocked.into_iter().chain(missing).chain(unchecked).collect::<Vec<_>>().join("; ")
    }
}

impl Grants {
    fn of(&self, operation: Operation) -> Option<bool> {
        match operation {
            Operation::Describe => self.describe,
            Operation::Read => self.read,
            Operation::Delete => self.delete,
            Operation::DescribeConfigs => self.describe_configs,
        }
    }
}

impl std::fmt::Display for Acl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} on {:?}", self.operation, self.resource)?;
        match (self.resource, self.names.split_at_checked(NAMES_SHOWN)) {
            (Resource::Cluster, _) => Ok(()),
            _ if self.names.is_empty() => write!(f, " (none is visible; name one)"),
            (_, Some((shown, rest @ [_, ..]))) => {
                write!(f, " {} and {} more", shown.join(", "), rest.len())
            }
            _ => write!(f, " {}", self.names.join(", ")),
        }
    }
}

impl Checkup {
    pub fn write(&self, out: &mut impl Write, cluster: &Cluster, layout: Layout) -> io::Result<()> {
        let id = cluster
            .id
            .as_ref()
            .map(|id| format!("  cluster {id}  {}", plural(cluster.brokers.len(), "broker")));
        writeln!(
            out,
            "{}",
            layout.paint(Tone::Strong, &format!("{}{}", cluster.label, id.unwrap_or_default()))
        )?;
        let settings = vec![
            Column::left("SETTING", "", |row: &Provenance| Cell::text(&row.setting)),
            Column::left("VALUE", "", |row: &Provenance| Cell::text(&row.value)),
            Column::left("FROM", "", |row: &Provenance| Cell::text(&row.source)),
        ];
        section(out, settings, self.settings.iter().collect(), layout)?;
        section(out, step_columns(), self.step_rows(), layout)?;
        let features = vec![
            Column::left("FEATURE", "", |row: &Feature| Cell::text(row.feature)),
            Column::left("ALLOWED", "", Feature::verdict),
            Column::left("WHY NOT", "", |row: &Feature| Cell::text(row.reasons())),
        ];
        section(out, features, self.features.iter().collect(), layout)
    }

    /// Every step of the first path and of those that fail; only the last step of the others.
    fn step_rows(&self) -> Vec<(&Path, &StepResult)> {
        let rows = self.paths.iter().enumerate().flat_map(|(index, path)| {
            let skipped =
                if index == 0 || !path.ok { 0 } else { path.steps.len().saturating_sub(1) };
            path.steps.iter().skip(skipped).map(move |step| (path, step))
        });
        rows.collect()
    }
}

fn step_columns<'a>() -> Vec<Column<'a, (&'a Path, &'a StepResult)>> {
    type Row<'a> = (&'a Path, &'a StepResult);
    vec![
        Column::left("BROKER", "", |(path, _): Row<'a>| {
            path.broker.map_or(Cell::text("bootstrap"), Cell::int)
        }),
        Column::left("ADDRESS", "", |(path, _): Row<'a>| Cell::text(&path.address)),
        Column::left("STEP", "", |(_, step): Row<'a>| Cell::text(&step.step)),
        Column::right("TOOK", "", |(_, step): Row<'a>| {
            step.took_ms.map_or(Cell::text(""), |ms| Cell::duration(ms, true))
        })
        .expendable(1),
        Column::left("RESULT", "", |(_, step): Row<'a>| match step.ok {
            true => Cell::text(format!("ok: {}", step.detail)),
            false => Cell::text(format!("FAILED: {}", step.detail)).toned(Tone::Bad),
        }),
    ]
}

fn section<R: Copy>(
    out: &mut impl Write,
    columns: Vec<Column<'_, R>>,
    rows: Vec<R>,
    layout: Layout,
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    Table(columns).write(out, rows.iter().copied(), layout)
}
