//! Corollary's knowledge base: records go in, the axioms derive, and answers come out with their proof.
//!
//! ```
//! use corollary_rules::{Check, Decision, KnowledgeBase, Options, Question, Record};
//!
//! let records: Vec<Record> = serde_json::from_str(r#"[
//!     {"type": "property", "name": "builds", "attributes": ["any-fail"]},
//!     {"type": "application", "name": "shop", "combination": ["cart", "db@2", "pay"]},
//!     {"type": "result", "combination": ["db@2", "pay"], "property": "builds", "status": "failed"}
//! ]"#)?;
//! let base = KnowledgeBase::in_memory(&Options::default())?;
//! base.commit(records.into())?;
//!
//! let mut check = Check::default();
//! check.target = "shop".into();
//! assert_eq!(check.ask(&base)?.decision, Decision::Failed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod algebra;
mod audit;
mod base;
mod catalog;
mod cursor;
mod datalog;
mod error;
mod events;
pub mod limits;
mod name;
mod question;
mod records;
mod scope;
mod transaction;

pub use algebra::combination::Combination;
pub use algebra::diagnosis::*;
pub use algebra::planning::{Assign, Assignment, Plan, PlanRuns, PlannedRun, Run};
pub use algebra::questions::*;
pub use algebra::simulation::{Simulated, Simulation};
pub use algebra::status::{Attribute, Basis, Outcome, Pattern, Status, Verdict};
pub use audit::*;
pub use base::{Change, ChangeFilter, Changes, Claim, Compact, Compacted, KnowledgeBase, Options, Preview, Restored};
pub use corollary_engine::{EngineError, LogError};
pub use datalog::questions::*;
pub use error::{Error, Problem};
pub use events::questions::*;
pub use events::{Expire, Expired};
pub use name::{Name, not_one_of, quoted, suggestion};
pub use question::Question;
pub use records::*;
pub use scope::Scope;
pub use transaction::{Author, Notice, NoticeKind, Receipt, Transaction};
