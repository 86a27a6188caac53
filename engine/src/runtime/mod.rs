//! Runs a program. The [`Engine`] commands the workers from the caller's thread, and [`Snapshot`]s answer questions.

mod changes;
mod containments;
mod engine;
mod equivalences;
mod lookup;
mod obstacles;
mod placement;
mod planning;
mod profile;
mod proof;
mod saving;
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
