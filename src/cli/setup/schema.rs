//! JSON Schemas of the outputs, made from the types that are serialized.

use anyhow::Context;
use clap::Args;
use clap::builder::PossibleValuesParser;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use super::context::ContextList;
use crate::cli::record::Recorded;
use crate::report::document::Document;
use crate::report::{cross_check, diagnose, doctor, gates, groups, history, lag, throttle, write};

const EXAMPLES: &str = "\
`write` is the output of reset-offsets, undo, seek with a target, and the writes of groups;
`gate` is that of check and wait.

Examples:
  laggard schema            the names
  laggard schema lag > lag.schema.json";

type Generate = fn() -> Schema;

const OUTPUTS: &[(&str, Generate)] = &[
    ("lag", of::<lag::json::Body<'_>>),
    ("groups-list", of::<groups::ListBody<'_>>),
    ("groups-describe", of::<groups::DescribeBody<'_>>),
    ("groups-history", of::<history::json::HistoryBody<'_>>),
    ("write", of::<write::json::WriteBody<'_>>),
    ("seek", of::<write::records::SeekBody<'_>>),
    ("undo-list", of::<write::journal::JournalBody>),
    ("diagnose", of::<diagnose::DiagnoseBody<'_>>),
    ("throttle-watch", of::<throttle::ThrottleReport<'_>>),
    ("gate", of::<gates::GateReport<'_>>),
    ("record", of::<Recorded>),
    ("cross-check", of::<cross_check::CrossCheckBody>),
    ("doctor", of::<doctor::Checkup>),
    ("context-list", of::<ContextList>),
];

/// Print the JSON Schema of a command's `-o json` output
#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct SchemaArgs {
    /// Which output; with none, the names are listed
    #[arg(value_parser = PossibleValuesParser::new(OUTPUTS.iter().map(|&(name, _)| name)))]
    name: Option<String>,
}

fn of<Body: JsonSchema>() -> Schema {
    SchemaSettings::draft2020_12()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<Document<Body>>()
}

impl SchemaArgs {
    pub fn write(&self, out: &mut impl std::io::Write) -> anyhow::Result<()> {
        let Some(wanted) = &self.name else {
            return Ok(OUTPUTS.iter().try_for_each(|(name, _)| writeln!(out, "{name}"))?);
        };
        let mut schema =
            OUTPUTS.iter().find(|(name, _)| name == wanted).context("unknown output")?.1();
        schema.insert("title".to_owned(), format!("laggard {wanted}").into());
        Ok(writeln!(out, "{}", serde_json::to_string_pretty(&schema)?)?)
    }
}
