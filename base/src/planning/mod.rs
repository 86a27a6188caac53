//! Chooses the runs to do next.
//!
//! A run on a small combination can decide many applications at once: under `any-fail`, if `set(db@2, pay)` fails, so does
//! each application that has both. So the planner does not just list the unknown cells. It supposes the fragments that
//! several of them share (`fragments`), estimates what a pass or a failure of each would decide (`reach`, `odds`), and takes
//! the run that is expected to save the most, again and again (`greedy`).
//!
//! Only the engine says what is decided. A wrong estimate here costs runs, and never gives a wrong status.

mod depth;
mod fragments;
pub(crate) mod goal;
mod graph;
mod greedy;
mod leases;
mod odds;
mod reach;
mod shrink;

use corollary_model::{Plan, PlanRuns, RunKey, Scope, limits};
use rustc_hash::FxHashSet;

use self::goal::{Goal, PlanContext};
pub(crate) use self::leases::Leases;
use crate::cancellation::Cancellation;
use crate::engines::PlanningEngine;
use crate::error::Error;
use crate::view::View;

const DEFAULT_RUNS: usize = 100;

/// What a plan is made from.
pub(crate) struct Planner<'a> {
    pub view: &'a View,
    /// At the same revision.
    pub engine: &'a mut PlanningEngine,
    pub scope: &'a Scope,
    /// The runs that runners have yet to report.
    pub in_hand: &'a FxHashSet<RunKey>,
    pub cancellation: &'a Cancellation,
}

impl<'a> Planner<'a> {
    pub fn context(self, question: &'a PlanRuns) -> PlanContext<'a> {
        let Planner { view, engine, scope, in_hand, cancellation } = self;
        PlanContext { real: view, engine, question, scope, in_hand, cancellation }
    }

    pub fn plan(self, question: &'a PlanRuns) -> Result<Plan, Error> {
        if question.whole && question.shrink {
            return Err(Error::Invalid("shrinking runs fragments, so it does not go with `whole`".into()));
        }
        let context = &mut self.context(question);
        let goal = Goal::new(context)?;
        let mut plan = Plan {
            revision: context.real.revision,
            goal: goal.size,
            unknown: goal.unknown.len(),
            conflict: goal.conflicts,
            ..Plan::default()
        };
        let limit = question.limit.map_or(DEFAULT_RUNS, |limit| limits::PLANNED.min(limit as usize));
        if question.shrink {
            shrink::extend(&mut plan, context, &goal, limit)?;
        }
        let fragments = if question.whole { Vec::new() } else { fragments::suppose(context, &goal)? };
        greedy::extend(&mut plan, context, &goal, &graph::Graph::new(context, &goal, &fragments)?, limit);
        context.cancellation.check().map(|()| plan)
    }
}
