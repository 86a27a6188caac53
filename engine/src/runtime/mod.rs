//! Runs a program: the [`Engine`] on the caller's thread, and the workers that it commands.

mod changes;
mod containments;
mod engine;
mod lookup;
mod obstacles;
mod placement;
mod profile;
mod proof;
mod search;
mod snapshot;
mod sweep;

pub use self::changes::Changes;
pub use self::containments::Neighbours;
pub use self::engine::Engine;
pub use self::obstacles::Obstacle;
pub use self::placement::Placement;
pub use self::proof::{Proof, ProofStep};
pub use self::snapshot::Snapshot;
use crate::EngineError;
