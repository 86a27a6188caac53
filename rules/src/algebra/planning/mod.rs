//! The runs to do next. The engine says what is decided; the planner only guesses what a run would add.

mod depth;
mod fragments;
pub(crate) mod goal;
mod graph;
mod greedy;
pub(crate) mod leases;
mod odds;
mod reach;
mod shrink;

use jiff::Timestamp;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::goal::{Goal, Ground};
pub use self::leases::{Assign, Assignment};
use crate::algebra::combination::Combination;
use crate::base::KnowledgeBase;
use crate::base::scratch::Scratch;
use crate::base::view::View;
use crate::error::Error;
use crate::limits;
use crate::name::Name;
use crate::question::Question;
use crate::scope::Scope;

const DEFAULT_RUNS: usize = 100;

/// Asks what to verify next.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct PlanRuns {
    /// Only this application, or this combination.
    pub target: Option<String>,
    /// Decide and run these properties, instead of the required ones.
    pub property: Vec<String>,
    /// Also decide every sub of two to this many parts.
    #[param(minimum = 2)]
    #[schema(minimum = 2)]
    pub sub_combinations: Option<u32>,
    /// Run only whole applications.
    pub whole: bool,
    /// Also narrow each failure down to a smallest failing sub.
    pub shrink: bool,
    /// Only runs that need not wait for others.
    pub ready: bool,
    /// Leave out the runs that have been inconclusive since this time.
    #[param(value_type = Option<String>, format = DateTime)]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub tried_since: Option<Timestamp>,
    /// The most runs to list: 100 by default, and never more than 10,000.
    pub limit: Option<u32>,
}

/// A combination, to be verified for a property.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    /// What to verify.
    pub combination: Combination,
    /// What to verify it for.
    pub property: Name,
}

/// One run of a [`Plan`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct PlannedRun {
    /// What to verify.
    pub combination: Combination,
    /// What to verify it for.
    pub property: Name,
    /// An application that is this combination, if there is one.
    pub application: Option<Name>,
    /// How many unknown cells of the goal its result may decide.
    pub decides: usize,
    /// How many more it may bring nearer to `all-agree` or `cover`.
    pub advances: usize,
    /// The property's declared cost.
    pub cost: f64,
    /// False if a run above it may well make it needless.
    pub ready: bool,
    /// The failure that it narrows down, if that is its purpose.
    pub shrinks: Option<Combination>,
}

impl PlannedRun {
    /// The run as such.
    pub fn run(&self) -> Run {
        Run { combination: self.combination.clone(), property: self.property.clone() }
    }
}

/// The runs to do next, best first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Plan {
    /// The revision that it reflects.
    pub revision: u64,
    /// How many cells the goal has.
    pub goal: usize,
    /// How many of them are unknown.
    pub unknown: usize,
    /// How many are in conflict. No new run is planned for those.
    pub conflict: usize,
    /// How many runs toward it are in some runner's hands. They are not listed.
    pub in_hand: usize,
    /// The runs.
    pub items: Vec<PlannedRun>,
    /// With `shrink`: the failures that have been narrowed down as far as they go.
    pub culprits: Vec<Run>,
    /// With `shrink`: how many have not.
    pub unshrunk: usize,
}

impl Question for PlanRuns {
    type Answer = Plan;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<Plan, Error> {
        // What others are running is not a tenant's to see.
        let in_hand = || if scope.is_all() { base.leases.all() } else { FxHashSet::default() };
        base.with_scratch(in_hand, |view, scratch, in_hand| self.plan(view, scratch, scope, &in_hand))
    }
}

impl PlanRuns {
    pub(crate) fn plan(
        &self,
        view: &View,
        scratch: &mut Scratch,
        scope: &Scope,
        in_hand: &FxHashSet<Run>,
    ) -> Result<Plan, Error> {
        if self.whole && self.shrink {
            return Err(Error::Invalid("shrinking runs fragments, so it does not go with `whole`".into()));
        }
        let ground = &mut Ground { real: view, scratch, question: self, in_hand };
        let goal = Goal::new(ground, scope)?;
        let mut plan = Plan {
            revision: view.revision,
            goal: goal.size,
            unknown: goal.unknown.len(),
            conflict: goal.conflicts,
            ..Plan::default()
        };
        let limit = self.limit.map_or(DEFAULT_RUNS, |limit| limits::PLANNED.min(limit as usize));
        if self.shrink {
            shrink::extend(&mut plan, ground, &goal, limit)?;
        }
        let fragments = if self.whole { Vec::new() } else { fragments::suppose(ground, &goal)? };
        greedy::extend(&mut plan, ground, &goal, &graph::Graph::new(ground, &goal, &fragments)?, limit);
        Ok(plan)
    }
}
