//! Runs a program: the [`Engine`] on the caller's thread, and the workers that it commands.

mod changes;
mod containments;
mod crew;
mod engine;
pub(crate) mod epochs;
mod input;
mod lookup;
mod missing;
pub(crate) mod orders;
mod profile;
mod proof;
mod search;
pub(crate) mod share;
mod snapshot;
pub(crate) mod sweep;
pub(crate) mod worker;
pub(crate) mod workers;

pub use self::changes::Changes;
pub use self::containments::Neighbours;
pub use self::crew::Placement;
pub use self::engine::Engine;
pub use self::missing::Obstacle;
pub use self::proof::{Proof, ProofStep};
pub use self::snapshot::Snapshot;
use crate::EngineError;
