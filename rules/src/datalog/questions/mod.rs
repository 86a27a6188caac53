//! What can be asked of rule sets, and in Datalog.

mod explain;
mod policy;
mod query;
mod rule_sets;
mod subject;
mod watch;
mod why;

pub use self::explain::{Explain, RuleCost, RulePlans};
pub use self::policy::Objection;
pub use self::query::{Query, QueryAnswer};
pub use self::rule_sets::{Column, RelationRow, RuleSetList, RuleSetRow, RuleSetState, RuleSets};
pub use self::watch::{RowChange, RowChanges, WatchRelation};
pub(crate) use self::why::proof_of;
pub use self::why::{FactExplanation, FactStep, Obstacle, WhyFact};
