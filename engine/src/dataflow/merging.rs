//! Keeps traces from filling up with updates that cancel.
//!
//! An insert and its retraction cancel only when their runs are merged. By default, differential merges the largest run
//! only once the others together are as large, so a trace can be twice the size of its rows. Here it does so once they
//! are an eighth. The work is done in small pieces, and only in one commit of eight, so most commits pay nothing.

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
