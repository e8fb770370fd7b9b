//! How far one connection has come: for `doctor`, for `--verbose`, and to say what timed out.

use std::fmt::{self, Display};
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::text::printable;
use crate::model::{Address, Fault, FaultKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Lookup,
    Tcp,
    Tls,
    /// Getting a token or AWS keys.
    Credentials,
    Sasl,
    /// The first Kafka requests.
    Kafka,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub stage: Stage,
    began: Instant,
    /// How long it took and what it found, once it has worked.
    pub outcome: Option<(Duration, String)>,
}

/// It displays as the broker's address, with the one dialled if that differs.
pub struct Progress {
    pub advertised: Address,
    pub dialled: Address,
    verbose: bool,
    steps: Mutex<Vec<Step>>,
}

impl Progress {
    pub(super) fn new(advertised: Address, dialled: Address, verbose: bool) -> Self {
        Self { advertised, dialled, verbose, steps: Mutex::default() }
    }

    pub fn begin(&self, stage: Stage) {
        self.lock().push(Step { stage, began: Instant::now(), outcome: None });
    }

    /// Ends the step that began last.
    pub fn done(&self, finding: String) {
        if let Some(step) = self.lock().last_mut() {
            self.log(format_args!("{}: {finding}", step.stage));
            step.outcome = Some((step.began.elapsed(), finding));
        }
    }

    pub fn steps(&self) -> Vec<Step> {
        self.lock().clone()
    }

    /// The step that has begun and not ended.
    pub fn unfinished(&self) -> Option<Stage> {
        self.lock().last().filter(|step| step.outcome.is_none()).map(|step| step.stage)
    }

    pub fn log(&self, event: impl Display) {
        if self.verbose {
            let line = format!("{} {self} {event}", jiff::Timestamp::now().strftime("%T%.3fZ"));
            drop(std::io::stderr().write_all(format!("{}\n", printable(&line)).as_bytes()));
        }
    }

    /// `cause` reads on from the address.
    pub fn fault(&self, kind: FaultKind, cause: impl Display) -> Fault {
        Fault::new(kind, format!("{self} {cause}"))
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Step>> {
        self.steps.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.dialled == self.advertised {
            write!(f, "{}", self.advertised)
        } else {
            write!(f, "{} (mapped to {})", self.advertised, self.dialled)
        }
    }
}

impl Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lookup => "name lookup",
            Self::Tcp => "TCP",
            Self::Tls => "TLS",
            Self::Credentials => "credentials",
            Self::Sasl => "SASL",
            Self::Kafka => "Kafka",
        })
    }
}
