//! Chooses the runs to do next.
//!
//! A run on a small combination can decide many applications at once: under `any-fail`, if `set(db@2, pay)` fails, so does
//! each application that has both. So the planner does not just list the unknown cells. It supposes the fragments that
//! several of them share (`fragments`), estimates what a pass or a failure of each would decide (`reach`, `odds`), and takes
//! the run that is expected to save the most, again and again (`greedy`).
//!
//! Where no run can decide another, there is nothing to save that way, and `wholes` chooses the order instead.
//!
//! Each plan starts from the `notes` of the one before it.
//!
//! Only the engine says what is decided. A wrong estimate here costs runs, and never gives a wrong status.

pub(crate) mod context;
mod depth;
mod estimates;
mod fragments;
mod gains;
pub(crate) mod goal;
mod graph;
mod greedy;
mod leases;
mod notes;
mod odds;
mod outlook;
mod reach;
mod readings;
mod reruns;
mod sampling;
mod shrink;
mod wholes;

use corollary_model::{Plan, PlanRuns, RunKey, Scope, limits};
use rustc_hash::FxHashSet;

use self::context::{Earlier, PlanContext};
use self::goal::Goal;
pub(crate) use self::leases::Leases;
pub(crate) use self::notes::Notes;
use crate::cancellation::Cancellation;
use crate::engines::PlanningEngine;
use crate::error::Error;
use crate::rollout::Moves;
use crate::view::View;

const DEFAULT_RUNS: usize = 100;

/// What a plan is made from.
pub(crate) struct Planner<'a> {
    pub view: &'a View,
    /// What a candidate makes of the deployments. Those are then the targets.
    pub moves: Option<&'a Moves>,
    pub earlier: &'a Earlier<'a>,
    /// At the same revision as `view`.
    pub engine: &'a mut PlanningEngine,
    /// Those of the last plan on this engine.
    pub notes: &'a mut Notes,
    pub scope: &'a Scope,
    /// The runs that runners have yet to report.
    pub in_hand: &'a FxHashSet<RunKey>,
    pub cancellation: &'a Cancellation,
}

impl<'a> Planner<'a> {
    /// The notes are kept only if the work ends well, as it may otherwise have left them half done.
    pub fn with_goal<T>(
        self,
        question: &'a PlanRuns,
        work: impl FnOnce(&mut PlanContext, Goal, &mut Notes) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Planner { view, moves, earlier, engine, notes: kept, scope, in_hand, cancellation } = self;
        let context = &mut PlanContext { real: view, moves, earlier, engine, question, scope, in_hand, cancellation };
        // The view of a candidate is not one of the base's own, so no other plan's changes can be told from it.
        let mut notes = Some(std::mem::take(kept)).filter(|_| moves.is_none()).unwrap_or_default().brought_to(context);
        let goal = Goal::new(context, &mut notes)?;
        let answer = work(context, goal, &mut notes)?;
        cancellation.check()?;
        if moves.is_none() {
            *kept = notes;
        }
        Ok(answer)
    }

    pub fn plan(self, question: &'a PlanRuns) -> Result<Plan, Error> {
        self.with_goal(question, plan)
    }
}

fn plan(context: &mut PlanContext, mut goal: Goal, notes: &mut Notes) -> Result<Plan, Error> {
    let question = context.question;
    let mut plan = Plan {
        revision: context.real.revision,
        goal: goal.size,
        unknown: goal.unknown.len() + goal.distrusted.len(),
        conflict: goal.conflicts,
        sampled: goal.sampled,
        ..Plan::default()
    };
    let limit = question.limit.map_or(DEFAULT_RUNS, |limit| limits::PLANNED.min(limit as usize));
    if let Some(kind) = question.rerun {
        plan.items = reruns::of_kind(kind, context, &goal)?;
        plan.items.retain(|run| !context.in_hand.contains(&run.run()));
        plan.items.truncate(limit);
        return Ok(plan);
    }
    let (distrusted_in_hand, distrusted): (Vec<_>, Vec<_>) =
        reruns::distrusted(context, &goal).partition(|run| context.in_hand.contains(&run.run()));
    plan.items.extend(distrusted.into_iter().take(limit));
    let wholes = wholes::take_over(context, &mut goal, limit)?;
    if question.shrink && !question.whole {
        shrink::extend(&mut plan, context, &goal, limit)?;
    }
    let fragments =
        if question.whole { Vec::new() } else { fragments::suppose(context, &goal, &mut notes.shared_subs)? };
    context.engine.forget_unasked()?;
    notes.follow_the_engine(context);
    let touched = notes.graph.update(context, (&goal, &fragments), &mut notes.readings)?;
    greedy::extend(&mut plan, (context, &goal), (notes, touched), &wholes.ranks, limit)?;
    wholes.add_to(&mut plan, limit);
    plan.in_hand += distrusted_in_hand.len();
    Ok(plan)
}
