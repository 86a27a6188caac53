//! Users' own Datalog: rule sets, queries and batches.

pub mod explain;
pub mod follow;
mod prompt;
pub mod query;
pub mod rules;
pub mod run;
