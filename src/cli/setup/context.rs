//! `laggard context`: the named clusters of the config file.

use anyhow::{anyhow, ensure};
use clap::{Args, Subcommand};
use schemars::JsonSchema;
use serde::Serialize;
use toml_edit::{Array, InlineTable, Item, Table as TomlTable, value};

use crate::cli::{Format, Session};
use crate::config::contexts::{Contexts, property_is_path, property_is_secret};
use crate::config::{AddressMap, ConnectionArgs, parse_bootstrap, split_assignment};
use crate::model::text::shell_word;
use crate::model::{Address, Cluster};
use crate::report::document::Document;
use crate::report::table::{Cell, Column, Table};
use crate::sample::now;

pub const EXAMPLES: &str = "\
Examples:
  laggard context add prod -b kafka-1:9093 --command-config client.properties --read-only
  laggard context use prod
  laggard --context staging lag";

const ADD_EXAMPLES: &str = "\
It stores -b, --command-config, -X, --address-map and --timeout as given.

Examples:
  laggard context add prod -b kafka-1:9093 --command-config client.properties --read-only
  laggard context add cloud -b kafka-1:9092 -X security.protocol=SASL_SSL -X sasl.mechanism=PLAIN \\
      -X sasl.username=ops --secret-command 'sasl.password=pass show kafka/cloud'";

#[derive(Subcommand)]
pub enum Command {
    /// List the contexts
    #[command(after_help = "Examples:\n  laggard context list\n  laggard context list -o json")]
    List,
    Add(AddArgs),
    /// Select the context for commands that name no cluster
    #[command(alias = "select", after_help = "Examples:\n  laggard context use prod")]
    Use {
        /// The context to select
        #[arg(value_name = "CONTEXT")]
        name: String,
    },
    /// Remove a context from the config file
    #[command(after_help = "Examples:\n  laggard context remove staging")]
    Remove {
        /// The context to remove
        #[arg(value_name = "CONTEXT")]
        name: String,
    },
}

/// Save the connection options under a name
#[derive(Args)]
#[command(after_help = ADD_EXAMPLES)]
pub struct AddArgs {
    /// The name for --context
    name: String,
    /// Refuse every write through this context
    #[arg(long)]
    read_only: bool,
    /// Refuse brokers of any other cluster; `laggard doctor` shows the id
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    cluster_id: Option<String>,
    /// Prometheus metrics of a broker, for throttle-watch and diagnose; repeatable
    #[arg(long, value_name = "URL")]
    metrics_url: Vec<String>,
    /// Take a property from this environment variable on each run; repeatable
    #[arg(long, value_name = "KEY=VARIABLE")]
    secret_env: Vec<String>,
    /// Take a property from this command's output on each run; repeatable
    #[arg(long, value_name = "KEY=COMMAND")]
    secret_command: Vec<String>,
    /// Overwrite a context of the same name
    #[arg(long)]
    replace: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ContextList {
    contexts: Vec<Listed>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    name: String,
    /// It is the one that `context use` selected.
    current: bool,
    bootstrap_servers: Vec<String>,
    read_only: bool,
    /// The id that the context is pinned to.
    cluster_id: Option<String>,
}

impl Command {
    pub fn run(self, session: &mut Session) -> anyhow::Result<()> {
        let contexts = Contexts::load()?;
        let done = match self {
            Self::List => return list(&contexts, session),
            Self::Add(args) => args.add(&contexts, session)?,
            Self::Use { name } => {
                contexts.select(&name).map(|()| format!("now using context {name:?}"))?
            }
            Self::Remove { name } => {
                contexts.remove(&name).map(|()| format!("removed context {name:?}"))?
            }
        };
        session.out.remark(format_args!("laggard: {done}"));
        Ok(())
    }
}

fn list(all: &Contexts, session: &mut Session) -> anyhow::Result<()> {
    let out = &mut session.out;
    out.require(&[Format::Table, Format::Json, Format::Csv])?;
    let listed = all.contexts.iter().map(|(name, context)| Listed {
        name: name.clone(),
        current: all.current.as_ref() == Some(name),
        bootstrap_servers: context.addresses(all).iter().map(Address::to_string).collect(),
        read_only: context.read_only,
        cluster_id: context.cluster_id.clone(),
    });
    let contexts: Vec<_> = listed.collect();
    if contexts.is_empty() {
        out.remark(format_args!(
            "laggard: {:?} has no contexts; make one with `laggard context add`",
            all.path
        ));
    }
    if out.format == Format::Json {
        return Ok(out.json(&Document::new(
            &Cluster::default(),
            now(),
            &[],
            ContextList { contexts },
        ))?);
    }
    let yes_no = |flag| Cell::text(if flag { "yes" } else { "no" });
    let table = Table(vec![
        Column::left("CONTEXT", "name", |row: &Listed| Cell::text(&row.name)),
        Column::left("CURRENT", "current", |row: &Listed| yes_no(row.current)),
        Column::left("READ-ONLY", "read_only", |row: &Listed| yes_no(row.read_only)),
        Column::left("BOOTSTRAP", "bootstrap_servers", |row: &Listed| {
            Cell::text(row.bootstrap_servers.join(","))
        }),
        Column::left("CLUSTER ID", "cluster_id", |row: &Listed| {
            Cell::text(row.cluster_id.as_deref().unwrap_or(""))
        }),
    ]);
    Ok(out.table(&table, contexts.iter())?)
}

impl AddArgs {
    fn add(self, contexts: &Contexts, session: &mut Session) -> anyhow::Result<String> {
        let name = &self.name;
        ensure!(!name.is_empty(), "a context needs a name");
        ensure!(
            self.replace || !contexts.contexts.contains_key(name),
            "cannot add context {name:?}: it exists; add --replace to overwrite it"
        );
        let mut table = self.table(&session.connection)?;
        let properties = self.properties(&session.connection)?;
        for (key, _) in
            properties.iter().filter(|(key, item)| property_is_secret(key) && item.is_str())
        {
            session.out.remark(format_args!("laggard: {key} is stored as plain text; --secret-env and --secret-command avoid that"));
        }
        if !properties.is_empty() {
            table["properties"] = Item::Table(properties);
        }
        contexts.add(name, table)?;
        Ok(format!(
            "added context {name:?} to {:?}; try: laggard --context {} doctor",
            contexts.path,
            shell_word(name)
        ))
    }

