//! What can go wrong once a program is compiled.

use crate::value::{Collision, Value};

/// Why the engine refused a request.
#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    /// Only an `.input` takes facts.
    #[error("`{0}` is not an input")]
    NotAnInput(String),
    /// Only a containment has neighbours.
    #[error("`{0}` is not a containment")]
    NotAContainment(String),
    /// A row has the wrong length or types.
    #[error("{row:?} is not a row of `{relation}`")]
    BadRow {
        /// The relation's name.
        relation: String,
        /// The row as given.
        row: Vec<Value>,
    },
    /// A table's row, or a fact's text, cannot be read.
    #[error("{0}")]
    BadText(String),
    /// The [`Budget`](crate::Budget) is overrun, or the [`Interrupt`](crate::Interrupt) is raised. If that stops an
    /// engine, it can do no more work, but its snapshots stay valid.
    #[error("{0}")]
    OverBudget(String),
    /// In a batch or a query, an expression has no value.
    #[error("{0}")]
    Faulty(String),
    /// The program was compiled for something else.
    #[error("this program was compiled for another mode")]
    OtherMode,
    /// [`Changes`](crate::Changes) were made for another program.
    #[error("these changes belong to another program")]
    OtherProgram,
    /// Two symbols have the same 64-bit hash. Nothing was committed.
    #[error("{0} and {1} have the same hash")]
    SymbolCollision(String, String),
    /// The engine can do no more work. Its snapshots stay valid.
    #[error("the engine has stopped: {0}")]
    Stopped(String),
}

impl From<Collision> for EngineError {
    fn from(Collision(one, other): Collision) -> Self {
        EngineError::SymbolCollision(one, other)
    }
}
