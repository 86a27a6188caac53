//! Why the base did not do what it was asked.

use corollary_engine::{EngineError, LogError};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What is wrong with one record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Problem {
    /// The record's place in its transaction, from zero.
    pub record: usize,
    /// The cause, and the way out where there is one.
    pub message: String,
}

/// Why the base did not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A transaction breaks a rule. None of it was stored.
    #[error("{}", .0.iter().map(|problem| format!("record {}: {}", problem.record + 1, problem.message)).join("\n"))]
    Refused(Vec<Problem>),
    /// A question names something that the base does not have.
    #[error("{0}")]
    NotFound(String),
    /// A question makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// A question cannot be answered in the base's present state.
    #[error("{0}")]
    Mismatch(String),
    /// The log cannot be read or written.
    #[error(transparent)]
    Log(#[from] LogError),
    /// The dataflow has stopped.
    #[error(transparent)]
    Engine(#[from] EngineError),
}
