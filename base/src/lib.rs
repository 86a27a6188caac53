//! Corollary's knowledge base: records go in, the axioms derive, and answers come out with their proof.
//!
//! ```
//! use corollary_base::{KnowledgeBase, Options, Question};
//! use corollary_model::{Check, Decision, Record};
//!
//! let records: Vec<Record> = serde_json::from_str(r#"[
//!     {"type": "property", "name": "builds", "attributes": ["any-fail"]},
//!     {"type": "application", "name": "shop", "combination": ["cart", "db@2", "pay"]},
//!     {"type": "result", "combination": ["db@2", "pay"], "property": "builds", "status": "failed"}
//! ]"#)?;
//! let base = KnowledgeBase::in_memory(&Options::default())?;
//! base.commit(records.into())?;
//!
//! let check = Check { target: "shop".into(), ..Check::default() };
//! assert_eq!(check.ask(&base)?.decision, Decision::Failed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod admission;
mod cancellation;
mod catalog;
mod changes;
mod checkpoint;
mod clock;
mod deviations;
mod distrust;
mod engines;
mod error;
mod folder_lock;
mod gate_tracker;
mod knowledge_base;
mod ledger;
mod log;
mod mark;
mod monitors;
mod planning;
mod proof;
mod prune;
mod published;
mod questions;
mod reader;
mod release;
mod rollout;
mod rule_sets;
mod samples;
mod simulation;
mod space;
mod target;
mod view;
mod visibility;
mod writer;

pub use self::cancellation::Cancellation;
pub use self::changes::RevisionChanges;
pub use self::error::Error;
pub use self::folder_lock::FolderLock;
pub use self::gate_tracker::{GateMoment, GateTracker};
pub use self::knowledge_base::{KnowledgeBase, Options};
pub use self::log::archive::check_export_continues;
pub use self::log::{REPLICA_FOLDER, SharedLog};
pub use self::mark::Mark;
pub use self::prune::prune;
pub use self::questions::{Question, rule_cost};
pub use self::reader::Reader;
pub use self::release::release;
pub use self::simulation::{Simulated, Simulation};
pub use self::writer::AdoptTokens;
