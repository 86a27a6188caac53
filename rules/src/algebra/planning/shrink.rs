//! Narrows a failure down, by delta debugging: leave out a half, then a quarter, and at last a single part.
//!
//! It keeps no state. The smallest failed sub and the statuses around it tell how far it has come.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::goal::{Cell, Goal, Ground};
use super::{Plan, PlannedRun};
use crate::algebra::combination::parts_of;
use crate::algebra::status::{Attribute, Status};
use crate::error::Error;

/// The last step makes a combination for each part, with all the others.
const MOST_PARTS: usize = 2000;
/// A full plan still looks for culprits, until it has met this many other failures.
const BEYOND_THE_LIMIT: usize = 100;

enum Step {
    Run(Cell),
    InHand,
    /// What is left to try has been inconclusive, or is too large.
    Stuck,
    Smallest,
}

pub(super) fn extend(plan: &mut Plan, ground: &mut Ground, goal: &Goal, limit: usize) -> Result<(), Error> {
    let (mut busy, mut unlisted) = (FxHashSet::default(), 0);
    let failures = smallest_failures(ground, goal)?;
    for &failure in &failures {
        if unlisted > BEYOND_THE_LIMIT {
            break;
        }
        // Two failures that share a component may share their fault, and then one is enough to narrow down.
        let whole = ground.combination(failure.0).clone();
        let components = whole.components().into_iter().map(|name| (name.into_owned(), failure.1)).collect_vec();
        let ready = !components.iter().any(|component| busy.contains(component));
        if ground.question.ready && !ready {
            continue;
        }
        match next_step(ground, failure)? {
            Step::Smallest => {
                plan.culprits.push(ground.run(failure.0, failure.1));
                continue;
            }
            Step::InHand => plan.in_hand += 1,
            Step::Stuck => continue,
            Step::Run(_) if plan.items.len() == limit => unlisted += 1,
            Step::Run((combination, property)) => {
                plan.items.push(PlannedRun {
                    ready,
                    shrinks: Some(whole),
                    ..ground.planned(goal, combination, property)
                });
            }
        }
        busy.extend(components);
    }
    plan.unshrunk = failures.len() - plan.culprits.len();
    Ok(())
}

fn is_any_fail(ground: &Ground, (combination, property): Cell) -> bool {
    let attributes = &ground.property(property).attributes;
    ground
        .combination(combination)
        .pattern()
        .is_some_and(|pattern| attributes.of(pattern).contains(&Attribute::AnyFail))
}

/// One for each failed target, the smallest first.
fn smallest_failures(ground: &Ground, goal: &Goal) -> Result<Vec<Cell>, Error> {
    let order = |&(id, property): &Cell| {
        (ground.combination(id).size(), ground.combination(id), &ground.property(property).name)
    };
    let (mut failed, mut smallest) =
        (goal.failed.iter().copied().filter(|&cell| is_any_fail(ground, cell)).collect_vec(), Vec::new());
    let mut statuses = FxHashMap::default();
    while !failed.is_empty() {
        let mut inner = Vec::new();
        for (&cell, subs) in failed.iter().zip(ground.scratch.subs(&failed.iter().map(|cell| cell.0).collect_vec())?) {
            let has_failed = |&(id, property): &Cell| {
                statuses.entry(id).or_insert_with(|| ground.cells(id)).get(property).0 == Status::Failed
            };
            match subs.into_iter().map(|sub| (sub, cell.1)).filter(has_failed).min_by_key(order) {
                Some(sub) if is_any_fail(ground, cell) => inner.push(sub),
                _ => smallest.push(cell),
            }
        }
        failed = inner.into_iter().unique().collect();
    }
    Ok(smallest.into_iter().unique().sorted_by_cached_key(order).collect())
}

fn next_step(ground: &mut Ground, failure @ (_, property): Cell) -> Result<Step, Error> {
    let whole = ground.combination(failure.0).clone();
    let parts = parts_of(whole.as_str()).count();
    let shares =
        std::iter::successors(Some(2), |&shares| (shares < parts.min(MOST_PARTS)).then(|| parts.min(2 * shares)));
    let mut end = Step::Smallest;
    for shares in if is_any_fail(ground, failure) { shares.collect() } else { Vec::new() } {
        let smaller = ground.scratch.suppose(whole.without_each_share(shares))?;
        let mut unknown =
            smaller.into_iter().filter(|&id| ground.cells(id).get(property).0 == Status::Unknown).collect_vec();
        if unknown.iter().any(|&id| ground.in_hand.contains(&ground.run(id, property))) {
            return Ok(Step::InHand);
        }
        end = if unknown.is_empty() && shares >= parts { Step::Smallest } else { Step::Stuck };
        unknown.retain(|&id| ground.was_tried(id, property) != Some(true));
        if let Some(&first) = unknown.first() {
            return Ok(Step::Run((first, property)));
        }
    }
    Ok(end)
}