    fn table(&self, connection: &ConnectionArgs) -> anyhow::Result<TomlTable> {
        let mut table = TomlTable::new();
        if let Some(list) = &connection.bootstrap_server {
            let addresses =
                parse_bootstrap(list).map_err(|cause| anyhow!("--bootstrap-server: {cause}"))?;
            table["bootstrap_servers"] =
                value(addresses.iter().map(Address::to_string).collect::<Array>());
        }
        if let Some(path) = &connection.command_config {
            ensure!(path.is_file(), "--command-config: {path:?} is not a file");
            table["command_config"] = value(std::path::absolute(path)?.display().to_string());
        }
        ensure!(
            !table.is_empty(),
            "a context needs -b HOST:PORT, or a --command-config file with bootstrap.servers"
        );
        for rules in &connection.address_map {
            AddressMap::default().add(rules).map_err(|cause| anyhow!("--address-map: {cause}"))?;
        }
        for (key, list) in
            [("address_map", &connection.address_map), ("metrics_urls", &self.metrics_url)]
        {
            if !list.is_empty() {
                table[key] = value(list.iter().collect::<Array>());
            }
        }
        let timeout =
            connection.timeout.map(|timeout| humantime::format_duration(timeout).to_string());
        let texts = [("timeout", timeout), ("cluster_id", self.cluster_id.clone())];
        table.extend(texts.into_iter().filter_map(|(key, text)| Some((key, text?))));
        table["read_only"] = value(self.read_only);
        Ok(table)
    }

    fn properties(&self, connection: &ConnectionArgs) -> anyhow::Result<TomlTable> {
        let mut table = TomlTable::new();
        for assignment in &connection.properties {
            let (key, text) = split_assignment("-X", assignment)?;
            let is_here = property_is_path(key) && std::path::Path::new(text).exists();
            table[key] = value(if is_here {
                std::path::absolute(text)?.display().to_string()
            } else {
                text.to_owned()
            });
        }
        let sources = [
            ("--secret-env", "env", &self.secret_env),
            ("--secret-command", "command", &self.secret_command),
        ];
        for (flag, source, assignments) in sources {
            for assignment in assignments {
                let (key, text) = split_assignment(flag, assignment)?;
                table[key] = value(InlineTable::from_iter([(source, text)]));
            }
        }
        Ok(table)
    }
}
