//! What a worker thread keeps count of, in code that differential calls without any context.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::batch::Run;
use super::updates::Updates;
use crate::budget::{Charge, Meter};
use crate::expr::Context;

thread_local! {
    static METER: RefCell<Option<Arc<Meter>>> = const { RefCell::new(None) };
    static RUNS: RefCell<Option<Vec<Weak<Updates>>>> = const { RefCell::new(None) };
    static GLOSSING: RefCell<Option<Rc<Context>>> = const { RefCell::new(None) };
}

/// Runs are listed only where rules make values, which may then be in no relation, but in an index.
pub(crate) fn open(meter: &Arc<Meter>, lists_runs: bool) {
    METER.set(meter.has_bounds().then(|| meter.clone()));
    RUNS.set(lists_runs.then(Vec::new));
}

/// From now on, rows that go to another process take the contents of their symbols and records along.
pub(crate) fn gloss_with(context: &Rc<Context>) {
    GLOSSING.set(Some(context.clone()));
}

pub(super) fn glossing() -> Option<Rc<Context>> {
    GLOSSING.with_borrow(Clone::clone)
}

pub(super) fn charge(charge: &mut Charge, rows: usize, bytes: usize) {
    METER.with_borrow(|meter| meter.iter().for_each(|meter| charge.set(meter, rows, bytes)));
}

pub(super) fn list(run: &Run) {
    RUNS.with_borrow_mut(|runs| {
        let Some(runs) = runs else { return };
        if runs.len() == runs.capacity() {
            runs.retain(|run| run.strong_count() > 0);
            runs.reserve(runs.len());
        }
        runs.push(Arc::downgrade(run));
    });
}

pub(crate) fn listed_runs() -> Vec<Run> {
    RUNS.with_borrow(|runs| runs.iter().flatten().filter_map(Weak::upgrade).collect())
}

/// The work of one scan or join.
#[derive(Debug, Default)]
pub(crate) struct Gauge {
    /// What it has put out, less what it has taken back.
    pub rows: Cell<i64>,
    pub time: Cell<Duration>,
}
