//! Incremental Datalog on differential dataflow, loaded at run time, with proofs and a durable log.
//!
//! ```
//! use corollary_engine::{Budget, Changes, Engine, Interrupt, Program, Source};
//!
//! let text = "
//!     .decl calls(from: symbol, to: symbol)
//!     .input calls
//!     .decl needs(from: symbol, to: symbol)
//!     needs(a, b) :- calls(a, b).
//!     needs(a, c) :- needs(a, b), calls(b, c).
//! ";
//! let program = std::sync::Arc::new(Program::compile(&[Source { name: "needs.dl", text }])?);
//! let (calls, needs) = (program.relation("calls").unwrap(), program.relation("needs").unwrap());
//! let mut engine = Engine::start(program.clone(), 2.try_into()?)?;
//!
//! let mut changes = Changes::new(&program);
//! changes.insert(calls, &["shop".into(), "pay".into()])?;
//! changes.insert(calls, &["pay".into(), "bank".into()])?;
//! assert_eq!(engine.commit(changes)?.rows(needs, &["shop".into()]).len(), 2);
//!
//! let fact = ["shop".into(), "bank".into()];
//! let proof = engine.snapshot().explain(needs, &fact, Budget::default(), &Interrupt::default())?.unwrap();
//! assert_eq!(proof.steps[0].rule.as_deref(), Some("needs.dl:6"));
//!
//! let mut changes = Changes::new(&program);
//! changes.retract(calls, &["pay".into(), "bank".into()])?;
//! assert_eq!(engine.commit(changes)?.rows(needs, &["shop".into()]).len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The modules
//!
//! Each imports only those that come before it here.
//!
//! | Module | Its job |
//! |---|---|
//! | `gallop`, `radix`, `classes` | Searching, sorting, and the pairs of an equivalence |
//! | `blocks` | Files that are written once, and read in any order |
//! | `diagnostic`, `value`, `error`, `budget`, `expr` | Errors, values, limits and expressions |
//! | `syntax`, `program` | Parsing, and then checking and stratifying |
//! | `optimizer`, `rewrite` | The order of each rule's joins, and the rules that derive only what is asked for |
//! | `profile`, `plan` | A graph of operators for each stratum, and its description |
//! | `dataflow`, `containment` | The containers and kernels of those operators |
//! | `render` | Building a plan's dataflow on one worker |
//! | `workers` | The worker threads of one process, and the rows that they hold |
//! | `cluster` | Workers on other machines |
//! | `runtime` | The [`Engine`], its [`Snapshot`]s, and proofs |
//! | `batch`, [`mod@theory`] | Running a program once, and queries |
//! | `log` | The durable [`Log`], which needs none of the others |

#![warn(missing_docs)]

mod batch;
mod blocks;
mod budget;
mod classes;
mod cluster;
mod containment;
mod dataflow;
mod diagnostic;
mod error;
mod expr;
mod gallop;
mod log;
mod optimizer;
mod plan;
mod profile;
mod program;
mod radix;
mod render;
mod rewrite;
mod runtime;
mod syntax;
pub mod theory;
mod value;
mod workers;

pub use batch::{Batch, Outcome, Query};
pub use blocks::{Block, BlockFile, BlockWriter};
pub use budget::{Budget, Interrupt};
pub use cluster::{Cluster, ClusterError, Credentials, Formation, Lost, Node, NodeState, NodeStatus};
pub use diagnostic::{CompileError, Source, nearest};
pub use error::EngineError;
pub use log::{Log, LogError, LogReader};
pub use profile::{RuleProfile, StepRows};
pub use program::{Column, Directive, Kind, Mode, Optimizations, Program, Relation, Settings, Spelling};
pub use runtime::{Changes, Engine, Neighbours, Obstacle, Placement, Proof, ProofStep, Snapshot};
pub use syntax::Action;
pub use value::{Float, Value, Variant};
