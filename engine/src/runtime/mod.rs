//! Runs a program: the [`Engine`] on the caller's thread, and the workers that it commands.

mod changes;
mod engine;
mod epochs;
mod input;
mod lookup;
mod proof;
mod search;
mod snapshot;
mod symbols;
mod worker;
mod workers;

pub use self::changes::Changes;
pub use self::engine::{Engine, EngineError};
pub use self::proof::{Proof, ProofStep};
pub use self::snapshot::Snapshot;
