//! The cells that a plan is to decide.

use std::sync::Arc;

use corollary_model::{Application, Basis, Combination, Name, PlanRuns, PlannedRun, Status, limits};
use corollary_rules::values::Id;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::PlanContext;
use super::notes::Notes;
use super::readings::{COMBINATIONS_PER_TASK, Readings};
use crate::distrust::Distrust;
use crate::engines::memory_for_small_subs;
use crate::error::Error;
use crate::target::{Target, gated};

/// A combination and a property.
pub(crate) type Cell = (Id, Id);

#[derive(Default)]
pub(crate) struct Goal {
    /// Each with the first application that is it.
    pub targets: FxHashMap<Id, Option<Name>>,
    /// Sorted, as are the other lists.
    pub cells: Vec<Cell>,
    pub size: usize,
    pub unknown: Vec<Cell>,
    /// Of the targets alone.
    pub failed: Vec<Cell>,
    /// Likewise.
    pub in_conflict: Vec<Cell>,
    /// Likewise: the derived passes that the gate trusts, and those that it does not.
    pub derived: Vec<Cell>,
    pub distrusted: Vec<Cell>,
    pub conflicts: usize,
    pub sampled: usize,
    /// Nothing else is run: a user's command may know of no other property.
    pub properties: FxHashSet<Id>,
}

fn targets(context: &PlanContext) -> Result<Vec<Target>, Error> {
    let (view, scope) = (context.real, context.scope);
    Ok(match (context.moves, &context.question.target) {
        (Some(moves), _) => {
            moves.moves.iter().flat_map(|own| &own.outcomes).map(|own| (&own.application).into()).collect()
        }
        (None, Some(text)) => vec![Target::resolve(view, text, scope)?],
        (None, None) => view.catalog.applications.values().filter(|each| scope.sees(each)).map(Target::from).collect(),
    })
}

/// A combination that is a target, and the properties of its gates in ascending order.
type Whole<'a> = (Id, &'a Combination, Arc<[Id]>);

impl Goal {
    pub fn new(context: &mut PlanContext, notes: &mut Notes) -> Result<Goal, Error> {
        let (question, targets, mut goal) = (context.question, targets(context)?, Goal::default());
        let supposed = targets.iter().filter(|target| context.moves.is_some() || target.application.is_none());
        context.engine.suppose(supposed.map(|target| target.combination.clone()))?;
        let wholes = goal.add_targets(context, &targets)?;
        if goal.properties.is_empty() && !targets.is_empty() {
            return Err(Error::Mismatch("no property is required, so there is nothing to verify".into()));
        }

        let most_parts = checked_parts(question)?;
        let with_subs = if most_parts > 0 { &wholes[..] } else { &[] };
        let count: f64 =
            with_subs.iter().map(|(_, whole, of)| whole.count_small_subs(most_parts) * of.len() as f64).sum();
        if count > limits::GOAL_SUBS as f64 {
            let limit = limits::GOAL_SUBS;
            return Err(Error::Invalid(format!("that adds {count:.0} cells to the goal, and the limit is {limit}")));
        }
        let combinations = Vec::from_iter(with_subs.iter().map(|whole| whole.1));
        context.cancellation.take_memory(memory_for_small_subs(&combinations, most_parts, count))?;
        let subs = context.engine.suppose_small_subs(&combinations, most_parts)?;
        goal.cells.reserve(wholes.iter().map(|whole| whole.2.len()).sum());
        for (at, (whole, _, properties)) in wholes.iter().enumerate() {
            for &id in subs.get(at).copied().unwrap_or_default().iter().chain([whole]) {
                goal.cells.extend(properties.iter().map(|&property| (id, property)));
            }
        }
        goal.cells.par_sort_unstable();
        goal.cells.dedup();
        goal.size = goal.cells.len();
        notes.follow_the_engine(context);
        goal.sort_by_status(context, &mut notes.readings)?;
        Ok(goal)
    }

