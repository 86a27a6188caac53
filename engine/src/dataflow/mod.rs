//! Renders plans to differential dataflow.
//!
//! Rows are flat runs of 32-bit words whose width is known only at run time. So each row takes exactly its width,
//! and every operator is compiled once for each of the two kinds of scope. Differential supplies the arrangements,
//! their merging and sharing, iteration, and the drivers of `join` and `reduce`; this module supplies their kernels.

pub(crate) mod batch;
pub(crate) mod broadcast;
pub(crate) mod exchange;
pub(crate) mod join;
pub(crate) mod mapper;
pub(crate) mod merging;
mod nearest;
pub(crate) mod reduce;
pub(crate) mod thread_state;
pub(crate) mod time;
pub(crate) mod updates;
