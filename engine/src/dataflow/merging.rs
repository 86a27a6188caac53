//! Keeps traces from filling up with updates that cancel.
//!
//! An insert and its retraction cancel only when their runs are merged. By default, differential merges the largest run
//! only once the others together are as large, so a trace can be twice the size of its rows. Here it does so once they
//! are a sixteenth. A merge holds a second copy of its rows until it ends, so it should end soon, but no commit should wait
//! long for it. So each commit has an allowance of rows to merge, which grows with its own size.

use std::cell::Cell;
use std::sync::Arc;

use differential_dataflow::trace::ExertionLogic;

/// The rows that a trace merges in one turn.
const EFFORT: usize = 1 << 13;
/// The allowance for each changed row of the inputs. It is about ten times what the merges need in the long run.
const FOR_A_ROW: usize = 1 << 9;
const MOST: usize = 1 << 19;

thread_local! {
    static ALLOWANCE: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn begin_commit(changed_rows: usize) {
    ALLOWANCE.set(changed_rows.saturating_mul(FOR_A_ROW).clamp(EFFORT, MOST));
}

pub(super) fn note_merged(rows: usize) {
    ALLOWANCE.set(ALLOWANCE.get().saturating_sub(rows));
}

pub(crate) fn eager() -> ExertionLogic {
    Arc::new(|layers| {
        let lengths = || layers.iter().map(|&(_, _, length)| length);
        let largest = lengths().max().filter(|&largest| largest > 2 * EFFORT && ALLOWANCE.get() > 0)?;
        let is_merging = layers.iter().any(|&(_, runs, length)| runs > 1 && length == largest);
        (is_merging || lengths().sum::<usize>() - largest > largest / 16).then_some(EFFORT)
    })
}
