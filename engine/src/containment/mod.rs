//! Which sets lie within which, kept up to date without ever arranging the pairs.
//!
//! Every worker indexes all sets, and keeps the edges of the wholes that it owns as plain adjacency lists. The graph
//! publishes a *route* for each node. Rules join their facts with the routes, and so address them to a node, from
//! which [`expand`] carries them along the edges.

mod classes;
mod count;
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
