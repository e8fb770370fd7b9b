//! The Prometheus text format.

use std::fmt::Display;
use std::io::{self, Write};

use crate::model::Cluster;
use crate::model::text::is_unprintable;

/// Opens a family of gauges. All its samples must follow before the next family.
pub fn family(out: &mut impl Write, name: &str, help: &str) -> io::Result<()> {
    writeln!(out, "# HELP {name} {help}\n# TYPE {name} gauge")
}

/// `a="x",b="y"`, with values that stay text.
pub fn labels(pairs: &[(&str, &str)]) -> String {
    let mut labels = String::new();
    for (name, value) in pairs {
        let separator = if labels.is_empty() { "" } else { "," };
        labels.extend([separator, name, "=\""]);
        for c in value.chars() {
            match c {
                '\n' | '\\' | '"' => labels.extend(c.escape_default()),
                // The format has no escape for these, so they are spelled out.
                _ if is_unprintable(c) => labels.push_str(&format!("\\{}", c.escape_default())),
                _ => labels.push(c),
            }
        }
        labels.push('"');
    }
    labels
}

pub fn sample(
    out: &mut impl Write,
    name: &str,
    labels: &str,
    value: impl Display,
) -> io::Result<()> {
    match labels {
        "" => writeln!(out, "{name} {value}"),
        _ => writeln!(out, "{name}{{{labels}}} {value}"),
    }
}

/// An unknown value has no sample, so this is how an alert tells "unknown" from "nothing".
pub fn completeness(out: &mut impl Write, cluster: &Cluster, complete: bool) -> io::Result<()> {
    family(out, "laggard_complete", "1 if no fault hid any part of this sample.")?;
    sample(out, "laggard_complete", "", u8::from(complete))?;
    if cluster.simulated {
        family(out, "laggard_simulated", "1 if the cluster is laggard's simulated one.")?;
        sample(out, "laggard_simulated", "", 1)?;
    }
    Ok(())
}
