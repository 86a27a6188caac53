//! The state of a worker thread that is kept in thread-locals.
//!
//! Differential and timely call our containers without any context, as when they merge two runs or serialize a message.
//! The containers find the meter, the list of runs and the dictionary here.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::batch::SortedRun;
use super::updates::Updates;
use crate::budget::{Charge, Meter};
use crate::expr::Context;

thread_local! {
    static METER: RefCell<Option<Arc<Meter>>> = const { RefCell::new(None) };
    static RUNS: RefCell<Option<Vec<Weak<Updates>>>> = const { RefCell::new(None) };
    static VALUE_CONTEXT: RefCell<Option<Rc<Context>>> = const { RefCell::new(None) };
}

/// Sets this thread up for a worker. `lists_runs` keeps a list of all its runs for sweeping the dictionary, because a
/// value that a rule makes may be in an index and in no relation.
pub(crate) fn open(meter: &Arc<Meter>, lists_runs: bool) {
    METER.set(meter.has_bounds().then(|| meter.clone()));
    RUNS.set(lists_runs.then(Vec::new));
}

/// From now on, rows that go to another process take the contents of their symbols and records along.
pub(crate) fn send_values_from(context: &Rc<Context>) {
    VALUE_CONTEXT.set(Some(context.clone()));
}

pub(super) fn value_context() -> Option<Rc<Context>> {
    VALUE_CONTEXT.with_borrow(Clone::clone)
}

pub(super) fn charge(charge: &mut Charge, rows: usize, bytes: usize) {
    METER.with_borrow(|meter| meter.iter().for_each(|meter| charge.set(meter, rows, bytes)));
}

pub(super) fn list(run: &SortedRun) {
    RUNS.with_borrow_mut(|runs| {
        let Some(runs) = runs else { return };
        if runs.len() == runs.capacity() {
            runs.retain(|run| run.strong_count() > 0);
            runs.reserve(runs.len());
        }
        runs.push(Arc::downgrade(run));
    });
}

pub(crate) fn listed_runs() -> Vec<SortedRun> {
    RUNS.with_borrow(|runs| runs.iter().flatten().filter_map(Weak::upgrade).collect())
}

/// The work of one scan or join.
#[derive(Debug, Default)]
pub(crate) struct Gauge {
    /// The rows that it has emitted, less those that it has retracted.
    pub rows: Cell<i64>,
    pub time: Cell<Duration>,
}