    /// Gives them in the order of their ids.
    fn add_targets<'a>(&mut self, context: &PlanContext, targets: &'a [Target]) -> Result<Vec<Whole<'a>>, Error> {
        let (view, named) = (context.engine.view(), &context.question.property);
        named.iter().try_for_each(|name| view.property(name).map(drop))?;
        let id = |own: &Target| view.catalog.known.id(own.combination.as_str()).expect("a target is known or supposed");
        let ids: Vec<Id> = targets.par_iter().with_min_len(COMBINATIONS_PER_TASK).map(id).collect();
        self.targets.reserve(targets.len());
        // Most targets require the same properties.
        let (mut gates, mut wholes) = (FxHashMap::<_, Arc<[Id]>>::default(), Vec::with_capacity(targets.len()));
        let mut requires = Vec::new();
        for (target, id) in targets.iter().zip(ids) {
            self.targets.entry(id).or_insert(target.name());
            requires.clear();
            requires.extend(target.applications().iter().map(|own: &Arc<Application>| &own.requires));
            if !gates.contains_key(&requires) {
                let mut properties = Vec::from_iter(gated(view, target, named)?.into_iter().map(|(id, _)| id));
                properties.sort_unstable();
                self.properties.extend(&properties);
                gates.insert(requires.clone(), properties.into());
            }
            wholes.push((id, &target.combination, gates[&requires].clone()));
        }
        wholes.par_sort_unstable_by_key(|whole| whole.0);
        wholes.dedup_by(|other, kept| {
            if other.0 == kept.0 && other.2 != kept.2 {
                kept.2 = itertools::Itertools::dedup(itertools::merge(&*kept.2, &*other.2)).copied().collect();
            }
            other.0 == kept.0
        });
        Ok(wholes)
    }

    fn sort_by_status(&mut self, context: &PlanContext, readings: &mut Readings) -> Result<(), Error> {
        let groups = Vec::from_iter(self.cells.chunk_by(|a, b| a.0 == b.0));
        readings.read(context, groups.iter().map(|group| group[0].0));
        let distrust = Distrust::new(context.engine.view(), context.cancellation);
        let sort = |groups: &[&[Cell]]| {
            let mut part = Goal::default();
            for group in groups {
                let (own, is_target) = (readings.get(group[0].0), self.targets.contains_key(&group[0].0));
                for &cell in *group {
                    match own.cells.get(cell.1) {
                        (Status::Unknown, _) => part.unknown.push(cell),
                        (Status::Failed, _) if is_target => part.failed.push(cell),
                        (Status::Passed, Some(Basis::Derived)) if is_target => {
                            let is_beyond_doubt = || distrust.is_beyond_doubt(&own.combination, &own.cells);
                            let is_trusted = *own.is_beyond_doubt.get_or_init(is_beyond_doubt)
                                || distrust.failures(&own.combination, &own.cells, cell.1)?.is_empty();
                            if is_trusted { part.derived.push(cell) } else { part.distrusted.push(cell) }
                        }
                        (_, Some(Basis::Sampled)) => part.sampled += 1,
                        (Status::Conflict, _) => {
                            part.conflicts += 1;
                            part.in_conflict.extend(is_target.then_some(cell));
                        }
                        _ => {}
                    }
                }
            }
            Ok(part)
        };
        for part in groups.par_chunks(COMBINATIONS_PER_TASK).map(sort).collect::<Result<Vec<_>, Error>>()? {
            self.unknown.extend(part.unknown);
            self.failed.extend(part.failed);
            self.in_conflict.extend(part.in_conflict);
            self.derived.extend(part.derived);
            self.distrusted.extend(part.distrusted);
            (self.conflicts, self.sampled) = (self.conflicts + part.conflicts, self.sampled + part.sampled);
        }
        Ok(())
    }

    pub fn planned(&self, context: &PlanContext, (combination, property): Cell) -> PlannedRun {
        let application = self.targets.get(&combination).cloned().flatten();
        PlannedRun { application, ..context.planned_as(context.combination(combination), property) }
    }
}

fn checked_parts(question: &PlanRuns) -> Result<usize, Error> {
    match question.sub_combinations {
        Some(0 | 1) => Err(Error::Invalid("a sub-combination has at least 2 parts".into())),
        parts => Ok(parts.unwrap_or(0) as usize),
    }
}
