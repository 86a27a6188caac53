//! Keeps track of which sets lie within which, without storing a row for each pair.
//!
//! A set is a *whole*. Its *subs* are its members, and the sets that have some but not all of its members. For example,
//! the subs of `{a, b, c}` are `a`, `b` and `c`, and `{a, b}` if that set exists. There are far more such pairs than
//! sets, so as rows in an index they would take most of the memory.
//!
//! So each worker keeps the pairs as adjacency lists, for the wholes that it owns. The graph publishes a *route* for
//! each of its nodes, which is a row that says on which worker and where the node is. A rule joins its facts with the
//! routes, which addresses each fact to a node, and [`expand()`] carries it from there along the edges.
//!
//! Where the pairs are too many even for that, the graph leaves them implicit. See [`dense`].
//!
//! The graph changes with each commit. Snapshots answer from their rows of members instead, through [`Signatures`].

mod bitmaps;
mod bits;
mod classes;
mod count;
mod dense;
mod expand;
mod gather;
mod graph;
mod history;
mod maintain;
mod set;
mod signatures;
mod spread;
mod trie;

pub(crate) use self::expand::expand;
pub(crate) use self::graph::{Edge, SharedGraph, all_edges};
pub(crate) use self::maintain::maintain;
pub(crate) use self::set::Set;
pub(crate) use self::signatures::{SetSearch, Signatures};
