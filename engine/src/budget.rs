//! Bounds on the time and memory that a program may take, and the switch that stops it from outside.
//!
//! A user's rules may never end, and a thread cannot be killed. So the work stops itself. Each container of rows adds
//! its size to a shared [`Meter`] for as long as it lives, and each loop looks at the meter about every thousand rows.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::EngineError;

/// Under a budget of bytes, no one symbol or record may be larger.
const VALUE_BYTES: usize = 1 << 20;

/// What a program may take. The default has no bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// The longest that one commit, batch, query or proof may take.
    pub time: Option<Duration>,
    /// The most rows that may be held at once, in relations, in indexes and on their way there.
    pub rows: Option<u64>,
    /// The most bytes that those rows may take, with their symbols and records.
    pub bytes: Option<u64>,
}

/// Stops an engine, a batch, a query or the search for a proof from another thread. A clone is the same switch.
///
/// The work fails with [`EngineError::OverBudget`]. Ask [`Interrupt::is_raised`] to tell that from a real overrun.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<Switch>);

#[derive(Debug, Default)]
struct Switch {
    is_raised: AtomicBool,
    parent: Option<Interrupt>,
}

impl Interrupt {
    /// Stops all work that obeys this interrupt or one of its children. It cannot be taken back.
    pub fn raise(&self) {
        self.0.is_raised.store(true, Relaxed);
    }

    /// Whether it or one of its ancestors has been raised.
    pub fn is_raised(&self) -> bool {
        self.0.is_raised.load(Relaxed) || self.0.parent.as_ref().is_some_and(Interrupt::is_raised)
    }

    /// A new interrupt that is raised whenever this one is. Raising the child leaves this one as it is.
    pub fn child(&self) -> Interrupt {
        Interrupt(Arc::new(Switch { is_raised: false.into(), parent: Some(self.clone()) }))
    }
}

/// Measures the work of all the threads of one program against its budget. Once it is overrun, it stays so.
#[derive(Debug)]
pub(crate) struct Meter {
    pub budget: Budget,
    pub interrupt: Interrupt,
    started: Mutex<Instant>,
    /// False during a commit that ignores the budget. Its rows and bytes are still counted.
    is_enforced: AtomicBool,
    rows: AtomicI64,
    bytes: AtomicI64,
    overrun: OnceLock<String>,
}

impl Meter {
    pub fn new(budget: Budget) -> Arc<Meter> {
        Meter::until(budget, Interrupt::default())
    }

    pub fn until(budget: Budget, interrupt: Interrupt) -> Arc<Meter> {
        let started = Mutex::new(Instant::now());
        let (rows, bytes, overrun) = Default::default();
        Arc::new(Meter { budget, interrupt, started, is_enforced: true.into(), rows, bytes, overrun })
    }

    /// Restarts the clock, and says whether the budget binds this commit.
    pub fn begin_commit(&self, is_bounded: bool) {
        self.is_enforced.store(is_bounded, Relaxed);
        *self.started.lock() = Instant::now();
    }

    pub fn has_bounds(&self) -> bool {
        self.budget != Budget::default()
    }

    /// The rows and the bytes that are held now.
    pub fn held(&self) -> [u64; 2] {
        [&self.rows, &self.bytes].map(|count| count.load(Relaxed).max(0) as u64)
    }

    pub fn stop(&self, reason: String) {
        self.overrun.get_or_init(|| reason);
    }

    pub fn admits_value(&self, bytes: usize) -> bool {
        let is_too_large = self.budget.bytes.is_some() && bytes > VALUE_BYTES;
        if is_too_large {
            self.stop(format!("it made a symbol or a record of over {} MiB", VALUE_BYTES >> 20));
        }
        !is_too_large
    }

    /// Whether the work may go on, with this many bytes that no [`Charge`] counts.
    pub fn check(&self, other_bytes: usize) -> bool {
        let [rows, bytes] = self.held();
        let budget = if self.is_enforced.load(Relaxed) { self.budget } else { Budget::default() };
        if self.interrupt.is_raised() {
            self.stop("it was interrupted".into());
        } else if let Some(most) = budget.time.filter(|&most| self.started.lock().elapsed() > most) {
            self.stop(format!("it took over {most:?}"));
        } else if let Some(most) = budget.rows.filter(|&most| rows > most) {
            self.stop(format!("it held over {most} rows"));
        } else if let Some(most) = budget.bytes.filter(|&most| bytes + other_bytes as u64 > most) {
            self.stop(format!("it held over {} MiB", most as f64 / f64::from(1 << 20)));
        }
        self.overrun.get().is_none()
    }

    /// The error, if it is overrun. `doing` continues the sentence.
    pub fn result(&self, doing: impl FnOnce() -> String) -> Result<(), EngineError> {
        self.overrun.get().map_or(Ok(()), |reason| Err(EngineError::OverBudget(format!("{reason}{}", doing()))))
    }
}

/// Ends a sentence about an overrun.
pub(crate) fn while_deriving<'a>(relations: impl Iterator<Item = &'a str>) -> String {
    let names = relations.map(|name| format!("`{name}`")).unique().take(5).join(", ");
    if names.is_empty() { names } else { format!(" while deriving {names}") }
}

/// Counts a container's rows and bytes against a meter, for as long as it lives.
#[derive(Debug, Default)]
pub(crate) struct Charge {
    meter: Option<Arc<Meter>>,
    amounts: [i64; 2],
}

impl Charge {
    pub fn set(&mut self, meter: &Arc<Meter>, rows: usize, bytes: usize) {
        self.meter.get_or_insert_with(|| meter.clone());
        self.change_to([rows as i64, bytes as i64]);
    }

    fn change_to(&mut self, amounts: [i64; 2]) {
        if let Some(meter) = &self.meter {
            meter.rows.fetch_add(amounts[0] - self.amounts[0], Relaxed);
            meter.bytes.fetch_add(amounts[1] - self.amounts[1], Relaxed);
        }
        self.amounts = amounts;
    }
}

impl Clone for Charge {
    fn clone(&self) -> Self {
        let mut copy = Charge { meter: self.meter.clone(), amounts: [0; 2] };
        copy.change_to(self.amounts);
        copy
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.change_to([0; 2]);
    }
}
