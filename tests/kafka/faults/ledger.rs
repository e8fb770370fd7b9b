//! The count of answers under each fault, and every breach of the rules.

use std::fmt::{self, Display};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// Every timeout and deadline here is a few seconds. The rest is room for a busy machine.
const HANG: Duration = Duration::from_secs(90);

#[derive(Default)]
pub struct Ledger {
    open: AtomicBool,
    fault: Mutex<&'static str>,
    tally: Mutex<Tally>,
    violations: Mutex<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub watch: Answers,
    pub direct_watch: Answers,
    pub gates: Answers,
    pub resets: Answers,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Answers {
    pub full: usize,
    /// It said that it could not tell, or could not write.
    pub partial: usize,
    slowest: Duration,
}

pub type Column = fn(&mut Tally) -> &mut Answers;

impl Ledger {
    /// The commands run until the returned value is dropped.
    pub fn open(&self) -> impl Drop {
        struct Closer<'a>(&'a AtomicBool);
        impl Drop for Closer<'_> {
            fn drop(&mut self) {
                self.0.store(false, Relaxed);
            }
        }
        self.open.store(true, Relaxed);
        Closer(&self.open)
    }

    pub fn is_open(&self) -> bool {
        self.open.load(Relaxed)
    }

    pub fn begin(&self, fault: &'static str) {
        *self.fault.lock().unwrap() = fault;
    }

    pub fn count(&self, column: Column, full: bool, took: Duration) {
        self.require(took < HANG, || format!("an answer took {took:?}"));
        let mut tally = self.tally.lock().unwrap();
        let answers = column(&mut tally);
        *if full { &mut answers.full } else { &mut answers.partial } += 1;
        answers.slowest = answers.slowest.max(took);
    }

    /// Notes a violation and lets the run go on, so that one run finds them all.
    pub fn require(&self, holds: bool, evidence: impl FnOnce() -> String) {
        if !holds {
            let fault = *self.fault.lock().unwrap();
            self.violations.lock().unwrap().push(format!("{fault}: {}", evidence()));
        }
    }

    pub fn tally(&self) -> Tally {
        *self.tally.lock().unwrap()
    }

    pub fn take(&self) -> Tally {
        std::mem::take(&mut self.tally.lock().unwrap())
    }

    pub fn violations(&self) -> Vec<String> {
        self.violations.lock().unwrap().clone()
    }
}

impl Tally {
    pub const HEADINGS: &str = "Watch | Direct watch | Gates | Resets |";

    pub fn full_answers(&self) -> [usize; 4] {
        self.columns().map(|answers| answers.full)
    }

    fn columns(&self) -> [Answers; 4] {
        [self.watch, self.direct_watch, self.gates, self.resets]
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.columns().iter().try_for_each(|Answers { full, partial, slowest }| {
            write!(f, "{full} full, {partial} partial, slowest {slowest:.1?} | ")
        })
    }
}
