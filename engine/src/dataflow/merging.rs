//! Keeps traces from filling up with rows that cancel.
//!
//! Left alone, a trace merges its largest run only once the others are as large. Here it does once they are an eighth,
//! a little at each turn of its operator, but only in some commits, so that most pay nothing.

use std::cell::Cell;
use std::sync::Arc;

use differential_dataflow::trace::ExertionLogic;

const EFFORT: usize = 1 << 10;
const ONE_COMMIT_IN: u32 = 8;

thread_local! {
    static COMMITS: Cell<u32> = const { Cell::new(0) };
}

pub(crate) fn begin_commit() {
    COMMITS.set((COMMITS.get() + 1) % ONE_COMMIT_IN);
}

pub(crate) fn eager() -> ExertionLogic {
    Arc::new(|layers| {
        let lengths = || layers.iter().map(|&(_, _, length)| length);
        let largest = (COMMITS.get() == 0).then(|| lengths().max())??;
        let is_merging = layers.iter().any(|&(_, runs, length)| runs > 1 && length == largest);
        (largest > 16 * EFFORT && (is_merging || lengths().sum::<usize>() - largest > largest / 8)).then_some(EFFORT)
    })
}
