//! The options that bound what is fetched to learn ages.

use clap::Args;

use crate::sample::log::AgeLimits;

#[derive(Args, Clone, Debug)]
pub struct AgeArgs {
    /// The most to fetch to learn ages; a refresh takes an eighth of it [default: 64MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    age_budget: Option<usize>,
    /// Also read ages that lie in tiered storage
    #[arg(long, global = true)]
    read_tiered: bool,
}

impl AgeArgs {
    pub fn limits(&self) -> AgeLimits {
        let bytes = self.age_budget.unwrap_or(AgeLimits::default().bytes);
        AgeLimits { bytes, read_tiered: self.read_tiered }
    }
}

/// Bytes, with an optional unit: `500kB`, `64MiB`. A bare `K`, `M` or `G` is binary.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match unit.trim().to_lowercase().as_str() {
        "" | "b" => Some(1e0),
        "kb" => Some(1e3),
        "mb" => Some(1e6),
        "gb" => Some(1e9),
        "k" | "kib" => Some(f64::from(1 << 10)),
        "m" | "mib" => Some(f64::from(1 << 20)),
        "g" | "gib" => Some(f64::from(1 << 30)),
        _ => None,
    };
    let bytes = number.trim().parse::<f64>().ok().zip(unit).map(|(number, unit)| number * unit);
    let bytes = bytes.filter(|bytes| (1.0..=1e12).contains(bytes));
    bytes
        .map(|bytes| bytes as usize)
        .ok_or_else(|| "write a size from 1B to 1000GB, such as 64MiB".to_owned())
}
