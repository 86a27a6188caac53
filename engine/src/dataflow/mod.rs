//! The containers and operator kernels with which differential dataflow runs rules that are loaded at run time.
//!
//! Differential expects a Rust type for each kind of row, but our relations are not known when the engine is compiled.
//! So a row is a slice of 32-bit words whose width is known only at run time. Each row takes exactly its width, and
//! every operator is compiled just twice, for use inside and outside of a recursion. Differential supplies the indexes,
//! their merging and sharing, iteration, and the drivers of `join` and `reduce`. This module supplies their kernels.

pub(crate) mod batch;
pub(crate) mod best;
pub(crate) mod broadcast;
pub(crate) mod distinct;
pub(crate) mod exchange;
mod intersection;
pub(crate) mod join;
pub(crate) mod mapper;
pub(crate) mod merging;
pub(crate) mod multiway;
mod nearest;
pub(crate) mod reduce;
pub(crate) mod thread_state;
pub(crate) mod time;
pub(crate) mod updates;
