//! Corollary's axioms. Each theory is Datalog in `.dl` files, beside the short mapping from records to its facts.
//!
//! Nothing here keeps state or starts an engine: `corollary-base` does.

#![warn(missing_docs)]

pub mod algebra;
pub mod events;
pub mod rule_sets;
pub mod values;
