//! Runs a program: the [`Engine`] on the caller's thread, and the workers that it commands.

mod changes;
mod engine;
mod epochs;
mod input;
mod lookup;
mod missing;
mod orders;
mod profile;
mod proof;
mod search;
mod snapshot;
mod sweep;
mod worker;
mod workers;

pub use self::changes::Changes;
pub use self::engine::Engine;
pub use self::missing::Obstacle;
pub use self::proof::{Proof, ProofStep};
pub use self::snapshot::Snapshot;
use crate::EngineError;
